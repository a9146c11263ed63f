package rancher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/systemd"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Certificate is the step that gets configured names into the supervisor's certificate.
// Some releases go on serving a cached one after a restart, until a client asks for the name.
type Certificate struct {
	Node     Node          `arg:"node,required" doc:"The node: one result of a rancher_node block."`
	Names    []pki.SAN     `arg:"names,required" doc:"Names that the supervisor's certificate must have."`
	Patience wait.Duration `arg:"patience" doc:"How long to keep requesting the names before the cached certificate is moved aside."`

	forward, down bool
}

// CertificateKind defines the step "rancher_certificate".
func CertificateKind() kind.Kind {
	return kind.Kind{
		Name:     "rancher_certificate",
		Step:     &Certificate{Patience: wait.Duration(30 * time.Second)},
		Scope:    kind.Resource,
		Restarts: true,
		Summary: "Requests the names from the supervisor until its certificate has them. If that takes too long, " +
			"restarts the node without its cached certificate, and tries again.",
		Example: nodeExample + `
step "rancher_certificate" "served" {
  hosts = group.servers[0]
  node  = data.node[host.name]
  names = ["api.example.test"]
}
`,
	}
}

var (
	_ kind.Applier        = (*Certificate)(nil)
	_ kind.PartialPlanner = (*Certificate)(nil)
)

// PartialPlan implements kind.PartialPlanner.
func (c *Certificate) PartialPlan() kind.Change { return c.describe("the new name") }

func (c *Certificate) describe(names string) kind.Change {
	return kind.Change{
		Summary: fmt.Sprintf("ask the supervisor for %s, and only if it stays stale restart %s without its cache",
			names, c.Node.Unit),
		Reversal: "see that " + c.Node.Unit + " is running", Leaves: staysForGood(names), Disrupts: true,
	}
}

// Plan implements kind.Step.
func (c *Certificate) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	unit, err := systemd.Show(ctx, req.Host, c.Node.Unit)
	if err != nil {
		return kind.Change{}, err
	}
	c.forward = req.Direction == kind.Forward
	c.down = unit.Down()
	if !unit.Active() {
		return kind.Change{
			Pending: true,
			Summary: fmt.Sprintf("start %s (it is %s)", c.Node.Unit, unit.ActiveState),
		}, nil
	}
	if !c.forward {
		return kind.Change{}, nil
	}
	supervisor, err := c.Node.client(ctx, req.Host)
	if err == nil {
		err = supervisor.serves(ctx, c.Node.local(c.Node.Ports[0]), "", c.Names)
	}
	stale, isStale := errors.AsType[*staleError](err)
	if !isStale {
		return kind.Change{}, err
	}
	own, err := dial.Certificates(ctx, req.Host, c.Node.apiCertificate())
	if err != nil {
		return kind.Change{}, err
	}
	change := c.describe(join(stale.missing))
	change.Pending = true
	change.Maybe = len(lacking(own[0], c.Names)) > 0 // the restart that is still to come may be enough
	if req.Own != nil && !change.Maybe {             // otherwise that restart has been audited
		change.BringsIn, err = daemon.Named(c.Node.Unit).Audit(ctx, req)
	}
	return change, err
}

const (
	startScript = `systemctl reset-failed -- "$UNIT" 2>/dev/null; systemctl start --no-block -- "$UNIT"`
	// The cache holds a key, so it goes to the run's private directory. The unit starts whatever becomes of that.
	dropCacheScript = `systemctl stop -- "$UNIT" && { [ ! -e "$CACHE" ] || mv -f "$CACHE" "$MIGRATE_RUN_DIR/"; }; ` +
		`status=$?; ` + startScript + ` && exit $status`
)

// Apply implements kind.Applier.
func (c *Certificate) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	env := map[string]string{"UNIT": c.Node.Unit, "CACHE": c.Node.supervisorCache()}
	if c.down {
		if _, err := host.Run(ctx, kind.Command{Script: startScript, Env: env}); err != nil {
			return err
		}
	}
	if !c.forward {
		return nil
	}
	if err := c.ask(ctx, host.Reader); !errors.As(err, new(*staleError)) {
		return err
	}
	if _, err := host.Run(ctx, kind.Command{Script: dropCacheScript, Env: env}); err != nil {
		return err
	}
	if err := c.ask(ctx, host.Reader); err != nil {
		return fmt.Errorf("%w, even without its cache. See that tls-san has the name", err)
	}
	return nil
}

// ask waits for the unit, and then sends each missing name until it is served or patience runs out.
func (c *Certificate) ask(ctx context.Context, host kind.Reader) error {
	always := func(error) bool { return true }
	if err := wait.While(ctx, math.MaxInt64, always, func() error { return c.Node.active(ctx, host) }); err != nil {
		return err
	}
	supervisor, err := c.Node.client(ctx, host)
	if err != nil {
		return err
	}
	address := c.Node.local(c.Node.Ports[0])
	return wait.While(ctx, time.Duration(c.Patience), always, func() error {
		err := supervisor.serves(ctx, address, "", c.Names)
		if stale, ok := errors.AsType[*staleError](err); ok {
			for _, name := range stale.missing {
				// TLS cannot name an IP address, but the supervisor takes that from the request.
				asking := supervisor
				asking.serverName = name.String()
				asking.hostHeader = net.JoinHostPort(name.String(), fmt.Sprint(c.Node.Ports[0]))
				_, _, _ = asking.get(ctx, address, "/ping") // the next handshake tells
			}
		}
		return err
	})
}
