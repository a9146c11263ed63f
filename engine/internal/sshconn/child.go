package sshconn

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// tether runs its arguments beside a shell that waits for descriptor 3 to close,
// which it does even if we get SIGKILL, and then clears up.
const tether = `folder=$1; shift
{ trap '' HUP TERM; read -r _ <&3; rm -rf "$folder"; kill -s TERM 0; } </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`

// A child is a program that carries a connection, and ends with us. It leads its
// own session, so that a first Ctrl-C leaves the steps in flight their connection.
type child struct {
	folder             string   // private, and removed with it
	lifeline, tethered *os.File // our end of a pipe, and its end
	exited             chan struct{}
	stderr             transcript
}

func newChild() (*child, error) {
	parent := os.TempDir()
	if len(parent) > 55 { // a socket's path has room for 104 bytes
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "migrate-ssh-")
	if err != nil {
		return nil, err
	}
	c := &child{folder: folder, exited: make(chan struct{})}
	c.tethered, c.lifeline, err = os.Pipe()
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	return c, nil
}

// start runs argv with the streams and environment of cmd.
func (c *child) start(cmd *exec.Cmd, argv []string) error {
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", tether, "sh", c.folder}, argv...)
	cmd.ExtraFiles = []*os.File{c.tethered}
	cmd.Stderr = &c.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	if err := errors.Join(cmd.Start(), c.tethered.Close()); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // what it said tells more than its status
		close(c.exited)
		c.close()
	}()
	return nil
}

func (c *child) close() {
	_ = os.RemoveAll(c.folder)
	_ = c.lifeline.Close()
	_ = c.tethered.Close()
}

// A transcript keeps the end of what a program says.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-8<<10):]
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

func (t *transcript) mentions(phrases ...string) bool {
	text := t.String()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
