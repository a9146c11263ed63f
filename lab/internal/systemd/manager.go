// Package systemd supervises the services of a loopback host, and answers systemctl and journalctl as systemd would.
//
// It honours ExecStart, Environment, EnvironmentFile, and Type (simple or notify). Other settings have no effect:
// notably there is no Restart and no start limit, and dependencies between units are shown but not followed. It refuses
// a command line that it does not understand.
//
// NeedDaemonReload errs as the real one does: it misses a first drop-in, as before 257, and is yes for every unit after
// "enable --no-reload", as since 255.
package systemd

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// timeout is systemd's default for both starting and stopping.
const timeout = 90 * time.Second

// Config describes a host.
type Config struct {
	Hostname string
	Root     string   // holds etc/systemd/system, and is the working directory of services
	Logs     string   // a folder for their output
	Env      []string // their environment, before what units add
}

// A Manager is one host's systemd.
type Manager struct {
	config Config

	mu       sync.Mutex
	changed  sync.Cond // a job has finished or a process has ended
	services map[string]*service
	jobs     int
	closed   bool
	outdated bool // a unit was enabled, and no reload has followed
}

type service struct {
	id          string
	unit        *unit // nil until it is loaded
	active, sub string
	result      string
	invocation  string
	startedAt   time.Duration // on the monotonic clock
	process     *process      // nil if there is none
	job         *job          // nil if there is none
}

// A job is a wish for a service to stop, to start, or to do one and then the other.
type job struct {
	id          int
	stop, start bool // what remains to do
	launched    bool
	outcome     string // done, failed or canceled; empty until then
}

// New returns a manager with no services running.
func New(config Config) *Manager {
	m := &Manager{config: config, services: map[string]*service{}}
	m.changed.L = &m.mu
	return m
}

// Close kills every service and waits for it to end.
func (m *Manager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, s := range m.services {
		m.finish(s, "canceled")
	}
	for _, s := range m.services {
		for s.process != nil {
			s.process.signal(syscall.SIGKILL)
			m.changed.Wait()
		}
	}
}

func unitID(name string) string { return strings.TrimSuffix(name, ".service") + ".service" }

func (c Config) unitPath() string { return filepath.Join(c.Root, "etc/systemd/system") }

func (m *Manager) log(id string) string { return filepath.Join(m.config.Logs, id+".log") }

// The methods below need m.mu.

// service loads a unit on first use. A missing one is looked for again each time.
func (m *Manager) service(name string) *service {
	id := unitID(name)
	s := m.services[id]
	if s == nil {
		s = &service{id: id, active: "inactive", sub: "dead", result: "success"}
		m.services[id] = s
	}
	if s.unit == nil || s.unit.loadState == "not-found" {
		s.unit = m.config.load(id)
	}
	return s
}

func (m *Manager) reload() {
	m.outdated = false
	for id, s := range m.services {
		s.unit = m.config.load(id)
	}
}

// enqueue merges a request into the service's job, or replaces that job if the two conflict.
func (m *Manager) enqueue(s *service, stop, start bool) *job {
	if s.job != nil && s.job.start != start {
		m.finish(s, "canceled")
	}
	if s.job == nil {
		m.jobs++
		s.job = &job{id: m.jobs, start: start}
	}
	j := s.job
	if stop {
		j.stop, j.launched = true, false
	}
	m.advance(s)
	return j
}

// advance takes the service's job as far as it can go without waiting. It follows every event.
func (m *Manager) advance(s *service) {
	j := s.job
	if j == nil {
		return
	}
	if j.stop && s.process != nil {
		m.terminate(s)
		return
	}
	j.stop = false
	if j.start && s.process == nil && !j.launched {
		j.launched = true
		m.launch(s)
	}
	switch {
	case !j.start || s.active == "active":
		m.finish(s, "done")
	case s.active == "activating":
		j.launched = true
	case s.process == nil:
		m.finish(s, "failed")
	}
}

func (m *Manager) finish(s *service, outcome string) {
	if s.job != nil {
		s.job.outcome, s.job = outcome, nil
		m.changed.Broadcast()
	}
}

// await returns systemctl's complaint about a job, if any, once it is over.
func (m *Manager) await(s *service, j *job) string {
	for j.outcome == "" {
		m.changed.Wait()
	}
	switch j.outcome {
	case "canceled":
		return fmt.Sprintf("Job for %s canceled.\n", s.id)
	case "failed":
		reason := map[string]string{
			"exit-code": "because the control process exited with error code",
			"signal":    "because a fatal signal was delivered to the control process",
			"timeout":   "because a timeout was exceeded",
			"resources": "because of unavailable resources or another system error",
			"protocol":  "because the service did not take the steps required by its unit configuration",
		}[s.result]
		return fmt.Sprintf("Job for %s failed %s.\nSee \"systemctl status %[1]s\" and \"journalctl -xeu %[1]s\" for "+
			"details.\n",
			s.id, reason)
	}
	return ""
}
