package observer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// LookUp reads a task of data.
func (o *Observer) LookUp(t *task.Task) (*state.Result, error) {
	defer o.Events.Busy(t.Place, o.Goal.Direction)()
	ctx, cancel := o.LimitOrHalt(t)
	defer cancel()
	data, _ := task.As[kind.Data](t)
	if err := data.Read(ctx, o.Request(t, o.Goal.Direction)); err != nil {
		return nil, cmp.Or(context.Cause(o.Halt), o.withoutOutput(t, err))
	}
	r, err := o.Program.ResultOf(t)
	if err != nil {
		return nil, err
	}
	if r.Sensitive {
		value, _ := r.Value(t.Decl.ResultType()) // ResultOf has just done the same
		o.Program.Secrets.Learn(value)
		r.Fingerprint = task.Fingerprint(t, r)
	}
	return r, nil
}

// withoutOutput keeps what a failed command printed, which may be part of a secret, out of its error.
func (o *Observer) withoutOutput(t *task.Task, err error) error {
	exit, exited := errors.AsType[*kind.ExitError](err)
	if !exited {
		return err
	}
	if t.Decl.Sensitive || (t.ReadPrivate() && !t.Decl.Public && o.Program.Secrets.WorthHiding(exit.Stdout)) {
		return &kind.ExitError{Code: exit.Code, Stderr: exit.Stderr}
	}
	return err
}

// Await polls a check or a gate until it holds.
func (o *Observer) Await(t *task.Task, request kind.Request) error {
	return o.await(t, request, nil)
}

func (o *Observer) await(t *task.Task, request kind.Request, faltered func(error)) error {
	defer o.Events.Busy(t.Place, request.Direction)()
	ctx, cancel := o.LimitOrHalt(t)
	defer cancel()
	check, _ := task.As[kind.Check](t)
	return platform.Poll(ctx, o.Platform, o.Events.Waiting(t.Place), func() error {
		err := check.Check(ctx, request)
		if err != nil && faltered != nil {
			faltered(err)
		}
		if o.Overlay != nil && host.IsConnectError(err) {
			return kind.Permanent(err) // nothing that a plan does takes a host away for a while
		}
		return err
	})
}

// AskCheck is Await for a check block. That it does not hold is an error only if the block requires it.
func (o *Observer) AskCheck(t *task.Task) (*state.Result, error) {
	err := o.Await(t, o.Request(t, o.Goal.Direction))
	result := &state.Result{OK: err == nil, Arguments: o.Program.ArgumentsDigest(t)}
	if t.Decl.Optional && o.Halted() == nil && !host.IsConnectError(err) {
		return result, nil
	}
	return result, err
}

// GateRequest is Request for a gate.
func (o *Observer) GateRequest(t *task.Task, call sched.GateCall) kind.Request {
	request := o.Request(t, call.Direction)
	request.Batch = call.Batch
	request.Phase = call.Phase
	return request
}

// AskGate is Await for a gate.
func (o *Observer) AskGate(t *task.Task, call sched.GateCall) error {
	if err := o.await(t, o.GateRequest(t, call), call.Faltered); err != nil {
		return call.Explain(err)
	}
	return nil
}

// Watch is one instance of a watch block.
type Watch struct {
	*task.Task
	MaxGap, Interval time.Duration
}

// Watches evaluates a watch block.
func (o *Observer) Watches(b *playbook.Block) ([]Watch, error) {
	const defaultInterval = 250 * time.Millisecond
	tasks, err := o.View.Instances(b, task.Scope{})
	if err != nil {
		return nil, err
	}
	var all []Watch
	e := o.View.Evaluator()
	for _, t := range tasks {
		if t.Skipped {
			continue
		}
		if err := o.Hosts.Unsupported(t.Via); err != nil {
			return nil, problem.At(t.Place, err)
		}
		maxGap, diags := e.Duration(b, b.MaxGap, e.Bind(t.Host))
		interval, more := e.Duration(b, b.Interval, e.Bind(t.Host))
		diags = append(diags, more...)
		if diags.HasErrors() {
			return nil, problem.At(t.Place, diags)
		}
		all = append(all, Watch{t, maxGap, cmp.Or(interval, defaultInterval)})
	}
	return all, nil
}
