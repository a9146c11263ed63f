package sshconn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// handshakeAttempts is how often to try when sshd hangs up before it has
	// shown its key, as it does at random beyond MaxStartups.
	handshakeAttempts = 4
	firstBackoff      = 50 * time.Millisecond

	// rejectionMemory is how long a lasting failure answers for later calls.
	// sshd penalises failed logins, and every host behind a jump host, or every
	// poll of a check, would otherwise add one.
	rejectionMemory = 30 * time.Second

	// maxJumps ends a chain of ProxyJump settings that goes round in a circle.
	maxJumps = 8
)

var (
	errDropped    = errors.New("the connection was lost")
	errTurnedAway = errors.New("the other end hung up during the handshake")
	errImpatient  = errors.New("the server hung up while a question was open")
)

// A link keeps one SSH connection to a host, and replaces it when it is lost.
type link struct {
	pool   *Pool
	config Config
	depth  int             // 0 for a host, 1 for its jump host, and so on
	open   context.Context // done once the link or its pool is closed
	close  context.CancelFunc
	// presence is as for [Conn.Report].
	presence func(error)

	turn        *semaphore.Weighted // guards the rest
	client      *client
	rejection   error
	rejectedAt  time.Time
	tryingSince time.Time // when the first of the attempts began that have all failed
}

func (p *Pool) newLink(config Config, depth int) *link {
	l := &link{pool: p, config: config, depth: depth, presence: func(error) {}, turn: semaphore.NewWeighted(1)}
	l.open, l.close = context.WithCancel(p.open)
	return l
}

// connect returns the live connection, which it makes if need be.
func (l *link) connect(ctx context.Context) (*client, error) {
	if l.turn.Acquire(ctx, 1) != nil {
		return nil, interrupted(ctx, l.config.endpoint())
	}
	defer l.turn.Release(1)

	switch {
	case l.open.Err() != nil:
		return nil, errClosed
	case l.client != nil && !isClosed(l.client.ended):
		return l.client, nil
	case l.rejection != nil && time.Since(l.rejectedAt) < rejectionMemory:
		return nil, l.rejection
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.open, func() { cancel(errClosed) })()

	if l.tryingSince.IsZero() {
		l.tryingSince = time.Now()
	}
	var err error
	l.client, err = l.handshakeWithRetries(ctx)
	l.reportAttempt(ctx, err)
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrUnreachable) {
		l.rejection = err
		l.rejectedAt = time.Now()
	}
	return l.client, err
}

// reportAttempt says nothing of one that its caller has cut short, unless such attempts have gone on for long.
func (l *link) reportAttempt(ctx context.Context, err error) {
	switch {
	case err == nil:
		l.tryingSince = time.Time{}
		l.presence(nil)
	case !errors.Is(err, ErrUnreachable):
	case ctx.Err() == nil || time.Since(l.tryingSince) >= l.pool.options.AnswerTimeout:
		l.presence(err)
	}
}

func (l *link) handshakeWithRetries(ctx context.Context) (*client, error) {
	s, err := l.pool.resolve(ctx, l.config)
	if err != nil {
		return nil, err
	}
	if s.Jump != nil && l.depth == maxJumps {
		return nil, fmt.Errorf("%s is behind more than %d jump hosts; see whether ProxyJump goes round in a circle",
			s.alias, maxJumps)
	}
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		// This comes before taking a handshake slot, as it may need one too.
		var jump *client
		if s.Jump != nil {
			jump, err = l.pool.jump(*s.Jump, l.depth+1).connect(ctx)
			if err != nil {
				return nil, fmt.Errorf("jump host: %w", err)
			}
		}
		c, err := l.handshake(ctx, s, jump)
		jumpLost := jump != nil && isClosed(jump.ended)
		again := errors.Is(err, errTurnedAway) || errors.Is(err, errImpatient) || jumpLost && errors.Is(err, errDropped)
		if !again || attempt == handshakeAttempts {
			return c, err
		}
		select {
		case <-time.After(backoff + rand.N(backoff)):
			backoff *= 3
		case <-ctx.Done():
			return nil, interrupted(ctx, l.config.endpoint())
		}
	}
}

func unreachable(endpoint string, cause error) error {
	return fmt.Errorf("%w to %s: %w", ErrUnreachable, endpoint, cause)
}

// interrupted explains an attempt to connect that ctx has ended. Only running
// out of time says something about the host.
func interrupted(ctx context.Context, endpoint string) error {
	cause := context.Cause(ctx)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		if _, ours := errors.AsType[timeoutError](cause); !ours {
			cause = ctx.Err()
		}
		return unreachable(endpoint, cause)
	case errors.Is(cause, errClosed):
		return errClosed
	}
	return ctx.Err()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
