package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// state is what a run's records add up to.
type state struct {
	blocks      map[string]*progress // by address
	locked      map[string]bool
	claimed     map[string]bool // the hosts that the run has ever held
	claiming    []string        // those of a lock record that nothing has yet borne out
	checkpoints []reached       // in order
	floors      map[string]bool
	residue     []Effect // what undoing has left
	goal        goal
	stopsBefore string                    // the block that a rehearsal never gets to, however it is resumed
	ending      *ending                   // nil while a session is under way, or if it was killed
	announced   map[Place]announcement    // the terms that hold; replaced whole, and never edited
	provisional map[string][]announcement // those of them with Stamps, by host
	observed    observed
	touches     []touch // every intent, oldest first
	saved       bool    // they come from a saved plan
	operator    string  // of the latest session
	updated     time.Time
	records     int
	intents     int
}

type reached struct {
	address, label string
	seq            int
}

// progress is how far one block has come.
type progress struct {
	results map[slot]result
	effects map[slot]effect
	marks   map[mark]bool
}

type slot struct{ host, key string }

type mark struct {
	name markName
	host string
}

type markName int

const (
	touched  markName = iota // a step, or one inside a rolling block, has changed the host
	open                     // a rolling block has begun on the host, and its after-gate has not passed
	rolled                   // a rolling block is finished with the host
	approved                 // consent was given
	passed                   // the run is beyond a checkpoint
)

// effect is what a step has, or may have, done to a host and not undone.
type effect struct {
	seq       int
	via       string
	files     []string // the paths that it writes, if that is all that it does
	kept      string   // see record.Kept
	prior     Change
	complete  bool
	ungated   string   // the rolling block whose gates have yet to hold after it
	elsewhere bool     // it was made on a controller that has since been taken over
	attempt   directed // the change last handed to Apply, until it is seen to be done
	owed      directed // what a restart planned before its edits began
}

type directed struct {
	direction Direction
	change    *Change
}

func (d directed) toward(direction Direction) *Change {
	if d.direction == direction {
		return d.change
	}
	return nil
}

func newState() *state {
	return &state{blocks: map[string]*progress{}, locked: map[string]bool{}, claimed: map[string]bool{}, floors: map[string]bool{}}
}

// clone is for a walk that is not journalled. It has no use for claimed, and never changes observed.
func (s *state) clone() *state {
	c := *s
	c.residue, c.touches, c.claimed = slices.Clone(s.residue), slices.Clip(s.touches), map[string]bool{}
	c.blocks, c.locked, c.floors, c.checkpoints = map[string]*progress{}, maps.Clone(s.locked), maps.Clone(s.floors), slices.Clone(s.checkpoints)
	for address, p := range s.blocks {
		c.blocks[address] = &progress{maps.Clone(p.results), maps.Clone(p.effects), maps.Clone(p.marks)}
	}
	return &c
}

// of returns a block's progress, to read.
func (s *state) of(address string) progress {
	if p := s.blocks[address]; p != nil {
		return *p
	}
	return progress{}
}

func (s *state) edit(address string) *progress {
	if s.blocks[address] == nil {
		s.blocks[address] = &progress{map[slot]result{}, map[slot]effect{}, map[mark]bool{}}
	}
	return s.blocks[address]
}

func (s *state) apply(r record) {
	s.records++
	s.updated = r.Time
	s.noteClaims(r)
	switch r.Type {
	case EventSession:
		s.goal, s.ending, s.operator = *r.Goal, nil, r.Operator
		s.stopsBefore = cmp.Or(r.Goal.Before, s.stopsBefore)
		s.agree(r.Terms)
	case EventTakeover:
		s.operator = r.Operator
		s.changeController()
	case EventLock:
		for _, host := range r.Hosts {
			s.locked[host] = true
		}
	case EventOwe, EventIntent:
		s.begin(r)
	case EventDone:
		s.finish(r)
	case EventResult:
		s.edit(r.Block).store(slot{r.Host, r.Key}, *r.Result, true)
	case EventObserve:
		s.observed.add(*r.Observation, s.records)
	case EventClose:
		s.close(r)
	case EventReach:
		s.forget([]string{r.Block}, nil) // a rollback that arrives here withdraws consent to go on
		s.checkpoints = append(s.checkpoints, reached{r.Block, r.Label, s.records})
	case EventApproval:
		s.edit(r.Block).marks[mark{name: approved}] = true
	case EventPass:
		s.edit(r.Block).marks[mark{name: passed}] = true
		s.floors[r.Block] = s.floors[r.Block] || r.Floor
	case EventForget:
		s.forget(r.Blocks, r.Hosts)
	case EventEnd:
		if r.Goal != nil {
			s.goal = *r.Goal
		}
		if s.ending = r.Ending; r.Ending.Released {
			clear(s.locked)
		}
	}
}

