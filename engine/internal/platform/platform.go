// Package platform is the engine's only source of time, chance and concurrency, so that a simulation can replace them.
package platform

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// Platform is what makes two runs on the same hosts differ.
type Platform interface {
	Now() time.Time
	// Sleep returns early, and false, if ctx ends.
	Sleep(ctx context.Context, d time.Duration) bool
	// WithTimeout returns a context whose cause is then a [TimeoutError].
	WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc)
	// Random returns a text that nobody can guess, of at least 26 letters and digits.
	Random() string
	// Parallel runs do(0) to do(n-1) to their ends.
	Parallel(n int, do func(i int))
}

// TimeoutError is the cause of a context whose time is up.
type TimeoutError time.Duration

func (e TimeoutError) Error() string {
	return fmt.Sprintf("gave up after %s", time.Duration(e))
}

// Real is the machine's own platform. Its timeouts do not run while Prompter, which may be nil, asks the operator.
type Real struct {
	Prompter *sshconn.Prompter
}

// Now implements Platform.
func (Real) Now() time.Time { return time.Now() }

// Sleep implements Platform.
func (Real) Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// WithTimeout implements Platform.
func (r Real) WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return r.Prompter.WithTimeout(ctx, timeout, TimeoutError(timeout))
}

// Random implements Platform.
func (Real) Random() string { return rand.Text() }

// Parallel implements Platform.
func (Real) Parallel(n int, do func(i int)) {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { do(i) })
	}
	group.Wait()
}
