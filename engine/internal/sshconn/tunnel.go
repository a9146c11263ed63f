package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// dial opens a tunnel. That is safe to ask for twice, unlike a command, so a
// connection that has died unnoticed is replaced.
func (l *link) dial(ctx context.Context, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for retry := true; ; retry = false {
		c, err := l.connect(ctx)
		if err != nil {
			return nil, err
		}
		conn, err := c.tunnel(ctx, address)
		if !errors.Is(err, errDropped) {
			return conn, err
		}
		if !retry {
			return nil, unreachable(c.endpoint, err)
		}
	}
}

func (c *client) tunnel(ctx context.Context, address string) (net.Conn, error) {
	// With a sound address, the library fails only if sshd refuses or is gone.
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return nil, errors.New("the address must be HOST:PORT, with a port number")
	}
	channel, err := c.DialContext(ctx, "tcp", address)
	if err == nil {
		return newTunnel(channel, address), nil
	}
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !answered:
		c.close()
		return nil, errDropped
	case refusal.Reason == ssh.Prohibited && c.prohibitsAnyFailure(ctx):
		return nil, errors.New("sshd could not connect: the name does not resolve there, or there is no route")
	case refusal.Reason == ssh.Prohibited:
		return nil, ErrNoForwarding
	case strings.Contains(strings.ToLower(refusal.Message), "connection refused"):
		return nil, ErrRefused
	}
	return nil, fmt.Errorf("sshd could not connect: %q", refusal.Message)
}

var olderOpenSSH = regexp.MustCompile(`OpenSSH_([1-6]\.|7\.[0-4])`)

// prohibitsAnyFailure reports whether sshd allows tunnels, and says "prohibited" of one that fails at once, as OpenSSH
// did before 7.5. Whether a port on loopback is open makes no difference.
func (c *client) prohibitsAnyFailure(ctx context.Context) bool {
	if !olderOpenSSH.Match(c.ServerVersion()) {
		return false
	}
	channel, err := c.DialContext(ctx, "tcp", "127.0.0.1:0")
	if err == nil {
		_ = channel.Close()
	}
	refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
	return !answered || refusal.Reason != ssh.Prohibited
}

// linger is how long a closed tunnel may take to send what was written to it.
const linger = 10 * time.Second

// A tunnel gives an SSH channel the deadlines that it lacks, by putting an
// in-memory pipe in each direction.
type tunnel struct {
	channel net.Conn
	in, out net.Conn
	flushed chan struct{} // closed when nothing more will go from out to channel
	target  tunnelAddr
}

func newTunnel(channel net.Conn, address string) *tunnel {
	in, incoming := net.Pipe()
	out, outgoing := net.Pipe()
	t := &tunnel{channel: channel, in: in, out: out, flushed: make(chan struct{}), target: tunnelAddr(address)}
	go func() {
		_, _ = io.Copy(incoming, channel)
		_ = incoming.Close()
	}()
	go func() {
		defer close(t.flushed)
		_, _ = io.Copy(channel, outgoing)
		_ = outgoing.Close()
		if half, ok := channel.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	return t
}

func (t *tunnel) Read(p []byte) (int, error)  { return t.in.Read(p) }
func (t *tunnel) Write(p []byte) (int, error) { return t.out.Write(p) }
func (t *tunnel) LocalAddr() net.Addr         { return t.channel.LocalAddr() }
func (t *tunnel) RemoteAddr() net.Addr        { return t.target }

// CloseWrite tells the target that no more will be sent.
func (t *tunnel) CloseWrite() error { return t.out.Close() }

// Close never waits for the network.
func (t *tunnel) Close() error {
	go func() {
		select {
		case <-t.flushed:
		case <-time.After(linger):
		}
		_ = t.channel.Close()
	}()
	return errors.Join(t.in.Close(), t.out.Close())
}

func (t *tunnel) SetDeadline(deadline time.Time) error {
	return errors.Join(t.SetReadDeadline(deadline), t.SetWriteDeadline(deadline))
}

// A pipe refuses a deadline once its far end is closed, and a socket does not.
// Nothing can block by then, so the refusal is dropped.

func (t *tunnel) SetReadDeadline(deadline time.Time) error {
	_ = t.in.SetReadDeadline(deadline)
	return nil
}

func (t *tunnel) SetWriteDeadline(deadline time.Time) error {
	_ = t.out.SetWriteDeadline(deadline)
	return nil
}

type tunnelAddr string

func (tunnelAddr) Network() string  { return "tcp" }
func (a tunnelAddr) String() string { return string(a) }
