package runner

import (
	"slices"
	"sync"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// Forecast lets a step that the plan is sure of be planned again without a round trip. Its file comes with the request
// before it, and its guard is taken to fail still. Both are safe because the work itself checks: a write is a
// compare-and-swap, and a guarded command asks its guard first. A nil one expects nothing.
type Forecast struct {
	mu     sync.Mutex
	byHost map[string][]plan.Expected // less those that are past
	files  map[string]kind.File       // by host: that of the next step
	seq    int                        // the files are current until a record follows this one
}

// NewForecast takes the steps in the order of their plan.
func NewForecast(steps []plan.Expected) *Forecast {
	f := &Forecast{byHost: map[string][]plan.Expected{}, files: map[string]kind.File{}}
	for _, step := range steps {
		f.byHost[step.Via] = append(f.byHost[step.Via], step)
	}
	return f
}

// FirstLook is what a host's claim should observe.
func (f *Forecast) FirstLook(name string) host.Look {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nextLook(name)
}

func (f *Forecast) nextLook(name string) host.Look {
	if len(f.byHost[name]) == 0 {
		return host.Look{}
	}
	return host.Look{}.WithFile(handle.FileName(f.byHost[name][0].File))
}

// lookAfter is what a task's change should observe for the next step on its host.
func (f *Forecast) lookAfter(t *task.Task) host.Look {
	if f == nil {
		return host.Look{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.nextLook(t.Via)
}

// Saw takes the answer to such a look.
func (f *Forecast) Saw(name string, seen host.Seen) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.files, name)
	for _, wanted := range f.nextLook(name).Files {
		// A write does not check that a folder is missing still.
		if file, read := seen.Files[wanted]; read && file.Missing == "" {
			f.files[name] = file
		}
	}
}

// Settle says that the answers so far are current as of a record. Like expire, it is for when no step is in flight.
func (f *Forecast) Settle(seq int) {
	if f != nil {
		f.seq = seq
	}
}

// expire drops the answers if anything has happened since they were settled.
func (f *Forecast) expire(seq int) {
	if f != nil && f.seq != seq {
		clear(f.files)
	}
}

// take returns what a task can be told without asking its host, or nil. It does so once for each.
func (f *Forecast) take(t *task.Task, st *state.State) *handle.Prefetched {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	file, read := f.files[t.Via]
	delete(f.files, t.Via)
	i := slices.IndexFunc(f.byHost[t.Via], func(step plan.Expected) bool { return step.Place == t.Place })
	if i < 0 {
		return nil
	}
	f.byHost[t.Via] = f.byHost[t.Via][i+1:]

	_, begun := st.Step(t.Place)
	// A turn's first change is what shows that its gates were needed.
	startsTurn := t.Decl.Parent != nil && !st.Of(t.Decl.Parent.Address()).HasOn(state.InProgress, t.Host)
	if begun || startsTurn {
		return nil
	}
	known := new(handle.Prefetched)
	if step, guarded := task.As[kind.Guarded](t); guarded {
		known.AssumeFails(t.Via, step.Guard())
		return known
	}
	if !read {
		return nil
	}
	known.Set(t.Via, host.Look{}, host.Seen{Files: map[string]kind.File{file.Asked: file}})
	return known
}
