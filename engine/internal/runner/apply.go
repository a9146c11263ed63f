package runner

import (
	"context"
	"errors"
	"fmt"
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
	if err := r.Each(tasks, func(_ int, t *task.Task) error { return r.stampBefore(t) }); err != nil {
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
	return r.Each(tasks, func(_ int, t *task.Task) error { return r.execute(t, direction) })
}

// needsReplication is false if a task's own operations take its intent to a replica, which saves a round trip.
func (r *Runner) needsReplication(t *task.Task) bool {
	return t.Traits.Applies || !r.store.IsReplica(t.Via)
}

// execute makes the change of a task whose intent is journalled, and waits to see it done.
func (r *Runner) execute(t *task.Task, direction kind.Direction) error {
	defer r.Events.Busy(t.Place, direction)()
	ctx, cancel := r.Limit(r.Ctx, t)
	defer cancel()
	x := execution{Runner: r, task: t, direction: direction, reader: r.Reader(t)}
	x.host = handle.NewHost(&x.reader, r.store)
	if err := x.change(ctx); err != nil {
		return err
	}
	err := platform.Poll(ctx, r.Platform, r.Events.Waiting(t.Place),
		func() error { return x.seeDone(ctx) })
	if err != nil {
		return err
	}
	return r.Finish(t, direction)
}

// execution is one task while it changes its host.
type execution struct {
	*Runner
	task      *task.Task
	direction kind.Direction
	reader    handle.Reader
	host      *kind.Host
	outcome   *kind.Outcome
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
		if kind.IsTryAgain(result) {
			return result
		}
		return nil
	})
	switch {
	case gaveUp != nil:
		return gaveUp
	case result != nil:
		return platform.WithTimeoutCause(ctx, result)
	}
	x.outcome = &kind.Outcome{Output: output, Ended: x.Platform.Now()}
	return nil
}

// perform is where hosts are changed. It returns the output of the last command.
func (x *execution) perform(ctx context.Context) (output string, err error) {
	change := x.task.Change
	if step, applies := task.As[kind.Applier](x.task); applies {
		return "", step.Apply(ctx, x.host, change)
	}
	if len(change.Work) == 0 {
		return x.host.Run(ctx, kind.Command{}) // which still takes the intent to the replica
	}
	for _, operation := range change.Work {
		switch operation := operation.(type) {
		case kind.FileChange:
			err = x.host.WriteFile(ctx, operation)
		case kind.Command:
			output, err = x.host.Run(ctx, operation)
		}
		if err != nil {
			return "", err
		}
	}
	return output, nil
}

// recover follows a lost reply. It waits until the old command can do no more, plans again, and journals a new intent
// if work remains.
func (x *execution) recover(ctx context.Context) error {
	if err := x.store.Claim(ctx, x.task.Via); err != nil {
		return err
	}
	if err := x.plan(ctx); err != nil || !x.task.Change.Pending {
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
	if step, _ := r.State().Step(t.Place); step.Attempt.Change != nil {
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
