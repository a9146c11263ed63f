package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// read runs a data block.
func (w *walk) read(ctx context.Context, b *playbook.Block, in scope) error {
	tasks, err := w.runnable(b, in, false)
	if err != nil {
		return err
	}
	results := make([]*result, len(tasks))
	err = inParallel(len(tasks), func(i int) (err error) {
		t := tasks[i]
		if !t.Unknown && !w.overlay.affects(t.kind, t.Via) {
			results[i], err = w.lookUp(ctx, t)
		}
		if results[i] == nil && w.mode != live {
			results[i] = &result{unknown: true}
		}
		if w.lenient {
			return nil
		}
		return failed(t.Place, err)
	})
	if err := w.noted(err); err != nil {
		return err
	}
	return w.recordResults(tasks, results)
}

func (w *walk) lookUp(ctx context.Context, t *task) (*result, error) {
	defer w.busy(t.Place, w.goal.Direction)()
	ctx, done := cancelledBy(ctx, w.halt)
	defer done()
	ctx, cancel := w.limit(ctx, t)
	defer cancel()
	if err := as[Data](t).Read(ctx, w.request(t, w.goal.Direction)); err != nil {
		if halted := context.Cause(w.halt); halted != nil {
			return nil, halted
		}
		return nil, w.withoutOutput(t, err)
	}
	r, err := w.resultOf(t)
	if err != nil {
		return nil, err
	}
	value, _ := r.value(t.block.ResultType()) // resultOf has just done the same
	if r.Sensitive {
		w.secrets.learn(value)
		r.Fingerprint = fingerprint(t, r)
	}
	if w.mode == preview && !r.Sensitive && !r.private && !t.block.Public && w.secrets.seemIn(value) {
		w.emit(Event{Type: EventWarning, Place: t.Place, Message: "this seems to hold a secret, and a run would journal it. If so, set sensitive = true"})
	}
	w.keepResult(ctx, t, r)
	w.witness(t).lookedUp(t, r)
	return r, nil
}

// withoutOutput keeps what a failed command printed, which may be part of a secret, out of its error.
func (w *walk) withoutOutput(t *task, err error) error {
	exit, ok := errors.AsType[*ExitError](err)
	if ok && (t.block.Sensitive || (t.isPrivate() && !t.block.Public && w.secrets.worthHiding(exit.Stdout))) {
		return &ExitError{Code: exit.Code, Stderr: exit.Stderr}
	}
	return err
}

func (w *walk) recordResults(tasks []*task, results []*result) error {
	records := make([]record, len(tasks))
	for i, t := range tasks {
		records[i] = record{Type: EventResult, Place: t.Place, Result: results[i]}
	}
	return w.record(records...)
}

// postpones reports whether a plan lists checks without running them, because
// the hosts are not yet as they will be by then.
func (w *walk) postpones() bool {
	return w.overlay != nil && (len(w.overlay.touched) > 0 || w.lenient)
}

// check asks the instances of a check block.
func (w *walk) check(ctx context.Context, tasks []*task) error {
	b := tasks[0].block
	results := make([]*result, len(tasks))
	err := inParallel(len(tasks), func(i int) error {
		t := tasks[i]
		if t.Unknown || w.postpones() {
			results[i] = &result{unknown: true}
			return nil
		}
		err := w.await(ctx, t, w.request(t, w.goal.Direction))
		results[i] = &result{OK: err == nil, Arguments: w.digestOfArguments(t)}
		if b.Optional && w.halted(ctx) == nil && !errors.As(err, new(*connectError)) {
			return nil
		}
		return failed(t.Place, err)
	})
	if err := w.noted(err); err != nil {
		return err
	}
	var unmet []string
	for i, t := range tasks {
		if w.listCheck(t, results[i]); !results[i].OK {
			unmet = append(unmet, cmp.Or(t.Host, t.Via))
		}
	}
	if w.mode == live {
		verdict := Event{Type: EventVerify, Place: Place{Block: b.Address()}, Direction: w.goal.Direction, Message: "holds"}
		if len(unmet) > 0 {
			verdict.Message = "is not required, and does not hold on " + strings.Join(slices.Compact(unmet), ", ")
		}
		w.emit(verdict)
	}
	return w.recordResults(tasks, results)
}

// await polls a check until it holds.
func (w *walk) await(ctx context.Context, t *task, request Request) error {
	defer w.busy(t.Place, request.Direction)()
	ctx, done := cancelledBy(ctx, w.halt)
	defer done()
	ctx, cancel := w.limit(ctx, t)
	defer cancel()
	return poll(ctx, w.waiting(t.Place), func() error {
		err := as[Check](t).Check(ctx, request)
		if w.mode != live && errors.As(err, new(*connectError)) {
			return Permanent(err) // nothing that a plan does takes a host away for a while
		}
		return err
	})
}
