package sched

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
)

// forward takes nodes in order, and passes over what is already done.
func (s *Scheduler) forward(nodes sequence, in task.Scope) error {
	for i, n := range nodes {
		if in.Rolling == nil && !n.release {
			if err := s.exec.StartWatches(n.Block); err != nil {
				return err
			}
		}
		if err := s.exec.Halted(); err != nil {
			return err
		}
		if err := s.next(nodes, i, in); err != nil {
			return err
		}
	}
	return nil
}

// next does what the node at i calls for.
func (s *Scheduler) next(nodes sequence, i int, in task.Scope) error {
	n := nodes[i]
	switch {
	case n.release:
		return s.undo(n.Block, in)
	case n.Family == playbook.Checkpoint:
		return s.checkpoint(n.Block, nodes[i+1:])
	case n.Family == playbook.Rolling:
		return s.rollForward(n.Block)
	case n.Hook != "" && in.Idle:
		return s.skip(n.Block, in)
	case n.Family == playbook.Data:
		return s.read(n.Block, in)
	case n.Family == playbook.Check && !n.Forward:
		return s.skip(n.Block, in)
	case n.Family == playbook.Check:
		return s.checkUnlessPast(nodes, i, in)
	case s.OnlyForOthers(n.Block) && n.Hook != playbook.AfterTurn:
		return s.prepare(n.Block, nodes.servedBy(i), in)
	}
	return s.do(n.Block, in)
}

func (s *Scheduler) read(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	return s.observe(tasks, s.exec.Read)
}

func (s *Scheduler) check(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	return s.observe(tasks, s.exec.Check)
}

// observe records the results of data or of a check.
func (s *Scheduler) observe(tasks []*task.Task, ask func([]*task.Task) ([]*state.Result, error)) error {
	if len(tasks) == 0 {
		return nil
	}
	results, err := ask(tasks)
	if err != nil {
		return err
	}
	records := make([]state.Record, len(tasks))
	for i, t := range tasks {
		records[i] = state.Record{Type: state.EventResult, Place: t.Place, Result: results[i]}
	}
	return s.exec.Record(records...)
}

// prepare runs a step that is only there for later ones, on the hosts where those have work.
// A temporary step is looked at again even if it was done, because it may not have lasted.
func (s *Scheduler) prepare(b *playbook.Block, later sequence, in task.Scope) error {
	needed := in
	switch {
	case in.Idle:
		return s.skip(b, in)
	case in.Rolling != nil:
		needed.Hosts, _ = s.splitByWork(later, in)
	case !s.hasWork(later, in):
		return s.skip(b, in)
	}
	do := s.do
	if b.Temporary {
		do = s.doAgain
	}
	if err := do(b, needed); err != nil {
		return err
	}
	return s.skip(b, in)
}

// runnable takes the instances of a block, and returns those that are not turned off. It records the others.
func (s *Scheduler) runnable(tasks []*task.Task, err error) ([]*task.Task, error) {
	if err != nil {
		return nil, s.exec.Excuse(err)
	}
	skipped := sets.Filter(tasks, isSkipped)
	return slices.DeleteFunc(tasks, isSkipped), s.recordSkipped(skipped)
}

func isSkipped(t *task.Task) bool {
	return t.Skipped
}

// skip gives a result to each instance of a block that has none.
func (s *Scheduler) skip(b *playbook.Block, in task.Scope) error {
	tasks, err := s.Unfinished(b, in)
	if err != nil {
		return s.exec.Excuse(err)
	}
	return s.recordSkipped(tasks)
}

func (s *Scheduler) recordSkipped(tasks []*task.Task) error {
	var records []state.Record
	for _, t := range tasks {
		if _, has := s.State.Of(t.Block).Results[t.Place]; !has {
			result := &state.Result{Skipped: true, Empty: t.Empty}
			records = append(records, state.Record{Type: state.EventResult, Place: t.Place, Result: result})
		}
	}
	return s.exec.Record(records...)
}
