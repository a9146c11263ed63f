package sshconn

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/migrate/migrate/internal/sshtest"
)

// at returns h as reached at another address.
func (h host) at(address netip.AddrPort) host {
	h.config.Port = int(address.Port())
	h.config.InsecureIgnoreHostKey = true
	return h
}

func (h host) via(jump host) host {
	h.config.Jump = &jump.config
	return h
}

func wantAccepted(t *testing.T, h host, want int) {
	t.Helper()
	if got := h.Accepted(); got != want {
		t.Errorf("the server accepted %d connections, want %d", got, want)
	}
}

func TestConnectsLazilyAndAgain(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	pool := newPool(t, Options{})
	conn := pool.Host(h.config)
	wantAccepted(t, h, 0)
	works(t, conn)
	works(t, conn)
	wantAccepted(t, h, 1)

	h.Drop()
	<-conn.shell.ended
	works(t, conn)
	wantAccepted(t, h, 2)

	check(t, pool.Close())
	wantError(t, tryRun(t, conn), errClosed)
	<-conn.shell.ended
}

func TestWaitingForATurnHonoursTheContext(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	conn, started := h.connect(t, Options{}), newFifo(t, h.dir, "started")
	background(t.Context(), conn, "echo >started; sleep 9999")
	started.receive(t)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := conn.Run(ctx, Command{})
	wantError(t, err, context.DeadlineExceeded)
}

func TestCancelledCommandGoesOn(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	conn, started := h.connect(t, Options{}), newFifo(t, h.dir, "started")
	ctx, cancel := context.WithCancel(t.Context())
	wait := background(ctx, conn, "mkfifo proceed ended; echo >started; read x <proceed; echo out; echo done >ended")
	started.receive(t)
	cancel()
	_, err := wait()
	wantError(t, err, ErrLost)
	expect(t, conn, "echo >proceed; cat ended", "done\n")
	wantAccepted(t, h, 1)
}

func TestDroppedHandshakesAreRetried(t *testing.T) {
	h := startHost(t, sshtest.Config{DropFirst: 2})
	works(t, h.connect(t, Options{}))

	h = startHost(t, sshtest.Config{DropFirst: 100})
	wantError(t, tryRun(t, h.connect(t, Options{})), ErrUnreachable, "MaxStartups")
	wantAccepted(t, h, handshakeAttempts)
}

func TestUnreachable(t *testing.T) {
	jump := startHost(t, sshtest.Config{})
	closed := jump.at(closedPort(t))
	mute := jump.at(listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }))

	for _, h := range []host{closed, closed.via(jump), jump.via(closed)} {
		_, err := h.connect(t, Options{}).Dial(t.Context(), jump.Addr())
		wantError(t, err, ErrUnreachable, "refused", "sshd is running")
	}
	for _, h := range []host{mute, mute.via(jump)} {
		wantError(t, tryRun(t, h.connect(t, Options{ConnectTimeout: 50 * time.Millisecond})), ErrUnreachable,
			"no answer within")
	}
}

func TestHandshakeEndsWithTheContextAndFreesItsSlot(t *testing.T) {
	jump, arrived := startHost(t, sshtest.Config{}), make(chan struct{})
	mute := jump.at(listen(t, func(conn net.Conn) {
		close(arrived)
		_, _ = io.Copy(io.Discard, conn)
	})).via(jump)
	pool := newPool(t, Options{MaxHandshakes: 1, ConnectTimeout: time.Hour})

	ctx, cancel := context.WithCancel(t.Context())
	wait := background(ctx, pool.Host(mute.config), "true")
	<-arrived

	brief, stop := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer stop()
	_, err := pool.Host(jump.config).link.connect(brief)
	wantError(t, err, ErrUnreachable)
	wantAccepted(t, jump, 1)

	cancel()
	_, err = wait()
	wantError(t, err, context.Canceled)
	works(t, pool.Host(jump.config))
}

