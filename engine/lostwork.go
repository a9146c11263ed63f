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

func (t touch) writesAny(files []string) bool {
	return slices.ContainsFunc(t.files, func(name string) bool { return slices.Contains(files, name) })
}

// finished is a step that has been seen to be done on a host.
type finished struct {
	*task
	later    []touch // what the run has done there since it last saw the step so
	reloaded bool
}

// settling is how long a service may be away by itself, as when its manager restarts it.
const settling = 20 * time.Second

// finishedSteps leaves out those that a later step is known to have taken back, unless a reload has changed them.
func (w *walk) finishedSteps() (all []finished) {
	byHost := map[string][]touch{}
	var opaque []touch
	for _, one := range w.state.touches {
		for _, host := range union([]string{one.via}, one.Host) {
			byHost[host] = append(byHost[host], one)
		}
		if w.isOpaque(one) && (len(opaque) == 0 || opaque[len(opaque)-1].Block != one.Block) {
			opaque = append(opaque, one)
		}
	}
	for _, b := range w.playbook.All {
		if b.Family != playbook.Step || w.onlyForOthers(b) || w.catalog.kinds[b.Spec].Volatile {
			continue
		}
		for _, t := range w.finishedTasks(b) {
			r := w.state.of(t.Block).results[t.slot()]
			since := max(r.seq, w.state.observed.seq)
			switch {
			case w.reloaded(t, r):
				all = append(all, finished{task: t, reloaded: true})
			case r.seq > w.state.observed.seq || !w.state.observed.superseded[t.Place]:
				all = append(all, finished{task: t, later: w.laterThan(t, since, byHost, opaque)})
			}
		}
	}
	return all
}

// reloaded reports whether --reload has given a finished step other arguments.
func (w *walk) reloaded(t *task, r result) bool {
	if w.reload == nil {
		return false
	}
	return (t.Sensitive && w.reload.newSecrets) || (r.Arguments != "" && r.Arguments != w.digestOfArguments(t))
}

// reload is what a session with --reload knows of it.
type reload struct {
	newSecrets bool
}

// laterThan returns the touches since a record that may have taken a step's work back. Those of an earlier step that was done
// again have no right to. A kind that is not Isolated may also see what a later step has done from another host.
func (w *walk) laterThan(t *task, since int, byHost map[string][]touch, opaque []touch) (later []touch) {
	comesBefore := func(one touch) bool {
		b := w.blocks[one.Block]
		return b != nil && b.Index < t.block.Index && !b.Temporary && one.Host == t.Host
	}
	for _, host := range union(hostsOf([]*task{t})) {
		first, _ := slices.BinarySearchFunc(byHost[host], since, func(one touch, seq int) int { return one.seq - seq })
		later = append(later, byHost[host][first:]...)
	}
	for _, one := range opaque {
		if b := w.blocks[one.Block]; !t.kind.Isolated && one.seq > since && b != nil && b.Index > t.block.Index {
			later = append(later, one)
		}
	}
	return slices.DeleteFunc(later, comesBefore)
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
	case err == nil && !t.change.Pending, w.halted(ctx) != nil && err != nil:
		return ""
	case errors.Is(err, fs.ErrNotExist), err != nil && len(w.effect(t).files) > 0 && !errors.As(err, new(*connectError)):
		return err.Error() + "\n"
	case err != nil:
		w.emit(Event{Type: EventWarning, Place: t.Place, Message: "this was done, and cannot be seen to be so still: " + err.Error()})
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
		work[i] = w.workOf(ctx, f.task)
		if work[i] == "" || w.stillWritten(ctx, f) || w.takenBackByRun(ctx, f) {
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
			next := "Put that right by hand and resume, or have the run do it again: migrate resume --replan"
			if len(f.block.Restarts) > 0 {
				next = "To have the run do it again, with the restart that it needs: migrate resume --replan"
			}
			reason := "this was done, and now has work again:\n" + work[i] + next
			all = multierror.Append(all, failed(f.Place, &haltError{cause: LostWork, reason: reason}))
		}
	}
	return lost, all.ErrorOrNil()
}

// lookBeforeLeaping is lostWork before the first change of an irreversible step in a session. Afterwards it would be too late.
func (w *walk) lookBeforeLeaping(ctx context.Context, step *playbook.Block) error {
	if w.mode != live || w.leaping == step {
		return nil
	}
	w.leaping = step
	_, err := w.lostWork(ctx, true)
	return err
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

// stillWritten reports whether a step's files are as it wrote them. Then its work comes from what it reads elsewhere, such as
// the settings of a member that has left since, and none is lost.
func (w *walk) stillWritten(ctx context.Context, f finished) bool {
	e := w.effect(f.task)
	return len(e.files) > 0 && !e.prior.Keep && !f.reloaded && w.intact(ctx, f.Place)
}

// takenBackByRun reports whether a later change of the run accounts for the work that an Isolated step has just been found to have.
func (w *walk) takenBackByRun(ctx context.Context, f finished) bool {
	files := w.filesOf(f.task)
	opaque := false
	for _, later := range f.later {
		switch {
		case len(files) == 0 && (len(later.files) == 0 || !f.change.Pending):
			return true
		case later.writesAny(files) && (w.asStamped(ctx, f.Via, files) || w.intact(ctx, later.Place)):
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

// filesOf returns the paths that a task has written, or has just planned to.
func (w *walk) filesOf(t *task) []string {
	files := w.effect(t).files
	for _, change := range t.change.Files {
		files = union(files, change.Old.Path)
	}
	return files
}
