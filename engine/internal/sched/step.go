package sched

import (
	"errors"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// do runs the instances of a step that are not done.
func (s *Scheduler) do(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	return s.complete(tasks, in, kind.Forward)
}

// doAgain runs every instance of a step.
func (s *Scheduler) doAgain(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Instances(b, in))
	if err != nil {
		return err
	}
	return s.complete(tasks, in, kind.Forward)
}

// undo reverses what the run has done through a step.
func (s *Scheduler) undo(b *playbook.Block, in task.Scope) error {
	if !s.progress(b).Undoable(in.Hosts) {
		return nil
	}
	tasks, err := s.Undoable(b, in)
	if err != nil {
		return err
	}
	return s.complete(tasks, in, kind.Rollback)
}

// complete takes tasks to the point where they have no work, a round at a time.
func (s *Scheduler) complete(tasks []*task.Task, in task.Scope, direction kind.Direction) error {
	var earlier []*task.Task
	for _, round := range rounds(tasks) {
		if err := s.completeRound(round, earlier, in, direction); err != nil {
			return err
		}
		earlier = append(earlier, round...)
	}
	return nil
}

func (s *Scheduler) completeRound(round, earlier []*task.Task, in task.Scope, direction kind.Direction) error {
	for len(round) > 0 {
		if err := s.exec.Halted(); err != nil {
			return err
		}
		pending, err := s.plan(round, in, direction)
		if err != nil || len(pending) == 0 {
			return err
		}
		if err := s.apply(pending, earlier, in, direction); err != nil {
			return err
		}
		round = sets.Filter(pending, func(t *task.Task) bool { return t.Withdrawn })
	}
	return nil
}

// rounds has tasks on the same host take turns, because each may depend on what the last one did.
func rounds(tasks []*task.Task) [][]*task.Task {
	var all [][]*task.Task
	turns := map[string]int{}
	for _, t := range tasks {
		turn := turns[t.Via]
		if turn == len(all) {
			all = append(all, nil)
		}
		all[turn] = append(all[turn], t)
		turns[t.Via]++
	}
	return all
}

// plan returns the tasks that have work, and finishes the others.
func (s *Scheduler) plan(tasks []*task.Task, in task.Scope, direction kind.Direction) ([]*task.Task, error) {
	if err := s.exec.Plan(tasks, direction); err != nil {
		return nil, err
	}
	if direction == kind.Rollback {
		if err := s.restartAfterOthers(tasks, in); err != nil {
			return nil, err
		}
	}
	var pending []*task.Task
	for _, t := range tasks {
		if t.Change.Pending {
			pending = append(pending, t)
		} else if err := s.exec.Finish(t, direction); err != nil {
			return nil, err
		}
	}
	return pending, nil
}

var errUngatedWork = errors.New(
	"this had no work a moment ago, so the gates were not asked. Something else is changing the host")

// apply makes the changes of one round, if they may be made. Their intents become durable together with the restarts
// that they make pending, so no crash can lose a restart.
func (s *Scheduler) apply(pending, earlier []*task.Task, in task.Scope, direction kind.Direction) error {
	if err := s.exec.RequireApproved(pending); err != nil {
		return err
	}
	if in.Idle {
		return problem.At(pending[0].Place, errUngatedWork)
	}
	if err := s.permit(slices.Concat(earlier, pending), in, direction); err != nil {
		return err
	}
	if err := s.exec.Admit(pending, direction); err != nil {
		return err
	}
	restarts, err := s.pendingRestarts(pending, in, direction)
	if err != nil {
		return err
	}
	intents, err := s.Intents(pending, direction)
	if err != nil {
		return err
	}
	return s.exec.Apply(pending, append(restarts, intents...), direction)
}

// permit refuses to disrupt several hosts with no gate between them, and asks before what the operator must do or what
// cannot be undone.
func (s *Scheduler) permit(tasks []*task.Task, in task.Scope, direction kind.Direction) error {
	if direction == kind.Rollback {
		return nil
	}
	b := tasks[0].Decl
	if count := countDisrupted(tasks); count > 1 && in.Rolling == nil {
		return problem.In(b, fmt.Errorf("this would disrupt %d hosts with no gate between them. "+
			"Put it in a rolling block, where batch says how many may go at once", count))
	}
	if err := s.askForManualWork(tasks); err != nil {
		return err
	}
	i := slices.IndexFunc(tasks, func(t *task.Task) bool { return t.Change.Pending && t.Change.Irreversible })
	if i < 0 {
		return nil
	}
	if s.rechecked != b { // afterwards it would be too late
		s.rechecked = b
		if err := s.exec.Recheck(); err != nil {
			return err
		}
	}
	return s.askIrreversible(b, tasks[i].Change.Summary)
}

func countDisrupted(tasks []*task.Task) int {
	type target struct{ host, via string }
	disrupted := map[target]bool{}
	for _, t := range tasks {
		if t.Change.Pending && t.Change.Disrupts && t.Unsure == "" {
			disrupted[target{t.Host, t.Via}] = true
		}
	}
	return len(disrupted)
}