func (s *state) close(r record) {
	marks := s.edit(r.Block).marks
	for _, host := range r.Hosts {
		marks[mark{open, host}], marks[mark{rolled, host}] = false, r.Direction == Forward
	}
	for _, p := range s.blocks {
		for at, e := range p.effects {
			if e.ungated == r.Block && slices.Contains(r.Hosts, at.host) {
				e.ungated = ""
				p.effects[at] = e
			}
		}
	}
}

func (s *state) changeController() {
	for _, p := range s.blocks {
		for at, e := range p.effects {
			e.elsewhere = e.via == playbook.Local
			p.effects[at] = e
		}
	}
}

func (p *progress) store(at slot, r result, final bool) {
	r.final, r.decoded = final, new(atomic.Pointer[decodedResult])
	p.results[at] = r
}

// begin notes an intent, or a restart that falls due.
func (s *state) begin(r record) {
	s.intents++
	p, at := s.edit(r.Block), slot{r.Host, r.Key}
	e, exists := p.effects[at]
	if !exists {
		e = effect{seq: s.records, via: r.Via, prior: *r.Change, kept: r.Kept}
	}
	e.files = union(e.files, slices.Collect(maps.Keys(r.Backups))...)
	if r.Type == EventIntent {
		s.touches = append(s.touches, touch{r.Place, s.records, r.Via, e.files})
	}
	if r.Direction == Forward {
		e.complete, e.ungated = false, r.Rolling
		if r.Change.AmendsUndo {
			e.prior.Undo, e.kept = r.Change.Undo, r.Kept
		}
	}
	if r.Type == EventOwe {
		e.owed, e.attempt = directed{r.Direction, r.Change}, directed{}
	} else {
		e.attempt = directed{r.Direction, r.Change}
	}
	p.effects[at] = e
	p.store(at, *r.Result, false)
	p.marks[mark{touched, r.Host}] = true
	if r.Rolling != "" {
		marks := s.edit(r.Rolling).marks
		marks[mark{touched, r.Host}], marks[mark{open, r.Host}], marks[mark{rolled, r.Host}] = true, true, false
	}
}

func (s *state) finish(r record) {
	p, at := s.edit(r.Block), slot{r.Host, r.Key}
	if r.Direction == Rollback {
		if left := (Effect{r.Place, r.Leaves}); r.Leaves != "" && !slices.Contains(s.residue, left) {
			s.residue = append(s.residue, left)
		}
		delete(p.effects, at)
		p.store(at, p.results[at], false)
		return
	}
	if r.Void {
		delete(p.effects, at)
	}
	if e, exists := p.effects[at]; exists {
		e.complete, e.attempt, e.owed = true, directed{}, directed{}
		p.effects[at] = e
	}
	finished := *r.Result
	finished.seq = s.records
	p.store(at, finished, true)
}

// forget drops results and marks. Effects stay: only undoing ends them.
func (s *state) forget(blocks, hosts []string) {
	meant := func(host string) bool { return len(hosts) == 0 || slices.Contains(hosts, host) }
	for _, address := range blocks {
		p := s.edit(address)
		maps.DeleteFunc(p.results, func(at slot, _ result) bool { return meant(at.host) })
		maps.DeleteFunc(p.marks, func(m mark, _ bool) bool { return meant(m.host) })
		s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c reached) bool { return c.address == address })
	}
}

// changed reports whether changes that a rollback would undo stand on a host.
func (s *state) changed(host string) bool {
	for _, p := range s.blocks {
		for at, e := range p.effects {
			if (e.via == host || at.host == host) && !e.prior.Keep {
				return true
			}
		}
	}
	return false
}

// undoable reports whether a step has anything to undo on hosts, or anywhere if there are none.
func (p progress) undoable(hosts []string) bool {
	for at, e := range p.effects {
		if !e.prior.Keep && (hosts == nil || slices.Contains(hosts, at.host)) {
			return true
		}
	}
	return false
}

// marked reports whether any of hosts has the mark, or any host at all if there are none.
func (p progress) marked(name markName, hosts []string) bool {
	for m, set := range p.marks {
		if set && m.name == name && (hosts == nil || slices.Contains(hosts, m.host)) {
			return true
		}
	}
	return false
}

func (s *state) hasReached(address string) bool {
	return slices.ContainsFunc(s.checkpoints, func(c reached) bool { return c.address == address })
}
