package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
)

// An attempt is one try to connect and log in.
type attempt struct {
	*settings
	link      *link
	options   Options
	jump      *client // or nil
	interview *interview
	verifier  *verifier
}

// handshake makes one attempt, through jump if not nil.
func (l *link) handshake(ctx context.Context, s *settings, jump *client) (c *client, err error) {
	if l.pool.handshakes.Acquire(ctx, 1) != nil {
		return nil, interrupted(ctx, s.endpoint())
	}
	defer l.pool.handshakes.Release(1)

	i := l.pool.options.Prompter.begin(ctx, s.timeout, firewallAdvice)
	defer func() { i.end(err) }()
	i.canAsk = i.canAsk && !s.batch

	a := &attempt{settings: s, link: l, options: l.pool.options, jump: jump, interview: i}
	a.verifier, err = newVerifier(s, i)
	if err != nil {
		return nil, err
	}
	if a.options.OpenSSH {
		c, err = a.throughMaster()
	} else {
		c, err = a.logIn()
	}
	switch {
	case err == nil:
		c.account = a.account()
	case i.ctx.Err() != nil:
		return nil, interrupted(i.ctx, s.endpoint())
	case i.waited.Load() && errors.Is(err, errDropped):
		return nil, unreachable(s.endpoint(), errImpatient)
	case !a.options.OpenSSH && len(s.unheeded) > 0:
		return nil, fmt.Errorf("%w; or add --ssh openssh, since only that follows %s in ssh_config", err,
			strings.Join(s.unheeded, " and "))
	}
	return c, err
}

func (a *attempt) account() account {
	return account{
		id: a.link.config.route(), user: a.User, endpoint: a.endpoint(),
		jump: a.link.depth > 0, verified: a.verifier.verified.Load(),
	}
}

// logIn connects with the built-in client.
func (a *attempt) logIn() (*client, error) {
	keys, err := loadKeys(a.interview, a.settings, a.options.Home)
	if err != nil {
		return nil, err
	}
	if a.proxyCommand == "" {
		return a.logInDirectly(keys)
	}
	proxy, err := a.startProxy()
	if err != nil {
		return nil, err
	}
	c, err := a.logInOver(&watchedConn{Conn: proxy}, keys)
	if lacking := proxy.finish(); err != nil && lacking != nil {
		return nil, a.unanswered(lacking)
	}
	if errors.Is(err, errTurnedAway) {
		return nil, a.explainProxy(proxy.lastWords())
	}
	return c, err
}

// logInDirectly gives up early on a host that sends nothing at all, as one does that is off or frozen.
func (a *attempt) logInDirectly(keys *keyring) (*client, error) {
	ctx, cancel := context.WithTimeout(a.interview.ctx, a.answerTimeout)
	defer cancel()
	var c *client
	watched := new(watchedConn)
	conn, err := dialSSHPort(ctx, a.jump, a.endpoint())
	if err == nil {
		watched.Conn = conn
		defer context.AfterFunc(ctx, watched.closeUnlessHeard)()
		c, err = a.logInOver(watched, keys)
	}
	if err != nil && ctx.Err() != nil && !watched.heard.Load() {
		return nil, unreachable(a.endpoint(), fmt.Errorf("no answer within %s; %s", a.answerTimeout, firewallAdvice))
	}
	return c, err
}

func (a *attempt) logInOver(watched *watchedConn, keys *keyring) (*client, error) {
	ctx, endpoint, conn := a.interview.ctx, a.endpoint(), watched.Conn
	auth := &authenticator{settings: a.settings, interview: a.interview, keys: keys, conn: watched, account: a.account}

	// The handshake takes no context, but ends when its connection is closed.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	session, channels, requests, err := ssh.NewClientConn(watched, endpoint, &ssh.ClientConfig{
		User:              a.User,
		AuthCallback:      auth.next,
		HostKeyCallback:   a.verifier.check,
		HostKeyAlgorithms: a.verifier.algorithms(),
	})
	if !stop() {
		return nil, ctx.Err()
	}
	if err == nil {
		c := newClient(a.link.open, ssh.NewClient(session, channels, requests), conn, endpoint)
		c.keepAlive(watched, a.options, a.link.presence)
		return c, nil
	}

	if keyErr, ok := errors.AsType[*hostKeyError](err); ok {
		return nil, keyErr
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, fmt.Errorf("%s offers no algorithm that is supported here; "+
			"check its sshd_config, or use --ssh openssh: %w", endpoint, err)
	}
	switch {
	case !a.verifier.passed.Load():
		return nil, unreachable(endpoint, fmt.Errorf("%w; %s (%s)", errTurnedAway, startupAdvice, err.Error()))
	case (auth.hungUp || isHangUp(err)) && !auth.crowdedOut(err):
		return nil, unreachable(endpoint, fmt.Errorf("%w during login", errDropped))
	}
	return nil, auth.refusal(err)
}

// dialSSHPort wraps neither ErrRefused nor ECONNREFUSED, which would tell the
// caller of Dial that its own target had answered.
func dialSSHPort(ctx context.Context, jump *client, endpoint string) (conn net.Conn, err error) {
	if jump == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", endpoint)
	} else {
		conn, err = jump.tunnel(ctx, endpoint)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err // without the address, which unreachable gives
	}
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, ErrNoForwarding):
		return nil, fmt.Errorf("jump host %s: %w", jump.endpoint, err)
	case errors.Is(err, errDropped):
		return nil, unreachable(endpoint, fmt.Errorf("jump host: %w", errDropped))
	}
	return nil, unreachable(endpoint, fmt.Errorf("%s; %s", err.Error(), addressAdvice))
}

const (
	addressAdvice  = "check the address and port, and that sshd is running"
	firewallAdvice = "check the address, the port and any firewall"
	startupAdvice  = "see whether sshd is starting, or is beyond its MaxStartups"
)

// isHangUp tells a broken connection from a refusal by the server.
func isHangUp(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe)
}
