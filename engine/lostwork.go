package engine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// The journal says that a step was done, and not that it still is. So before a run goes on after a break, and before
// it says "done", each finished step is planned again. One that has work has lost it, unless the run itself may have
// taken that work back, as when it stops a service and later starts it.

// touch is an intent, as the steps before it are concerned.
type touch struct {
	Place
	seq   int
	via   string
	files []string // if the change is nothing but these
}

// finished is a step that has been seen to be done on a host.
type finished struct {
	*task
	later []touch // what the run has done there since it last saw the step so
}

// settling is how long a service may be away by itself, as when its manager restarts it.
const settling = 20 * time.Second

// finishedSteps leaves out those that a later step is known to have taken back.
func (w *walk) finishedSteps() (all []finished) {
	byHost := map[string][]touch{}
	for _, one := range w.state.touches {
		for _, host := range union([]string{one.via}, one.Host) {
			byHost[host] = append(byHost[host], one)
		}
	}
	for _, b := range w.playbook.All {
		if b.Family != playbook.Step || w.onlyForOthers(b) || w.catalog.kinds[b.Spec].Volatile {
			continue
		}
		for _, t := range w.finishedTasks(b) {
			since := w.state.of(t.Block).results[t.slot()].seq
			if since < w.state.observed.seq && w.state.observed.superseded[t.Place] {
				continue
			}
			since = max(since, w.state.observed.seq)
			one := finished{task: t}
			for _, host := range union(hostsOf([]*task{t})) {
				first, _ := slices.BinarySearchFunc(byHost[host], since, func(one touch, seq int) int { return one.seq - seq })
				if one.later == nil {
					one.later = slices.Clip(byHost[host][first:])
				} else {
					one.later = append(one.later, byHost[host][first:]...)
				}
			}
			all = append(all, one)
		}
	}
	return all
}

func (w *walk) finishedTasks(b *playbook.Block) []*task {
	results := w.state.of(b.Address()).results
	in := scope{rolling: b.Parent}
	for at, r := range results {
		if r.seq > 0 && r.final {
			in.hosts = append(in.hosts, at.host)
		}
	}
	if in.hosts = union(in.hosts); len(in.hosts) == 0 {
		return nil
	}
	tasks, _ := w.expand(b, in, true) // a walk reports what cannot be evaluated
	return slices.DeleteFunc(tasks, func(t *task) bool {
		r := results[t.slot()]
		return t.Skipped || t.Unknown || r.seq == 0 || !r.final
	})
}

// workOf plans a finished step again, and words the work that it has. It is empty if there is none, or if that cannot be told.
func (w *walk) workOf(ctx context.Context, t *task) string {
	ctx, done := cancelledBy(ctx, w.halt)
	defer done()
	ctx, cancel := w.limit(ctx, t)
	defer cancel()
	switch err := t.plan(ctx, w.request(t, Forward)); {
	case errors.Is(err, fs.ErrNotExist):
		return err.Error() + "\n"
	case err != nil || !t.change.Pending:
		return ""
	}
	return w.wording(t)
}

// lostWork returns the finished steps whose work someone else has taken back, and an error that names them.
func (w *walk) lostWork(ctx context.Context, restartsToo bool) ([]*task, error) {
	steps := slices.DeleteFunc(w.finishedSteps(), func(f finished) bool {
		return (len(f.block.RestartOn) > 0 && !restartsToo) || (!f.kind.Isolated && len(f.later) > 0) || w.justSeen(f.task)
	})
	work := make([]string, len(steps))
	eachByHost(steps, func(i int) {
		f := steps[i]
		if work[i] = w.workOf(ctx, f.task); work[i] == "" || w.takenBackByRun(ctx, f) {
			work[i] = ""
		} else if f.kind.Restarts {
			work[i] = w.workOnceSettled(ctx, f.task)
		}
	})
	var lost []*task
	var all *multierror.Error
	for i, f := range steps {
		if work[i] != "" {
			lost = append(lost, f.task)
			all = multierror.Append(all, failed(f.Place, &haltError{cause: LostWork, reason: "this was done, and now has work again:\n" + work[i] +
				"Put that right by hand and resume, or have the run do it again: migrate resume --replan"}))
		}
	}
	return lost, all.ErrorOrNil()
}

// justSeen reports whether the last thing that this session has done was to see the step done.
func (w *walk) justSeen(t *task) bool {
	return w.watches != nil && w.state.of(t.Block).results[t.slot()].seq == w.state.records
}

// eachByHost looks at the steps of one host in turn, and at the hosts in parallel.
func eachByHost(steps []finished, look func(i int)) {
	var hosts [][]int
	index := map[string]int{}
	for i, f := range steps {
		if _, known := index[f.Via]; !known {
			index[f.Via], hosts = len(hosts), append(hosts, nil)
		}
		hosts[index[f.Via]] = append(hosts[index[f.Via]], i)
	}
	_ = inParallel(len(hosts), func(h int) error {
		for _, i := range hosts[h] {
			look(i)
		}
		return nil
	})
}

