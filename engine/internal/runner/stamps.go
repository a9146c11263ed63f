package runner

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// A step such as a command may change any file. To tell its doing from that of someone else, the run notes a stamp of
// each file that it has written, has found in order or has shown in its plan, before and after such a step.

// planAndStamp is [observer.PlanStep] with a reader. It also gives the task the stamps of the files that it reads,
// which a request of their own would leave time to change.
func planAndStamp(ctx context.Context, t *task.Task, request kind.Request, reader handle.Reader) error {
	t.Stamps = map[string]string{}
	reader.Recorder = &stampRecorder{task: t}
	request.Host = reader
	return observer.PlanStep(ctx, t, request)
}

// stampRecorder implements [handle.Recorder].
type stampRecorder struct {
	mu   sync.Mutex
	task *task.Task
}

func (*stampRecorder) Ran(string) {}

func (s *stampRecorder) Read(at state.HostPath, file kind.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.Host == s.task.Via {
		s.task.Stamps[file.Path] = file.Stamp
	}
}

// stampUnchanged notes the files that a step has found in order, unless the run has a stamp of them.
func (r *Runner) stampUnchanged(t *task.Task) error {
	if t.Traits.Scope != kind.Files || !r.opaqueStepFollows(t.Decl) {
		return nil
	}
	maps.DeleteFunc(t.Stamps, func(path, _ string) bool {
		return r.State().Stamp(state.HostPath{Host: t.Via, Path: path}) != ""
	})
	if len(t.Stamps) == 0 {
		return nil
	}
	return r.observed(state.Observation{Host: t.Via, Stamps: t.Stamps})
}

// stampBefore notes what others have done to the files that matter, which a task's change is about to hide.
// Where its first request can have the host see to that, it returns the stamps that the files there should have.
func (r *Runner) stampBefore(t *task.Task) (untouched map[string]string, err error) {
	if step, _ := r.State().Step(t.Place); step.Attempt.Change != nil {
		return nil, nil // it may have been this very change
	}
	for _, name := range task.Hosts(t) {
		if name == t.Via && t.Traits.Guarded && !t.Traits.Applies && len(t.Change.Work) > 0 {
			untouched = r.State().Stamps(name, r.filesAtStake(t, name, true))
			continue
		}
		now, err := r.stampsBefore(t, name)
		if err != nil {
			return nil, err
		}
		if err := r.noteOthers(name, now); err != nil {
			return nil, err
		}
	}
	return untouched, nil
}

// noteOthers journals which of a host's files, given with their present stamps, someone else has changed.
func (r *Runner) noteOthers(name string, stamps map[string]string) error {
	foreign := r.State().ChangedByOthers(name, stamps)
	if len(foreign) == 0 {
		return nil
	}
	return r.observed(state.Observation{Host: name, Foreign: foreign})
}

// stampsBefore can go by what a task has read if it only writes files, because a write fails on any that has changed.
func (r *Runner) stampsBefore(t *task.Task, name string) (map[string]string, error) {
	files := r.View.FilesOf(t)
	paths := r.filesAtStake(t, name, len(files) == 0)
	if r.Program.IsOpaque(t.Block, files) {
		return r.store.Stamps(r.Ctx, name, paths)
	}
	return r.stampsAsRead(t, name, paths)
}

// stampAfter notes how a task's change has left the files that matter. A host that does not answer keeps its stamps.
func (r *Runner) stampAfter(t *task.Task) error {
	written := len(r.View.FilesOf(t)) == 0 || r.opaqueStepFollows(t.Decl) || r.rewrites(t)
	for _, name := range task.Hosts(t) {
		now, err := r.stampsAsRead(t, name, r.filesAtStake(t, name, written))
		maps.DeleteFunc(now, func(path, stamp string) bool {
			return r.State().Stamp(state.HostPath{Host: name, Path: path}) == stamp
		})
		if err != nil || len(now) == 0 {
			continue
		}
		if err := r.observed(state.Observation{Host: name, Stamps: now}); err != nil {
			return err
		}
	}
	return nil
}

// stampsAsRead asks a host for stamps, unless the task read all those files when it was last planned.
func (r *Runner) stampsAsRead(t *task.Task, name string, paths []string) (map[string]string, error) {
	known := map[string]string{}
	for _, path := range paths {
		if name != t.Via || t.Stamps[path] == "" {
			return r.store.Stamps(r.Ctx, name, paths)
		}
		known[path] = t.Stamps[path]
	}
	return known, nil
}

func (r *Runner) observed(seen state.Observation) error {
	return r.Record(state.Record{Type: state.EventObserve, Observation: &seen})
}

// filesAtStake returns the files on a host that a task's change may write, of those that the plan has shown
// provisionally for later steps and, if written is set, of those that the run has changed or stamped.
func (r *Runner) filesAtStake(t *task.Task, name string, written bool) []string {
	var paths []string
	for _, change := range r.State().Provisional(name) {
		if change.Place != t.Place && !r.State().Result(change.Place).Final {
			paths = slices.AppendSeq(paths, maps.Keys(change.Stamps))
		}
	}
	if written {
		paths = append(paths, r.State().Stamped(name)...)
		for _, intent := range r.State().Intents() {
			if intent.Via == name {
				paths = append(paths, intent.Files...)
			}
		}
	}
	own := r.View.FilesOf(t)
	opaque := r.Program.IsOpaque(t.Block, own)
	return sets.Filter(sets.Union(paths), func(path string) bool { return opaque || slices.Contains(own, path) })
}

// opaqueStepFollows reports whether a step after b may change any file, as a command or the start of a service may.
func (r *Runner) opaqueStepFollows(b *playbook.Block) bool {
	return slices.ContainsFunc(r.Program.All, func(other *playbook.Block) bool {
		if other.Family != playbook.Step || len(other.RestartOn) > 0 || (other.Index <= b.Index && !other.Temporary) {
			return false
		}
		scope := r.Program.Traits(other).Scope
		return scope == kind.Anything || scope == kind.WholeHost
	})
}

// rewrites reports whether another step has written one of a task's files.
func (r *Runner) rewrites(t *task.Task) bool {
	files := r.View.FilesOf(t)
	return slices.ContainsFunc(r.State().Intents(), func(intent state.Intent) bool {
		return intent.Via == t.Via && intent.Place != t.Place && intent.WritesAny(files)
	})
}

// untouchedByOthers reports whether none of a host's files is known to have changed other than through the run.
func (r *Runner) untouchedByOthers(name string, paths []string) (bool, error) {
	now, err := r.store.Stamps(r.Ctx, name, paths)
	return err == nil && len(r.State().ChangedByOthers(name, now)) == 0, err
}

// areAsStamped reports whether each of the files has a stamp, and has not changed since.
func (r *Runner) areAsStamped(name string, paths []string) (bool, error) {
	unstamped := func(path string) bool { return r.State().Stamp(state.HostPath{Host: name, Path: path}) == "" }
	if slices.ContainsFunc(paths, unstamped) {
		return false, nil
	}
	return r.untouchedByOthers(name, paths)
}
