package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/rehearsal"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/plan"
)

// Rehearsal is the outcome of [Engine.Rehearse].
type Rehearsal struct {
	// Status is where the run stands: rolled back, unless the rehearsal was cut short.
	Status *Status
	// StoppedBefore is the block that was left out, with all after it, because it cannot be undone.
	StoppedBefore string
	// Faults names each step that is not idempotent, or whose undo is incomplete.
	// A warning is a difference that a change which is declared as kept may account for.
	Faults Problems
}

// Failed reports whether any of the faults is sure.
func (r *Rehearsal) Failed() bool {
	return slices.ContainsFunc(r.Faults, func(p Problem) bool { return !p.Warning })
}

// Rehearse tries a playbook for real. It applies it as far as can be undone, and requires that a second plan is empty.
// Then it rolls back, and requires the first plan again, less what the playbook declares as kept. Review sees the apply
// and the rollback. approved is as in [ApplyOptions], holds for both, and covers nothing irreversible.
//
// It returns no Rehearsal if nothing was changed, and an error if the apply or the rollback did not finish.
func (e *Engine) Rehearse(ctx context.Context, in Input, approved []string) (*Rehearsal, error) {
	pipes := hcltext.Pipes{}
	s, err := e.newSession(pipes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	first, err := s.planReversible(ctx, in, approved)
	if err != nil {
		return nil, err
	}
	status, err := s.startRun(ctx, first)
	s.close()
	if status == nil {
		return nil, err
	}
	r := &Rehearsal{Status: status, StoppedBefore: first.goal.Before}
	if err != nil || status.State == Paused {
		return r, err
	}

	judge := rehearsal.Judge{Program: s.loader.Program, Reporter: s.loader.Reporter, First: first.draft}
	r.Faults = judge.AfterApply(e.planIgnoringLocks(ctx, in, pipes, first.goal, approved))

	run := Reopening{Run: status.Run, Variables: in.Variables, Inventory: in.Inventory}
	status, err = e.withRun(ctx, run, pipes, func(back *session, run Reopening) (*Status, error) {
		back.rehearsing = true
		back.approvals.Given = approved
		return back.rollBack(ctx, run, RollbackOptions{})
	})
	r.Status = cmp.Or(status, r.Status)
	if err != nil || r.Status.State == Paused {
		return r, err
	}
	judge.Applied = s.store.State
	judge.Kept = r.Status.LeftBehind
	r.Faults = append(r.Faults, judge.AfterRollback(e.planIgnoringLocks(ctx, in, pipes, first.goal, approved))...)
	return r, nil
}

// planReversible plans a new run up to the first block that cannot be undone.
func (s *session) planReversible(ctx context.Context, in Input, approved []string) (pass, error) {
	s.rehearsing = true
	p := pass{goal: state.Goal{Direction: Forward}}
	if err := s.load(in); err != nil {
		return p, err
	}
	if err := s.accept(ApplyOptions{Approved: approved}); err != nil {
		return p, err
	}
	var err error
	p.draft, err = s.planNewRun(ctx, p.goal)
	if err != nil {
		return p, err
	}
	if i := slices.IndexFunc(p.draft.Items, func(item plan.Item) bool { return item.Irreversible }); i >= 0 {
		p.goal.Before = cmp.Or(p.draft.Items[i].Rolling, p.draft.Items[i].Block)
		p.draft, err = s.planNewRun(ctx, p.goal)
	}
	switch {
	case err != nil || p.draft.HasChanges():
		return p, err
	case p.goal.Before != "":
		return p, errors.New("there is nothing to rehearse before " + p.goal.Before + ", which cannot be undone")
	}
	return p, errors.New("there is nothing to rehearse, because the plan has no changes. " +
		"Use hosts that are yet to be migrated")
}

// planIgnoringLocks is the plan that a new run would have, if the hosts were free.
func (e *Engine) planIgnoringLocks(
	ctx context.Context, in Input, pipes hcltext.Pipes, goal state.Goal, approved []string,
) (*plan.Draft, error) {
	s, err := e.newSession(pipes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.load(in); err != nil {
		return nil, err
	}
	s.approvals.Given = approved
	return s.plan(ctx, goal, nil)
}
