package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"
)

// inParallel runs do(0) to do(n-1) to their ends, and returns their errors in order.
func inParallel(n int, do func(i int) error) error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = do(i) })
	}
	group.Wait()
	return multierror.Append(nil, errs...).ErrorOrNil()
}

func eachHost(hosts []string, do func(host string) error) error {
	return inParallel(len(hosts), func(i int) error { return failed(Place{Host: hosts[i]}, do(hosts[i])) })
}

// cancelledBy returns a context that also ends, with the same cause, when signal does.
func cancelledBy(ctx, signal context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(signal, func() { cancel(context.Cause(signal)) })
	return ctx, func() { stop(); cancel(nil) }
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("gave up after %s", time.Duration(e))
}

// poll calls try until it succeeds, fails for good, or ctx ends. While the wait
// drags on, it tells waiting why: once, and again when the reason changes.
func poll(ctx context.Context, waiting func(reason error), try func() error) error {
	const quickest, slowest, betweenNotices = 10 * time.Millisecond, 250 * time.Millisecond, 2 * time.Second
	var last error
	notice, told := time.Now().Add(betweenNotices), ""
	for pause := quickest; ; pause = min(2*pause, slowest) {
		err := try()
		if err == nil || (isPermanent(err) && ctx.Err() == nil) {
			return err
		}
		if deadline, ok := ctx.Deadline(); last == nil || !ok || time.Until(deadline) > slowest {
			last = err // otherwise the try may have been cut short, and says less than the one before
		}
		if time.Now().After(notice) && ctx.Err() == nil && last.Error() != told {
			waiting(last)
			notice, told = time.Now().Add(betweenNotices), last.Error()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if cause := context.Cause(ctx); errors.As(cause, new(timeoutError)) {
				return fmt.Errorf("%w: %w", cause, last)
			}
			return context.Cause(ctx)
		}
	}
}
