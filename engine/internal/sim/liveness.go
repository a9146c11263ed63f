package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/sets"
)

// heal ends the faults, but for a host that is gone.
func (s *simulation) heal() {
	s.log("-- the faults stop")
	s.inject = func(*process, point) fault { return noFault }
	s.advance(time.Minute)
	for name, machine := range s.swapped {
		if n := s.nodes[name]; len(n.runs) == 0 { // otherwise a run that had changed nothing yet has adopted it
			n.Machine = machine
		}
	}
}

// bringBack has the hosts that were gone return, once the runs have ended without them.
func (s *simulation) bringBack() {
	gone := s.goneHosts()
	if len(gone) == 0 || len(s.lockHolders()) > 0 {
		return
	}
	s.log("-- the hosts that were gone come back")
	for _, name := range gone {
		s.nodes[name].gone = false
		s.nodes[name].down = false
	}
	s.finish(gone)
}

// finish is the liveness phase. An operator who follows the engine's advice ends the run in a few commands, unless the
// world gives a reason why not.
func (s *simulation) finish(found []string) {
	s.found = found
	ways := []command{{verb: "resume", forward: true, replan: true}, {verb: "rollback", force: true}}
	if s.oneIn(2) || s.spec.broken {
		slices.Reverse(ways)
	}
	if !s.spec.oneWay && !s.spec.broken {
		ways = ways[:1] // which nothing stands in the way of
	}
	// Two runs that began together can each hold a host that the other needs. One of them has changed nothing.
	for _, run := range s.lockHolders() {
		if len(s.lockHolders()) > 1 && !s.oracle.runs[run] {
			s.try(command{verb: "abandon", run: run})
		}
	}
	var last *process
	// A run that has ended may have left a lock: on the right machine of two, or through a controller that was fenced.
	ended := func() bool { return last != nil && last.status != nil && len(last.status.Locked) == 0 }
	for _, c := range ways {
		if ended() {
			break
		}
		last = cmp.Or(s.follow(c), last)
		if last != nil && last.status != nil && last.status.Cause == engine.LostWork { // which a redo can cause, once
			last = cmp.Or(s.follow(c), last)
		}
	}
	// A run that others have followed can only let go of a host that comes back.
	if s.abandoning || ended() || (found != nil && len(s.oracle.runs) > 1) {
		last = cmp.Or(s.follow(command{verb: "abandon", fromHosts: true}), last)
	}
	excused := s.spec.broken && s.spec.oneWay
	switch {
	case len(s.lockHolders()) == 0 || s.failed != nil:
	case !excused:
		s.fail("liveness", "the run cannot be ended")
	case last.err == nil && last.status == nil:
		s.fail("liveness", "the engine does not say why the run cannot be ended")
	}
}

// follow tries a command on each run that holds a host. It returns the last process, or nil if no host is held.
func (s *simulation) follow(c command) *process {
	var last *process
	for _, run := range s.lockHolders() {
		c.run = run
		last = cmp.Or(s.try(c), last)
	}
	return last
}

// rebuilt lists the hosts of a run whose names have stayed with another machine. The engine advises to give them up.
func (s *simulation) rebuilt(run string) []string {
	return sets.Filter(s.names, func(name string) bool {
		former := s.swapped[name]
		return former != nil && former.runs[run] != nil && s.nodes[name].runs[run] == nil && !s.nodes[name].gone
	})
}

// try runs a command from each machine that has the run, and then from a new one, while the run holds a host.
func (s *simulation) try(c command) *process {
	c.lost = append(s.goneHosts(), s.rebuilt(c.run)...)
	c.found = s.found
	var last *process
	holds := func() bool { return slices.Contains(s.lockHolders(), c.run) }
	for _, who := range slices.Backward(s.operators) {
		if who.runs[c.run] != nil && holds() {
			last = s.run(who, c)
		}
	}
	if holds() {
		c.fromHosts = true
		last = s.run(s.newOperator(), c)
	}
	return last
}
