package sshconn

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A clock measures timeouts, and can be stopped while a person is asked.
type clock struct {
	mu      sync.Mutex
	stopped time.Time     // zero while it runs
	resumed chan struct{} // nil while it runs
	lag     time.Duration // the sum of its earlier stops
}

// stop must not be called again before resume.
func (c *clock) stop() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = time.Now()
	c.resumed = make(chan struct{})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.lag += time.Since(c.stopped)
		close(c.resumed)
		c.stopped = time.Time{}
		c.resumed = nil
	}
}

// read returns the clock's time and, if it is stopped, a channel that closes when it goes on.
func (c *clock) read() (now time.Time, resumed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resumed != nil {
		return c.stopped.Add(-c.lag), c.resumed
	}
	return time.Now().Add(-c.lag), nil
}

// withTimeout is [context.WithTimeoutCause] by this clock.
func (c *clock) withTimeout(
	parent context.Context, timeout time.Duration, cause error,
) (context.Context, context.CancelFunc) {
	if cause == nil {
		cause = context.DeadlineExceeded
	}
	inner, cancel := context.WithCancelCause(parent)
	now, _ := c.read()
	t := &clockContext{Context: inner, clock: c, end: now.Add(timeout), done: make(chan struct{})}
	go func() {
		defer close(t.done)
		expired := t.wait()
		if expired {
			cancel(cause)
		}
		t.err = inner.Err()
		if expired && errors.Is(context.Cause(inner), cause) {
			t.err = context.DeadlineExceeded
		}
	}()
	return t, func() {
		cancel(nil)
		<-t.done
	}
}

// A clockContext has a deadline that moves. It has a Done channel of its own
// because its children would otherwise take their error from the inner context.
type clockContext struct {
	context.Context
	clock *clock
	end   time.Time // by the clock
	done  chan struct{}
	err   error // valid once done is closed
}

// wait reports whether the time ran out before the inner context ended.
func (t *clockContext) wait() bool {
	for {
		now, resumed := t.clock.read()
		if !now.Before(t.end) {
			return true
		}
		var due <-chan time.Time
		if resumed == nil {
			due = time.After(t.end.Sub(now))
		}
		select {
		case <-due:
		case <-resumed:
		case <-t.Context.Done():
			return false
		}
	}
}

func (t *clockContext) Deadline() (time.Time, bool) {
	now, _ := t.clock.read()
	deadline := time.Now().Add(t.end.Sub(now))
	if outer, ok := t.Context.Deadline(); ok && outer.Before(deadline) {
		return outer, true
	}
	return deadline, true
}

func (t *clockContext) Done() <-chan struct{} { return t.done }

func (t *clockContext) Err() error {
	if t.Context.Err() == nil {
		return nil
	}
	<-t.done
	return t.err
}
