package sched

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
)

// A point of no return is what no rollback can pass: an irreversible checkpoint that the run has passed, or an
// irreversible step that has taken effect. A goal names such a step by its address.

// RollbackTarget returns where a rollback ends: at its goal, or with an error if a point of no return is in the way.
// If it maySettle, and no checkpoint stands after that point, it undoes as much as it can instead.
func (s *Scheduler) RollbackTarget(maySettle bool) (string, error) {
	target := s.goal.Checkpoint
	if s.goal.Interlude {
		return target, nil
	}
	stop := s.nodes.checkpoint(target)
	nextCheckpoint := len(s.nodes)
	for i := len(s.nodes) - 1; i > stop; i-- {
		if s.State.HasReached(s.nodes[i].Address()) {
			nextCheckpoint = i
		}
		for _, b := range slices.Backward(s.nodes[i].blocks()) {
			blocked, err := s.isPointOfNoReturn(b, nil)
			switch {
			case err != nil:
				return "", err
			case blocked && b == s.TargetStep(target):
				return target, nil
			case blocked:
				return s.settleOrRefuse(b, nextCheckpoint, maySettle)
			}
		}
	}
	if s.TargetStep(target) != nil {
		return "", fmt.Errorf("%s is no irreversible step that has run, so a rollback cannot end there. "+
			"Name a checkpoint", target)
	}
	return target, nil
}

// settleOrRefuse is RollbackTarget once it has met a point of no return.
// The next checkpoint that the run has reached is at next, unless that is the end.
func (s *Scheduler) settleOrRefuse(point *playbook.Block, next int, maySettle bool) (string, error) {
	const refusal = "this cannot be undone, so a rollback cannot pass it. " +
		"The furthest that it can go is: migrate rollback --to "
	more, err := s.undoableAfter(point, next)
	if err != nil {
		return "", err
	}
	hasCheckpoint := next < len(s.nodes)
	var reason string
	switch {
	case more && maySettle && !hasCheckpoint:
		return point.Address(), nil
	case more && hasCheckpoint:
		reason = refusal + point.Address() +
			"\nTo the first checkpoint after it: migrate rollback --to " + s.nodes[next].Label()
	case more:
		reason = refusal + point.Address()
	case hasCheckpoint:
		reason = refusal + s.nodes[next].Label()
	default:
		reason = "this cannot be undone, and the run has changed nothing since, so it cannot be rolled back"
	}
	return "", problem.In(point, errors.New(reason))
}

// undoableAfter reports whether there is anything to undo between a point of no return and the node at end.
func (s *Scheduler) undoableAfter(point *playbook.Block, end int) (bool, error) {
	if i := s.nodes.holding(point); i < end && s.undoable(s.nodes[i+1:end], nil) {
		return true, nil
	}
	if point.Parent == nil {
		return false, nil
	}
	body := sequenceOf(point.Parent.Body)
	for _, host := range s.progress(point.Parent).HostsWith(state.Touched) {
		from, err := s.afterPointOfNoReturn(body, []string{host})
		if err != nil {
			return false, err
		}
		if s.undoable(body[from:], []string{host}) {
			return true, nil
		}
	}
	return false, nil
}

// firstUndoneInBatch returns where the rollback of a batch ends in the body of its rolling block.
func (s *Scheduler) firstUndoneInBatch(body sequence, in task.Scope) (int, error) {
	if step := s.TargetStep(s.goal.Checkpoint); step == nil || step.Parent != in.Rolling {
		return 0, nil
	}
	return s.afterPointOfNoReturn(body, in.Hosts)
}

func (s *Scheduler) afterPointOfNoReturn(body sequence, hosts []string) (int, error) {
	for i, n := range slices.Backward(body) {
		if blocked, err := s.isPointOfNoReturn(n.Block, hosts); blocked || err != nil {
			return i + 1, err
		}
	}
	return 0, nil
}

// isPointOfNoReturn is for some hosts, or for any if they are nil.
func (s *Scheduler) isPointOfNoReturn(b *playbook.Block, hosts []string) (bool, error) {
	if b.Family == playbook.Checkpoint {
		return s.State.IsPointOfNoReturn(b.Address()), nil
	}
	steps := s.progress(b).Steps
	for _, at := range slices.SortedFunc(maps.Keys(steps), state.ComparePlaces) {
		step := steps[at]
		if !step.Prior.Irreversible || (hosts != nil && !slices.Contains(hosts, at.Host)) {
			continue
		}
		if step.Complete || step.Prior.Keep || s.progress(b).IsStranded(at) { // a lost host cannot be asked
			return true, nil
		}
		if done, err := s.hasTakenEffect(b, at.Host); done || err != nil {
			return done, err
		}
	}
	return false, nil
}

// hasTakenEffect asks a host about a step that was begun, and not seen to be done.
func (s *Scheduler) hasTakenEffect(b *playbook.Block, host string) (bool, error) {
	tasks, err := s.Undoable(b, task.ScopeOf(b, host))
	if err != nil {
		return false, err
	}
	if err := s.exec.Inspect(tasks); err != nil {
		return false, err
	}
	return slices.ContainsFunc(tasks, func(t *task.Task) bool { return !t.Change.Pending }), nil
}
