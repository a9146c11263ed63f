package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// WatchReport is what a watch saw during one apply, resume or rollback.
type WatchReport struct {
	Place
	Probes     int           `json:"probes"`
	Failures   int           `json:"failures"`
	LongestGap time.Duration `json:"longest_gap_ns"` // from the last probe that held to the next, across any that failed
}

// watches probes beside a live walk, over connections of its own so that a long step cannot hold it up.
type watches struct {
	fleet   *fleet
	waiting []*playbook.Block
	running []*watcher
	breach  context.CancelCauseFunc
	stop    chan struct{}
	group   sync.WaitGroup
}

type watcher struct {
	*task
	session          *session
	request          Request
	maxGap, interval time.Duration
	report           WatchReport
	lastHeld         time.Time
	failing          bool
}

// watch lets the walk's watches halt it, if it goes forward.
func (w *walk) watch() {
	w.watches = &watches{fleet: w.newFleet(), waiting: slices.Clone(w.playbook.Watches), stop: make(chan struct{}), breach: func(error) {}}
	if w.goal.Direction == Forward {
		w.halt, w.watches.breach = context.WithCancelCause(w.interrupt)
	}
}

// startWatches starts those that are ready, and returns once each has probed.
func (w *walk) startWatches(ctx context.Context, ready func(*playbook.Block) bool) error {
	if w.watches == nil {
		return nil
	}
	var started []*watcher
	for _, b := range w.watches.waiting {
		if ready(b) {
			more, err := w.watchers(b)
			if err != nil {
				return err
			}
			started = append(started, more...)
		}
	}
	w.watches.waiting = slices.DeleteFunc(w.watches.waiting, ready)
	w.watches.running = append(w.watches.running, started...)
	var first sync.WaitGroup
	for _, one := range started {
		one.request.Host.fleet = w.watches.fleet
		first.Add(1)
		w.watches.group.Go(func() { one.run(ctx, w.watches, first.Done) })
	}
	first.Wait()
	return nil
}

func (w *walk) watchers(b *playbook.Block) ([]*watcher, error) {
	const defaultInterval = 250 * time.Millisecond
	tasks, err := w.expand(b, scope{}, true)
	if err != nil {
		return nil, err
	}
	var all []*watcher
	e := w.evaluator()
	for _, t := range tasks {
		if t.Skipped {
			continue
		}
		if err := w.canRun([]*task{t}); err != nil {
			return nil, err
		}
		if reason, ok := w.fleet.links[t.Via].transport.(barred); ok {
			return nil, failed(t.Place, &connectError{t.Via, reason})
		}
		one := &watcher{task: t, session: w.session, request: w.request(t, w.goal.Direction), report: WatchReport{Place: t.Place}}
		var diags, more hcl.Diagnostics
		one.maxGap, diags = e.Duration(b, b.MaxGap, e.Bind(t.Host))
		one.interval, more = e.Duration(b, b.Interval, e.Bind(t.Host))
		if diags = append(diags, more...); diags.HasErrors() {
			return nil, failed(t.Place, diags)
		}
		one.interval = cmp.Or(one.interval, defaultInterval)
		all = append(all, one)
	}
	return all, nil
}

// run probes until the watches stop, and then once more, to see how the run has left things.
func (o *watcher) run(ctx context.Context, all *watches, probed func()) {
	o.lastHeld = time.Now()
	o.probe(ctx, all)
	probed()
	for stopping := false; !stopping; o.probe(ctx, all) {
		select {
		case <-time.After(o.interval):
		case <-all.stop:
			stopping = true
		case <-ctx.Done():
			return
		}
	}
}

func (o *watcher) probe(ctx context.Context, all *watches) {
	ctx, cancel := o.session.within(ctx, o.timeout())
	defer cancel()
	err := as[Check](o.task).Check(ctx, o.request)
	o.report.Probes++
	if gap := time.Since(o.lastHeld); err != nil || o.failing {
		o.report.LongestGap = max(o.report.LongestGap, gap)
		if o.maxGap > 0 && gap > o.maxGap {
			all.breach(failed(o.Place, &haltError{reason: fmt.Sprintf("the watch did not hold for longer than its max_gap of %s", o.maxGap)}))
		}
	}
	switch {
	case err != nil && !o.failing:
		o.session.emit(Event{Type: EventWatch, Place: o.Place, Message: "does not hold: " + err.Error()})
	case err == nil && o.failing:
		o.session.emit(Event{Type: EventWatch, Place: o.Place, Holds: true, Message: fmt.Sprintf("holds again after %s", time.Since(o.lastHeld).Round(time.Millisecond))})
	case err == nil && o.report.Probes == 1:
		o.session.emit(Event{Type: EventWatch, Place: o.Place, Holds: true, Message: "holds"})
	}
	if o.failing = err != nil; o.failing {
		o.report.Failures++
	} else {
		o.lastHeld = time.Now()
	}
}

// stopWatches returns what the watches saw, and the breach of a max_gap if there was one.
func (w *walk) stopWatches() ([]WatchReport, error) {
	close(w.watches.stop)
	w.watches.group.Wait()
	w.watches.fleet.close()
	var reports []WatchReport
	for _, one := range w.watches.running {
		reports = append(reports, one.report)
	}
	breach := context.Cause(w.halt)
	w.watches.breach(nil)
	if errors.Is(breach, errInterrupted) {
		return reports, nil
	}
	return reports, breach
}
