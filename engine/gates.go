package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// A moment is when, in a batch's turn, gates are asked.
type moment int

const (
	beforeTurn  moment = iota
	afterChange        // the temporary steps still stand, so a host that fails stays drained
	afterTurn          // they have been undone
)

func (m moment) String() string {
	if m == beforeTurn {
		return "before"
	}
	return "after"
}

// gated takes a batch through its turn, which must ask the gates of afterChange before it undoes a temporary step.
func (w *walk) gated(ctx context.Context, in scope, direction Direction, turn func() error) error {
	w.listBatch(in)
	if err := w.gates(ctx, in, direction, beforeTurn); err != nil {
		return err
	}
	if err := turn(); err != nil {
		return err
	}
	if err := w.gates(ctx, in, direction, afterTurn); err != nil {
		return err
	}
	return w.record(closing(in.rolling, in.hosts, direction))
}

func (w *walk) turnForward(ctx context.Context, body sequence, in scope) error {
	steps, releases := body[:len(in.rolling.Body)], body[len(in.rolling.Body):]
	if err := w.forward(ctx, steps, in); err != nil {
		return err
	}
	if err := w.gates(ctx, in, Forward, afterChange); err != nil {
		return err
	}
	return w.forward(ctx, releases, in)
}

// turnBackward undoes body[from:]. Each temporary step is undone at its own place if the gates hold by then.
func (w *walk) turnBackward(ctx context.Context, body sequence, from int, in scope) error {
	if err := w.backward(ctx, body, from, in); err != nil {
		return err
	}
	if first := slices.IndexFunc(body[from:], node.changes); from == 0 && first >= 0 && body[first].Temporary {
		return nil // the gates have held since the last change
	}
	if err := w.gates(ctx, in, Rollback, afterChange); err != nil {
		return err
	}
	return w.forward(ctx, body[len(in.rolling.Body):], in)
}

// undoTemporary ends a temporary step in a rollback. In a rolling block, the gates must hold first. If they do not,
// the cause may be a step before this one, so those are undone too while the host is still drained.
func (w *walk) undoTemporary(ctx context.Context, nodes sequence, from int, b *playbook.Block, in scope) error {
	if in.rolling == nil {
		return w.undo(ctx, b, in)
	}
	i := slices.Index(nodes, node{Block: b})
	var err error
	if next := slices.IndexFunc(nodes[i+1:], node.changes); next < 0 || !nodes[i+1+next].Temporary {
		err = w.gates(ctx, in, Rollback, afterChange)
	}
	if err != nil && !errors.As(err, new(*haltError)) && w.undoable(nodes[from:i], in.hosts) {
		earlier := slices.DeleteFunc(slices.Clone(nodes[from:i]), func(n node) bool { return !n.changes() || n.Temporary })
		if err := w.undoSteps(ctx, earlier, nil, in); err != nil {
			return err
		}
		err = w.gates(ctx, in, Rollback, afterChange)
	}
	if err != nil {
		return err
	}
	return w.undo(ctx, b, in)
}

// gates asks those of a rolling block that belong to a moment. Before a host that an earlier attempt left
// half-changed, most would only find that host down.
func (w *walk) gates(ctx context.Context, in scope, direction Direction, at moment) error {
	reopened := at == beforeTurn && w.isOpen(in.rolling, in.hosts[0])
	for _, gate := range in.rolling.Gates {
		kind := w.catalog.kinds[gate.Spec]
		late := gate.AfterTemporary || kind.AfterTemporary
		switch {
		case at == afterChange && late, at == afterTurn && !late:
			continue
		case reopened && !kind.JudgesOpen:
			if w.mode == live {
				w.emit(Event{Type: EventVerify, Place: Place{Block: gate.Address()}, Direction: direction,
					Message: "is skipped before a host that was left half-changed, and asked after it"})
			}
			continue
		}
		if err := w.gate(ctx, gate, in, direction, at, reopened); err != nil {
			return err
		}
	}
	return nil
}

// gatesThatFailed is for hosts with no work. An earlier run may have made their change, and then failed its gate.
func (w *walk) gatesThatFailed(ctx context.Context, in scope) error {
	for _, gate := range in.rolling.Gates {
		if w.mode == probe || !w.lastFailed(ctx, gate) {
			continue
		}
		if err := w.gate(ctx, gate, in, Forward, afterTurn, false); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) gate(ctx context.Context, gate *playbook.Block, in scope, direction Direction, at moment, reopened bool) error {
	tasks, err := w.expand(gate, in, true)
	if err != nil {
		return w.evaluationFailed(err)
	}
	tasks = slices.DeleteFunc(tasks, func(t *task) bool { return t.Skipped })
	if err := w.canRun(tasks); err != nil {
		return err
	}
	return w.noted(inParallel(len(tasks), func(i int) error {
		t := tasks[i]
		if w.mode == preview && (t.Unknown || w.postpones()) {
			return nil
		}
		request := w.request(t, direction)
		request.Batch, request.Open = in.hosts, reopened
		if err := w.await(ctx, t, request); err != nil {
			return failed(t.Place, w.gateFailure(err, in, at))
		}
		if w.mode == live {
			w.emit(Event{Type: EventVerify, Place: t.Place, Direction: direction, Message: "holds " + at.String()})
		}
		return nil
	}))
}

func (w *walk) gateFailure(err error, in scope, at moment) error {
	if errors.As(err, new(*haltError)) {
		return err
	}
	err = fmt.Errorf("the gate does not hold %s this host: %w", at, err)
	standing := slices.IndexFunc(in.rolling.Body, func(b *playbook.Block) bool {
		return b.Temporary && w.state.of(b.Address()).undoable(in.hosts)
	})
	if at != afterChange || standing < 0 {
		return err
	}
	return fmt.Errorf("%w\nThis gate is asked before %s is undone. If the gate can hold only after that, as when it needs the host "+
		"back in its pool, give it after_temporary = true, and add --reload", err, in.rolling.Body[standing].Address())
}
