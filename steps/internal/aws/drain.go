package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Drain is the step that takes an instance out of a pool. Undone, it is back, and as healthy as it was.
type Drain struct {
	Pool
	Instance string `arg:"instance,required" doc:"The instance's ID."`

	pool             pool
	back, inProgress bool
}

type targetState struct {
	Serving bool `json:"serving"`
	Healthy bool `json:"healthy"`
}

// Plan implements engine.Step. A pool that does not exist sends no traffic.
func (d *Drain) Plan(ctx context.Context, req engine.Request) (change engine.Change, err error) {
	if d.pool, err = d.open(ctx); err != nil {
		return change, err
	}
	change.Summary, change.Reversal = fmt.Sprintf("drain %s from %s", d.Instance, d.pool), fmt.Sprintf("register %s with %s again", d.Instance, d.pool)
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
	if d.back = req.Direction == engine.Rollback; d.back {
		change.Summary, change.Pending, d.inProgress = change.Reversal, (was.Serving && !serving) || (was.Healthy && state != healthy), serving
	} else {
		change.Pending, d.inProgress, change.AmendsUndo = registered, !serving, true
	}
	if change.Pending && d.inProgress {
		change.Summary += " (it is " + state + ")"
	}
	change.Undo, err = undo.Encode(targetState{was.Serving || serving, was.Healthy || state == healthy})
	return change, err
}

// Apply implements engine.Step.
func (d *Drain) Apply(ctx context.Context, _ *engine.Host, _ engine.Change) error {
	if d.inProgress {
		return nil
	}
	return outcome(d.pool.register(ctx, d.Instance, d.back))
}

// Health is the check that a pool has targets, and that all are healthy.
type Health struct {
	Pool
	Instances []string `arg:"instances" doc:"IDs that must be among the targets."`
}

// Check implements engine.Check.
func (h *Health) Check(ctx context.Context, _ engine.Request) error {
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
