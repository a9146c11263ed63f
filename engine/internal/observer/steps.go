package observer

import (
	"context"
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// PlanStep asks a step's kind what work it has, and makes that the task's change.
func PlanStep(ctx context.Context, t *task.Task, request kind.Request) error {
	step, _ := task.As[kind.Step](t)
	change, err := step.Plan(ctx, request)
	if err == nil {
		t.SetChange(change, request.Direction)
		return nil
	}
	if conflict, ok := errors.AsType[*kind.ConflictError](err); ok && t.Sensitive {
		conflict.Now = ""
		conflict.Restored = "" // what a secret replaced is taken to be one
	}
	t.Change = kind.Change{}
	return err
}

// Planning says how [Observer.PlanAll] asks.
type Planning struct {
	Direction kind.Direction
	// Edits, if set, are about to make the tasks' restarts pending.
	Edits []*task.Task
	// Audit has restarts say what else they would bring in and interrupt.
	Audit bool
	// Ask is [PlanStep], or something around it.
	Ask func(context.Context, *task.Task, kind.Request) error
}

// PlanAll sets the change of each task.
func (o *Observer) PlanAll(tasks []*task.Task, how Planning) error {
	return o.Each(tasks, func(_ int, t *task.Task) error {
		defer o.Events.Busy(t.Place, how.Direction)()
		ctx, cancel := o.Limit(o.Ctx, t)
		defer cancel()
		request := o.Request(t, how.Direction)
		if how.Edits != nil {
			request.PendingRestart = &kind.Change{}
			request.Attempt = nil
		}
		if how.Audit && t.Traits.Restarts {
			request.Own = o.ownWork(t, how.Direction, task.WritesOn(t.Via, how.Edits))
		}
		err := how.Ask(ctx, t, request)
		if o.isOutOfReach(t, request, err) {
			t.Change = kind.Change{Leaves: "whatever came of this on the earlier controller: " + request.Prior.Summary}
			return nil
		}
		return err
	})
}

// isOutOfReach takes the outcome of planning a task. It reports whether that is the undo of a change to a controller
// that has since been taken over, and cannot be done from this one.
func (o *Observer) isOutOfReach(t *task.Task, request kind.Request, err error) bool {
	step, _ := o.State().Step(t.Place)
	changesItsHost := !t.Traits.Applies || t.Traits.Scope == kind.Files
	if request.Direction != kind.Rollback || !step.Elsewhere || !changesItsHost {
		return false
	}
	return err != nil || (!t.Change.Pending && request.Attempt == nil)
}

// Unplanned lists, for each task, the changes of others that its own would bring in.
func (o *Observer) Unplanned(tasks []*task.Task, direction kind.Direction) ([][]kind.Unplanned, error) {
	found := make([][]kind.Unplanned, len(tasks))
	return found, o.Each(tasks, func(i int, t *task.Task) error {
		reactions, err := o.reactions(t, direction)
		found[i] = slices.Concat(t.Change.BringsIn, reactions)
		return err
	})
}

// reactions asks what the files of a task would set off.
func (o *Observer) reactions(t *task.Task, direction kind.Direction) ([]kind.Unplanned, error) {
	var all []kind.Unplanned
	files := t.Change.Files()
	for _, reactor := range o.Program.Reactors() {
		for _, file := range sets.Filter(files, reactor.ReactsTo) {
			request := o.Request(t, direction)
			request.Own = o.ownWork(t, direction, files)
			ctx, cancel := o.Limit(o.Ctx, t)
			found, err := reactor.React(ctx, request, file)
			cancel()
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
	}
	return all, nil
}
