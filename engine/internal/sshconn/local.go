package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// Local is the controller, with the methods and errors of a [Conn].
type Local struct {
	// Dir is the working directory of commands. Empty means the current one.
	Dir string
}

// Run runs the command in a /bin/sh that leads its own process group, out of
// reach of the terminal's Ctrl-C. Calls run in parallel.
//
// The group is killed when ctx is done, even by cancellation: the controller may
// be about to exit, and nothing would then enforce the deadline.
func (l Local) Run(ctx context.Context, command Command) (Result, error) {
	program, err := command.compile()
	if err != nil {
		return Result{}, err
	}
	program = program.standalone()
	running, kill := context.WithCancel(ctx)
	defer kill()

	cmd := exec.CommandContext(running, "/bin/sh", "-c", launcher, "sh")
	cmd.Dir = l.Dir
	cmd.Env = append(cmd.Environ(), scriptVariable+"="+program.script)
	// In a session of its own, a script that prompts on the terminal fails. In
	// a background group of ours it would be stopped, and hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	stdout, err := newCollector(program.tail, kill)
	if err != nil {
		return Result{}, err
	}
	stderr, err := newCollector(program.tail, kill)
	if err != nil {
		stdout.finish()
		return Result{}, err
	}
	cmd.Stdout = stdout.pipe
	cmd.Stderr = stderr.pipe
	err = runWithInput(cmd, program.stdin)
	result := Result{Stdout: stdout.finish(), Stderr: stderr.finish()}
	if cmd.ProcessState == nil {
		return Result{}, fmt.Errorf("cannot start a shell: %w", err)
	}

	result.Exit = exitStatus(cmd.ProcessState)
	switch {
	case stdout.overflowed || stderr.overflowed:
		return Result{}, tooMuchOutput(defaultMaxOutput)
	case result.Exit != killedStatus || ctx.Err() == nil:
		return result, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return result, fmt.Errorf("%w: %w", ErrTimeout, ctx.Err())
	}
	return Result{}, fmt.Errorf("%w: %w", ErrLost, ctx.Err())
}

// Dial opens a TCP connection from the controller.
func (Local) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, refusedError{err}
	}
	return conn, err
}

// refusedError is ErrRefused in the system's own words.
type refusedError struct{ error }

func (e refusedError) Unwrap() []error { return []error{ErrRefused, e.error} }

// runWithInput does not wait for the input to be read, unlike setting cmd.Stdin.
func runWithInput(cmd *exec.Cmd, input []byte) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = stdin.Write(input)
		_ = stdin.Close()
	}()
	return cmd.Run()
}

func exitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// A collector captures what a process writes to a pipe. The output ends at a
// marker, since a background process may keep the pipe open for ever.
type collector struct {
	capture
	pipe   *os.File
	marker string
	done   chan struct{}
}

func newCollector(tail bool, onOverflow func()) (*collector, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &collector{
		capture: capture{limit: defaultMaxOutput, tail: tail, onOverflow: onOverflow},
		pipe:    w,
		marker:  newMarker(),
		done:    make(chan struct{}),
	}
	go func() {
		_ = newStream(r).copyUntil(&c.capture, c.marker)
		close(c.done)
		_, _ = io.Copy(io.Discard, r)
		_ = r.Close()
	}()
	return c, nil
}

// finish returns the output. It is called once the process has ended.
func (c *collector) finish() []byte {
	_, _ = c.pipe.WriteString(c.marker)
	_ = c.pipe.Close()
	<-c.done
	return c.bytes()
}
