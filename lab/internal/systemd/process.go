package systemd

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process is the main process of a service, and leads a process group.
type process struct {
	cmd    *exec.Cmd
	notify *net.UnixConn
}

func (p *process) signal(signal syscall.Signal) { _ = syscall.Kill(-p.cmd.Process.Pid, signal) }

// launch starts a new invocation of the service. It needs m.mu.
func (m *Manager) launch(s *service) {
	var id [16]byte
	_, _ = rand.Read(id[:])
	s.invocation = fmt.Sprintf("%x", id)
	s.result = "success"

	log, err := os.OpenFile(m.log(s.id), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		s.settle("resources")
		return
	}
	defer func() { _ = log.Close() }()
	fail := func(result string, err error) {
		_, _ = fmt.Fprintf(log, "%s: %v\n", s.id, err)
		s.settle(result)
	}

	p, err := m.prepare(s)
	if err != nil {
		fail("resources", err)
		return
	}
	p.cmd.Stdout = log
	p.cmd.Stderr = log
	s.startedAt = monotonic()
	if err := p.cmd.Start(); err != nil {
		_ = p.notify.Close()
		if !s.unit.notify {
			m.finish(s, "done") // a simple service counts as started before it executes
		}
		fail("exit-code", err)
		return
	}

	s.process = p
	s.active = "active"
	s.sub = "running"
	if s.unit.notify {
		s.active = "activating"
		s.sub = "start"
		go m.awaitReady(s, p)
		m.afterTimeout(s, "activating", func() { m.terminate(s) })
	}
	go m.awaitExit(s, p)
}

func (m *Manager) prepare(s *service) (*process, error) {
	if s.unit.loadState != "loaded" {
		return nil, fmt.Errorf("the unit is now %s", s.unit.loadState)
	}
	socket := "@migrate-lab/notify/" + s.invocation
	base := append(slices.Clone(m.config.Env), "INVOCATION_ID="+s.invocation)
	if s.unit.notify {
		base = append(base, "NOTIFY_SOCKET="+socket)
	}
	variables, err := s.unit.variables(base)
	if err != nil {
		return nil, err
	}
	argv, err := s.unit.command(variables)
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = m.config.Root
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	slices.Sort(cmd.Env)
	// Even a killed lab takes its services with it, since it gives up their addresses.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	notify, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: socket})
	return &process{cmd: cmd, notify: notify}, err
}

func (m *Manager) awaitReady(s *service, p *process) {
	message := make([]byte, 4096)
	for {
		n, err := p.notify.Read(message)
		if err != nil {
			return
		}
		m.mu.Lock()
		if s.process == p && s.active == "activating" &&
			slices.Contains(strings.Fields(string(message[:n])), "READY=1") {
			s.active = "active"
			s.sub = "running"
			m.advance(s)
		}
		m.mu.Unlock()
	}
}

func (m *Manager) awaitExit(s *service, p *process) {
	_ = p.cmd.Wait()
	p.signal(syscall.SIGKILL) // whatever it left behind
	_ = p.notify.Close()

	m.mu.Lock()
	defer m.mu.Unlock()
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	clean := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE}
	switch {
	case s.result == "timeout":
		s.settle("timeout")
	case status.Signaled() && !slices.Contains(clean, status.Signal()):
		s.settle("signal")
	case status.ExitStatus() > 0:
		s.settle("exit-code")
	case s.active == "activating":
		s.settle("protocol")
	default:
		s.settle("success")
	}
	m.advance(s)
	m.changed.Broadcast()
}

// settle records that the service has no process, and why.
func (s *service) settle(result string) {
	s.process = nil
	s.result = result
	s.active = "failed"
	s.sub = "failed"
	if result == "success" {
		s.active, s.sub = "inactive", "dead"
	}
}

// terminate asks the service's process to end, unless it has been asked. It needs m.mu.
func (m *Manager) terminate(s *service) {
	if s.active == "deactivating" {
		return
	}
	s.active = "deactivating"
	s.sub = "stop-sigterm"
	s.process.signal(syscall.SIGTERM)
	s.process.signal(syscall.SIGCONT)
	m.afterTimeout(s, "deactivating", func() { s.process.signal(syscall.SIGKILL) })
}

// afterTimeout acts, holding m.mu, if the present process stays in a state for too long.
func (m *Manager) afterTimeout(s *service, state string, act func()) {
	p := s.process
	time.AfterFunc(timeout, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if s.process == p && s.active == state {
			s.result = "timeout"
			act()
		}
	})
}

func monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(now.Nano())
}
