package platform

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/kind"
)

// Each calls do for all items in parallel, and returns their errors in order.
func Each[T any](p Platform, items []T, do func(i int, item T) error) error {
	errs := make([]error, len(items))
	p.Parallel(len(items), func(i int) { errs[i] = do(i, items[i]) })
	return problem.Join(errs...)
}

// EachHost is Each, with every error placed on its host.
func EachHost(p Platform, hosts []string, do func(host string) error) error {
	return Each(p, hosts, func(_ int, host string) error { return problem.On(host, do(host)) })
}

// CancelledBy returns a context that also ends, with the same cause, when signal does.
func CancelledBy(ctx, signal context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(signal, func() { cancel(context.Cause(signal)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// WithTimeoutCause adds to an error that the time of ctx was up, if it was.
func WithTimeoutCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); errors.As(cause, new(TimeoutError)) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

// Poll calls try until it succeeds, fails for good, or ctx ends.
// While the wait drags on, it tells waiting why: once, and again when the reason changes.
func Poll(ctx context.Context, p Platform, waiting func(reason error), try func() error) error {
	const (
		shortestPause  = 10 * time.Millisecond
		longestPause   = 250 * time.Millisecond
		betweenNotices = 2 * time.Second
	)
	var last error
	var told string
	nextNotice := p.Now().Add(betweenNotices)
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if err == nil || (kind.IsPermanent(err) && ctx.Err() == nil) {
			return err
		}
		// A try near the deadline may have been cut short, and then says less than the one before.
		deadline, limited := ctx.Deadline()
		if last == nil || !limited || deadline.Sub(p.Now()) > longestPause {
			last = err
		}
		if p.Now().After(nextNotice) && ctx.Err() == nil && last.Error() != told {
			waiting(last)
			told = last.Error()
			nextNotice = p.Now().Add(betweenNotices)
		}
		if p.Sleep(ctx, pause) {
			continue
		}
		if cause := context.Cause(ctx); !errors.As(cause, new(TimeoutError)) {
			return cause
		}
		return WithTimeoutCause(ctx, last)
	}
}
