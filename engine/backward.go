package engine

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// backward undoes nodes[from:], last first.
func (w *walk) backward(ctx context.Context, nodes sequence, from int, in scope) error {
	for _, stanza := range slices.Backward(nodes[from:].stanzas()) {
		if err := w.halted(ctx); err != nil {
			return err
		}
		if err := w.retreat(ctx, nodes, from, stanza, in); err != nil {
			return err
		}
	}
	return nil
}

// retreat undoes one stanza. Its checks verify its steps in this direction too,
// so they run after those are undone.
func (w *walk) retreat(ctx context.Context, nodes sequence, from int, stanza sequence, in scope) error {
	split := slices.IndexFunc(stanza, node.observes)
	if split < 0 {
		split = len(stanza)
	}
	head, tail := stanza[:split], stanza[split:]

	var err error
	switch {
	case len(head) > 0 && head[0].release:
		if err := w.forget(tail, in); err != nil {
			return err
		}
		return w.rebracket(ctx, nodes, from, head[0].Block, in)
	case len(head) > 0 && head[0].Temporary:
		err = w.undoTemporary(ctx, nodes, from, head[0].Block, in)
	case len(head) > 0 && head[0].changes():
		err = w.undoSteps(ctx, head, tail, in)
	case w.state.intents > 0 && w.anyResult(tail, in):
		err = w.verifyBackward(ctx, tail, in)
	}
	if err != nil {
		return err
	}
	if b := stanza[0].Block; w.state.hasReached(b.Address()) {
		item := w.item(b, Later)
		item.Irreversible = w.state.floors[b.Address()]
		if w.list(item); w.mode == live {
			w.emit(Event{Type: EventRetreat, Place: item.Place, Direction: Rollback})
		}
	}
	return w.forget(stanza, in)
}

func (w *walk) undoSteps(ctx context.Context, steps, tail sequence, in scope) error {
	if err := w.forget(tail, in); err != nil {
		return err
	}
	for _, n := range steps.undoOrder() {
		err := w.halted(ctx)
		switch {
		case err != nil:
		case n.Family == playbook.Rolling:
			err = w.rollBackward(ctx, n.Block)
		default:
			err = w.undo(ctx, n.Block, in)
		}
		if err != nil {
			return err
		}
	}
	if !w.anyMarked(steps, touched, in.hosts) {
		return nil
	}
	return w.verifyBackward(ctx, tail, in)
}

// rebracket applies a temporary step again if there is anything to undo in its span.
func (w *walk) rebracket(ctx context.Context, nodes sequence, from int, b *playbook.Block, in scope) error {
	start, end := slices.Index(nodes, node{Block: b})+1, slices.Index(nodes, node{b, true})
	span := nodes[max(start, from):end]
	if in.rolling != nil {
		in.hosts = slices.DeleteFunc(slices.Clone(in.hosts), func(host string) bool { return !w.undoable(span, []string{host}) })
	}
	if !w.undoable(span, in.hosts) {
		return nil
	}
	if err := w.do(ctx, b, in, true); err != nil {
		return err
	}
	return w.verifyBackward(ctx, nodes[start:].observers(), in)
}

// undoable reports whether nodes hold a step, other than a temporary one, with anything to undo.
func (w *walk) undoable(nodes sequence, hosts []string) bool {
	for _, n := range nodes {
		for _, b := range n.blocks() {
			if !b.Temporary && w.state.of(b.Address()).undoable(hosts) {
				return true
			}
		}
	}
	return false
}

// verifyBackward runs the checks of tail that apply to a rollback, reading the data before them afresh.
func (w *walk) verifyBackward(ctx context.Context, tail sequence, in scope) error {
	for len(tail) > 0 && !tail[len(tail)-1].Rollback {
		tail = tail[:len(tail)-1]
	}
	if len(tail) == 0 {
		return nil
	}
	if w.foretold != nil {
		for _, n := range tail {
			if n.Rollback {
				w.list(w.item(n.Block, Later))
			}
		}
		return nil
	}
	fork := w.aside()
	defer func() { w.problems = append(w.problems, fork.problems...) }()
	if err := fork.forget(tail, in); err != nil {
		return err
	}
	for _, n := range tail {
		if err := fork.observeBackward(ctx, n.Block, in); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) observeBackward(ctx context.Context, b *playbook.Block, in scope) error {
	if b.Family == playbook.Data {
		return w.read(ctx, b, in)
	}
	if !b.Rollback {
		return w.skip(b, in)
	}
	tasks, err := w.runnable(b, in, false)
	if err != nil || len(tasks) == 0 {
		return err
	}
	return w.check(ctx, tasks)
}

func (w *walk) anyResult(nodes sequence, in scope) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return w.remembers(n.Address(), in) })
}

// remembers reports whether forgetting a block would change anything.
func (w *walk) remembers(address string, in scope) bool {
	p := w.state.of(address)
	for at := range p.results {
		if in.hosts == nil || slices.Contains(in.hosts, at.host) {
			return true
		}
	}
	return in.hosts == nil && (len(p.marks) > 0 || w.state.hasReached(address))
}

// forget makes nodes run again on the next walk forward.
func (w *walk) forget(nodes sequence, in scope) error {
	var addresses []string
	for _, n := range nodes {
		for _, b := range n.blocks() {
			if w.remembers(b.Address(), in) {
				addresses = append(addresses, b.Address())
			}
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	return w.record(record{Type: EventForget, Blocks: addresses, Hosts: in.hosts})
}
