package engine

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// batches returns the hosts of a rolling block that have something to do in a
// direction, in the order and the groups to take them. Open hosts come first:
// they may be down, and no other may be touched until they are back.
func (w *walk) batches(b *playbook.Block, direction Direction, wanted func(host string) bool) ([][]string, hcl.Diagnostics) {
	e := w.evaluator()
	if enabled, diags := e.Enabled(b.Module); enabled.RawEquals(cty.False) || diags.HasErrors() {
		return nil, diags
	}
	hosts, diags := e.Hosts(b)
	size, more := e.Batch(b)
	if diags = append(diags, more...); diags.HasErrors() {
		return nil, diags
	}
	if direction == Rollback {
		slices.Reverse(hosts)
	}
	var opened, others []string
	for _, host := range hosts {
		if w.isOpen(b, host) {
			opened = append(opened, host)
		} else if wanted(host) {
			others = append(others, host)
		}
	}
	all := slices.Collect(slices.Chunk(others, size))
	if len(opened) > 0 {
		all = slices.Insert(all, 0, opened)
	}
	return all, nil
}

func (w *walk) isOpen(b *playbook.Block, host string) bool {
	return w.state.of(b.Address()).marks[mark{open, host}]
}

func (w *walk) rollForward(ctx context.Context, b *playbook.Block) error {
	batches, diags := w.batches(b, Forward, func(host string) bool { return !w.state.of(b.Address()).marks[mark{rolled, host}] })
	if diags.HasErrors() {
		return w.evaluationFailed(failed(Place{Block: b.Address()}, diags))
	}
	body := sequenceOf(b.Body)
	for _, batch := range batches {
		in := scope{rolling: b, hosts: batch}
		busy, idle := batch, []string(nil)
		switch {
		case w.mode == probe && w.isOpen(b, batch[0]):
			return errWork
		case w.mode == probe:
			busy, idle = nil, batch
		case !w.isOpen(b, batch[0]):
			busy, idle = w.withWork(ctx, body, in)
		}
		if len(idle) > 0 {
			if err := w.forward(ctx, body, scope{rolling: b, hosts: idle, idle: true}); err != nil {
				return err
			}
			if err := w.gatesThatFailed(ctx, scope{rolling: b, hosts: idle}); err != nil {
				return err
			}
			if err := w.record(closing(b, idle, Forward)); err != nil {
				return err
			}
		}
		if in.hosts = busy; len(busy) > 0 {
			if err := w.askAhead(ctx, body, in); err != nil {
				return err
			}
			if err := w.gated(ctx, in, Forward, func() error { return w.turnForward(ctx, body, in) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// askAhead gets consent for the irreversible steps of a batch before it starts,
// so that a pause never leaves a host half-changed.
func (w *walk) askAhead(ctx context.Context, body sequence, in scope) error {
	if w.mode != live {
		return nil
	}
	for i, n := range body {
		if n.Irreversible && !w.state.of(n.Address()).marked(approved, nil) && w.hasWork(ctx, body[:i+1], in) {
			if err := w.ask(ctx, n.Block, irreversible(n.Block, "")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walk) rollBackward(ctx context.Context, b *playbook.Block) error {
	body := sequenceOf(b.Body)
	if !w.state.of(b.Address()).marked(touched, nil) && !w.undoable(body, nil) {
		return nil
	}
	undoable := func(host string) bool {
		return slices.ContainsFunc(b.Body, func(step *playbook.Block) bool { return w.state.of(step.Address()).undoable([]string{host}) })
	}
	batches, diags := w.batches(b, Rollback, undoable)
	if diags.HasErrors() {
		return w.evaluationFailed(failed(Place{Block: b.Address()}, diags))
	}
	for _, batch := range batches {
		in := scope{rolling: b, hosts: batch}
		from, err := w.afterFloor(ctx, body, in)
		if err != nil {
			return err
		}
		if from > 0 && !w.undoable(body[from:], batch) && !w.isOpen(b, batch[0]) {
			continue
		}
		if err := w.gated(ctx, in, Rollback, func() error { return w.turnBackward(ctx, body, from, in) }); err != nil {
			return err
		}
	}
	return nil
}

func closing(b *playbook.Block, hosts []string, direction Direction) record {
	return record{Type: EventClose, Place: Place{Block: b.Address()}, Hosts: hosts, Direction: direction}
}
