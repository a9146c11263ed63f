//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// A fault strikes while the controller is frozen at an event. It returns what mends it, if that takes anything.
type fault struct {
	name   string
	strike func(*strike) (mend func())

	atIntent     bool // it needs a change to come next
	needsQuorum  bool
	aimed        bool // its victim is the event's host, if that has one
	atController bool
	atMember     bool // it counts on a member's running
	kills        bool // it is never mended
}

// A strike is one use of a fault.
type strike struct {
	*trial
	blow
	controller *frozen
	event      []string // its type, its block, and perhaps its host
	victim     *lab.Host
	from       time.Time
	mend       func()
	outage     *outage // set by a fault that can keep the victim's member from serving
	revive     bool    // the fault can leave that member stopped
	missed     bool    // what happened was not what the fault's name says
}

func faults() []fault {
	return []fault{
		{name: "The controller is killed", strike: killController, atController: true},
		{name: "The controller loses power", strike: cutPower, atController: true},
		{name: "The controller and its state folder are lost", strike: loseController, atController: true},
		{name: "The controller's disk is full", strike: fillController, atController: true},
		{name: "SSH drops before a command", strike: dropBefore, aimed: true},
		{name: "SSH drops after a command has taken effect", strike: dropAfter, aimed: true, atIntent: true},
		{name: "A host is black-holed", strike: blackHole},
		{name: "A host reboots", strike: reboot},
		{name: "The leader is killed", strike: killLeader, atMember: true, needsQuorum: true},
		{name: "A host's disk is full", strike: fillHost, aimed: true, atMember: true},
		{name: "A member is paused", strike: pauseMember, atMember: true},
		{name: "A member is cut off from its peers, with SSH up", strike: partition},
		{name: "A host dies for good", strike: killHost, kills: true},
	}
}

// durations are how long a fault can last, unless the controller gives up first.
func durations() []time.Duration {
	return []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 8 * time.Second, 45 * time.Second}
}

// A blow is a fault, with all that is drawn for it.
type blow struct {
	fault
	place int // of the victim, among the members that are left
	lasts time.Duration
}

// drawBlows returns one, or now and then two that strike at once.
func (r *trial) drawBlows() []blow {
	possible := slices.DeleteFunc(faults(), func(f fault) bool {
		return (f.atMember && r.needsMembers) || (f.kills && !r.mayLoseHost)
	})
	draw := func() blow { return blow{pick(r, possible...), r.IntN(6), pick(r, durations()...)} }
	first, second := draw(), draw()
	if r.IntN(3) > 0 || first.name == second.name || second.atIntent || second.needsQuorum {
		return []blow{first}
	}
	return []blow{first, second}
}

// runInto runs a command, with blows at its nth event, and reports whether it succeeded all the same.
func (r *trial) runInto(blows []blow, command []string, n int) bool {
	c := r.freeze(append([]string{
		"--freeze-after", fmt.Sprint(n), fmt.Sprint("--at-intent=", blows[0].atIntent), "--state-dir", r.stateDir(),
		"--wait-for-host", "15s",
	}, command...))
	if !c.stopped {
		r.t.Logf("%s ended before event %d", command[0], n)
		if !c.succeeded() {
			r.t.Fatalf("%s failed with no fault:\n%s", command[0], c.output())
		}
		return true
	}
	lines := strings.Split(strings.TrimSpace(c.output()), "\n")
	event := strings.SplitN(lines[len(lines)-1], " ", 4)
	var strikes []*strike
	for _, b := range blows {
		s := &strike{trial: r, blow: b, controller: c, event: event}
		if s.land(strikes) {
			strikes = append(strikes, s)
		}
	}
	if len(strikes) > 1 {
		r.struck = append(r.struck, "Two at once")
	}
	c.signal(syscall.SIGCONT)
	slices.SortStableFunc(strikes, func(a, b *strike) int { return cmp.Compare(a.lasts, b.lasts) })
	for _, s := range strikes {
		s.end()
	}
	succeeded := c.succeeded()
	_, complaint, _ := strings.Cut(c.output(), "outsider: ")
	r.t.Logf("%s, at %q: %v. Succeeded: %v. %.600s", command[0], strings.Join(event[:min(3, len(event))], " "),
		strikes, succeeded, complaint)
	if strings.Contains(c.output(), "\ngoroutine ") {
		r.t.Fatalf("it has panicked:\n%s", c.output())
	}
	return succeeded
}

func (s *strike) String() string {
	return fmt.Sprintf("%s (%s, %v)", s.name, s.victim.Name, s.lasts)
}

// land strikes, unless that would meet an earlier strike on one host or on the controller, or kill a second host.
func (s *strike) land(earlier []*strike) bool {
	s.victim = s.Cluster.Hosts[s.place%len(s.Cluster.Hosts)]
	if h := s.host(); s.aimed && h != nil && (!s.atMember || slices.Contains(s.Cluster.Hosts, h)) {
		s.victim = h
	}
	clashes := func(other *strike) bool {
		return other.atController == s.atController && (s.atController || other.victim == s.victim)
	}
	if slices.ContainsFunc(earlier, clashes) || (s.kills && len(s.dead) > 0) {
		return false
	}
	s.from = time.Now()
	s.mend = s.strike(s)
	if !s.missed {
		s.struck = append(s.struck, s.name)
	}
	return true
}

// end mends the fault once it has lasted, or the controller has given up.
func (s *strike) end() {
	if s.mend != nil {
		select {
		case <-s.controller.ended:
		case <-time.After(time.Until(s.from.Add(s.lasts))):
		}
	}
	mended := time.Now()
	if s.mend != nil {
		s.mend()
	}
	if s.revive {
		s.On(s.victim, "systemctl reset-failed etcd; systemctl start --no-block etcd")
	}
	if s.kills {
		<-s.controller.ended // only the next command has consent to go on without it
		mended = time.Now()
	}
	if s.outage == nil {
		return
	}
	s.outage.victim = s.victim.Name
	s.outage.from = s.from
	s.outage.mended = mended
	s.outage.healed = time.Now()
	if h := s.host(); h != nil && !ungated.MatchString(s.event[1]) {
		s.outage.open = h.Name
	}
	s.outages = append(s.outages, *s.outage)
}

// ungated matches the steps that come before any host's turn.
var ungated = regexp.MustCompile(`certificate|snapshot|stage|new_ca|_key|draft`)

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
	s.On(s.victim, endLogins)
	return nil
}

// dropAfter lets the host's next command run with its reply held back, and then cuts the connection.
func dropAfter(s *strike) func() {
	const copies = "cat /var/lib/migrate/*/journal.* | wc -c"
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
	s.outage, s.revive = &outage{}, true
	must(s.t, s.victim.Machine.FillDisk())
	return func() { must(s.t, s.victim.Machine.FreeDisk()) }
}

func pauseMember(s *strike) func() {
	s.outage = &outage{certain: s.victim != s.host()} // the run may be about to restart that very member
	s.On(s.victim, "pkill -STOP -x etcd || true")
	return func() { s.On(s.victim, "pkill -CONT -x etcd || true") }
}

func partition(s *strike) func() {
	s.outage = &outage{certain: true}
	must(s.t, s.victim.DropPort(s.t.Context(), etcd.PeerPort))
	return func() { must(s.t, s.victim.OpenFirewall(s.t.Context())) }
}

func killHost(s *strike) func() {
	s.outage = &outage{certain: true}
	s.Kill(s.victim)
	return nil
}