func TestJumpHostsAreShared(t *testing.T) {
	outer := startHost(t, sshtest.Config{})
	inner := startHost(t, sshtest.Config{})
	target := startHost(t, sshtest.Config{})
	pool := newPool(t, Options{MaxHandshakes: 1})
	conns := make([]*Conn, 5)
	var calls sync.WaitGroup
	for i := range conns {
		conns[i] = pool.Host(target.via(inner.via(outer)).config)
		calls.Go(func() {
			if err := tryRun(t, conns[i]); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	wantAccepted(t, outer, 1)
	wantAccepted(t, inner, 1)
	wantAccepted(t, target, len(conns))

	outer.Drop()
	<-conns[0].shell.ended
	works(t, conns[0])
}

func TestJumpHostFailures(t *testing.T) {
	target := startHost(t, sshtest.Config{})
	jump := startHost(t, sshtest.Config{NoForwarding: true})
	wantError(t, tryRun(t, target.via(jump).connect(t, Options{})), ErrNoForwarding, "jump host")

	jump = startHost(t, sshtest.Config{})
	jump.config.IdentityFile = target.config.IdentityFile
	pool := newPool(t, Options{})
	for range 3 {
		wantError(t, tryRun(t, pool.Host(target.via(jump).config)), nil, "jump host", "refused to log in")
	}
	wantAccepted(t, jump, 1)
}

// A blackHole passes data on until it is shut, and then swallows it.
type blackHole struct {
	io.Writer
	shut *atomic.Bool
}

func (b blackHole) Write(p []byte) (int, error) {
	if b.shut.Load() {
		return len(p), nil
	}
	return b.Writer.Write(p)
}

// partitionable returns h behind a network that can stop carrying its replies.
func partitionable(t *testing.T, h host) (host, *atomic.Bool) {
	shut := new(atomic.Bool)
	return h.at(listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", h.Addr())
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(blackHole{client, shut}, server) }()
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})), shut
}

func TestSilenceEndsTheConnection(t *testing.T) {
	h, shut := partitionable(t, startHost(t, sshtest.Config{}))
	// On a busy machine the host may seem silent too soon, so allow it longer.
	for keepAlive := 20 * time.Millisecond; ; keepAlive *= 2 {
		conn := h.connect(t, Options{KeepAlive: keepAlive})
		if tryRun(t, conn) != nil {
			continue
		}
		shut.Store(true)
		_, err := conn.shell.run(t.Context(), program{script: "true"})
		wantError(t, err, ErrLost, "fell silent")
		return
	}
}

func TestAHostThatSendsNothingIsReportedBeforeTheLoginTimesOut(t *testing.T) {
	h, shut := partitionable(t, startHost(t, sshtest.Config{}))
	shut.Store(true)
	conn := h.connect(t, Options{AnswerTimeout: 10 * time.Millisecond, ConnectTimeout: time.Hour})
	var reported error
	conn.Report(func(err error) { reported = err })
	wantError(t, tryRun(t, conn), ErrUnreachable, "no answer within 10ms")
	wantError(t, reported, ErrUnreachable)
}

func TestSilenceIsReportedWhileTheConnectionLasts(t *testing.T) {
	h, shut := partitionable(t, startHost(t, sshtest.Config{}))
	// On a busy machine the host may seem silent too soon, so allow it longer.
	for patience := 20 * time.Millisecond; ; patience *= 2 {
		conn := h.connect(t, Options{AnswerTimeout: patience, KeepAlive: patience, MaxSilence: time.Hour})
		reports := make(chan error)
		conn.Report(func(err error) {
			select {
			case reports <- err:
			default:
			}
		})
		if tryRun(t, conn) != nil {
			continue
		}
		shut.Store(true)
		for err := range reports {
			if err != nil {
				wantError(t, err, nil, "has been silent")
				return
			}
		}
	}
}

func TestUnconfirmedTimeoutIsLost(t *testing.T) {
	h, shut := partitionable(t, startHost(t, sshtest.Config{}))
	conn := h.connect(t, Options{KillGrace: time.Millisecond, KeepAlive: time.Hour})
	works(t, conn)
	shut.Store(true)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := conn.shell.run(ctx, program{script: "true"})
	wantError(t, err, ErrLost, "did not confirm")
}