func (w *walk) workOnceSettled(ctx context.Context, t *task) (work string) {
	patience, cancel := w.within(ctx, min(settling, t.timeout()))
	defer cancel()
	_ = poll(patience, w.waiting(t.Place), func() error {
		if work = w.workOf(ctx, t); work != "" && w.halted(ctx) == nil {
			return errors.New("it has work again: " + strings.TrimSpace(work))
		}
		return nil
	})
	return work
}

// takenBackByRun reports whether a later change of the run accounts for the work that an Isolated step has just been found to have.
func (w *walk) takenBackByRun(ctx context.Context, f finished) bool {
	files := w.effect(f.task).files
	for _, change := range f.change.Files {
		files = union(files, change.Old.Path)
	}
	opaque := false
	for _, later := range f.later {
		switch {
		case len(files) == 0 && (len(later.files) == 0 || !f.change.Pending):
			return true
		case slices.ContainsFunc(later.files, func(name string) bool { return slices.Contains(files, name) }) && w.intact(ctx, later.Place):
			return true
		}
		opaque = opaque || w.isOpaque(later)
	}
	return opaque && !w.changedByOthers(ctx, f.Via, files)
}

// isOpaque reports whether a change may have done anything to its hosts.
func (w *walk) isOpaque(one touch) bool {
	b := w.blocks[one.Block]
	return b == nil || (len(one.files) == 0 && !w.catalog.kinds[b.Spec].Transparent && len(b.RestartOn) == 0)
}

// intact reports whether the files of a step are as it has left them, which is when it could be undone with no conflict.
func (w *walk) intact(ctx context.Context, at Place) bool {
	b := w.blocks[at.Block]
	if b == nil {
		return false
	}
	tasks, _ := w.withEffects(b, scope{rolling: b.Parent, hosts: []string{at.Host}}) // with none, it is not
	i := slices.IndexFunc(tasks, func(t *task) bool { return t.Place == at })
	if i < 0 {
		return w.state.of(at.Block).effects[slot{at.Host, at.Key}].prior.Keep // which cannot be asked
	}
	return tasks[i].plan(ctx, w.request(tasks[i], Rollback)) == nil && tasks[i].change.Pending
}

// noteSuperseded is for the start of a break. It journals which finished steps the run has taken back itself,
// so that afterwards any other that has work is known to have lost it.
func (w *walk) noteSuperseded(ctx context.Context) error {
	if len(w.state.touches) == 0 || w.state.touches[len(w.state.touches)-1].seq < w.state.observed.seq {
		return nil
	}
	steps := slices.DeleteFunc(w.finishedSteps(), func(f finished) bool { return len(f.later) == 0 })
	superseded := make([]bool, len(steps))
	eachByHost(steps, func(i int) {
		f := steps[i]
		superseded[i] = w.workOf(ctx, f.task) != "" && (!f.kind.Isolated || w.takenBackByRun(ctx, f))
	})
	if len(steps) == 0 || w.halted(ctx) != nil {
		return nil
	}
	seen := observation{Steps: true}
	for i, f := range steps {
		if superseded[i] {
			seen.Superseded = append(seen.Superseded, f.Place)
		}
	}
	for at := range w.state.observed.superseded {
		if w.state.of(at.Block).results[slot{at.Host, at.Key}].seq < w.state.observed.seq {
			seen.Superseded = append(seen.Superseded, at)
		}
	}
	slices.SortFunc(seen.Superseded, comparePlaces)
	return w.record(record{Type: EventObserve, Observation: &seen})
}

// redo forgets that steps were done, and what the checks after each have seen, so that a walk comes to them again.
func (w *walk) redo(lost []*task) error {
	for _, t := range lost {
		again, rest := sequence{{Block: t.block}}, w.nodes[w.nodes.holding(t.block)+1:]
		var in scope
		if t.block.PerHost() {
			in.hosts = []string{t.Host}
		}
		if rolling := t.block.Parent; rolling != nil {
			again = append(again, sequenceOf(rolling.Body).checksAfter(t.block)...)
		}
		if rolling := t.block.Parent; rolling != nil && !w.isOpen(rolling, t.Host) {
			if err := w.record(closing(rolling, in.hosts, Rollback)); err != nil { // the host has its turn again
				return err
			}
		}
		if t.change.Irreversible { // consent was given for what stood there then, and is marked for no host
			if err := w.record(record{Type: EventForget, Blocks: []string{t.Block}, Hosts: []string{""}}); err != nil {
				return err
			}
		}
		if err := errors.Join(w.forget(again, in), w.forget(rest.checksAfter(nil), scope{})); err != nil {
			return err
		}
	}
	return nil
}
