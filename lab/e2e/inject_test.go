//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/migrate/migrate/lab"
)

// A fault strikes while the controller is frozen at an event. It returns what mends it, if that takes anything.
type fault struct {
	name     string
	strike   func(*strike) (mend func())
	atIntent bool // it needs a change to come next
}

// A strike is one use of a fault.
type strike struct {
	*trial
	controller *frozen
	event      []string // its type, its block, and perhaps its host
	victim     *lab.Host
	outage     *outage // set by a fault that can keep the victim's member from serving
	revive     bool    // the fault can leave that member stopped
	missed     bool    // what happened was not what the fault's name says
}

func faults() []fault {
	return []fault{
		{name: "The controller is killed", strike: killController},
		{name: "The controller loses power", strike: cutPower},
		{name: "The controller and its state folder are lost", strike: loseController},
		{name: "The controller's disk is full", strike: fillController},
		{name: "SSH drops before a command", strike: dropBefore},
		{name: "SSH drops after a command has taken effect", strike: dropAfter, atIntent: true},
		{name: "A host is black-holed", strike: blackHole},
		{name: "A host reboots", strike: reboot},
		{name: "The leader is killed", strike: killLeader},
		{name: "A host's disk is full", strike: fillHost},
	}
}

// durations are how long a fault can last, unless the controller gives up first.
func durations() []time.Duration {
	return []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 8 * time.Second, 45 * time.Second}
}

// runInto runs a command, with a fault at its nth event, and reports whether it succeeded all the same.
func (r *trial) runInto(f fault, command []string, n int, victim *lab.Host, lasts time.Duration) bool {
	c := r.freeze(append([]string{
		"--freeze-after", fmt.Sprint(n), fmt.Sprint("--at-intent=", f.atIntent), "--state-dir", r.stateDir(),
	}, command...))
	if !c.stopped {
		r.t.Logf("%s ended before event %d", command[0], n)
		if !c.succeeded() {
			r.t.Fatalf("%s failed with no fault:\n%s", command[0], c.output())
		}
		return true
	}
	lines := strings.Split(strings.TrimSpace(c.output()), "\n")
	s := &strike{trial: r, controller: c, event: strings.SplitN(lines[len(lines)-1], " ", 4), victim: victim}
	from := time.Now()
	mend := f.strike(s)
	if !s.missed {
		r.struck = append(r.struck, f.name)
	}
	c.signal(syscall.SIGCONT)
	if mend != nil {
		select {
		case <-c.ended:
		case <-time.After(lasts):
		}
	}
	mended := time.Now()
	if mend != nil {
		mend()
	}
	if s.revive {
		r.On(s.victim, "systemctl reset-failed etcd; systemctl start --no-block etcd")
	}
	if s.outage != nil {
		s.outage.victim = s.victim.Name
		s.outage.from = from
		s.outage.mended = mended
		s.outage.healed = time.Now()
		if h := s.host(); h != nil && !ungated.MatchString(s.event[1]) {
			s.outage.open = h.Name
		}
		r.outages = append(r.outages, *s.outage)
	}
	succeeded := c.succeeded()
	_, complaint, _ := strings.Cut(c.output(), "outsider: ")
	r.t.Logf("%s, at %q: %s (%s, %v). Succeeded: %v. %.600s", command[0], strings.Join(s.event[:min(3, len(s.event))],
		" "), f.name, s.victim.Name, mended.Sub(from).Round(time.Second), succeeded, complaint)
	if strings.Contains(c.output(), "\ngoroutine ") {
		r.t.Fatalf("it has panicked:\n%s", c.output())
	}
	return succeeded
}

// ungated matches the steps that come before any host's turn.
var ungated = regexp.MustCompile(`certificate|snapshot`)

// host returns the one that the event names, or nil.
func (s *strike) host() *lab.Host {
	i := slices.IndexFunc(s.Hosts, func(h *lab.Host) bool {
		return len(s.event) > 2 && h.Name == s.event[2]
	})
	if i >= 0 {
		return s.Hosts[i]
	}
	return nil
}

// aim makes the event's host the victim, if it has one.
func (s *strike) aim() {
	if h := s.host(); h != nil {
		s.victim = h
	}
}

func killController(s *strike) func() {
	s.controller.signal(syscall.SIGKILL)
	<-s.controller.ended
	return nil
}

func cutPower(s *strike) func() {
	killController(s)
	must(s.t, s.disk.CutPower(s.t.Context()))
	return nil
}

func loseController(s *strike) func() {
	killController(s)
	must(s.t, os.RemoveAll(s.stateDir()))
	return nil
}

func fillController(s *strike) func() {
	must(s.t, lab.Fill(s.disk.Dir))
	return func() { must(s.t, os.Remove(filepath.Join(s.disk.Dir, lab.Filler))) }
}

const endLogins = `pkill -KILL -f '^sshd: ops' || true`

func dropBefore(s *strike) func() {
	s.aim()
	s.On(s.victim, endLogins)
	return nil
}

// dropAfter lets the host's next command run with its reply held back, and then cuts the connection.
func dropAfter(s *strike) func() {
	const copies = "cat /var/lib/migrate/*/journal.* | wc -c"
	s.aim()
	before := s.On(s.victim, copies)
	must(s.t, s.victim.DropReplies(s.t.Context()))
	s.controller.signal(syscall.SIGCONT)
	// A changing command adds to the host's copy of the journal, and has a busy file while it runs.
	s.missed = s.On(s.victim, "timeout 3 sh -c "+lab.Quote(`until [ "$(`+copies+`)" != `+before+
		` ] && ! ls /var/lib/migrate/*/busy.* 2>/dev/null; do :; done`)+" >/dev/null || echo missed") != ""
	s.On(s.victim, endLogins+"; ss -K sport = :22 >/dev/null 2>&1 || true")
	must(s.t, s.victim.OpenFirewall(s.t.Context()))
	return nil
}

func blackHole(s *strike) func() {
	s.outage = &outage{certain: true}
	must(s.t, s.victim.Isolate(s.t.Context()))
	return func() { must(s.t, s.victim.OpenFirewall(s.t.Context())) }
}

func reboot(s *strike) func() {
	s.outage = &outage{certain: true, restarts: true}
	must(s.t, s.victim.Machine.Halt())
	return func() { must(s.t, s.victim.Machine.Boot(s.t.Context())) }
}

func killLeader(s *strike) func() {
	var err error
	s.victim, err = s.Cluster.Leader(s.t.Context())
	must(s.t, err)
	// The run may be about to restart that very member, and then it is soon back.
	s.outage = &outage{certain: s.victim != s.host(), restarts: true}
	s.revive = true
	s.On(s.victim, "systemctl kill -s KILL etcd; systemctl stop etcd")
	return func() {}
}

func fillHost(s *strike) func() {
	s.aim()
	if !slices.Contains(s.Cluster.Hosts, s.victim) {
		s.victim = s.Cluster.Hosts[0]
	}
	s.outage, s.revive = &outage{}, true
	must(s.t, s.victim.Machine.FillDisk())
	return func() { must(s.t, s.victim.Machine.FreeDisk()) }
}
