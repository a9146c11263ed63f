package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Read implements sched.Executor.
func (r *Runner) Read(tasks []*task.Task) ([]*state.Result, error) {
	return r.readAll(tasks, r.lookUpAndKeep)
}

func (r *Runner) readAll(tasks []*task.Task, read func(*task.Task) (*state.Result, error)) ([]*state.Result, error) {
	if err := r.Program.RequireKnown(tasks); err != nil {
		return nil, err
	}
	results := make([]*state.Result, len(tasks))
	return results, r.Each(tasks, func(i int, t *task.Task) (err error) {
		results[i], err = read(t)
		return err
	})
}

// lookUpAndKeep stores the outputs of private data where they were read. If that fails, this session can still go on.
func (r *Runner) lookUpAndKeep(t *task.Task) (*state.Result, error) {
	result, err := r.LookUp(t)
	if err != nil || !result.Private {
		return result, err
	}
	encoded, _ := json.Marshal(result.Secret) // they are JSON already
	result.Via = t.Via
	result.Kept, err = r.store.PutPrivate(r.Ctx, t.Via, encoded)
	if err != nil {
		r.Events.Warn(t.Place, err.Error()+". A resume that needs it will have to read it again")
	}
	return result, nil
}

// Check implements sched.Executor.
func (r *Runner) Check(tasks []*task.Task) ([]*state.Result, error) {
	results, err := r.readAll(tasks, r.AskCheck)
	if err != nil {
		return nil, err
	}
	var unmet []string
	for i, t := range tasks {
		if !results[i].OK {
			unmet = append(unmet, cmp.Or(t.Host, t.Via))
		}
	}
	verdict := "holds"
	if len(unmet) > 0 {
		verdict = "is not required, and does not hold on " + strings.Join(slices.Compact(unmet), ", ")
	}
	at := state.Place{Block: tasks[0].Block}
	r.Events.Emit(state.Event{Type: state.EventVerify, Place: at, Direction: r.Goal.Direction, Message: verdict})
	return results, nil
}

// Gate implements sched.Executor.
func (r *Runner) Gate(tasks []*task.Task, call sched.GateCall) error {
	if err := r.Program.RequireKnown(tasks); err != nil {
		return err
	}
	return r.Each(tasks, func(_ int, t *task.Task) error {
		if err := r.AskGate(t, call); err != nil {
			return err
		}
		verdict := "holds " + call.When
		r.Events.Emit(state.Event{Type: state.EventVerify, Place: t.Place, Direction: call.Direction, Message: verdict})
		return nil
	})
}

// Plan implements sched.Executor.
func (r *Runner) Plan(tasks []*task.Task, direction kind.Direction) error {
	if direction == kind.Rollback {
		return r.planAll(tasks, nil, direction, nil)
	}
	r.Forecast.expire(r.State().Seq())
	return r.planAll(tasks, nil, direction, r.Forecast)
}

// Inspect implements sched.Executor.
func (r *Runner) Inspect(tasks []*task.Task) error {
	return r.planAll(tasks, nil, kind.Forward, nil)
}

// PlanRestarts implements sched.Executor.
func (r *Runner) PlanRestarts(restarts, edits []*task.Task, direction kind.Direction) error {
	if err := r.planAll(restarts, edits, direction, nil); err != nil {
		return err
	}
	return r.Admit(restarts, direction)
}

// planAll holds the tasks' hosts first, so that no earlier command is running while they are looked at.
func (r *Runner) planAll(tasks, edits []*task.Task, direction kind.Direction, forecast *Forecast) error {
	if direction == kind.Forward {
		if err := r.Program.RequireKnown(tasks); err != nil {
			return err
		}
	}
	if err := r.store.Hold(r.Ctx, task.Hosts(tasks...)); err != nil {
		return err
	}
	ask := func(ctx context.Context, t *task.Task, request kind.Request) error {
		reader := r.Reader(t)
		reader.Prefetched = forecast.take(t, r.State())
		t.PlannedAhead = reader.Prefetched != nil
		t.Withdrawn = false
		err := planAndStamp(ctx, t, request, reader)
		if t.PlannedAhead && (err != nil || !t.Change.Pending || !r.isAsPlanned(t)) {
			t.PlannedAhead = false // there may be no write to check what it has gone by
			return planAndStamp(ctx, t, request, r.Reader(t))
		}
		return err
	}
	return r.PlanAll(tasks, observer.Planning{Direction: direction, Edits: edits, Audit: true, Ask: ask})
}
