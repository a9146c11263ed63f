package rancher

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/system"
)

// Restart is the service step for a node. It also restarts one whose config
// someone has edited before, and that has yet to take in Names or Server.
type Restart struct {
	Node   Node      `arg:"node,required" doc:"One result of a rancher_node block."`
	Names  []pki.SAN `arg:"names" doc:"Names that it must have taken in. With these, a rollback restarts only a node that did not come back healthy."`
	Server string    `arg:"server" doc:"The URL that it must have joined through."`

	service system.Service
}

var _ engine.Sketcher = (*Restart)(nil)

const onlyIfUnhealthy = ", but only if it did not come back healthy"

// Sketch implements engine.Sketcher.
func (r *Restart) Sketch() engine.Change {
	change := engine.Change{Summary: "restart " + r.Node.Unit, Reversal: "restart " + r.Node.Unit, Disrupts: true}
	if r.Node.IsServer && r.Server == "" {
		change.Reversal, change.Leaves = change.Reversal+onlyIfUnhealthy, staysForGood("the new name")
	}
	return change
}

func staysForGood(names string) string {
	return "the SAN stays in the certificates, where it does no harm (" + names + ")"
}

// Plan implements engine.Step.
func (r *Restart) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	switch {
	case req.Direction == engine.Rollback && len(r.Names) > 0 && !req.Open:
		req.Owed = nil // a restart would not take the names out again
	case req.Direction == engine.Forward && req.Owed == nil:
		behind, err := r.behind(ctx, req.Host)
		if err != nil {
			return engine.Change{}, err
		}
		if behind || req.Attempt != nil {
			req.Owed = &engine.Change{}
		}
	}
	// RKE2 can exit once while its pods are being replaced, and recovers at its next start.
	r.service = system.Service{Unit: r.Node.Unit, State: "running", ToleratesCrashes: true}
	change, err := r.service.Plan(ctx, req)
	if change.Pending && req.Direction == engine.Forward && len(r.Names) > 0 {
		change.Reversal, change.Leaves = change.Reversal+onlyIfUnhealthy, staysForGood(join(r.Names))
	}
	return change, err
}

func (r *Restart) behind(ctx context.Context, host *engine.Reader) (bool, error) {
	if len(r.Names) > 0 {
		own, err := dial.Certificates(ctx, host, r.Node.apiCertificate())
		if err != nil || len(lacking(own[0], r.Names)) > 0 {
			return true, err
		}
	}
	if r.Server == "" {
		return false, nil
	}
	joined, err := r.Node.joinedThrough(ctx, host)
	return !strings.EqualFold(joined, r.Server), err
}

// Apply implements engine.Step.
func (r *Restart) Apply(ctx context.Context, host *engine.Host, change engine.Change) error {
	return r.service.Apply(ctx, host, change)
}

// joinedThrough returns the URL that an agent was started with. The file also lists
// the servers of the day, so it is not read as one that a plan is held to.
func (n Node) joinedThrough(ctx context.Context, host *engine.Reader) (string, error) {
	file := path.Join(n.DataDir, "agent/etc", n.Distribution+"-agent-load-balancer.json")
	text, err := host.Query(ctx, engine.Command{Script: `cat "$FILE"`, Env: map[string]string{"FILE": file}})
	var cache struct{ ServerURL string }
	if err == nil {
		err = json.Unmarshal([]byte(text), &cache)
	}
	if err != nil {
		return "", fmt.Errorf("cannot tell which server the agent uses from %s: %w", file, err)
	}
	return strings.TrimSuffix(cache.ServerURL, "/"), nil
}
