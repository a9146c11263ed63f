package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/runner"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/plan"
)

// pass is a plan that is about to be carried out.
type pass struct {
	goal          state.Goal
	draft         *plan.Draft
	redo          []*task.Task // finished steps to do again
	options       ApplyOptions
	fromSavedPlan bool
}

// run takes a session from its first record, which it completes, to its last.
func (s *session) run(ctx context.Context, p pass, first state.Record) (*Status, error) {
	st := s.store.State
	takeBack := state.Record{Type: state.EventEnd, Ending: st.Ending(), Goal: new(st.Goal())}
	first.Type = state.EventSession
	first.Operator = s.Operator
	first.Reason = s.Reason
	first.Goal = &p.goal
	first.Plan = p.draft.Digest
	if err := s.store.Commit(first); err != nil {
		return nil, s.fail(err)
	}
	forecast := runner.NewForecast(p.draft.Expected)
	if err := s.lock(ctx, p, forecast); err != nil {
		return s.backOut(ctx, takeBack, err)
	}
	if err := s.store.Append(s.approvals.Unrecorded(st, s.Operator)...); err != nil {
		return s.backOut(ctx, takeBack, err)
	}

	p.draft = nil // which on many hosts is large
	r := runner.New(ctx, s.env(), s.store, p.goal)
	r.Confirm = s.Approve
	r.Rehearsing = s.rehearsing
	r.Forecast = forecast
	forecast.Settle(st.Seq())
	r.Watch()
	err := r.Patiently(func() error {
		redo := p.redo
		p.redo = nil
		return sched.New(s.loader.Program, r, p.goal).Run(redo)
	})
	end := s.conclude(ctx, r, p.options, err)
	if !end.Released && end.State != Stopped {
		end.Problems = s.problems(end.Problems, r.NoteSuperseded())
	}
	watches, breach := r.StopWatches()
	end.Watches = watches
	if breach != nil && (end.State == Done || end.State == AtCheckpoint) {
		end.State = Stopped
		end.Released = false
		end.Problems = s.problems(breach)
	}
	if s.store.Created() && st.Begun() == 0 && len(end.Problems) > 0 {
		return s.backOut(ctx, takeBack, end.Problems)
	}
	return s.end(ctx, end)
}

// lock holds the hosts of a run that holds none, and looks at them again, because a whole run may have slipped in since
// the plan.
func (s *session) lock(ctx context.Context, p pass, forecast *runner.Forecast) error {
	if !s.store.State.IsAtRest() {
		return nil
	}
	hosts := slices.Concat(p.draft.Locks, s.store.Header.Replicas)
	past, err := s.store.Lock(ctx, hosts, p.goal.Force, forecast)
	if err != nil || !s.store.Created() {
		return err
	}
	return p.draft.Saved().RequireUnused(past, s.store.Run())
}

// conclude says where the scheduler has left the run. After a failure, it first goes back to the last checkpoint.
func (s *session) conclude(ctx context.Context, r *runner.Runner, options ApplyOptions, err error) state.Ending {
	goal := r.Goal
	arrived := errors.Is(err, sched.ErrArrived)
	pause, paused := errors.AsType[*problem.PauseError](err)
	halt, halted := errors.AsType[*problem.HaltError](err)
	switch {
	case paused:
		return state.Ending{State: Paused, Question: &pause.Question}
	case arrived && goal.Before != "", err == nil && goal.Interlude:
		return state.Ending{State: Stopped}
	case arrived, err == nil && goal.Checkpoint != "":
		return state.Ending{State: AtCheckpoint, UndoneTo: s.undoneTo(goal)}
	case err == nil && goal.Direction == Rollback:
		return state.Ending{State: RolledBack, Released: true}
	case err == nil:
		// Every change is made and verified, so a mistake in an output is no reason to undo them.
		outputs, err := r.View.Outputs()
		return state.Ending{State: Done, Released: true, Outputs: outputs, Problems: s.problems(err)}
	case halted:
		return state.Ending{State: Stopped, Cause: halt.Cause, Problems: s.problems(err)}
	case goal.Direction == Rollback || options.StopOnFailure || r.Halted() != nil:
		return state.Ending{State: Stopped, Problems: s.problems(err)}
	}
	back, revertErr := s.revert(ctx, err)
	if revertErr != nil {
		return state.Ending{State: Stopped, Problems: s.problems(err, revertErr)}
	}
	return state.Ending{
		State:    Reverted,
		Released: back.Checkpoint == "",
		UndoneTo: s.undoneTo(back),
		Problems: s.problems(err),
	}
}

// undoneTo is the irreversible step at which a goal ends, if it does.
func (s *session) undoneTo(goal state.Goal) string {
	if s.loader.Program.TargetStep(goal.Checkpoint) == nil {
		return ""
	}
	return goal.Checkpoint
}

// revert rolls a failed run back to its last checkpoint, or to a point of no return after that. It returns that goal.
func (s *session) revert(ctx context.Context, cause error) (state.Goal, error) {
	s.store.SpendReserve()
	goal := state.Goal{Direction: Rollback, Checkpoint: s.store.State.LastCheckpoint()}
	r := runner.New(ctx, s.env(), s.store, goal)
	target, err := sched.New(s.loader.Program, r, goal).RollbackTarget(true)
	if err != nil {
		return goal, err
	}
	if s.store.State.Begun() > 0 {
		s.store.Events.Emit(Event{Type: EventFailure, Message: target, Problems: s.problems(cause)})
	}
	goal.Checkpoint = target
	return goal, r.Patiently(func() error { return sched.New(s.loader.Program, r, goal).Run(nil) })
}

// end gives up the locks if the run no longer needs them, and journals where it stands.
func (s *session) end(ctx context.Context, end state.Ending) (*Status, error) {
	if end.Released {
		if err := s.store.Release(ctx, s.store.State.Locked()); err != nil {
			end.Released = false
			end.Problems = s.problems(end.Problems, err)
			if end.State != Abandoned {
				end.State = Stopped
			}
		}
	}
	if len(end.Problems) > 0 {
		end.Away = s.store.Absences.Away()
	}
	last := state.Record{Type: state.EventEnd, Ending: &end, Operator: s.Operator}
	if end.State == Abandoned { // which has no other record
		last.Reason = s.Reason
	}
	err := s.store.Commit(last)
	s.store.ReplicateEnd(ctx)
	status := s.store.Status(false)
	if err != nil {
		end.Problems = s.problems(end.Problems, err)
		status.State = Stopped
		status.Problems = end.Problems
	}
	return status, s.fail(end.Problems)
}

// backOut gives up locks that were taken for nothing. A run with nothing in it is removed, and takeBack leaves any
// other as it stood.
func (s *session) backOut(ctx context.Context, takeBack state.Record, cause error) (*Status, error) {
	err := s.store.ReleaseUnused(ctx)
	switch created := s.store.Created(); {
	case err == nil && created:
		err = s.store.Disk.Remove(s.store.Run())
		s.store.Events.Warn(Place{}, "run "+s.store.Run()+" has changed nothing, and is not kept. "+
			"To try again, use apply: resume and rollback would take an earlier run")
	case err == nil && takeBack.Ending != nil:
		err = s.store.Commit(takeBack)
		s.store.ReplicateEnd(ctx)
	case created:
		return s.end(ctx, state.Ending{State: Stopped, Problems: s.problems(cause, err)})
	}
	return nil, s.fail(cause, err)
}
