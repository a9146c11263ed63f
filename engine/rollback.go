package engine

import (
	"context"
	"fmt"
)

// RollbackOptions says how far to go back.
type RollbackOptions struct {
	To     string // a checkpoint, or the address of an irreversible step; as far as can be, if empty
	Force  bool   // undo even what someone else has changed since
	DryRun bool   // stop after the review

	Approved []string // the names of [Unplanned] changes that its restarts may bring in
}

// Rollback undoes a run, finished or not. The results are as for [Engine.Apply].
func (e *Engine) Rollback(ctx context.Context, run Reopening, options RollbackOptions) (*Status, error) {
	run = run.rereadable()
	run.backward = true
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
	if err := s.knownCheckpoint(options.To); err != nil && s.stepNamed(options.To) == nil {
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
