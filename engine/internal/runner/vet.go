package runner

import (
	"context"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// vetAll lets steps refuse the changes that they have planned.
func (r *Runner) vetAll(tasks []*task.Task, direction kind.Direction) error {
	tasks = sets.Filter(tasks, func(t *task.Task) bool {
		_, vets := task.As[kind.Vetter](t)
		return vets
	})
	if len(tasks) == 0 {
		return nil
	}
	return r.Each(tasks, func(_ int, t *task.Task) error {
		ctx, cancel := r.Platform.WithTimeout(r.Ctx, t.TimeLimit())
		defer cancel()
		return r.vet(ctx, t, direction)
	})
}

// vet asks a [kind.Vetter], except in a rollback, which nothing may hold up.
func (r *Runner) vet(ctx context.Context, t *task.Task, direction kind.Direction) error {
	step, vets := task.As[kind.Vetter](t)
	if !vets || direction == kind.Rollback {
		return nil
	}
	writer := handle.Writer{Reader: r.Reader(t), Fencer: r.store}
	writer.Reader.Prefetched = new(handle.Prefetched)
	if err := step.Vet(ctx, r.Request(t, direction), writer, t.Change); err != nil {
		return platform.WithTimeoutCause(ctx, err)
	}
	return nil
}
