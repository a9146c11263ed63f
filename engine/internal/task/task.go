package task

import (
	"reflect"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Task is one instance of a block, ready to run.
type Task struct {
	state.Place
	playbook.Instance
	Decl   *playbook.Block
	Traits Traits
	Empty  bool // it stands for a for_each with no keys

	Change kind.Change // a step's latest plan
	// Stamps has, in a run, those of the files on its host that the step has read for Change, by path.
	Stamps map[string]string
	// PlannedAhead says, in a run, that Change rests on what was seen or assumed before the step's turn.
	PlannedAhead bool
	// Withdrawn says that this was out of date, so that nothing came of the intent.
	Withdrawn bool
	// Unsure says, in a plan, why the run may do more than Change says.
	Unsure string
	// UnknownOutputs says, in a plan, that later expressions cannot count on the step's outputs.
	UnknownOutputs bool
}

// Scope is the hosts that blocks are run for.
type Scope struct {
	Rolling *playbook.Block // nil at the top level, where each block has its own hosts
	Hosts   []string
	Idle    bool // the hosts have no work here, so only results are wanted
}

// ScopeOf is the scope of a block for one host.
func ScopeOf(b *playbook.Block, host string) Scope {
	return Scope{Rolling: b.Parent, Hosts: []string{host}}
}

// As returns the task's struct as an interface, and whether it implements that.
func As[T any](t *Task) (T, bool) {
	return reflect.TypeAssert[T](t.Kind)
}

// TimeLimit is the block's timeout, or the default of its family.
func (t *Task) TimeLimit() time.Duration {
	switch {
	case t.Timeout != 0:
		return t.Timeout
	case t.Decl.Family == playbook.Step:
		return 5 * time.Minute
	case t.Decl.Family == playbook.Data:
		return time.Minute
	case t.Decl.Family == playbook.Watch:
		return 2 * time.Second
	}
	return 30 * time.Second
}

// Volatile reports whether the kind or the block says that what the task observes changes by itself.
func (t *Task) Volatile() bool {
	return t.Traits.Volatile || t.Decl.Volatile
}

// ReadPrivate reports whether data says that what it has read is private.
func (t *Task) ReadPrivate() bool {
	data, ok := As[kind.PrivateData](t)
	return ok && data.Private()
}

// SetChange takes what the kind has planned, and adds what the block says of it.
func (t *Task) SetChange(change kind.Change, direction kind.Direction) {
	if len(change.Files()) > 0 && len(t.Decl.Restarts) > 0 {
		change.Disrupts = false // its restart stands for it
	}
	if direction == kind.Forward {
		change.Keep = change.Keep || t.Keep
		change.Irreversible = change.Irreversible || t.Decl.Irreversible
	}
	t.Change = change
}

// ShowsLess reports whether a plan shows less of the task's change than its kind has said.
func (t *Task) ShowsLess() bool {
	return t.Sensitive || slices.ContainsFunc(t.Change.Diff, func(d kind.Difference) bool { return d.Private })
}

// Hosts returns the hosts that must be locked for tasks to run.
func Hosts(tasks ...*Task) []string {
	var hosts []string
	for _, t := range tasks {
		hosts = append(hosts, t.Via)
		if t.Host != "" {
			hosts = append(hosts, t.Host)
		}
	}
	return sets.Union(hosts)
}

// WritesOn returns the files that tasks are about to write on a host.
func WritesOn(host string, tasks []*Task) []kind.FileChange {
	var all []kind.FileChange
	for _, t := range tasks {
		if t.Via == host {
			all = append(all, t.Change.Files()...)
		}
	}
	return all
}
