package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// do runs the instances of a step that are not done, or all of them.
func (w *walk) do(ctx context.Context, b *playbook.Block, in scope, all bool) error {
	tasks, err := w.runnable(b, in, all)
	if err != nil {
		return err
	}
	return w.drive(ctx, tasks, in, Forward)
}

// undo reverses what the run has done through a step.
func (w *walk) undo(ctx context.Context, b *playbook.Block, in scope) error {
	if !w.state.of(b.Address()).undoable(in.hosts) {
		return nil
	}
	tasks, err := w.withEffects(b, in)
	if err != nil {
		return err
	}
	effects := w.state.of(b.Address()).effects
	slices.SortFunc(tasks, func(a, b *task) int { return effects[b.slot()].seq - effects[a.slot()].seq })
	return w.drive(ctx, tasks, in, Rollback)
}

// withEffects returns the instances of a step that have something to undo.
func (w *walk) withEffects(b *playbook.Block, in scope) ([]*task, error) {
	tasks, err := w.expand(b, in, true)
	if err != nil {
		return nil, err
	}
	var found []*task
	for at, e := range w.state.of(b.Address()).effects {
		if e.prior.Keep || (in.hosts != nil && !slices.Contains(in.hosts, at.host)) {
			continue
		}
		i := slices.IndexFunc(tasks, func(t *task) bool { return t.slot() == at && !t.Skipped && t.Via == e.via })
		if i < 0 {
			return nil, failed(Place{b.Address(), at.host, at.key}, errors.New("the run made this change, but the playbook no longer has it. Put it back, and add --reload"))
		}
		if err := b.Spec.Fill(tasks[i].Kind, w.state.of(b.Address()).results[at].Outputs); err != nil {
			return nil, failed(tasks[i].Place, err)
		}
		if !w.canUndo(tasks[i], e) {
			return nil, failed(tasks[i].Place, w.lackError())
		}
		found = append(found, tasks[i])
	}
	return slices.DeleteFunc(tasks, func(t *task) bool { return !slices.Contains(found, t) }), nil
}

// drive takes tasks to the point where they have no work. Those that run on
// the same host take turns, because each may depend on what the last one did.
func (w *walk) drive(ctx context.Context, tasks []*task, in scope, direction Direction) error {
	var rounds [][]*task
	turns := map[string]int{}
	for _, t := range tasks {
		if turns[t.Via] == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[turns[t.Via]] = append(rounds[turns[t.Via]], t)
		turns[t.Via]++
	}
	for i, round := range rounds {
		if err := w.halted(ctx); err != nil {
			return err
		}
		if err := w.round(ctx, round, slices.Concat(rounds[:i]...), in, direction); err != nil {
			return err
		}
	}
	return nil
}

// round plans tasks on all their hosts, journals their intents with one sync, and then applies them.
func (w *walk) round(ctx context.Context, tasks, earlier []*task, in scope, direction Direction) error {
	if err := w.planAll(ctx, tasks, direction, nil); err != nil {
		return err
	}
	if err := w.oweForOthers(ctx, tasks, in, direction); err != nil {
		return err
	}
	var pending []*task
	for _, t := range tasks {
		if t.change.Pending {
			pending = append(pending, t)
		} else if err := w.settle(ctx, t, direction); err != nil {
			return err
		}
		w.listStep(t, direction)
	}
	switch err := w.asAnnounced(ctx, pending); {
	case len(pending) == 0 || err != nil:
		return err
	case w.mode == probe:
		return errWork
	case in.idle:
		return failed(pending[0].Place, errors.New("this had no work a moment ago, so the gates were not asked. Something else is changing the host"))
	}
	if err := w.permit(ctx, slices.Concat(earlier, pending), in, direction); err != nil {
		return err
	}
	if err := w.admit(ctx, pending, direction); err != nil {
		return err
	}
	records, err := w.owe(ctx, pending, in, direction)
	if err != nil {
		return err
	}
	for _, t := range pending {
		intent, err := w.intent(EventIntent, t, direction)
		if err != nil {
			return err
		}
		records = append(records, intent)
	}
	if w.mode != live {
		return w.pretend(pending, records, direction)
	}
	if err := inParallel(len(pending), func(i int) error { return failed(pending[i].Place, w.stampBefore(ctx, pending[i])) }); err != nil {
		return err
	}
	if err := w.keepUndo(ctx, records, pending); err != nil {
		return err
	}
	if err := w.commit(records...); err != nil {
		return err
	}
	if slices.ContainsFunc(pending, func(t *task) bool { return !w.rides(t) }) {
		if err := w.mirror(ctx, false); err != nil {
			return err
		}
	}
	return inParallel(len(pending), func(i int) error { return failed(pending[i].Place, w.execute(ctx, pending[i], direction)) })
}

// planAll sets the change of each task. If edits is set, the tasks are restarts that those are about to make due.
func (w *walk) planAll(ctx context.Context, tasks []*task, direction Direction, edits []*task) error {
	if w.mode == live {
		if err := w.hold(ctx, hostsOf(tasks)); err != nil {
			return err
		}
	}
	err := inParallel(len(tasks), func(i int) error {
		t := tasks[i]
		defer w.busy(t.Place, direction)()
		ctx, cancel := w.limit(ctx, t)
		defer cancel()
		request := w.request(t, direction)
		if edits != nil {
			request.Owed, request.Attempt = &Change{}, nil
		}
		if t.kind.Restarts && w.mode != probe {
			request.Own = w.ownWork(t, direction, writesOn(t.Via, edits))
		}
		if w.mode != live {
			return failed(t.Place, w.unlessElsewhere(t, request, w.foresee(ctx, t, request)))
		}
		return failed(t.Place, w.unlessElsewhere(t, request, t.plan(ctx, request)))
	})
	if err != nil && w.mode == preview {
		// Later checks describe the hosts as this step would have left them.
		for _, host := range hostsOf(tasks) {
			w.overlay.touched[host] = true
		}
	}
	return w.noted(err)
}

