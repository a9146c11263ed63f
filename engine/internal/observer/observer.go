// Package observer asks kinds what they see, within their time limits. It changes nothing, and both executors use it.
package observer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"iter"

	"github.com/migrate/migrate/engine/internal/approval"
	"github.com/migrate/migrate/engine/internal/events"
	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Env is what a session gives its executors.
type Env struct {
	Program   *task.Program
	Journal   *state.History // to read
	Past      Past
	Hosts     *host.Pool
	Platform  platform.Platform
	Events    *events.Stream
	Reporter  problem.Reporter
	Approvals *approval.Ledger
	Trace     bool
	// Interrupt ends when the operator asks the session to stop at the next safe point.
	Interrupt context.Context
}

// Past is what the hosts know besides the journal.
type Past interface {
	EarlierRuns(ctx context.Context) []*state.History
	Stamps(ctx context.Context, host string, paths []string) (map[string]string, error)
}

// Observer looks at the hosts for one pass of the scheduler.
type Observer struct {
	Env
	View task.View
	Goal state.Goal
	// Ctx ends everything at once, and Halt ends the pass at the next safe point.
	Ctx, Halt context.Context

	Overlay  *handle.Overlay                  // nil outside a plan
	Recorder func(*task.Task) handle.Recorder // nil outside a plan
	ahead    handle.ReadAhead
}

// New returns an observer that evaluates against st.
func New(ctx context.Context, env Env, st *state.State, goal state.Goal) Observer {
	return Observer{Env: env, View: env.Program.At(st), Goal: goal, Ctx: ctx, Halt: env.Interrupt}
}

// State implements sched.Executor.
func (o *Observer) State() *state.State {
	return o.View.State
}

// Halted implements sched.Executor.
func (o *Observer) Halted() error {
	if o.Ctx.Err() != nil {
		return problem.ErrInterrupted
	}
	return context.Cause(o.Halt)
}

// Parallel implements sched.Executor.
func (o *Observer) Parallel(n int, do func(i int)) {
	o.Platform.Parallel(n, do)
}

// EarlierRuns implements sched.Executor.
func (o *Observer) EarlierRuns() []*state.History {
	return o.Past.EarlierRuns(o.Ctx)
}

// Each calls do for all tasks in parallel, and gives each error the place of its task.
func (o *Observer) Each(tasks []*task.Task, do func(i int, t *task.Task) error) error {
	return platform.Each(o.Platform, tasks, func(i int, t *task.Task) error { return problem.At(t.Place, do(i, t)) })
}

// Limit starts a task's timeout, which does not include the first login to its host.
func (o *Observer) Limit(ctx context.Context, t *task.Task) (context.Context, context.CancelFunc) {
	_, _ = o.Hosts.Reach(ctx, t.Via) // a task that needs the host meets the error again
	return o.Platform.WithTimeout(ctx, t.TimeLimit())
}

// LimitOrHalt is Limit for work that is safe to break off.
func (o *Observer) LimitOrHalt(t *task.Task) (context.Context, context.CancelFunc) {
	haltable, release := platform.CancelledBy(o.Ctx, o.Halt)
	ctx, cancel := o.Limit(haltable, t)
	return ctx, func() {
		cancel()
		release()
	}
}

// ReadAhead says which steps are about to be asked, in order, so that their files and guards are asked together.
// From then on the observer must see no change being made.
func (o *Observer) ReadAhead(tasks iter.Seq[*task.Task]) {
	o.ahead = handle.ReadAhead{}
	for t := range tasks {
		if t.Skipped || t.Unknown {
			continue
		}
		if step, named := task.As[kind.FileReader](t); named {
			o.ahead.Expect(t.Via, handle.Read{File: step.Reads(), Limit: t.TimeLimit()})
		}
		if step, guarded := task.As[kind.Guarded](t); guarded && o.readsAhead(t) {
			o.ahead.Expect(t.Via, handle.Read{Guard: new(step.Guard()), Limit: t.TimeLimit()})
		}
	}
}

// readsAhead leaves out a guard that costs no round trip, and one whose words on a failure are wanted.
func (o *Observer) readsAhead(t *task.Task) bool {
	step, _ := o.State().Step(t.Place)
	return t.Traits.NamesFile || (t.Traits.Guarded && t.Via != playbook.Local && step.Attempt.Change == nil)
}

// Reader returns the handle that a task observes its host with.
func (o *Observer) Reader(t *task.Task) handle.Reader {
	reader := handle.Reader{Host: t.Via, Hosts: o.Hosts, Secrets: o.Program.Secrets, Overlay: o.Overlay}
	if o.ahead != nil && o.readsAhead(t) {
		reader.Ahead = o.ahead
	}
	if o.Trace {
		reader.Trace = o.Events
	}
	if o.Recorder != nil {
		reader.Recorder = o.Recorder(t)
	}
	return reader
}

// Request tells a kind where it runs and what the journal knows of it.
func (o *Observer) Request(t *task.Task, direction kind.Direction) kind.Request {
	sum := sha256.Sum256([]byte(t.Block + "\x00" + t.Host + "\x00" + t.Key))
	request := kind.Request{
		Host:      o.Reader(t),
		Subject:   t.Host,
		Direction: direction,
		Sensitive: t.Decl.Sensitive || (t.Decl.Family == playbook.Step && t.Sensitive && !o.Program.Format1),
		Run:       o.Hosts.Run(),
		ID:        t.Decl.Name + "-" + hex.EncodeToString(sum[:4]),
		Force:     o.Goal.Force,
		Folder:    t.Decl.Module.Folder(o.Program.Inputs.WorkDir),
	}
	request.Planning = o.Overlay != nil
	request.RollingBack = o.Goal.Direction == kind.Rollback
	request.Temporary = t.Decl.Temporary
	request.FollowsEdits = len(t.Decl.RestartOn) > 0
	step, begun := o.State().Step(t.Place)
	if !begun {
		return request
	}
	request.Phase = step.Phase()
	request.Prior = &step.Prior
	if step.PrivateUndo != "" {
		request.Prior.Undo = o.State().PrivateUndo(step.PrivateUndo)
	}
	request.Attempt = step.Attempt.Toward(direction)
	if step.PendingRestart.Change != nil {
		request.PendingRestart = cmp.Or(step.PendingRestart.Toward(direction), &kind.Change{})
	}
	return request
}
