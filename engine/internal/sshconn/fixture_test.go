package sshconn

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
)

// A runner is a Conn or Local.
type runner interface {
	Run(context.Context, Command) (Result, error)
	Dial(context.Context, string) (net.Conn, error)
}

// A host is a test server, with a Config that logs in to it.
type host struct {
	*sshtest.Server
	config Config
	dir    string
}

func startHost(t testing.TB, config sshtest.Config) host {
	t.Helper()
	key, pem := newKey(t)
	config.AuthorizedKeys = append(config.AuthorizedKeys, key.PublicKey())
	config.Dir = t.TempDir()
	if config.Env == nil {
		config.Env = []string{"PATH=" + os.Getenv("PATH")}
	}
	server, err := sshtest.Start(config)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })

	address, keys := netip.MustParseAddrPort(server.Addr()), t.TempDir()
	return host{Server: server, dir: config.Dir, config: Config{
		Address:        address.Addr().String(),
		Port:           int(address.Port()),
		User:           "ops",
		IdentityFile:   writeFile(t, keys, "key", string(pem)),
		KnownHostsFile: writeFile(t, keys, "known_hosts", server.KnownHostsLine()+"\n"),
	}}
}

func newPool(t testing.TB, options Options) *Pool {
	options.systemKnownHosts = os.DevNull
	pool := NewPool(options)
	t.Cleanup(func() { check(t, pool.Close()) })
	return pool
}

func (h host) connect(t testing.TB, options Options) *Conn {
	return newPool(t, options).Host(h.config)
}

func newKey(t testing.TB) (ssh.Signer, []byte) {
	t.Helper()
	key, pem, err := sshtest.NewKey()
	check(t, err)
	return key, pem
}

func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A fork while the file is open for writing would make it "busy" to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// A fifo lets a test and a script wait for each other.
type fifo string

func newFifo(t *testing.T, dir, name string) fifo {
	path := filepath.Join(dir, name)
	check(t, syscall.Mkfifo(path, 0o600))
	return fifo(path)
}

// receive returns what was written, once every writer has closed or died.
func (f fifo) receive(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(string(f))
	check(t, err)
	return string(data)
}

func (f fifo) signal(t *testing.T) {
	t.Helper()
	check(t, os.WriteFile(string(f), []byte("\n"), 0))
}

// openNow opens f for awaitWriters, whether or not a writer ever comes.
func (f fifo) openNow(t *testing.T) *os.File {
	t.Helper()
	reader, err := os.OpenFile(string(f), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

// awaitWriters returns when no process has the fifo open for writing.
func awaitWriters(t *testing.T, reader *os.File) {
	t.Helper()
	_, err := io.Copy(io.Discard, reader)
	check(t, err)
}

// background starts script, and returns a function that waits for its outcome.
func background(ctx context.Context, r runner, script string) func() (Result, error) {
	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = r.Run(ctx, Command{Script: script})
		done <- err
	}()
	return func() (Result, error) {
		err := <-done
		return result, err
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect runs script, which must succeed with the given stdout and no stderr.
func expect(t *testing.T, r runner, script, stdout string) {
	t.Helper()
	got, err := r.Run(t.Context(), Command{Script: script})
	check(t, err)
	if string(got.Stdout) != stdout || len(got.Stderr) > 0 || got.Exit != 0 {
		t.Fatalf("%s: got stdout %.200q, stderr %.200q, exit %d; want stdout %q", script, got.Stdout, got.Stderr,
			got.Exit, stdout)
	}
}

func works(t *testing.T, r runner) {
	t.Helper()
	expect(t, r, "echo ok", "ok\n")
}

func tryRun(t *testing.T, r runner) error {
	_, err := r.Run(t.Context(), Command{Script: "true"})
	return err
}

// wantError requires an error that has the phrases, and wraps kind and no other
// error of this package. A nil kind means none.
func wantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got error %v, want one of kind %v", err, kind)
	}
	for _, other := range []error{ErrLost, ErrTimeout, ErrTooMuchOutput, ErrUnreachable, ErrRefused, ErrNoForwarding} {
		if !errors.Is(other, kind) && errors.Is(err, other) {
			t.Errorf("error %q should not wrap %q", err, other)
		}
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
}

// listen serves each connection to the returned address with serve.
func listen(t *testing.T, serve func(net.Conn)) netip.AddrPort {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				serve(conn)
				_ = conn.Close()
			}()
		}
	}()
	return netip.MustParseAddrPort(listener.Addr().String())
}

// closedPort returns an address that refuses connections. It is the near end
// of a connection, so no other test can take it.
func closedPort(t *testing.T) netip.AddrPort {
	conn, err := net.Dial("tcp", listen(t, echo).String())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return netip.MustParseAddrPort(conn.LocalAddr().String())
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }
