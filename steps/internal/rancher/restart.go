package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Restart is the service step for a node. It also restarts one whose config
// someone has edited before, and that has yet to take in Names or Server.
type Restart struct {
	Node   Node      `arg:"node,required" doc:"The node: one result of a rancher_node block."`
	Names  []pki.SAN `arg:"names" doc:"Names that the node's API server certificate must have. If set, a rollback restarts only a node that did not come back healthy."`
	Server string    `arg:"server" doc:"URL that the node must have joined through."`
}

// RestartKind defines the step "rancher_restart".
func RestartKind() kind.Kind {
	return kind.Kind{
		Name:     "rancher_restart",
		Step:     &Restart{},
		Scope:    kind.WholeHost,
		Restarts: true,
		Summary: "Restarts the node after the edits in `restart_on`, or if it does not yet use the given names or " +
			"server.",
		Example: nodeExample + "\n" + settingExample + `
step "rancher_restart" "restart" {
  hosts      = group.servers[0]
  node       = data.node[host.name]
  restart_on = [step.name]
}
`,
	}
}

var _ kind.PartialPlanner = (*Restart)(nil)

const onlyIfUnhealthy = ", but only if it did not come back healthy"

// PartialPlan implements kind.PartialPlanner.
func (r *Restart) PartialPlan() kind.Change {
	change := kind.Change{Summary: "restart " + r.Node.Unit, Reversal: "restart " + r.Node.Unit, Disrupts: true}
	if r.Node.IsServer && r.Server == "" {
		change.Reversal += onlyIfUnhealthy
		change.Leaves = staysForGood("the new name")
	}
	return change
}

func staysForGood(names string) string {
	return "the SAN stays in the certificates, where it does no harm (" + names + ")"
}

// Plan implements kind.Step.
func (r *Restart) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	unverified := req.Phase == kind.Begun || req.Phase == kind.Ungated
	switch {
	case req.Direction == kind.Rollback && len(r.Names) > 0 && !unverified:
		req.PendingRestart = nil // a restart would not take the names out again
	case req.Direction == kind.Forward && req.PendingRestart == nil:
		behind, err := r.behind(ctx, req.Host)
		if err != nil {
			return kind.Change{}, err
		}
		if behind || req.Attempt != nil {
			req.PendingRestart = &kind.Change{}
		}
	}
	// RKE2 can exit once while its pods are being replaced, and recovers at its next start.
	change, err := daemon.Named(r.Node.Unit).Plan(ctx, req, daemon.Goal{Run: true, ToleratesCrashes: true})
	if change.Pending && req.Direction == kind.Forward && len(r.Names) > 0 {
		change.Reversal += onlyIfUnhealthy
		change.Leaves = staysForGood(join(r.Names))
	}
	return change, err
}

func (r *Restart) behind(ctx context.Context, host kind.Reader) (bool, error) {
	if len(r.Names) > 0 {
		own, err := dial.Certificates(ctx, host, r.Node.apiCertificate())
		if err != nil || len(lacking(own[0], r.Names)) > 0 {
			return true, err
		}
	}
	if r.Server == "" || r.Node.NoBalancer { // which leaves no trace of its server
		return false, nil
	}
	joined, err := r.Node.joinedThrough(ctx, host)
	return !sameServer(joined, r.Server), err
}

// sameServer compares URLs. An agent writes its own with a port.
func sameServer(one, other string) bool {
	address := func(text string) string {
		parsed, err := url.Parse(strings.ToLower(text))
		if err != nil {
			return text
		}
		return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "443"))
	}
	return address(one) == address(other)
}

// joinedThrough returns the URL that an agent was started with. The file also lists
// the servers of the day, so it is not read as one that a plan is held to.
func (n Node) joinedThrough(ctx context.Context, host kind.Reader) (string, error) {
	file := path.Join(n.DataDir, "agent/etc", n.Distribution+"-agent-load-balancer.json")
	text, err := host.Query(ctx, kind.Command{Script: `cat "$FILE"`, Env: map[string]string{"FILE": file}})
	var cache struct{ ServerURL string }
	if err == nil {
		err = json.Unmarshal([]byte(text), &cache)
	}
	if err != nil {
		return "", fmt.Errorf("cannot tell which server the agent uses from %s: %w", file, err)
	}
	return strings.TrimSuffix(cache.ServerURL, "/"), nil
}
