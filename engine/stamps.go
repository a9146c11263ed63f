package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// A step such as a command may change any file. To tell its doing from that of someone else, the run notes a stamp,
// which any write changes, of each file that it has written or that its plan has shown, before and after such a step.

// observation is what a run notes of its hosts besides its steps.
type observation struct {
	// Steps says that the finished steps were looked at, and that only those in Superseded had work.
	Steps      bool    `json:"steps,omitempty"`
	Superseded []Place `json:"superseded,omitempty"`

	Host    string            `json:"host,omitempty"`
	Stamps  map[string]string `json:"stamps,omitempty"`  // by path
	Foreign []string          `json:"foreign,omitempty"` // the paths that someone else has changed
}

// observed is what the observations add up to.
type observed struct {
	seq        int // of the latest with Steps
	superseded map[Place]bool
	stamps     map[hostPath]string
	foreign    map[hostPath]bool
}

func (o *observed) add(seen observation, seq int) {
	if o.stamps == nil {
		o.stamps, o.foreign = map[hostPath]string{}, map[hostPath]bool{}
	}
	if seen.Steps {
		o.seq, o.superseded = seq, map[Place]bool{}
	}
	for _, at := range seen.Superseded {
		o.superseded[at] = true
	}
	for name, stamp := range seen.Stamps {
		o.stamps[hostPath{seen.Host, name}] = stamp
	}
	for _, name := range seen.Foreign {
		o.foreign[hostPath{seen.Host, name}] = true
	}
}

// stampScript prints the inode and the time of the last change for each of its arguments that exists.
const stampScript = `
stat -L -c '%i %z|%n' -- "$@" 2>/dev/null || [ "$(stat -c x /)" = x ] || stat -L -f '%i %Fc|%N' -- "$@"
true`

func (s *session) stamps(ctx context.Context, host string, paths []string) (map[string]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	ctx, cancel := s.within(ctx, lockPatience)
	defer cancel()
	l, err := s.fleet.reach(ctx, host)
	if err != nil {
		return nil, err
	}
	all, arguments := map[string]string{}, "set --"
	for _, name := range paths {
		all[name] = "absent"
		arguments += " " + sshconn.Quote(name)
	}
	output, err := l.query(ctx, Command{Script: arguments + stampScript})
	for line := range strings.Lines(output) {
		stamp, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "|")
		all[name] = stamp
	}
	return all, err
}

// changedByOthers reports whether any of the files has changed other than through the run. One with no stamp has not.
func (w *walk) changedByOthers(ctx context.Context, host string, paths []string) bool {
	now, err := w.stamps(ctx, host, paths)
	return err == nil && len(w.foreignAmong(host, now)) > 0
}

func (w *walk) foreignAmong(host string, now map[string]string) (paths []string) {
	w.recording.Lock()
	defer w.recording.Unlock()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		at := hostPath{host, name}
		if was, known := w.state.observed.stamps[at]; w.state.observed.foreign[at] || (known && was != now[name]) {
			paths = append(paths, name)
		}
	}
	return paths
}

// awaited returns the files on a host that the plan has shown provisionally, for steps that come after t.
func (w *walk) awaited(t *task, host string) (paths []string) {
	w.recording.Lock()
	defer w.recording.Unlock()
	for _, one := range w.state.provisional[host] {
		if one.Place != t.Place && !w.state.of(one.Block).results[slot{one.Host, one.Key}].final {
			paths = slices.AppendSeq(paths, maps.Keys(one.Stamps))
		}
	}
	return union(paths)
}

// writtenOn returns the files on a host that the run has changed.
func (w *walk) writtenOn(host string) (paths []string) {
	w.recording.Lock()
	defer w.recording.Unlock()
	for _, one := range w.state.touches {
		if one.via == host {
			paths = append(paths, one.files...)
		}
	}
	return paths
}

// mayAlter returns those of paths that a task's change may write.
func (w *walk) mayAlter(t *task, paths []string) []string {
	files := w.filesOf(t)
	if w.isOpaque(touch{Place: t.Place, files: files}) {
		return paths
	}
	return slices.DeleteFunc(paths, func(name string) bool { return !slices.Contains(files, name) })
}

// stampBefore notes what others have done to the files that matter, which a task's change is about to hide.
func (w *walk) stampBefore(ctx context.Context, t *task) error {
	if w.effect(t).attempt.change != nil {
		return nil // it may have been this very change
	}
	for _, host := range union(hostsOf([]*task{t})) {
		paths := w.awaited(t, host)
		if len(w.filesOf(t)) == 0 {
			paths = union(paths, w.writtenOn(host)...)
		}
		now, err := w.stamps(ctx, host, w.mayAlter(t, paths))
		if err != nil {
			return err
		}
		if foreign := w.foreignAmong(host, now); len(foreign) > 0 {
			if err := w.record(record{Type: EventObserve, Observation: &observation{Host: host, Foreign: foreign}}); err != nil {
				return err
			}
		}
	}
	return nil
}

// stampAfter notes how a task's change has left the files that matter. A host that does not answer keeps its old stamps.
func (w *walk) stampAfter(ctx context.Context, t *task) error {
	for _, host := range union(hostsOf([]*task{t})) {
		paths := w.awaited(t, host)
		if len(w.filesOf(t)) == 0 || w.opaqueFollows(t.block) || w.rewrites(t) {
			paths = union(paths, w.writtenOn(host)...)
		}
		now, err := w.stamps(ctx, host, w.mayAlter(t, paths))
		w.recording.Lock()
		maps.DeleteFunc(now, func(name, stamp string) bool { return w.state.observed.stamps[hostPath{host, name}] == stamp })
		w.recording.Unlock()
		if err != nil || len(now) == 0 {
			continue
		}
		if err := w.record(record{Type: EventObserve, Observation: &observation{Host: host, Stamps: now}}); err != nil {
			return err
		}
	}
	return nil
}

// opaqueFollows reports whether a step after b may change any file, as a command or the start of a service may.
func (w *walk) opaqueFollows(b *playbook.Block) bool {
	return slices.ContainsFunc(w.playbook.All, func(other *playbook.Block) bool {
		kind := w.catalog.kinds[other.Spec]
		follows := other.Index > b.Index || other.Temporary
		return follows && kind.Step != nil && !kind.Transparent && len(other.RestartOn) == 0 && (!kind.Isolated || kind.Restarts)
	})
}

// rewrites reports whether another step has written one of a task's files.
func (w *walk) rewrites(t *task) bool {
	files := w.filesOf(t)
	w.recording.Lock()
	defer w.recording.Unlock()
	return slices.ContainsFunc(w.state.touches, func(one touch) bool {
		return one.via == t.Via && one.Place != t.Place && one.writesAny(files)
	})
}

// asStamped reports whether each of the files has a stamp, and has not changed since.
func (w *walk) asStamped(ctx context.Context, host string, paths []string) bool {
	unstamped := func(name string) bool { return w.state.observed.stamps[hostPath{host, name}] == "" }
	return !slices.ContainsFunc(paths, unstamped) && !w.changedByOthers(ctx, host, paths)
}
