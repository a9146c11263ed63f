package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Apply implements sched.Executor. No change begins before its intent is on the disk and on a replica.
func (r *Runner) Apply(tasks []*task.Task, records []state.Record, direction kind.Direction) error {
	untouched := make([]map[string]string, len(tasks))
	err := r.Each(tasks, func(i int, t *task.Task) (err error) {
		untouched[i], err = r.stampBefore(t)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.store.CommitIntents(r.Ctx, records); err != nil {
		return err
	}
	if slices.ContainsFunc(tasks, r.needsReplication) {
		if err := r.store.Replicate(r.Ctx); err != nil {
			return err
		}
	}
	r.Forecast.expire(r.State().Seq())
	err = r.Each(tasks, func(i int, t *task.Task) error { return r.execute(t, direction, untouched[i]) })
	r.Forecast.Settle(r.State().Seq())
	return err
}

// needsReplication is false if a task's own operations take its intent to a replica, which saves a round trip.
// A point of no return goes to all, so that the loss of its host cannot hide it.
func (r *Runner) needsReplication(t *task.Task) bool {
	return t.Traits.Applies || t.Change.Irreversible || !r.store.IsReplica(t.Via)
}

// execute makes the change of a task whose intent is journalled, and waits to see it done.
func (r *Runner) execute(t *task.Task, direction kind.Direction, untouched map[string]string) error {
	defer r.Events.Busy(t.Place, direction)()
	ctx, cancel := r.Limit(r.Ctx, t)
	defer cancel()
	x := execution{Runner: r, task: t, direction: direction, reader: r.Reader(t), untouched: untouched}
	x.reader.Prefetched = new(handle.Prefetched)
	err := x.change(ctx)
	if t.PlannedAhead && errors.Is(err, host.ErrChanged) {
		t.Withdrawn = true
		const why = "its file has changed since it was read, so it is planned again"
		return r.Record(state.Record{Type: state.EventForget, Place: t.Place, Void: true, Message: why})
	}
	if err != nil {
		return err
	}
	err = platform.Poll(ctx, r.Platform, r.Events.Waiting(t.Place), func() error { return x.seeDone(ctx) })
	if err != nil {
		return err
	}
	seen := x.reader.Prefetched.Take()
	maps.Copy(t.Stamps, seen.Stamps)
	r.Forecast.Saw(t.Via, seen)
	return r.Finish(t, direction)
}

// execution is one task while it changes its host.
type execution struct {
	*Runner
	task      *task.Task
	direction kind.Direction
	reader    handle.Reader
	outcome   *kind.Outcome
	// untouched is the stamps that the host has yet to confirm, before the work hides what others have done.
	// After a lost reply it is asked again, so that a change which may be another's is taken for one.
	untouched map[string]string
}

// change does the task's work. After a lost reply it looks at the host, and does what remains.
func (x *execution) change(ctx context.Context) error {
	const mostAttempts = 3
	for attempt := 1; ; attempt++ {
		err := x.attempt(ctx)
		if !errors.Is(err, kind.ErrUnknownOutcome) || ctx.Err() != nil || attempt == mostAttempts {
			return err
		}
		x.Events.Waiting(x.task.Place)(fmt.Errorf("%w. Looking again", err))
		if err := x.recover(ctx); err != nil || !x.task.Change.Pending {
			return err
		}
	}
}

// attempt does the work once, or for as long as the kind asks to be tried again.
func (x *execution) attempt(ctx context.Context) error {
	var output string
	var result error
	gaveUp := platform.Poll(ctx, x.Platform, x.Events.Waiting(x.task.Place), func() error {
		output, result = x.perform(ctx)
		if errors.Is(result, host.ErrTouched) {
			output, result = x.noteOthersAndPerform(ctx)
		}
		if kind.IsTryAgain(result) {
			return result
		}
		return nil
	})
	switch {
	case gaveUp != nil:
		return gaveUp
	case x.task.Traits.Guarded && errors.Is(result, context.DeadlineExceeded):
		const hint = "Its done_when is asked before and after the work, and may be what hangs"
		return platform.WithTimeoutCause(ctx, fmt.Errorf("%w. %s", result, hint))
	case result != nil:
		return platform.WithTimeoutCause(ctx, result)
	}
	x.outcome = &kind.Outcome{Output: output, Ended: x.Platform.Now()}
	return nil
}

// perform is where hosts are changed. It returns the output of the last command.
func (x *execution) perform(ctx context.Context) (output string, err error) {
	change := x.task.Change
	writer := handle.Writer{Reader: x.reader, Fencer: x.store, Untouched: x.untouched}
	if step, applies := task.As[kind.Applier](x.task); applies {
		return "", step.Apply(ctx, &kind.Host{Reader: x.reader, Writer: writer}, change)
	}
	if len(change.Work) == 0 {
		return writer.Run(ctx, kind.Command{}) // which still takes the intent to the replica
	}
	for i, operation := range change.Work {
		if _, streams := operation.(kind.Stream); i == len(change.Work)-1 && !streams {
			writer.Then = x.lookAfterwards()
		}
		switch operation := operation.(type) {
		case kind.FileChange:
			err = writer.WriteFile(ctx, operation)
		case kind.Command:
			output, err = writer.Run(ctx, operation)
		case kind.Stream:
			err = operation(func(command kind.Command) (err error) {
				output, err = writer.Run(ctx, command)
				return err
			})
		}
		if err != nil {
			return "", err
		}
		writer.Untouched = nil
		x.untouched = nil
		x.task.PlannedAhead = false
	}
	return output, nil
}

// noteOthersAndPerform follows a refusal by the host, whose files someone else has touched.
func (x *execution) noteOthersAndPerform(ctx context.Context) (string, error) {
	now, err := x.store.Stamps(ctx, x.task.Via, slices.Sorted(maps.Keys(x.untouched)))
	if err != nil {
		return "", err
	}
	if err := x.noteOthers(x.task.Via, now); err != nil {
		return "", err
	}
	x.untouched = nil
	return x.perform(ctx)
}

// lookAfterwards is what will be asked of the host next, as far as that is known.
func (x *execution) lookAfterwards() host.Look {
	t := x.task
	if x.direction == kind.Rollback || (!t.Traits.NamesFile && !t.Traits.Guarded) {
		return host.Look{}
	}
	look := x.Forecast.lookAfter(t)
	if step, guarded := task.As[kind.Guarded](t); guarded {
		look.Guards = []kind.Command{step.Guard()}
		look.Stamps = x.filesAtStake(t, t.Via, true)
	}
	return look
}

// recover follows a lost reply. It waits until the old command can do no more, plans again, and journals a new intent
// if work remains.
func (x *execution) recover(ctx context.Context) error {
	x.task.PlannedAhead = false
	if err := x.store.Claim(ctx, x.task.Via); err != nil {
		return err
	}
	if err := x.plan(ctx); err != nil || !x.task.Change.Pending {
		return err
	}
	if err := x.vet(ctx, x.task, x.direction); err != nil {
		return err
	}
	intents, err := x.Program.Intents([]*task.Task{x.task}, x.direction)
	if err != nil {
		return err
	}
	return x.store.CommitIntents(ctx, intents)
}

func (x *execution) plan(ctx context.Context) error {
	request := x.Request(x.task, x.direction)
	request.Outcome = x.outcome
	return planAndStamp(ctx, x.task, request, x.reader)
}

// seeDone returns nil once the task has no work left.
func (x *execution) seeDone(ctx context.Context) error {
	err := x.plan(ctx)
	change := x.task.Change
	switch {
	case host.IsConnectError(err):
		return err
	case err != nil:
		return kind.Permanent(err)
	case change.Pending && change.Stuck != "":
		return kind.Permanent(errors.New(change.Stuck))
	case change.Pending:
		return fmt.Errorf("not done yet: %s", change.Summary)
	}
	return nil
}

// Finish implements sched.Executor.
func (r *Runner) Finish(t *task.Task, direction kind.Direction) error {
	stamp := r.stampUnchanged
	// An attempt that has come to nothing accounts for no change of a file.
	if step, _ := r.State().Step(t.Place); step.Attempt.Toward(direction) != nil && !t.Change.Void {
		stamp = r.stampAfter
	}
	if err := stamp(t); err != nil {
		return err
	}
	done, err := r.View.Done(t, direction)
	if err != nil {
		return err
	}
	done.Result.Arguments = r.Program.ArgumentsDigest(t)
	return r.Record(done)
}
