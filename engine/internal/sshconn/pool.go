package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Pool makes connections, which share its jump hosts and its cap on parallel
// handshakes. It is safe for concurrent use.
type Pool struct {
	options    Options
	handshakes *semaphore.Weighted
	open       context.Context // done once the pool is closed
	close      context.CancelFunc

	lookups *semaphore.Weighted // caps the runs of "ssh -G"
	openSSH func() (*openSSH, error)

	mu    sync.Mutex
	jumps map[hop]*link
}

const (
	maxLookups    = 16
	probePatience = 30 * time.Second
)

// A hop identifies a jump host. With its depth, no link can come to wait for itself.
type hop struct {
	route string
	depth int
}

// NewPool returns a pool with no connections.
func NewPool(options Options) *Pool {
	options = options.withDefaults()
	p := &Pool{
		options:    options,
		handshakes: semaphore.NewWeighted(int64(options.MaxHandshakes)),
		lookups:    semaphore.NewWeighted(maxLookups),
		jumps:      map[hop]*link{},
	}
	p.open, p.close = context.WithCancel(context.Background())
	p.openSSH = sync.OnceValues(func() (*openSSH, error) {
		ctx, cancel := context.WithTimeout(p.open, probePatience)
		defer cancel()
		return findOpenSSH(ctx, options)
	})
	return p
}

// Host returns a separate connection on each call. It connects on first use,
// and again after a loss.
func (p *Pool) Host(config Config) *Conn {
	return &Conn{link: p.newLink(config, 0), turn: semaphore.NewWeighted(1)}
}

func (p *Pool) jump(config Config, depth int) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := hop{config.route(), depth}
	if p.jumps[key] == nil {
		p.jumps[key] = p.newLink(config, depth)
	}
	return p.jumps[key]
}

// Close closes every connection for good. Running commands go on to their end.
func (p *Pool) Close() error {
	p.close()
	return nil
}

// Conn is a connection to one host. It is safe for concurrent use.
type Conn struct {
	link  *link
	turn  *semaphore.Weighted // guards shell
	shell *shell
}

// Report has the connection tell presence why its host does not answer, and nil when it does. It must come before any
// use.
func (c *Conn) Report(presence func(error)) {
	c.link.presence = presence
}

// Run runs the command in a /bin/sh of its own, once earlier calls are done.
// A non-zero exit status is not an error.
//
// Unless the command is inline, the host enforces ctx's deadline, and Run then reports [ErrTimeout].
// If ctx is cancelled or the connection is lost, Run reports [ErrLost] and the command goes
// on until its end or its deadline. After any other error but [ErrTooMuchOutput],
// nothing was sent.
func (c *Conn) Run(ctx context.Context, command Command) (Result, error) {
	program, err := command.compile()
	if err != nil {
		return Result{}, err
	}
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return Result{}, err
	}
	defer c.turn.Release(1)

	if c.link.open.Err() != nil {
		return Result{}, errClosed
	}
	if c.shell == nil || !c.shell.usable() {
		c.shell, err = c.newShell(ctx)
		if err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	return c.shell.run(ctx, program)
}

func (c *Conn) newShell(ctx context.Context) (*shell, error) {
	for retry := true; ; retry = false {
		client, err := c.link.connect(ctx)
		if err != nil {
			return nil, err
		}
		s, err := startShell(ctx, client, c.link.config, c.link.pool.options)
		// The connection may have died unnoticed, or an abandoned command may
		// hold the only session that sshd allows on it.
		if !retry || !errors.Is(err, errDropped) && !errors.Is(err, errImpatient) && !errors.Is(err, errNoSession) {
			return s, err
		}
		client.close()
	}
}

// Dial opens a TCP connection from the host to address. It needs no shell and
// does not wait for Run. Deadlines work on the result, and ctx has no effect on it.
func (c *Conn) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := c.link.dial(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("dial %s: %w", address, err)
	}
	return conn, nil
}

// Close closes this connection for good, ahead of its pool.
func (c *Conn) Close() error {
	c.link.close()
	return nil
}
