package planner

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/migrate/migrate/engine/internal/approval"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Plan implements sched.Executor.
func (p *planner) Plan(tasks []*task.Task, direction kind.Direction) error {
	if p.listing != nil && p.Goal.Direction == kind.Forward && len(tasks) > 0 {
		p.readAheadFrom(tasks[0].Decl)
	}
	if err := p.planAll(tasks, nil, direction); err != nil {
		return err
	}
	if p.listing != nil {
		for _, t := range tasks {
			p.listStep(t, direction)
		}
	}
	return nil
}

// Inspect implements sched.Executor.
func (p *planner) Inspect(tasks []*task.Task) error {
	return p.planAll(tasks, nil, kind.Forward)
}

// PlanRestarts implements sched.Executor.
func (p *planner) PlanRestarts(restarts, edits []*task.Task, direction kind.Direction) error {
	if err := p.planAll(restarts, edits, direction); err != nil {
		return err
	}
	return p.Admit(restarts, direction)
}

func (p *planner) planAll(tasks, edits []*task.Task, direction kind.Direction) error {
	err := p.PlanAll(tasks, observer.Planning{
		Direction: direction,
		Edits:     edits,
		Audit:     p.listing != nil,
		Ask: func(ctx context.Context, t *task.Task, request kind.Request) error {
			err := p.planStep(p, ctx, t, request)
			t.UnknownOutputs = t.Unsure != "" || (t.Change.Pending && t.Change.Creates)
			return err
		},
	})
	if err != nil {
		// later checks describe the hosts as this step would have left them
		p.Overlay.Touch(task.Hosts(tasks...), false)
	}
	return p.note(err)
}

// askKind is [observer.PlanStep] for an executor that changes nothing, and so cannot always know.
func (p *planner) askKind(ctx context.Context, t *task.Task, request kind.Request) error {
	if step, _ := p.State().Step(t.Place); request.Direction == kind.Rollback && step.Planned {
		return nil // the end of a temporary step, which its own item announces
	}
	if t.Unknown {
		t.Change = p.partialPlan(t)
		t.Unsure = t.Change.Summary
	} else if err := observer.PlanStep(ctx, t, request); err != nil {
		mayAppear := errors.Is(err, fs.ErrNotExist) && p.Overlay.Opaque(t.Via)
		switch {
		case p.isOwnConflict(ctx, t, err):
			t.Unsure = "undo this, if the undo of a later command has put its file back"
		case !mayAppear && (!p.bestEffort || kind.IsPermanent(err)):
			return err
		default:
			t.Unsure = "for now: " + err.Error()
		}
	} else if p.mayDiffer(t, request.Direction) {
		t.Unsure = cmp.Or(t.Change.Summary, "nothing to do now, but an earlier step may change that")
	}
	if t.Unsure != "" {
		t.SetChange(unsure(t), request.Direction)
	}
	return nil
}

// isOwnConflict reports whether an error is about a file that only the run has changed, through a step whose undo has
// just been planned and cannot be foreseen.
func (p *planner) isOwnConflict(ctx context.Context, t *task.Task, err error) bool {
	step, _ := p.State().Step(t.Place)
	stamped := len(step.Files) > 0 && len(p.State().Stamps(t.Via, step.Files)) == len(step.Files)
	if !errors.As(err, new(*kind.ConflictError)) || !p.Overlay.Opaque(t.Via) || !stamped {
		return false
	}
	now, err := p.Past.Stamps(ctx, t.Via, step.Files)
	return err == nil && len(p.State().ChangedByOthers(t.Via, now)) == 0
}

// unsure returns a task's change as one that may be made, and that later steps cannot count on.
func unsure(t *task.Task) kind.Change {
	change := t.Change
	change.Pending = true
	if len(change.Files()) > 0 {
		change.Work = nil
	}
	if t.Traits.Volatile {
		change.Diff = nil
	}
	return change
}

// mayDiffer reports whether a step may have other work by its turn than it has just been found to have.
func (p *planner) mayDiffer(t *task.Task, direction kind.Direction) bool {
	forward := direction == kind.Forward
	switch {
	case t.Traits.Volatile && forward:
		return true
	case t.Change.Pending:
		return t.Change.Maybe
	}
	return p.affects(t) || (t.Decl.Temporary && forward)
}

// Admit implements sched.Executor. A plan reports each unplanned change once.
func (p *planner) Admit(tasks []*task.Task, direction kind.Direction) error {
	found, err := p.Unplanned(tasks, direction)
	refusals := []error{err}
	for i, t := range tasks {
		for _, change := range found[i] {
			refusal := p.Approvals.Refusal(p.State(), t.Via, change)
			if name := approval.Name(t.Via, change); refusal != "" && !p.listing.refused[name] {
				p.listing.refused[name] = true
				refusals = append(refusals, problem.At(t.Place, errors.New(refusal)))
			}
		}
	}
	return p.note(problem.Join(refusals...))
}

// Apply implements sched.Executor. The changes go into the overlay.
func (p *planner) Apply(tasks []*task.Task, records []state.Record, direction kind.Direction) error {
	if err := p.Record(records...); err != nil {
		return err
	}
	for _, t := range tasks {
		p.applyToOverlay(t)
		if err := p.Finish(t, direction); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) applyToOverlay(t *task.Task) {
	files := t.Change.Files()
	for _, file := range files {
		p.Overlay.Write(t.Via, file)
	}
	// A restart leaves files, and a service that is running, as they were.
	sureRestart := len(t.Decl.RestartOn) > 0 && t.Unsure == "" && !t.Change.Stops
	opaque := len(files) == 0 && t.Traits.Scope != kind.Resource && !sureRestart
	p.Overlay.Touch(task.Hosts(t), opaque)
}

// Finish implements sched.Executor.
func (p *planner) Finish(t *task.Task, direction kind.Direction) error {
	done, err := p.View.Done(t, direction)
	if err != nil {
		return err
	}
	return p.Record(done)
}
