package sched

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// rollBack undoes the run as far as the goal.
func (s *Scheduler) rollBack() error {
	if step := s.TargetStep(s.goal.Checkpoint); step != nil {
		return s.backToStep(step)
	}
	if s.goal.Interlude {
		return s.undoUnravelled(s.Block(s.goal.Checkpoint))
	}
	target := s.nodes.checkpoint(s.goal.Checkpoint)
	if err := s.backward(s.nodes, target+1, task.Scope{}); err != nil || target < 0 {
		return err
	}
	checkpoint := s.nodes[target].Block
	s.exec.Announce(Milestone{Type: CheckpointReached, Block: checkpoint, Direction: kind.Rollback})
	return s.exec.Record(arrival(checkpoint, kind.Rollback))
}

// backToStep undoes what follows an irreversible step.
// It ends the temporary steps that it has had to start for that, because nothing else would.
func (s *Scheduler) backToStep(step *playbook.Block) error {
	ended := sets.Filter(s.nodes, func(n node) bool { return n.release && !s.progress(n.Block).Undoable(nil) })
	from := s.nodes.holding(step)
	if step.Parent == nil {
		from++
	}
	if err := s.backward(s.nodes, from, task.Scope{}); err != nil {
		return err
	}
	return s.forward(ended, task.Scope{})
}

// backward undoes nodes[from:], last first.
func (s *Scheduler) backward(nodes sequence, from int, in task.Scope) error {
	for _, group := range slices.Backward(nodes[from:].undoGroups()) {
		if err := s.exec.Halted(); err != nil {
			return err
		}
		if err := s.undoGroup(nodes, from, group, in); err != nil {
			return err
		}
	}
	return nil
}

// undoGroup undoes one piece of nodes[from:]. Its checks verify its steps in this direction too, so they run after
// those are undone.
func (s *Scheduler) undoGroup(nodes sequence, from int, group undoGroup, in task.Scope) error {
	first := group.nodes()[0]
	var err error
	switch {
	case first.release:
		if err := s.forget(group.observers, in.Hosts); err != nil {
			return err
		}
		return s.restartTemporary(nodes, from, first.Block, in)
	case first.Temporary:
		err = s.undoTemporary(nodes, from, first.Block, in)
	case first.changes():
		err = s.undoSteps(group.head, group.observers, in)
	case s.State.Begun() > 0 && s.remembersAny(group.observers, in):
		err = s.verifyUndone(group.observers, in)
	}
	if err != nil {
		return err
	}
	if s.State.HasReached(first.Address()) {
		noReturn := s.State.IsPointOfNoReturn(first.Address())
		s.exec.Announce(Milestone{Type: CheckpointUndone, Block: first.Block, Irreversible: noReturn})
	}
	return s.forget(group.nodes(), in.Hosts)
}

func (s *Scheduler) remembersAny(nodes sequence, in task.Scope) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return s.State.Remembers(n.Address(), in.Hosts) })
}

func (s *Scheduler) undoSteps(steps, observers sequence, in task.Scope) error {
	if err := s.forget(observers, in.Hosts); err != nil {
		return err
	}
	for _, n := range steps.undoOrder() {
		err := s.exec.Halted()
		switch {
		case err != nil:
		case n.Family == playbook.Rolling:
			err = s.rollBackward(n.Block)
		default:
			err = s.undo(n.Block, in)
		}
		if err != nil {
			return err
		}
	}
	if !s.anyTouched(steps, in.Hosts) {
		return nil
	}
	return s.verifyUndone(observers, in)
}

// restartTemporary applies a temporary step again if there is anything to undo in its span.
func (s *Scheduler) restartTemporary(nodes sequence, from int, b *playbook.Block, in task.Scope) error {
	start := slices.Index(nodes, node{Block: b}) + 1
	end := slices.Index(nodes, node{b, true})
	span := nodes[max(start, from):end]
	if !s.undoable(span, in.Hosts) {
		return nil
	}
	if in.Rolling != nil {
		in.Hosts = sets.Filter(in.Hosts, func(host string) bool { return s.undoable(span, []string{host}) })
	}
	if err := s.doAgain(b, in); err != nil {
		return err
	}
	return s.verifyUndone(nodes[start:].leadingObservers(), in)
}

// undoTemporary ends a temporary step in a rollback. In a rolling block, the gates must hold first. If they do not,
// the cause may be a step before this one, so those are undone too while the host is still drained.
func (s *Scheduler) undoTemporary(nodes sequence, from int, b *playbook.Block, in task.Scope) error {
	if in.Rolling == nil {
		return s.undo(b, in)
	}
	i := slices.Index(nodes, node{Block: b})
	earlier, later := nodes[from:i], nodes[i+1:]
	var err error
	if next := slices.IndexFunc(later, node.changes); next < 0 || !later[next].Temporary {
		err = s.gates(in, kind.Rollback, afterChange)
	}
	if err != nil && !problem.IsHalt(err) && s.undoable(earlier, in.Hosts) {
		if err := s.undoSteps(sets.Filter(earlier, node.lasts), nil, in); err != nil {
			return err
		}
		err = s.gates(in, kind.Rollback, afterChange)
	}
	if err != nil {
		return err
	}
	return s.undo(b, in)
}

// undoable reports whether nodes hold a step, other than a temporary one, with anything to undo.
func (s *Scheduler) undoable(nodes sequence, hosts []string) bool {
	for _, n := range nodes {
		for _, b := range n.blocks() {
			if !b.Temporary && s.progress(b).Undoable(hosts) {
				return true
			}
		}
	}
	return false
}

// verifyUndone asks those of observers that are checks of a rollback, and reads the data before them afresh.
func (s *Scheduler) verifyUndone(observers sequence, in task.Scope) error {
	var checks []*playbook.Block
	end := 0
	for i, n := range observers {
		if n.Rollback {
			checks = append(checks, n.Block)
			end = i + 1
		}
	}
	if len(checks) == 0 {
		return nil
	}
	return s.exec.Verify(checks, func(exec Executor) error {
		return s.using(exec).observeBackward(observers[:end], in)
	})
}

func (s *Scheduler) observeBackward(observers sequence, in task.Scope) error {
	if err := s.forget(observers, in.Hosts); err != nil {
		return err
	}
	for _, n := range observers {
		observe := s.skip
		if n.Family == playbook.Data {
			observe = s.read
		} else if n.Rollback {
			observe = s.check
		}
		if err := observe(n.Block, in); err != nil {
			return err
		}
	}
	return nil
}
