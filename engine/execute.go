package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// execute applies a task whose intent is journalled, and waits to see it done.
func (w *walk) execute(ctx context.Context, t *task, direction Direction) error {
	const attempts = 3
	defer w.busy(t.Place, direction)()
	ctx, cancel := w.limit(ctx, t)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err := as[Step](t).Apply(ctx, &Host{w.request(t, direction).Host}, t.change)
		if err == nil {
			break
		}
		if !errors.Is(err, ErrUnknownOutcome) || ctx.Err() != nil || attempt == attempts {
			return timedOut(ctx, err)
		}
		w.waiting(t.Place)(fmt.Errorf("%w. Looking again", err))
		if err := w.recover(ctx, t, direction); err != nil {
			return err
		}
		if !t.change.Pending {
			break
		}
	}
	err := poll(ctx, w.waiting(t.Place), func() error {
		switch err := t.plan(ctx, w.request(t, direction)); {
		case errors.As(err, new(*connectError)):
			return err
		case err != nil:
			return Permanent(err)
		case t.change.Pending && t.change.Stuck != "":
			return Permanent(errors.New(t.change.Stuck))
		case t.change.Pending:
			return fmt.Errorf("not done yet: %s", t.change.Summary)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.settle(ctx, t, direction)
}

// settle is finish for a task that may have changed its host.
func (w *walk) settle(ctx context.Context, t *task, direction Direction) error {
	if w.mode == live && w.effect(t).attempt.change != nil {
		if err := w.stampAfter(ctx, t); err != nil {
			return err
		}
	}
	return w.finish(t, direction)
}

// timedOut adds to an error that the block's time was up, if it was.
func timedOut(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.As(cause, new(timeoutError)) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// recover follows a lost reply: it waits until the old command can do no more,
// plans again, and journals a new intent if work remains.
func (w *walk) recover(ctx context.Context, t *task, direction Direction) error {
	if err := w.claim(ctx, t.Via); err != nil {
		return err
	}
	if err := t.plan(ctx, w.request(t, direction)); err != nil || !t.change.Pending {
		return err
	}
	intent, err := w.intent(EventIntent, t, direction)
	if err != nil {
		return err
	}
	records := []record{intent}
	if err := w.keepUndo(ctx, records, []*task{t}); err != nil {
		return err
	}
	return w.commit(records...)
}

func (w *walk) intent(kind EventType, t *task, direction Direction) (record, error) {
	if t.Sensitive && t.secretInUndo() {
		return record{}, failed(t.Place, errors.New("undoing this would need a secret in the journal. Keep secrets out of paths and names"))
	}
	r := record{Type: kind, Place: t.Place, Direction: direction, Via: t.Via, Change: new(w.secrets.clean(t.change, t.Sensitive))}
	if t.block.Parent != nil {
		r.Rolling = t.block.Parent.Address()
	}
	if len(t.change.Files) > 0 && direction == Forward {
		r.Backups = map[string]string{}
		for _, file := range t.change.Files {
			r.Backups[file.Old.Path] = file.Backup
		}
	}
	var err error
	r.Result, err = w.stepResult(t, true)
	return r, err
}

// secretInUndo reports whether a task's undo data has a secret argument that its other arguments do not give away.
func (t *task) secretInUndo() bool {
	var secret, plain []string
	for _, value := range t.Arguments {
		eachText(value, nil, func(text string, marks cty.ValueMarks) {
			if marks.Has(playbook.Sensitive) {
				secret = append(secret, text)
			} else {
				plain = append(plain, text)
			}
		})
	}
	return slices.ContainsFunc(secret, func(text string) bool {
		return len(text) >= unmistakable && strings.Contains(string(t.change.Undo), text) && !strings.Contains(strings.Join(plain, "\n"), text)
	})
}

// finish records that a task has no work left.
func (w *walk) finish(t *task, direction Direction) error {
	request := w.request(t, direction)
	changed := request.Attempt != nil || (direction == Forward && request.Prior != nil && request.Owed == nil)
	void := t.change.Void && direction == Forward && !t.change.Irreversible && !w.effect(t).elsewhere
	r, err := w.stepResult(t, changed && !void)
	if err != nil {
		return err
	}
	if w.mode == live {
		r.Arguments = w.digestOfArguments(t)
	}
	done := record{Type: EventDone, Place: t.Place, Direction: direction, Result: r, Void: void}
	if direction == Rollback && request.Prior != nil {
		done.Leaves = cmp.Or(w.secrets.redact(t.change.Leaves), request.Prior.Leaves)
	}
	return w.record(done)
}

func (w *walk) stepResult(t *task, changed bool) (*result, error) {
	if t.unsure != "" || (w.mode != live && t.change.Pending && t.change.Creates) {
		return &result{unknown: true}, nil
	}
	r, err := w.resultOf(t)
	if err != nil {
		return nil, failed(t.Place, err)
	}
	r.Changed = changed
	return r, nil
}

// pretend is execute for a plan: the changes go into the overlay.
func (w *walk) pretend(tasks []*task, intents []record, direction Direction) error {
	if err := w.record(intents...); err != nil {
		return err
	}
	for _, t := range tasks {
		for _, file := range t.change.Files {
			w.overlay.write(t.Via, file)
		}
		// A restart leaves files, and a service that is running, as they were.
		transparent := len(t.change.Files) > 0 || t.kind.Transparent || (len(t.block.RestartOn) > 0 && t.unsure == "")
		for _, host := range hostsOf([]*task{t}) {
			w.overlay.touched[host] = true
			w.overlay.opaque[host] = w.overlay.opaque[host] || !transparent
		}
		if err := w.finish(t, direction); err != nil {
			return err
		}
	}
	return nil
}
