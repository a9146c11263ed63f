package engine

import (
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// forward walks nodes in order, passing over what is already done.
func (w *walk) forward(ctx context.Context, nodes sequence, in scope) error {
	for i, n := range nodes {
		if in.rolling == nil && !n.release {
			if err := w.startWatches(ctx, func(watch *playbook.Block) bool { return watch.After < n.Index }); err != nil {
				return err
			}
		}
		if err := w.halted(ctx); err != nil {
			return err
		}
		if err := w.advance(ctx, nodes, i, in); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) advance(ctx context.Context, nodes sequence, i int, in scope) error {
	switch n := nodes[i]; {
	case n.release && w.mode == probe:
		return nil
	case n.release:
		return w.undo(ctx, n.Block, in)
	case n.Family == playbook.Checkpoint:
		return w.checkpoint(ctx, n.Block, nodes[i+1:])
	case n.Family == playbook.Rolling:
		return w.rollForward(ctx, n.Block)
	case n.Family == playbook.Data:
		return w.read(ctx, n.Block, in)
	case n.Family == playbook.Check && !n.Forward:
		return w.skip(n.Block, in)
	case n.Family == playbook.Check:
		return w.checkUnlessPast(ctx, nodes, i, in)
	case w.onlyForOthers(n.Block):
		return w.prepare(ctx, n.Block, nodes.until(i), in)
	default:
		return w.do(ctx, n.Block, in, false)
	}
}

func (w *walk) checkUnlessPast(ctx context.Context, nodes sequence, i int, in scope) error {
	b := nodes[i].Block
	tasks, err := w.runnable(b, in, false)
	if err != nil || len(tasks) == 0 {
		return err
	}
	if !b.Optional {
		if reason := w.skipReason(ctx, tasks, nodes, i, in); reason != "" {
			return w.skipChecks(tasks, reason)
		}
	}
	return w.check(ctx, tasks)
}

// onlyForOthers reports whether a step runs only if later ones have work.
func (w *walk) onlyForOthers(b *playbook.Block) bool {
	return b.Temporary || w.catalog.kinds[b.Spec].Prepares
}

// prepare runs such a step for the hosts that need it. A temporary step is
// looked at again even if it was done, because it may not have lasted.
func (w *walk) prepare(ctx context.Context, b *playbook.Block, later sequence, in scope) error {
	needed := in
	switch {
	case w.mode == probe || in.idle:
		return w.skip(b, in)
	case in.rolling != nil:
		needed.hosts, _ = w.withWork(ctx, later, in)
	case !w.hasWork(ctx, later, in):
		return w.skip(b, in)
	}
	if err := w.do(ctx, b, needed, b.Temporary); err != nil {
		return err
	}
	return w.skip(b, in)
}

func (w *walk) anyMarked(nodes sequence, name markName, hosts []string) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return w.state.of(n.Address()).marked(name, hosts) })
}

func (w *walk) checkpoint(ctx context.Context, b *playbook.Block, later sequence) error {
	if w.mode == probe {
		return nil
	}
	at := Place{Block: b.Address()}
	if w.state.of(at.Block).marked(passed, nil) {
		return w.arrive(b)
	}
	e := w.evaluator()
	when, diags := e.Enabled(b.Module)
	if when.RawEquals(cty.True) {
		when, diags = e.When(b, playbook.Bindings{})
	}
	if diags.HasErrors() {
		return w.evaluationFailed(failed(at, diags))
	}
	if when.RawEquals(cty.False) && w.goal.Checkpoint != b.Label() {
		return nil
	}
	if !w.state.hasReached(at.Block) {
		if err := w.record(record{Type: EventReach, Place: at, Label: b.Label(), Direction: Forward}); err != nil {
			return err
		}
	}
	item := w.item(b, Later)
	defer func() { w.list(item) }()
	if err := w.arrive(b); err != nil {
		return err
	}
	if item.Irreversible = b.Irreversible; b.Confirm != nil && w.hasWork(ctx, later, scope{}) {
		if item.Summary, diags = e.Text(b.Module, b.Confirm, knownLater); diags.HasErrors() {
			return w.evaluationFailed(failed(at, diags))
		}
		item.Asks = true
		if err := w.halted(ctx); err != nil {
			return err
		}
		if err := w.ask(ctx, b, Question{Text: item.Summary, Irreversible: b.Irreversible}); err != nil {
			return err
		}
	}
	return w.record(record{Type: EventPass, Place: at, Floor: b.Irreversible})
}

func (w *walk) arrive(b *playbook.Block) error {
	if w.goal.Checkpoint == b.Label() {
		return errArrived
	}
	return nil
}
