// Package planner is the executor that changes nothing. It applies changes to an overlay and to a copy of the state,
// and lists them as a plan.
package planner

import (
	"context"
	"errors"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// planner implements [sched.Executor].
type planner struct {
	observer.Observer
	// bestEffort passes over failures, because the hosts are part-way through a run and earlier steps may cure them.
	bestEffort  bool
	reopens     bool     // it plans the rollback of a run that has let its hosts go
	readSet     *readSet // nil unless this is, or looks ahead for, a plan
	listing     *listing // nil in a lookahead
	problems    []error  // what a plan has found and gone past
	readAheadTo int      // the index of the first block whose files are not expected yet

	// planStep sets the change of a task.
	planStep func(*planner, context.Context, *task.Task, kind.Request) error
}

// errGaveUp ends a plan after a problem that would only repeat itself.
var errGaveUp = errors.New("the plan cannot go on")

func newPlanner(from observer.Observer) *planner {
	p := &planner{Observer: from, planStep: (*planner).askKind}
	p.View.State = from.State().Clone()
	p.Overlay = from.Overlay.Clone()
	return p
}

// Lookahead returns an executor that goes forward from where an observer stands, lists nothing, and stops at the first
// problem.
func Lookahead(from observer.Observer) sched.Executor {
	from.Goal = state.Goal{Direction: kind.Forward}
	return newPlanner(from)
}

// Lookahead implements sched.Executor.
func (p *planner) Lookahead() sched.Executor {
	ahead := newPlanner(p.Observer)
	ahead.Goal = state.Goal{Direction: kind.Forward}
	ahead.bestEffort = p.bestEffort
	ahead.readSet = p.readSet
	ahead.planStep = p.planStep
	return ahead
}

// aside returns a planner with the same overlay and listing, whose records and problems are its own.
func (p *planner) aside() *planner {
	fork := *p
	fork.View.State = p.State().Clone()
	fork.problems = nil
	return &fork
}

// Verify implements sched.Executor.
func (p *planner) Verify(_ []*playbook.Block, ask func(sched.Executor) error) error {
	fork := p.aside()
	err := ask(fork)
	p.problems = append(p.problems, fork.problems...)
	return err
}

// Record implements sched.Executor.
func (p *planner) Record(records ...state.Record) error {
	for _, r := range records {
		r.Planned = true
		p.State().Apply(r)
	}
	return nil
}

// note lets a plan go on after a problem, so that it finds the others too.
func (p *planner) note(err error) error {
	if p.listing == nil || err == nil || problem.IsHalt(err) {
		return err
	}
	p.problems = append(p.problems, err)
	if host.IsConnectError(err) {
		return errGaveUp
	}
	return nil
}

// Excuse implements sched.Executor. After an earlier problem, this one is most likely its consequence.
func (p *planner) Excuse(err error) error {
	if len(p.problems) > 0 {
		return nil
	}
	return err
}

// affects reports whether the changes planned so far may alter what a task observes.
func (p *planner) affects(t *task.Task) bool {
	switch {
	case t.Traits.Isolated():
		return p.Overlay.Opaque(t.Via)
	case t.Decl.Family == playbook.Step:
		return p.Overlay.Touched(t.Via)
	}
	return p.Overlay.AnyTouched()
}

// StartWatches implements sched.Executor. A plan lists them at its end.
func (*planner) StartWatches(*playbook.Block) error { return nil }

// Soak implements sched.Executor. A plan has it with the batch.
func (*planner) Soak(task.Scope, time.Duration, func() error) error { return nil }

// RequireApproved implements sched.Executor. A plan is what will be approved.
func (*planner) RequireApproved([]*task.Task) error { return nil }

// Ask implements sched.Executor. A plan takes the answer to be yes.
func (*planner) Ask(*playbook.Block, state.Question) error { return nil }

// Recheck implements sched.Executor. Nothing that a plan has done can be lost.
func (*planner) Recheck() error { return nil }
