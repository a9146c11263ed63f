package sshconn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

var (
	errNoTerminal = errors.New("there is no terminal to ask on")
	errNoAnswer   = errors.New("no answer was given")
)

// Prompter asks the operator what logins need, one question at a time, and keeps
// the answers in memory. Pools that share one ask nothing twice.
type Prompter struct {
	secret  func(question string) string
	confirm func(question string) bool
	turn    *semaphore.Weighted // the right to ask
	clock   clock               // stands still while anyone has the turn

	mu        sync.Mutex
	passwords map[string]*passwordMemory // by lock ID
	proven    map[string]string          // the last password that worked, by lock ID and by family
	unlocked  map[string]ssh.Signer      // by file
	confirmed map[string]bool            // by question
	hostKeys  map[string]acceptedKey     // by name and known_hosts files
}

// NewPrompter returns one that gets secrets from secret, where an empty one is a
// refusal, and a yes or no from confirm. If either is nil, it asks nothing.
func NewPrompter(secret func(question string) string, confirm func(question string) bool) *Prompter {
	return &Prompter{
		secret: secret, confirm: confirm, turn: semaphore.NewWeighted(1),
		passwords: map[string]*passwordMemory{}, proven: map[string]string{}, unlocked: map[string]ssh.Signer{},
		confirmed: map[string]bool{}, hostKeys: map[string]acceptedKey{},
	}
}

func (p *Prompter) attended() bool { return p != nil && p.secret != nil && p.confirm != nil }

// WithTimeout is [context.WithTimeoutCause], except that time stands still while
// a login waits for the operator. p may be nil.
func (p *Prompter) WithTimeout(
	ctx context.Context, timeout time.Duration, cause error,
) (context.Context, context.CancelFunc) {
	if !p.attended() {
		return context.WithTimeoutCause(ctx, timeout, cause)
	}
	return p.clock.withTimeout(ctx, timeout, cause)
}

// An interview is the questions of one login, or of one start of sudo. From its
// first question to its end it keeps the turn, so that others learn whether an
// answer was right before they use it or ask for themselves.
type interview struct {
	prompter *Prompter
	canAsk   bool
	ctx      context.Context // bounds the login, less the time spent on questions
	cancel   context.CancelFunc
	clock    clock
	waited   atomic.Bool // it has had the turn, so the host may have lost patience

	mu      sync.Mutex // held during a question
	release func()     // gives up the turn; nil without it
	pending map[lock]string
}

// A timeoutError says that a login's own time ran out, as opposed to the caller's.
type timeoutError string

func (e timeoutError) Error() string { return string(e) }

// begin starts an interview, which must be ended. advice goes with its timeout.
func (p *Prompter) begin(ctx context.Context, timeout time.Duration, advice string) *interview {
	i := &interview{prompter: p, canAsk: p.attended(), pending: map[lock]string{}}
	i.ctx, i.cancel = i.clock.withTimeout(ctx, timeout,
		timeoutError(fmt.Sprintf("no answer within %s; %s", timeout, advice)))
	return i
}

// end takes the outcome of the login. One that was cut short says nothing of its passwords.
func (i *interview) end(outcome error) {
	cutShort := i.ctx.Err() != nil || errors.Is(outcome, ErrUnreachable)
	i.cancel()
	if outcome == nil || !cutShort {
		i.judge(outcome == nil)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.release != nil {
		i.release()
		i.release = nil
	}
}

// withTurn calls talk, which may ask, once it is this interview's turn.
func (i *interview) withTurn(talk func() error) error {
	if !i.canAsk {
		return errNoTerminal
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	defer i.clock.stop()()
	if i.release == nil {
		if err := i.prompter.turn.Acquire(i.ctx, 1); err != nil {
			return err
		}
		resume := i.prompter.clock.stop()
		i.release = func() {
			resume()
			i.prompter.turn.Release(1)
		}
		i.waited.Store(true)
	}
	return talk()
}

// confirm asks for a yes, unless the same question has been answered before.
func (i *interview) confirm(question string) error {
	p := i.prompter
	return i.withTurn(func() error {
		yes, answered := p.confirmed[question] // the turn guards this map
		if !answered {
			yes = p.confirm(question)
			p.confirmed[question] = yes
		}
		if !yes {
			return errors.New("the answer was not yes")
		}
		return nil
	})
}

// oneTime asks for a secret that must not be used twice.
func (i *interview) oneTime(question string) (answer string, err error) {
	err = i.withTurn(func() error {
		answer = i.prompter.secret(question)
		if answer == "" {
			return errNoAnswer
		}
		return nil
	})
	return answer, err
}
