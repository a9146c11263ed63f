package sched

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// pendingRestarts returns the records that make pending the restarts which follow edits.
func (s *Scheduler) pendingRestarts(
	edits []*task.Task, in task.Scope, direction kind.Direction,
) ([]state.Record, error) {
	var records []state.Record
	for _, b := range edits[0].Decl.Restarts {
		restarts, err := s.Instances(b, in)
		if err != nil {
			return nil, s.exec.Excuse(err)
		}
		restarts = sets.Filter(restarts, func(t *task.Task) bool { return s.follows(t, edits, direction) })
		if len(restarts) == 0 {
			continue
		}
		if err := s.exec.PlanRestarts(restarts, edits, direction); err != nil {
			return nil, err
		}
		restarts = slices.DeleteFunc(restarts, func(t *task.Task) bool { return s.isPending(t, direction) })
		if len(restarts) == 0 {
			continue
		}
		if err := s.permit(restarts, in, direction); err != nil {
			return nil, err
		}
		more, err := s.PendingRestarts(restarts, direction)
		if err != nil {
			return nil, err
		}
		records = append(records, more...)
	}
	return records, nil
}

// follows reports whether edits give a restart something new to bring in.
func (s *Scheduler) follows(restart *task.Task, edits []*task.Task, direction kind.Direction) bool {
	_, begun := s.State.Step(restart.Place)
	switch {
	case restart.Skipped, direction == kind.Rollback && !begun:
		return false
	case s.isPending(restart, direction) && len(task.WritesOn(restart.Via, edits)) == 0:
		return false
	}
	return slices.ContainsFunc(edits, func(edit *task.Task) bool {
		return edit.Host == restart.Host || edit.Host == "" || restart.Host == ""
	})
}

func (s *Scheduler) isPending(restart *task.Task, direction kind.Direction) bool {
	step, _ := s.State.Step(restart.Place)
	return step.PendingRestart.Toward(direction) != nil && step.Attempt.Change == nil
}

// restartAfterOthers makes restarts pending for edits that someone else has undone already.
// The process may still have them.
func (s *Scheduler) restartAfterOthers(edits []*task.Task, in task.Scope) error {
	undone := sets.Filter(edits, func(t *task.Task) bool {
		step, _ := s.State.Step(t.Place)
		return !t.Change.Pending && step.Complete && step.Attempt.Change == nil
	})
	if len(undone) == 0 {
		return nil
	}
	records, err := s.pendingRestarts(undone, in, kind.Rollback)
	if err != nil {
		return err
	}
	return s.exec.Record(records...)
}
