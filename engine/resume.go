package engine

import (
	"context"
	"fmt"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/state"
)

// Resume takes a run on from where it stands. If a rollback was asked for and has not reached its target, that is what
// goes on, unless options say otherwise. The results are as for [Engine.Apply].
func (e *Engine) Resume(ctx context.Context, run Reopening, options ApplyOptions) (*Status, error) {
	return e.withRun(ctx, run, hcltext.Pipes{}, func(s *session, run Reopening) (*Status, error) {
		return s.resume(ctx, run, options)
	})
}

func (s *session) resume(ctx context.Context, run Reopening, options ApplyOptions) (*Status, error) {
	status := s.store.Status(false)
	switch {
	case status.State == Abandoned:
		return nil, errAbandoned(status.Run)
	case (status.State == Done || status.State == RolledBack) && len(status.Locked) == 0 && !s.findsAny(run):
		return status, nil
	case status.Pruned:
		return nil, errPruned(status.Run)
	}
	goal := state.Goal{Direction: Forward, Checkpoint: options.Until, Before: s.store.State.StopsBefore()}
	last := s.store.State.Goal()
	turnsRound := options.Until != "" || options.Forward || last.Interlude
	unravelled := s.store.State.UnravelledBlock()
	if status.Direction == Rollback && status.State != AtCheckpoint && !turnsRound {
		goal = last
	} else if unravelled != "" {
		goal = state.Goal{Direction: Rollback, Checkpoint: unravelled, Interlude: true}
	}
	if err := s.restore(run, goal.Direction); err != nil {
		return nil, err
	}
	if err := s.accept(options); err != nil {
		return nil, err
	}
	status, err := s.continueRun(ctx, run, goal, options)
	if err == nil && goal.Interlude && s.store.State.UnravelledBlock() == "" {
		return nil, errReopen
	}
	return status, err
}

func errAbandoned(run string) error {
	return fmt.Errorf("run %s was abandoned, so other runs may have changed its hosts. "+
		"Apply the playbook afresh, or use the backups on the hosts by hand", run)
}

func errPruned(run string) error {
	return fmt.Errorf("run %s has been pruned, so its backups are gone. "+
		"Make any further change with a run of its own", run)
}

// RollbackOptions says how far to go back.
type RollbackOptions struct {
	To     string // a checkpoint, or the address of an irreversible step; as far as can be, if empty
	Force  bool   // undo even what someone else has changed since
	DryRun bool   // stop after the review

	Approved []string // the names of unplanned changes that its restarts may bring in
}

// Rollback undoes a run, finished or not. The results are as for [Engine.Apply].
func (e *Engine) Rollback(ctx context.Context, run Reopening, options RollbackOptions) (*Status, error) {
	return e.withRun(ctx, run, hcltext.Pipes{}, func(s *session, run Reopening) (*Status, error) {
		return s.rollBack(ctx, run, options)
	})
}

func (s *session) rollBack(ctx context.Context, run Reopening, options RollbackOptions) (*Status, error) {
	status := s.store.Status(false)
	isOver := status.State == RolledBack && len(status.Locked) == 0 && !s.findsAny(run)
	switch {
	case status.State == Abandoned:
		return nil, errAbandoned(status.Run)
	case isOver && options.To == "" && !options.DryRun:
		return status, nil
	case status.Pruned:
		return nil, errPruned(status.Run)
	}
	if err := s.restore(run, Rollback); err != nil {
		return nil, err
	}
	if err := s.acceptUnplanned(options.Approved); err != nil {
		return nil, err
	}
	if err := s.requireReached(options.To); err != nil {
		return nil, err
	}
	goal := state.Goal{Direction: Rollback, Checkpoint: options.To, Force: options.Force}
	if options.DryRun {
		return nil, s.dryRun(ctx, run, goal)
	}
	return s.continueRun(ctx, run, goal, ApplyOptions{})
}

// requireReached refuses a target of a rollback that is neither a step nor a checkpoint behind the run.
func (s *session) requireReached(target string) error {
	program := s.loader.Program
	if program.TargetStep(target) != nil {
		return nil
	}
	if b := program.Checkpoint(target); b != nil && !s.store.State.HasReached(b.Address()) {
		return fmt.Errorf("run %s has not reached the checkpoint %q, so it cannot go back to it. "+
			"To go on to it: migrate resume --until %[2]s", s.store.Run(), target)
	}
	return s.requireCheckpoint(target)
}

func (s *session) dryRun(ctx context.Context, run Reopening, goal state.Goal) error {
	if err := s.find(ctx, run, goal.Direction, true); err != nil {
		return err
	}
	if s.found == nil {
		if err := s.store.RequireCurrent(ctx); err != nil {
			return s.fail(err)
		}
	}
	p, err := s.planOnward(ctx, run, goal, ApplyOptions{})
	if err != nil {
		return err
	}
	return s.review(p.draft.Plan)
}
