package runner

import (
	"fmt"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Soak implements sched.Executor.
func (r *Runner) Soak(in task.Scope, duration time.Duration, ask func() error) error {
	const fewestAsks, longestPause = 5, 5 * time.Second
	at := state.Place{Block: in.Rolling.Address()}
	defer r.Events.Busy(at, kind.Forward)()
	r.Events.Waiting(at)(fmt.Errorf("a soak of %s after %s", duration, strings.Join(in.Hosts, ", ")))
	ctx, release := platform.CancelledBy(r.Ctx, r.Halt)
	defer release()
	for end := r.Platform.Now().Add(duration); r.Platform.Now().Before(end); {
		if !r.Platform.Sleep(ctx, min(duration/fewestAsks, longestPause, end.Sub(r.Platform.Now()))) {
			return r.Halted()
		}
		if err := ask(); err != nil {
			return err
		}
	}
	return nil
}
