package sshconn

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A client is one SSH connection.
type client struct {
	*ssh.Client
	endpoint string
	account  account
	socket   string // of its OpenSSH master, if it has one
	close    func()
	ended    chan struct{} // closed with the connection
	silent   atomic.Bool   // it was closed for silence
}

// newClient looks after c, which runs over conn, until it is lost or open is done.
func newClient(open context.Context, c *ssh.Client, conn io.Closer, endpoint string) *client {
	cl := &client{Client: c, endpoint: endpoint, ended: make(chan struct{})}
	cl.close = sync.OnceFunc(func() {
		close(cl.ended)
		_ = conn.Close()
	})
	go func() {
		defer context.AfterFunc(open, cl.close)()
		_ = c.Wait()
		cl.close()
	}()
	return cl
}

// keepAlive makes c close itself if the host falls silent.
func (c *client) keepAlive(conn *watchedConn, options Options, presence func(error)) {
	go c.probe(options.KeepAlive)
	go c.watch(conn, options, presence)
}

// probe gives an idle host something to answer.
func (c *client) probe(interval time.Duration) {
	for {
		select {
		case <-time.After(interval):
			_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil)
		case <-c.ended:
			return
		}
	}
}

// watch is apart from probe, which blocks for good on a dead connection. Any
// byte is a sign of life, since an answer can queue behind a large transfer.
func (c *client) watch(conn *watchedConn, options Options, presence func(error)) {
	tick := options.KeepAlive / 5
	// Counting ticks, not time, keeps a pause of the controller from looking
	// like silence of the host.
	for silence := time.Duration(0); silence < options.MaxSilence; {
		select {
		case <-time.After(tick):
		case <-c.ended:
			return
		}
		silence += tick
		if conn.heard.Swap(false) {
			silence = 0
			presence(nil)
		} else if silence >= options.AnswerTimeout {
			presence(fmt.Errorf("%s has been silent for %s", c.endpoint, options.AnswerTimeout))
		}
	}
	c.silent.Store(true)
	c.close()
}

// A watchedConn notes when data arrives, and when the connection fails.
type watchedConn struct {
	net.Conn
	heard, broken atomic.Bool
}

func (c *watchedConn) closeUnlessHeard() {
	if !c.heard.Load() {
		_ = c.Close()
	}
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if err != nil {
		c.broken.Store(true)
	}
	return n, err
}