// unlessElsewhere takes the outcome of planning an undo. If the change was made on
// a controller that has since been taken over, and cannot be undone from this one, it is left behind.
func (w *walk) unlessElsewhere(t *task, request Request, err error) error {
	elsewhere := request.Direction == Rollback && t.kind.Shell && w.effect(t).elsewhere
	if !elsewhere || (err == nil && (t.change.Pending || request.Attempt != nil)) {
		return err
	}
	t.change = Change{Leaves: "whatever came of this on the earlier controller: " + request.Prior.Summary}
	return nil
}

// hostsOf returns the hosts that must be locked for tasks to run.
func hostsOf(tasks []*task) (hosts []string) {
	for _, t := range tasks {
		if hosts = append(hosts, t.Via); t.Host != "" {
			hosts = append(hosts, t.Host)
		}
	}
	return hosts
}

func (t *task) plan(ctx context.Context, request Request) (err error) {
	if t.change, err = as[Step](t).Plan(ctx, request); err != nil {
		if conflict, ok := errors.AsType[*ConflictError](err); ok && t.Sensitive {
			conflict.Now, conflict.Restored = "", "" // what a secret replaced is taken to be one
		}
		t.change = Change{}
		return err
	}
	t.mark(request.Direction)
	return nil
}

// mark adds to a task's change what its block says of it.
func (t *task) mark(direction Direction) {
	if len(t.change.Files) > 0 && len(t.block.Restarts) > 0 {
		t.change.Disrupts = false // its restart stands for it
	}
	if direction == Forward {
		t.change.Keep = t.change.Keep || t.Keep
		t.change.Irreversible = t.change.Irreversible || t.block.Irreversible
	}
}

// permit refuses to disrupt several hosts at once, and asks before what cannot be undone.
func (w *walk) permit(ctx context.Context, tasks []*task, in scope, direction Direction) error {
	if direction == Rollback || w.foretold != nil {
		return nil
	}
	var disrupted []string
	for _, t := range tasks {
		if t.change.Pending && t.unsure == "" && t.change.Disrupts && !slices.Contains(disrupted, t.Host+t.Via) {
			disrupted = append(disrupted, t.Host+t.Via)
		}
	}
	b := tasks[0].block
	if len(disrupted) > 1 && in.rolling == nil {
		return failed(Place{Block: b.Address()}, fmt.Errorf("this would disrupt %d hosts with no gate between them. Put it in a rolling block, where batch says how many may go at once", len(disrupted)))
	}
	if i := slices.IndexFunc(tasks, func(t *task) bool { return t.change.Pending && t.change.Irreversible }); i >= 0 {
		if err := w.lookBeforeLeaping(ctx, b); err != nil {
			return err
		}
		return w.ask(ctx, b, irreversible(b, tasks[i].change.Summary))
	}
	return nil
}

func irreversible(b *playbook.Block, summary string) Question {
	return Question{Text: strings.TrimSpace(b.Address() + " cannot be undone. " + summary), Irreversible: true}
}

// oweForOthers makes restarts due for edits that someone else has undone already. The process may still have them.
func (w *walk) oweForOthers(ctx context.Context, tasks []*task, in scope, direction Direction) error {
	undone := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool {
		e := w.effect(t)
		return direction != Rollback || t.change.Pending || !e.complete || e.attempt.change != nil
	})
	if len(undone) == 0 {
		return nil
	}
	records, err := w.owe(ctx, undone, in, direction)
	if err != nil {
		return err
	}
	return w.record(records...)
}

// owe returns the records that make due the restarts which depend on edits.
// They reach the disk with the edits' intents, so no crash can lose a restart.
func (w *walk) owe(ctx context.Context, edits []*task, in scope, direction Direction) ([]record, error) {
	var records []record
	for _, b := range edits[0].block.Restarts {
		restarts, err := w.expand(b, in, true)
		if err != nil {
			return nil, w.evaluationFailed(err)
		}
		restarts = slices.DeleteFunc(restarts, func(t *task) bool {
			_, exists := w.state.of(t.Block).effects[t.slot()]
			edited := slices.ContainsFunc(edits, func(edit *task) bool { return edit.Host == t.Host || edit.Host == "" || t.Host == "" })
			nothingNew := w.alreadyOwed(t, direction) && len(writesOn(t.Via, edits)) == 0
			return t.Skipped || !edited || nothingNew || (direction == Rollback && !exists)
		})
		if len(restarts) == 0 {
			continue
		}
		if err := w.planAll(ctx, restarts, direction, edits); err != nil {
			return nil, err
		}
		if err := w.admit(ctx, restarts, direction); err != nil {
			return nil, err
		}
		restarts = slices.DeleteFunc(restarts, func(t *task) bool { return w.alreadyOwed(t, direction) })
		if len(restarts) == 0 {
			continue
		}
		if err := w.permit(ctx, restarts, in, direction); err != nil {
			return nil, err
		}
		for _, t := range restarts {
			owe, err := w.intent(EventOwe, t, direction)
			if err != nil {
				return nil, err
			}
			records = append(records, owe)
		}
	}
	return records, nil
}

func (w *walk) alreadyOwed(t *task, direction Direction) bool {
	e := w.state.of(t.Block).effects[t.slot()]
	return e.owed.toward(direction) != nil && e.attempt.change == nil
}
