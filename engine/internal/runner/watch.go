package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// watches probes beside a run, over connections of its own so that a long step cannot hold it up.
type watches struct {
	hosts   *host.Pool // nil until one starts
	waiting []*playbook.Block
	running []*watcher
	breach  context.CancelCauseFunc
	stop    chan struct{}
	group   sync.WaitGroup
}

// Watch readies the playbook's watches. Going forward, they can halt the run.
// In a rollback, those that have all they need start at once, and none can stop it.
func (r *Runner) Watch() {
	r.watches = &watches{waiting: slices.Clone(r.Program.Watches), stop: make(chan struct{}), breach: func(error) {}}
	if r.Goal.Direction == kind.Forward {
		r.Halt, r.watches.breach = context.WithCancelCause(r.Interrupt)
		return
	}
	err := r.startWatches(func(watch *playbook.Block) bool {
		return watch.After < 0 || r.State().Remembers(r.Program.All[watch.After].Address(), nil)
	})
	if err != nil {
		r.Events.Warn(state.Place{}, "the watches cannot start: "+err.Error())
	}
}

// StartWatches implements sched.Executor.
func (r *Runner) StartWatches(next *playbook.Block) error {
	if r.watches == nil {
		return nil
	}
	return r.startWatches(func(watch *playbook.Block) bool { return watch.After < next.Index })
}

// startWatches returns once each of those that are ready has probed.
func (r *Runner) startWatches(ready func(*playbook.Block) bool) error {
	all := r.watches
	var started []*watcher
	for _, b := range sets.Filter(all.waiting, ready) {
		instances, err := r.Watches(b)
		if err != nil {
			return err
		}
		for _, watch := range instances {
			if err := r.Program.RequireKnown([]*task.Task{watch.Task}); err != nil {
				return err
			}
			started = append(started, r.newWatcher(watch))
		}
	}
	all.waiting = slices.DeleteFunc(all.waiting, ready)
	all.running = append(all.running, started...)
	var probed sync.WaitGroup
	for _, w := range started {
		probed.Add(1)
		all.group.Go(func() { w.run(r.Ctx, probed.Done) })
	}
	probed.Wait()
	return nil
}

// StopWatches returns what the watches saw, and the breach of a max_gap if there was one.
func (r *Runner) StopWatches() ([]state.WatchReport, error) {
	all := r.watches
	close(all.stop)
	all.group.Wait()
	if all.hosts != nil {
		all.hosts.Close()
	}
	var reports []state.WatchReport
	for _, w := range all.running {
		reports = append(reports, w.report)
	}
	breach := context.Cause(r.Halt)
	all.breach(nil)
	if errors.Is(breach, problem.ErrInterrupted) {
		return reports, nil
	}
	return reports, breach
}

// watcher is one instance of a watch.
type watcher struct {
	observer.Watch
	env      observer.Env
	all      *watches
	request  kind.Request
	report   state.WatchReport
	lastHeld time.Time
	failing  bool
}

func (r *Runner) newWatcher(watch observer.Watch) *watcher {
	if r.watches.hosts == nil {
		r.watches.hosts = r.Hosts.Another()
	}
	request := r.Request(watch.Task, r.Goal.Direction)
	request.Host = handle.Reader{Host: watch.Via, Hosts: r.watches.hosts, Secrets: r.Program.Secrets}
	return &watcher{
		Watch:   watch,
		env:     r.Env,
		all:     r.watches,
		request: request,
		report:  state.WatchReport{Place: watch.Place},
	}
}

// run probes until the watches stop, and then once more, to see how the run has left things.
func (w *watcher) run(ctx context.Context, probed func()) {
	w.lastHeld = w.env.Platform.Now()
	w.probe(ctx)
	probed()
	for stopping := false; !stopping; {
		select {
		case <-time.After(w.Interval):
		case <-w.all.stop:
			stopping = true
		case <-ctx.Done():
			return
		}
		w.probe(ctx)
	}
}

func (w *watcher) probe(ctx context.Context) {
	ctx, cancel := w.env.Platform.WithTimeout(ctx, w.TimeLimit())
	defer cancel()
	check, _ := task.As[kind.Check](w.Task)
	err := check.Check(ctx, w.request)
	now := w.env.Platform.Now()
	gap := now.Sub(w.lastHeld)
	w.report.Probes++
	if err != nil || w.failing {
		w.noteGap(gap)
	}
	switch {
	case err != nil && !w.failing:
		w.tell(false, "does not hold: "+err.Error())
	case err == nil && w.failing:
		w.tell(true, fmt.Sprintf("holds again after %s", gap.Round(time.Millisecond)))
	case err == nil && w.report.Probes == 1:
		w.tell(true, "holds")
	}
	w.failing = err != nil
	if w.failing {
		w.report.Failures++
	} else {
		w.lastHeld = now
	}
}

func (w *watcher) noteGap(gap time.Duration) {
	w.report.LongestGap = max(w.report.LongestGap, gap)
	if w.MaxGap > 0 && gap > w.MaxGap {
		reason := fmt.Sprintf("the watch did not hold for longer than its max_gap of %s", w.MaxGap)
		w.all.breach(problem.At(w.Place, &problem.HaltError{Reason: reason}))
	}
}

func (w *watcher) tell(holds bool, message string) {
	w.env.Events.Emit(state.Event{Type: state.EventWatch, Place: w.Place, Holds: holds, Message: message})
}
