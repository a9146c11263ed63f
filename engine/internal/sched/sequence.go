package sched

import (
	"cmp"
	"math"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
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
	var standing []*playbook.Block
	releaseBefore := func(index int) {
		for len(standing) > 0 && index >= standing[len(standing)-1].Module.End {
			nodes = append(nodes, node{standing[len(standing)-1], true})
			standing = standing[:len(standing)-1]
		}
	}
	for _, b := range blocks {
		if b.Parent == nil { // in a turn, all stand until the gates have held
			releaseBefore(b.Index)
		}
		nodes = append(nodes, node{Block: b})
		if b.Temporary {
			standing = append(standing, b)
		}
	}
	releaseBefore(math.MaxInt)
	return nodes
}

// changes reports whether the node is a step or a rolling block.
func (n node) changes() bool {
	return !n.release && (n.Family == playbook.Step || n.Family == playbook.Rolling)
}

// changesOfItself reports whether it is that, and not in a hook.
func (n node) changesOfItself() bool {
	return n.changes() && n.Hook == ""
}

// lasts reports whether the node makes changes that are not temporary.
func (n node) lasts() bool {
	return n.changes() && !n.Temporary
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

// splitReleases divides the body of a rolling block, whose releases all come last.
func (q sequence) splitReleases() (blocks, releases sequence) {
	if i := slices.IndexFunc(q, func(n node) bool { return n.release }); i >= 0 {
		return q[:i], q[i:]
	}
	return q, nil
}

// splitAtGates divides the body of a rolling block where its gates are asked: before the caller's last blocks, and the
// releases.
func (q sequence) splitAtGates() (before, after sequence) {
	if i := slices.IndexFunc(q, func(n node) bool { return n.release || n.Hook == playbook.AfterTurn }); i >= 0 {
		return q[:i], q[i:]
	}
	return q, nil
}

// servedBy returns the nodes that the step at i is there for: up to its release, or to the end.
func (q sequence) servedBy(i int) sequence {
	if end := slices.Index(q, node{q[i].Block, true}); end >= 0 {
		return q[i+1 : end]
	}
	return q[i+1:]
}

// stage returns the bounds of the nodes around i that lie between the same two checkpoints.
func (q sequence) stage(i int) (start, end int) {
	start, end = i, i
	for start > 0 && q[start-1].Family != playbook.Checkpoint {
		start--
	}
	for end < len(q) && q[end].Family != playbook.Checkpoint {
		end++
	}
	return start, end
}

// opensModule reports whether i comes before the first step of a module other than the root, and returns the rest of
// that module.
func (q sequence) opensModule(i int) (rest sequence, opens bool) {
	path := q[i].Module.Path
	inside := func(n node) bool {
		return len(n.Module.Path) >= len(path) && slices.Equal(n.Module.Path[:len(path)], path)
	}
	if len(path) == 0 || slices.ContainsFunc(sets.Filter(q[:i], inside), node.changes) {
		return nil, false
	}
	rest = sets.Filter(q[i+1:], inside)
	return rest, slices.ContainsFunc(rest, node.changes)
}

func (q sequence) isBetweenSteps(i int) bool {
	return slices.ContainsFunc(q[:i], node.changes) && slices.ContainsFunc(q[i:], node.changes)
}

// leadingObservers returns the data and checks that start the sequence.
func (q sequence) leadingObservers() sequence {
	if end := slices.IndexFunc(q, func(n node) bool { return !n.observes() }); end >= 0 {
		return q[:end]
	}
	return q
}

// leadingChecks returns the required checks up to the first change that is not a restart.
func (q sequence) leadingChecks() sequence {
	var checks sequence
	for _, n := range q {
		if n.changes() && len(n.RestartOn) == 0 {
			break
		}
		if n.Family == playbook.Check && !n.Optional {
			checks = append(checks, n)
		}
	}
	return checks
}

// undoGroup is a piece that a rollback takes whole.
type undoGroup struct {
	// head is a run of steps, a temporary step, a release or a checkpoint. At the start it may be empty.
	head sequence
	// observers is the data and checks that follow.
	observers sequence
}

func (g undoGroup) nodes() sequence {
	return slices.Concat(g.head, g.observers)
}

func (q sequence) undoGroups() []undoGroup {
	var groups []undoGroup
	for i, n := range q {
		continues := i > 0 && (n.observes() || (n.lasts() && q[i-1].lasts()))
		if !continues {
			groups = append(groups, undoGroup{})
		}
		last := &groups[len(groups)-1]
		if n.observes() {
			last.observers = append(last.observers, n)
		} else {
			last.head = append(last.head, n)
		}
	}
	return groups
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

// checkpoint returns the index of the one with a label, or -1.
func (q sequence) checkpoint(label string) int {
	return slices.IndexFunc(q, func(n node) bool { return n.Family == playbook.Checkpoint && n.Label() == label })
}

// holding returns the index of a block, or of the rolling block that holds it.
func (q sequence) holding(b *playbook.Block) int {
	return slices.Index(q, node{Block: cmp.Or(b.Parent, b)})
}
