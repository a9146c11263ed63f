package engine

import (
	"cmp"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// node is a block, or the point at which a temporary step is undone.
type node struct {
	*playbook.Block
	release bool
}

// sequence is the blocks of a playbook, or of a rolling block, in order.
type sequence []node

// sequenceOf adds a release for each temporary step, where its module or rolling block ends.
func sequenceOf(blocks []*playbook.Block) sequence {
	var nodes sequence
	var held []*playbook.Block
	releaseBefore := func(next *playbook.Block) {
		for len(held) > 0 && (next == nil || next.Index >= held[len(held)-1].Module.End) {
			nodes, held = append(nodes, node{held[len(held)-1], true}), held[:len(held)-1]
		}
	}
	for _, b := range blocks {
		releaseBefore(b)
		if nodes = append(nodes, node{Block: b}); b.Temporary {
			held = append(held, b)
		}
	}
	releaseBefore(nil)
	return nodes
}

// changes reports whether the node is a step or a rolling block.
func (n node) changes() bool {
	return !n.release && (n.Family == playbook.Step || n.Family == playbook.Rolling)
}

// irreversible reports whether the node is, or holds, a step that says so.
func (n node) irreversible() bool {
	return n.changes() && slices.ContainsFunc(n.blocks(), func(b *playbook.Block) bool { return b.Irreversible })
}

// observes reports whether the node is data or a check.
func (n node) observes() bool {
	return n.Family == playbook.Data || n.Family == playbook.Check
}

// blocks returns the node's block and those inside it.
func (n node) blocks() []*playbook.Block {
	return append([]*playbook.Block{n.Block}, n.Body...)
}

// until returns the nodes that a step at i is there for: up to its release, or to the end.
func (q sequence) until(i int) sequence {
	if end := slices.Index(q, node{q[i].Block, true}); end >= 0 {
		return q[i+1 : end]
	}
	return q[i+1:]
}

// segment returns the bounds of the nodes around i that lie between the same two checkpoints.
func (q sequence) segment(i int) (start, end int) {
	start, end = i, i
	for start > 0 && q[start-1].Family != playbook.Checkpoint {
		start--
	}
	for end < len(q) && q[end].Family != playbook.Checkpoint {
		end++
	}
	return start, end
}

// opensModule reports whether i comes before the first step of a module other than the root, and returns the rest of that.
func (q sequence) opensModule(i int) (rest sequence, opens bool) {
	m := q[i].Module
	inside := func(n node) bool {
		return len(n.Module.Path) >= len(m.Path) && slices.Equal(n.Module.Path[:len(m.Path)], m.Path)
	}
	if len(m.Path) == 0 || slices.ContainsFunc(q[:i], func(n node) bool { return inside(n) && n.changes() }) {
		return nil, false
	}
	rest = slices.DeleteFunc(slices.Clone(q[i+1:]), func(n node) bool { return !inside(n) })
	return rest, slices.ContainsFunc(rest, node.changes)
}

// between reports whether there are steps both before and after i.
func (q sequence) between(i int) bool {
	return slices.ContainsFunc(q[:i], node.changes) && slices.ContainsFunc(q[i:], node.changes)
}

// observers returns the data and checks that start the sequence.
func (q sequence) observers() sequence {
	if end := slices.IndexFunc(q, func(n node) bool { return !n.observes() }); end >= 0 {
		return q[:end]
	}
	return q
}

// stanzas cuts the sequence into the pieces that a rollback takes whole: a run
// of steps, a temporary step, a release or a checkpoint, each with the data and
// checks that follow it.
func (q sequence) stanzas() []sequence {
	plain := func(n node) bool { return n.changes() && !n.Temporary }
	var all []sequence
	start := 0
	for i := 1; i <= len(q); i++ {
		if i == len(q) || (!q[i].observes() && (!plain(q[i]) || !plain(q[i-1]))) {
			all, start = append(all, q[start:i]), i
		}
	}
	return all
}

// undoOrder reverses steps, except that a restart still follows its edits.
func (q sequence) undoOrder() sequence {
	var order sequence
	for _, n := range slices.Backward(q) {
		if len(n.RestartOn) > 0 {
			continue
		}
		order = append(order, n)
		for _, restart := range n.Restarts {
			first := slices.IndexFunc(q, func(edit node) bool { return slices.Contains(restart.RestartOn, edit.Block) })
			if q[first] == n {
				order = append(order, node{Block: restart})
			}
		}
	}
	return order
}

func (q sequence) checkpoint(label string) int {
	return slices.IndexFunc(q, func(n node) bool { return n.Family == playbook.Checkpoint && n.Label() == label })
}

// holding returns the index of a block, or of the rolling block that holds it.
func (q sequence) holding(b *playbook.Block) int {
	return slices.Index(q, node{Block: cmp.Or(b.Parent, b)})
}

// checksAfter returns the checks that follow a step, or the start, up to the next change that is not a restart.
func (q sequence) checksAfter(step *playbook.Block) (checks sequence) {
	for _, n := range q[slices.Index(q, node{Block: step})+1:] {
		if n.changes() && len(n.RestartOn) == 0 {
			break
		}
		if n.Family == playbook.Check && !n.Optional {
			checks = append(checks, n)
		}
	}
	return checks
}
