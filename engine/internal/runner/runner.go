// Package runner is the executor that changes hosts. It has the parallelism, the polling and the timeouts, and has the
// store journal what it does.
package runner

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/planner"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Runner implements [sched.Executor].
type Runner struct {
	observer.Observer
	store *store.Store
	// Confirm answers a question that the command line has not. It may be nil.
	Confirm func(state.Question) bool
	// Rehearsing refuses consent to anything irreversible.
	Rehearsing bool
	// Forecast may be nil.
	Forecast *Forecast

	watches *watches // nil until Watch
}

// New returns a runner for the store's run.
func New(ctx context.Context, env observer.Env, s *store.Store, goal state.Goal) *Runner {
	return &Runner{Observer: observer.New(ctx, env, s.State, goal), store: s}
}

// Record implements sched.Executor.
func (r *Runner) Record(records ...state.Record) error {
	if len(records) > 0 {
		r.store.Absences.Forgive() // the run has got past it
	}
	if !slices.ContainsFunc(records, func(record state.Record) bool { return record.NoReturn }) {
		return r.store.Append(records...)
	}
	if err := r.store.Commit(records...); err != nil {
		return err
	}
	return r.store.Replicate(r.Ctx) // so that the loss of a host cannot hide it
}

// Excuse implements sched.Executor. A run goes past no error.
func (*Runner) Excuse(err error) error { return err }

// Lookahead implements sched.Executor.
func (r *Runner) Lookahead() sched.Executor {
	return planner.Lookahead(r.Observer)
}

// Announce implements sched.Executor. The milestones that it leaves out have a record.
func (r *Runner) Announce(m sched.Milestone) {
	at := state.Place{Block: m.Block.Address()}
	switch m.Type {
	case sched.GateSkipped:
		r.Events.Emit(state.Event{Type: state.EventVerify, Place: at, Direction: m.Direction, Message: m.Reason})
	case sched.CheckpointUndone:
		r.Events.Emit(state.Event{Type: state.EventRetreat, Place: at, Direction: kind.Rollback})
	}
}

// Verify implements sched.Executor.
func (r *Runner) Verify(_ []*playbook.Block, ask func(sched.Executor) error) error {
	fork := *r
	fork.View.State = r.State().Clone()
	return ask(unjournalled{&fork})
}

// unjournalled is a runner on a copy of the state. It is only asked to observe.
type unjournalled struct{ *Runner }

// Record implements sched.Executor.
func (u unjournalled) Record(records ...state.Record) error {
	for _, r := range records {
		u.State().Apply(r)
	}
	return nil
}

// Read implements sched.Executor. No later session needs what it reads.
func (u unjournalled) Read(tasks []*task.Task) ([]*state.Result, error) {
	return u.readAll(tasks, u.LookUp)
}
