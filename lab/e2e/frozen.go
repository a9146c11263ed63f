//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// A frozen is a controller that was told to stop itself at an event.
type frozen struct {
	cmd     *exec.Cmd
	log     string
	stopped bool // it got to that event
	ended   chan struct{}
}

// freeze runs the outsider until it stops itself or ends.
func (o Operator) freeze(args []string) *frozen {
	o.t.Helper()
	const stoppedCode = 5 // CLD_STOPPED
	program, err := buildOutsider()
	must(o.t, err)
	f := &frozen{
		cmd:   o.Command(o.t.Context(), program, args...),
		log:   filepath.Join(o.t.TempDir(), "output"),
		ended: make(chan struct{}),
	}
	log, err := os.Create(f.log)
	must(o.t, err)
	f.cmd.Env = o.environment()
	f.cmd.Stdout = log
	f.cmd.Stderr = log
	must(o.t, f.cmd.Start())
	must(o.t, log.Close())
	var info unix.Siginfo
	must(o.t, unix.Waitid(unix.P_PID, f.cmd.Process.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil))
	f.stopped = info.Code == stoppedCode
	go func() {
		defer close(f.ended)
		_ = f.cmd.Wait() // succeeded tells
	}()
	return f
}

// signal does nothing to one that has ended.
func (f *frozen) signal(signal syscall.Signal) { _ = f.cmd.Process.Signal(signal) }

func (f *frozen) succeeded() bool {
	<-f.ended
	return f.cmd.ProcessState.Success()
}

func (f *frozen) output() string {
	text, _ := os.ReadFile(f.log) // it exists until the test ends
	return string(text)
}

// FreezeAt is KillAt with SIGSTOP. It returns what lets the command go on to its end, which must be a failure.
func (o Operator) FreezeAt(event string, args ...string) (thaw func() Output) {
	o.t.Helper()
	f := o.freeze(append([]string{"--freeze-at", event}, args...))
	if !f.stopped {
		o.t.Fatalf("it ended before %s:\n%s", event, f.output())
	}
	return func() Output {
		o.t.Helper()
		f.signal(syscall.SIGCONT)
		if f.succeeded() {
			o.t.Fatalf("it went on to succeed:\n%s", f.output())
		}
		return Output{f.output(), o.t}
	}
}
