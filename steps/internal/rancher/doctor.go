package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// Doctor is the data that says what is wrong with a server or an agent. It sends the supervisor no name, so it changes
// nothing.
type Doctor struct {
	Unit      string `arg:"unit" doc:"Name of the node's systemd unit, if it is not a standard one."`
	Inventory string `arg:"inventory" doc:"Inventory to name in suggested fix commands."`

	Findings []diagnosis.Finding  `out:"findings" doc:"Findings that migrate doctor prints."`
	Examined []diagnosis.Examined `out:"examined" doc:"What was examined on the host."`
}

// DoctorKind defines the data "rancher_diagnosis".
func DoctorKind() kind.Kind {
	return kind.Kind{
		Name:    "rancher_diagnosis",
		Data:    &Doctor{Inventory: "INVENTORY"},
		Summary: "Diagnoses problems with an RKE2 or K3s node, such as a supervisor that serves a stale certificate.",
		Example: `data "rancher_diagnosis" "diagnosis" {
  hosts = group.servers
}
`,
	}
}

var _ kind.Volatile = (*Doctor)(nil)

// ChangesByItself implements kind.Volatile.
func (*Doctor) ChangesByItself() {}

// Read implements kind.Data.
func (d *Doctor) Read(ctx context.Context, req kind.Request) error {
	err := d.examine(ctx, req)
	f := diagnosis.Finding{
		Kind:  "unexamined",
		Host:  req.Host.Name(),
		Cause: "What is wrong there is not known. Fix that, and look again.",
		Cure:  "migrate doctor -i " + d.Inventory,
	}
	if stale, ok := errors.AsType[*staleError](err); ok {
		names, _ := json.Marshal(strings.Split(join(stale.missing), ", ")) // strings always have a JSON form
		f.Kind = "stale-supervisor-certificate"
		f.Cause = "The name is in tls-san and in the API's certificate, but the supervisor serves the one from its " +
			"cache. Nodes cannot join by that name."
		f.Cure = fmt.Sprintf("migrate apply add-tls-san -i %s --var %s", d.Inventory,
			shell.Word("names="+string(names)))
	}
	if err != nil {
		f.Evidence = err.Error()
		d.Findings = append(d.Findings, f)
	}
	return nil
}

func (d *Doctor) examined(host kind.Reader, what string) {
	d.Examined = append(d.Examined, diagnosis.Examined{Host: host.Name(), What: what})
}

// nodeScript prints the units that run or, if none does, those that start at boot.
const nodeScript = `
[ -d /etc/rancher ] || [ -d /var/lib/rancher ] && [ ! -e /etc/kubernetes/kubelet.conf ] || exit 0
[ -z "$UNIT" ] || exec echo "$UNIT"
set -- rke2-server.service rke2-agent.service 'k3s*.service'
systemctl list-units --plain --no-legend --state=active,activating "$@" | grep . ||
	systemctl list-unit-files --no-legend --state=enabled "$@" || true`

func (d *Doctor) examine(ctx context.Context, req kind.Request) error {
	found, err := req.Host.Query(ctx, kind.Command{Script: nodeScript, Env: map[string]string{"UNIT": d.Unit}})
	if err != nil || found == "" {
		return err
	}
	unit, err := systemd.Show(ctx, req.Host, first(strings.Fields(found)))
	if err != nil {
		return err
	}
	if err := d.joinURL(ctx, req.Host, unit); err != nil {
		return err
	}
	node := daemon.Named(unit.Name)
	pending, err := daemon.Findings(ctx, req.Host, node)
	if err != nil {
		return err
	}
	d.Findings = append(d.Findings, pending...)
	d.examined(req.Host, "what a restart of "+unit.Name+" would bring in")
	if unit.Down() {
		d.Findings = append(d.Findings, diagnosis.Finding{
			Kind: "stopped", Host: req.Host.Name(), Evidence: unit.Name + " is not running.",
			Cause: "Fix any other finding on this host first. Its log says why it ended: " + node.Advice().Log,
			Cure:  node.Advice().Start, CureHost: req.Host.Name(),
		})
		return nil
	}
	if !unit.Active() {
		d.Findings = append(d.Findings, diagnosis.Finding{
			Kind: "not-serving", Host: req.Host.Name(), Evidence: unit.Name + " is " + unit.ActiveState + ".",
			Cause: "If that lasts, its log says what it waits for. A server waits for ever if its node-ip is not the " +
				"address that etcd knows it by. Then put the old one back, and move it with node-internal-ip.",
			Cure: node.Advice().Log, CureHost: req.Host.Name(),
		})
		return nil
	}
	return d.supervisor(ctx, req)
}

// joinURL finds a server whose name leads nowhere. A node that has joined runs on without it, so nothing else shows
// that.
func (d *Doctor) joinURL(ctx context.Context, host kind.Reader, unit systemd.Unit) error {
	distribution := k3s
	if strings.Contains(unit.Name, rke2) {
		distribution = rke2
	}
	c, err := readConfig(ctx, host, distribution, unit)
	if err != nil {
		return err
	}
	merged, err := c.merge()
	if err != nil {
		return err
	}
	server, err := url.Parse(c.value(merged, "server"))
	if err != nil {
		return errors.New("the server in its config is not a URL")
	}
	name := server.Hostname()
	if name == "" {
		return nil
	}
	addresses, err := dial.Resolve(ctx, host, name)
	if err != nil {
		return err
	}
	d.examined(host, "whether the server that it joins through resolves")
	if len(addresses) == 0 {
		d.Findings = append(d.Findings, diagnosis.Finding{
			Kind:     "dead-server-name",
			Host:     host.Name(),
			Evidence: fmt.Sprintf("%s joins through %s, which does not resolve here.", unit.Name, name),
			Warning:  cmp.Or(c.Env["HTTPS_PROXY"], c.Env["https_proxy"]) != "", // a proxy may resolve it
			Cause: "A node that has joined gets by on the servers that it remembers, " +
				"but a new or reset one cannot join. " +
				"Bring the name back, or set server in " + c.main +
				" or its drop-ins to one that the servers' certificates have.",
			Cure: "getent ahosts " + shell.Word(name), CureHost: host.Name(),
		})
	}
	return nil
}

func (d *Doctor) supervisor(ctx context.Context, req kind.Request) error {
	server := Discovery{WantUnit: d.Unit}
	if err := server.Read(ctx, req); err != nil || !server.IsServer {
		return err
	}
	d.examined(req.Host, "the names in the supervisor's certificate")
	names := make([]pki.SAN, len(server.Names))
	for i, name := range server.Names {
		if err := names[i].UnmarshalText([]byte(name)); err != nil {
			return err
		}
	}
	supervisor, err := server.client(ctx, req.Host)
	if err != nil {
		return err
	}
	return supervisor.serves(ctx, server.local(server.Ports[0]), "", names)
}
