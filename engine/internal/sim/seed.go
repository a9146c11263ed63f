package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Failure is a seed that breaks an invariant.
type Failure struct {
	Seed     uint64
	Reason   error
	Playbook string
	Trace    []string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("seed %d: %v\n\n%s\n%s\n\nTo replay it: make sim SEEDS=%[1]d",
		f.Seed, f.Reason, f.Playbook, strings.Join(f.Trace, "\n"))
}

// simulation is one seed: some commands with faults, and then the liveness phase with none.
type simulation struct {
	*world
	spec       *spec
	coverage   *Coverage
	enabled    [faultCount]bool
	operators  []*operator
	owner      *operator // the one whose command was the last to start a session
	found      []string  // the hosts that were gone, and have come back
	abandoning bool      // someone has begun to abandon a run, which may have to be repeated
	swapped    map[string]*Machine
}

// Seed runs one simulation, and adds its faults to coverage. It returns the playbook and the trace, or a failure.
func Seed(attach Attach, seed uint64, coverage *Coverage) ([]string, *Failure) {
	w := newWorld(attach, seed, 1+int(seed%5+1)/2)
	w.order = w.rng.Perm
	s := &simulation{world: w, spec: generate(w), coverage: coverage, swapped: map[string]*Machine{}}
	w.oracle.spec = s.spec
	// With only some of the faults, a seed gets deep enough for those to overlap.
	for f := range faultCount {
		s.enabled[f] = w.oneIn(2)
	}
	s.enabled[hostGone] = w.oneIn(4)

	w.inject = s.injectFault
	s.owner = s.newOperator()
	s.run(s.owner, s.randomCommand("apply"))
	for range w.rng.IntN(4) {
		s.injectFault(nil, betweenCommands)
		s.run(s.nextCommand())
	}
	s.heal()
	s.finish(nil)
	s.bringBack()
	if w.failed != nil {
		return nil, &Failure{seed, w.failed, w.playbook, w.trace}
	}
	return append([]string{w.playbook}, w.trace...), nil
}

func (s *simulation) newOperator() *operator {
	who := newOperator("op" + strconv.Itoa(len(s.operators)+1))
	s.operators = append(s.operators, who)
	return who
}

func (s *simulation) start(who *operator, c command) *process {
	s.abandoning = s.abandoning || c.verb == "abandon"
	p := s.world.start(who, c)
	p.onEvent = func(event state.Event) {
		if event.Type == state.EventSession || event.Type == state.EventTakeover {
			s.owner = who
		}
	}
	return p
}

func (s *simulation) run(who *operator, c command) *process {
	if s.failed != nil {
		return &process{}
	}
	s.advance(10 * time.Millisecond)
	p := s.start(who, c)
	s.runProcesses()
	return p
}

func (s *simulation) randomCommand(verb string) command {
	c := command{verb: verb}
	if len(s.spec.checkpoints) > 0 && s.oneIn(4) {
		c.target = pick(s.world, s.spec.checkpoints)
	}
	if verb == "apply" || verb == "resume" {
		c.stop = s.oneIn(3)
		c.unasked = s.oneIn(4)
	}
	if !s.oneIn(4) {
		c.lost = s.goneHosts()
	}
	if verb == "resume" {
		c.replan = s.oneIn(4)
		c.forward = s.oneIn(3)
	}
	return c
}

// nextCommand is mostly the owner's. Otherwise it comes from a new machine, or from one whose journal is out of date.
func (s *simulation) nextCommand() (*operator, command) {
	verbs := []string{"resume", "resume", "resume", "resume", "rollback", "rollback", "rollback", "apply", "abandon"}
	c := s.randomCommand(pick(s.world, verbs))
	if len(s.lockHolders()) == 0 && c.verb == "resume" {
		c = s.randomCommand(pick(s.world, []string{"apply", "rollback"}))
	}
	switch s.rng.IntN(6) {
	case 0:
		c.fromHosts = true
		return s.newOperator(), c
	case 1:
		c.fromHosts = s.oneIn(2)
		return pick(s.world, s.operators), c
	}
	return s.owner, c
}

// injectFault acts out the faults of the world, and returns those that the process must. p is nil between commands.
func (s *simulation) injectFault(p *process, at point) fault {
	s.coverage[at][noFault]++
	if !s.oneIn(rarity[at]) {
		return noFault
	}
	f := pick(s.world, possibleFaults[at])
	if !s.enabled[f] || (f == secondController && len(s.processes) > 1) {
		return noFault
	}
	logged := len(s.trace)
	name := pick(s.world, s.names)
	n := s.nodes[name]
	while := time.Duration(s.rng.IntN(4000)) * time.Millisecond
	switch f {
	case hostDown:
		s.forAWhile(while, name+" is down", func(on bool) { n.down = on || n.gone })
	case hostGone:
		s.takeAway(name)
	case fullHostDisk:
		machine := n.Machine
		s.forAWhile(while, name+" has a full disk", func(on bool) { machine.Full = on })
	case failingCheck:
		if checks := sets.Filter(s.spec.blocks, specBlock.isCheck); len(checks) > 0 {
			probe := pick(s.world, checks).name
			s.forAWhile(2*while, probe+" fails", func(on bool) { s.failing[probe] = on })
		}
	case foreignEdit:
		s.editSomeFile(name)
	case secondController:
		s.startSecondController(p)
	case otherMachine:
		s.swap(name)
	default:
		s.log("  fault:", f.String()+",", at.String())
	}
	if len(s.trace) > logged { // otherwise it has found nothing to strike
		s.coverage[at][f]++
	}
	return f
}

// takeAway leaves one host, without which nothing could tell two controllers of each other.
func (s *simulation) takeAway(name string) {
	n := s.nodes[name]
	if !n.gone && len(s.goneHosts()) < len(s.names)-1 {
		s.log("  " + name + " is gone")
		n.down = true
		n.gone = true
	}
}

func (s *simulation) forAWhile(d time.Duration, what string, set func(on bool)) {
	s.log(" ", what, "for", d.String())
	set(true)
	s.after(d, func() { set(false) })
}

// editSomeFile writes something new, what was there at first, or what the run is about to.
func (s *simulation) editSomeFile(name string) {
	files := s.spec.files()
	if len(files) == 0 {
		return
	}
	path := pick(s.world, files)
	content := pick(s.world, []string{"edit " + strconv.Itoa(len(s.trace)), "old", s.spec.wanted[path]})
	if !isBroken(content) && content != s.nodes[name].Content(path) {
		s.oracle.edit(name, path, content)
	}
}

// startSecondController may also hold the first one up, as a closed laptop does.
func (s *simulation) startSecondController(first *process) {
	c := s.randomCommand(pick(s.world, []string{"resume", "rollback", "apply"}))
	c.fromHosts = true
	s.start(s.newOperator(), c)
	if s.oneIn(2) {
		first.pause(time.Duration(s.rng.IntN(1500)) * time.Millisecond)
	}
}

// swap gives the name of a host that a run holds to another machine.
func (s *simulation) swap(name string) {
	n := s.nodes[name]
	if s.swapped[name] != nil || n.lock == nil {
		return
	}
	s.log("  " + name + " is another machine")
	s.swapped[name] = n.Machine
	n.rebuild()
	for _, path := range s.spec.files() {
		s.oracle.history(n.Machine, path).editedAt = s.oracle.history(s.swapped[name], path).editedAt
	}
}
