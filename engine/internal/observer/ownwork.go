package observer

import (
	"maps"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// ownWork gathers what the run has done on a task's host, and is about to.
func (o *Observer) ownWork(t *task.Task, direction kind.Direction, writes []kind.FileChange) *kind.OwnWork {
	own := &kind.OwnWork{Writes: writes, Attempts: o.attempts(t, direction)}
	for _, step := range o.State().Steps() {
		if !step.Planned || step.Via != t.Via {
			continue
		}
		if step.Sensitive { // the plan must not count on more than the journal will tell the run
			step.Prior.Diff = o.Program.Secrets.Change(step.Prior, true).Diff
		}
		own.Planned = append(own.Planned, step.Prior)
	}
	return own
}

func (o *Observer) attempts(t *task.Task, direction kind.Direction) []kind.Attempt {
	var all []kind.Attempt
	paths := map[state.Place][]string{}
	unfinished := map[state.Place]int{}
	// What has happened while no controller was looking is not taken for the run's doing.
	var lastSeen time.Time
	endUnfinished := func() {
		for _, i := range unfinished {
			all[i].To = lastSeen
		}
		clear(unfinished)
	}
	for _, r := range o.Journal.Records {
		i, begun := unfinished[r.Place]
		switch {
		case r.Type == state.EventDone && begun:
			all[i].To = r.Time
			delete(unfinished, r.Place)
		case r.Type == state.EventSession || r.IsBetweenSessions():
			endUnfinished()
		case r.Type == state.EventIntent && r.Via == t.Via && !r.Void:
			paths[r.Place] = sets.Union(paths[r.Place], slices.Collect(maps.Keys(r.Backups))...)
			unfinished[r.Place] = len(all)
			all = append(all, o.attempt(r, paths[r.Place], t, direction))
		}
		lastSeen = r.Time
	}
	endUnfinished()
	return all
}

// attempt describes an intent to the restart t, which is going in a direction.
func (o *Observer) attempt(r state.Record, paths []string, t *task.Task, direction kind.Direction) kind.Attempt {
	attempt := kind.Attempt{Change: *r.Change, Direction: r.Direction, Paths: paths, From: r.Time, To: r.Time}
	b := o.Program.Block(r.Block)
	if b == nil {
		return attempt
	}
	traits := o.Program.Traits(b)
	step, stands := o.Journal.State.Step(r.Place)
	undoneFirst := b.Index >= t.Decl.Index || slices.Contains(t.Decl.RestartOn, b)
	attempt.Opaque = len(paths) == 0 && traits.Scope != kind.Resource && !traits.Restarts && !b.Temporary
	// A rollback does a temporary stop forwards, and starts the service only after the undoing.
	goesBack := direction == kind.Rollback || (t.Decl.Temporary && o.Goal.Direction == kind.Rollback)
	attempt.Restores = goesBack && stands && !step.Prior.Keep && undoneFirst
	return attempt
}
