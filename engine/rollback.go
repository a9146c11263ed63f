package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// RollbackOptions says how far to go back.
type RollbackOptions struct {
	To     string // a checkpoint; the start, if empty
	Force  bool   // undo even what someone else has changed since
	DryRun bool   // stop after the review

	Approved []string // the names of [Unplanned] changes that its restarts may bring in
}

// Rollback undoes a run, finished or not. The results are as for [Engine.Apply].
func (e *Engine) Rollback(ctx context.Context, run Reopening, options RollbackOptions) (*Status, error) {
	run = run.rereadable()
	s, err := e.open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer s.close()
	switch status := s.status(false); {
	case status.State == Abandoned:
		return nil, errAbandoned(s.run)
	case status.State == RolledBack && options.To == "" && len(s.state.locked) == 0 && !options.DryRun:
		return status, nil
	}
	if err := s.restore(run); err != nil {
		return nil, err
	}
	if err := s.approveUnplanned(options.Approved); err != nil {
		return nil, err
	}
	if err := s.knownCheckpoint(options.To); err != nil {
		return nil, err
	}
	if i := s.nodes.checkpoint(options.To); i >= 0 && !s.state.hasReached(s.nodes[i].Address()) {
		return nil, fmt.Errorf("run %s has not reached the checkpoint %q, so it cannot go back to it. To go on to it: migrate resume --until %[2]s", s.run, options.To)
	}
	to := goal{Direction: Rollback, Checkpoint: options.To, Force: options.Force}
	switch {
	case options.DryRun:
		return nil, s.dryRun(ctx, run, to)
	case s.visited == nil:
		return s.carryOn(ctx, run, to, ApplyOptions{})
	}
	s.fleet.retreating = true
	if err := s.takeOverFor(ctx, run, to); err != nil {
		return nil, err
	}
	return e.Rollback(ctx, run.local(s.run), options)
}

func (s *session) dryRun(ctx context.Context, run Reopening, to goal) error {
	if s.visited == nil {
		if err := s.stillCurrent(ctx); err != nil {
			return s.publish(err)
		}
	}
	plan, err := s.planOnward(ctx, run, to)
	if err != nil {
		return err
	}
	return s.review(plan)
}

// aboveFloor refuses a rollback that would pass an irreversible checkpoint, or
// an irreversible step that took effect.
func (w *walk) aboveFloor(ctx context.Context) error {
	nearest := ""
	for _, n := range slices.Backward(w.nodes[w.nodes.checkpoint(w.goal.Checkpoint)+1:]) {
		if w.state.hasReached(n.Address()) {
			nearest = n.Label()
		}
		for _, b := range n.blocks() {
			floor, err := w.isFloor(ctx, b)
			switch {
			case err != nil:
				return err
			case floor && nearest != "":
				return failed(Place{Block: b.Address()}, fmt.Errorf("this cannot be undone, so a rollback cannot pass it. The furthest that it can go is: migrate rollback --to %s", nearest))
			case floor:
				return failed(Place{Block: b.Address()}, errors.New("this cannot be undone, and the run has reached no checkpoint since, so it cannot be rolled back"))
			}
		}
	}
	return nil
}

// isFloor asks the hosts about an irreversible step that was begun and not seen to be done.
func (w *walk) isFloor(ctx context.Context, b *playbook.Block) (bool, error) {
	if b.Family == playbook.Checkpoint {
		return w.state.floors[b.Address()], nil
	}
	for at, e := range w.state.of(b.Address()).effects {
		if !e.prior.Irreversible {
			continue
		}
		if e.complete || e.prior.Keep {
			return true, nil
		}
		in := scope{rolling: b.Parent, hosts: []string{at.host}}
		tasks, err := w.withEffects(b, in)
		if err != nil {
			return false, err
		}
		if err := w.planAll(ctx, tasks, Forward, nil); err != nil || len(w.problems) > 0 {
			return false, w.publish(append(w.problems, err)...)
		}
		if slices.ContainsFunc(tasks, func(t *task) bool { return !t.change.Pending }) {
			return true, nil
		}
	}
	return false, nil
}
