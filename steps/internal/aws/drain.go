package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Drain is the step that takes an instance out of a pool. Undone, it is back, and as healthy as it was.
type Drain struct {
	Pool
	Instance string `arg:"instance,required" doc:"ID of the instance."`

	pool             pool
	back, inProgress bool
}

// DrainKind defines the step "aws_drain".
func DrainKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_drain",
		Step:  &Drain{Pool: Pool{API: API{Sessions: sessions}}},
		Scope: kind.Resource,
		OneOf: [][]string{{"clb", "target_group"}},
		Summary: "Deregisters an instance from a CLB or a target group, and waits until it has drained. Undo " +
			"registers the instance again, and waits until it is as healthy as before.",
		Example: accountExample + `
step "aws_drain" "drain" {
  via          = "local"
  temporary    = true
  account      = data.aws
  target_group = "api"
  instance     = "i-0123456789abcdef0"
}
`,
	}
}

var _ kind.Applier = (*Drain)(nil)

type targetState struct {
	Serving bool `json:"serving"`
	Healthy bool `json:"healthy"`
}

// Plan implements kind.Step. A pool that does not exist sends no traffic.
func (d *Drain) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	d.pool, err = d.open(ctx)
	if err != nil {
		return change, err
	}
	change.Summary = fmt.Sprintf("drain %s from %s", d.Instance, d.pool)
	change.Reversal = fmt.Sprintf("register %s with %s again", d.Instance, d.pool)
	targets, err := d.pool.targets(ctx)
	if err != nil {
		return change, unlessAbsent(err)
	}
	state, registered := targets[d.Instance]
	serving := registered && state != draining
	was, err := undo.Decode[targetState](req.Prior)
	if err != nil {
		return change, err
	}
	d.back = req.Direction == kind.Rollback
	if d.back {
		change.Summary = change.Reversal
		change.Pending = (was.Serving && !serving) || (was.Healthy && state != healthy)
		d.inProgress = serving
	} else {
		change.Pending = registered
		d.inProgress = !serving
		change.AmendsUndo = true
	}
	if change.Pending && d.inProgress {
		change.Summary += " (it is " + state + ")"
	}
	change.Undo, err = undo.Encode(targetState{was.Serving || serving, was.Healthy || state == healthy})
	return change, err
}

// Apply implements kind.Applier.
func (d *Drain) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	if d.inProgress {
		return nil
	}
	return outcome(d.pool.register(ctx, d.Instance, d.back))
}

// Health is the check that a pool has targets, and that all are healthy.
type Health struct {
	Pool
	Instances []string `arg:"instances" doc:"IDs of instances that must be among the targets."`
}

// HealthKind defines the check "aws_target_health".
func HealthKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_target_health",
		Check:   &Health{Pool: Pool{API: API{Sessions: sessions}}},
		OneOf:   [][]string{{"clb", "target_group"}},
		Summary: "Passes when the CLB or the target group has targets, and all of them are healthy.",
		Example: accountExample + `
check "aws_target_health" "healthy" {
  via          = "local"
  account      = data.aws
  target_group = "api"
}
`,
	}
}

var _ kind.Gate = (*Health)(nil)

// GateTiming implements kind.Gate.
func (*Health) GateTiming() kind.GateTiming { return kind.GateTiming{AfterTemporary: true} }

// Check implements kind.Check.
func (h *Health) Check(ctx context.Context, _ kind.Request) error {
	pool, err := h.open(ctx)
	if err != nil {
		return err
	}
	targets, err := pool.targets(ctx)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		return fmt.Errorf("%s has no targets", pool)
	}
	for _, id := range without(h.Instances, slices.Collect(maps.Keys(targets))) {
		targets[id] = "not registered"
	}
	var faults []error
	for _, id := range slices.Sorted(maps.Keys(targets)) {
		if targets[id] != healthy {
			faults = append(faults, fmt.Errorf("%s is %s in %s", id, targets[id], pool))
		}
	}
	return errors.Join(faults...)
}
