package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

// Apply adds a record.
func (s *State) Apply(r Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq++
	s.updated = r.Time
	s.noteClaims(r)
	switch r.Type {
	case EventSession:
		s.startSession(r)
	case EventTakeover:
		s.operator = r.Operator
		s.changeController()
	case EventLost:
		s.lost.hosts = sets.Union(s.lost.hosts, r.Hosts...)
	case EventFound:
		s.find(r)
	case EventPrune:
		s.pruned = true
	case EventLock:
		s.holding = true
		for _, host := range r.Hosts {
			s.locked[host] = true
		}
	case EventPendingRestart, EventIntent:
		s.begin(r)
	case EventDone:
		s.finish(r)
	case EventResult:
		s.edit(r.Block).store(r.Place, *r.Result, true)
	case EventObserve:
		s.observed.add(*r.Observation, s.seq)
	case EventClose:
		s.closeBatch(r)
	case EventReach:
		s.forget([]string{r.Block}, nil) // a rollback that arrives here withdraws consent to go on
		s.checkpoints = append(s.checkpoints, Checkpoint{r.Block, r.Label, s.seq})
	case EventApproval:
		s.edit(r.Block).marks[hostMark{mark: Approved}] = true
	case EventPass:
		s.edit(r.Block).marks[hostMark{mark: Passed}] = true
		s.noReturn[r.Block] = s.noReturn[r.Block] || r.NoReturn
	case EventForget:
		if r.Void {
			s.withdraw(r.Place)
		} else {
			s.forget(r.Blocks, r.Hosts)
		}
	case EventEnd:
		s.endSession(r)
	}
}

func (s *State) edit(address string) Progress {
	p, exists := s.blocks[address]
	if !exists {
		p = Progress{Results: map[Place]Result{}, Steps: map[Place]Step{}, marks: map[hostMark]bool{}}
		s.blocks[address] = p
	}
	return p
}

func (s *State) startSession(r Record) {
	s.goal = *r.Goal
	s.ending = nil
	s.operator = r.Operator
	s.reason = cmp.Or(r.Reason, s.reason)
	s.stopsBefore = cmp.Or(r.Goal.Before, s.stopsBefore)
	if r.Approved == nil {
		return
	}
	s.saved = r.Approved.Saved
	s.provisional = ProvisionalByHost(r.Approved.Steps)
	s.approved = map[Place]ApprovedChange{}
	for _, change := range r.Approved.Steps {
		s.approved[change.Place] = change
		s.observed.add(Observation{Host: change.Via, Stamps: change.Stamps}, 0)
		for path, stamp := range change.Stamps {
			if stamp != "" { // the plan has shown the file as it is
				delete(s.observed.foreign, HostPath{change.Via, path})
			}
		}
	}
}

func (s *State) endSession(r Record) {
	s.ending = r.Ending
	if r.Goal != nil {
		s.goal = *r.Goal
	}
	if r.Ending.Released {
		s.holding = false
		maps.DeleteFunc(s.locked, func(host string, _ bool) bool { return !s.lost.has(host) })
	}
}

// noteClaims keeps track of the hosts that the run is known to have claimed. A lock record is only the intent to.
func (s *State) noteClaims(r Record) {
	switch r.Type {
	case EventLock:
		s.claiming = r.Hosts
	case EventSession, EventTakeover, EventLost, EventEnd:
		s.claiming = nil
	case EventPendingRestart, EventIntent, EventDone:
		for _, host := range slices.Concat(s.claiming, []string{r.Via, r.Host}) {
			if host != "" {
				s.claimed[host] = true
			}
		}
		s.claiming = nil
	}
}

// ChangeController has the state as it is after a takeover, for a look at it before one.
func (s *State) ChangeController() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changeController()
}

func (s *State) changeController() {
	for _, p := range s.blocks {
		for at, step := range p.Steps {
			step.Elsewhere = step.Via == playbook.Local
			p.Steps[at] = step
		}
	}
}

// begin notes an intent, or a restart that becomes pending.
func (s *State) begin(r Record) {
	s.begun++
	p := s.edit(r.Block)
	step, exists := p.Steps[r.Place]
	if !exists {
		step = Step{Seq: s.seq, Began: r.Time, Via: r.Via, Prior: *r.Change, PrivateUndo: r.PrivateUndo}
		step.Planned = r.Planned
		step.Sensitive = r.Sensitive
	}
	step.Files = sets.Union(step.Files, slices.Collect(maps.Keys(r.Backups))...)
	if r.Direction == kind.Forward {
		step.Complete = false
		step.Ungated = r.Rolling
		if r.Change.AmendsUndo {
			step.Prior.Undo = r.Change.Undo
			step.PrivateUndo = r.PrivateUndo
		}
	}
	if r.Type == EventPendingRestart {
		step.PendingRestart = Directed{r.Direction, r.Change}
		step.Attempt = Directed{}
	} else {
		step.Attempt = Directed{r.Direction, r.Change}
		s.intents = append(s.intents, Intent{r.Place, s.seq, r.Via, step.Files})
	}
	p.Steps[r.Place] = step
	p.store(r.Place, *r.Result, false)
	p.marks[hostMark{Touched, r.Host}] = true
	if r.Rolling != "" {
		marks := s.edit(r.Rolling).marks
		marks[hostMark{Touched, r.Host}] = true
		marks[hostMark{InProgress, r.Host}] = true
		delete(marks, hostMark{Rolled, r.Host})
		if r.Change.Unravels {
			marks[hostMark{Unravelled, r.Host}] = true
		}
	}
}

// withdraw takes back a step's first intent.
func (s *State) withdraw(at Place) {
	s.begun--
	s.void(at)
	delete(s.edit(at.Block).Results, at)
}

// void leaves nothing of a step's intents to undo, or to account for a change on its host.
func (s *State) void(at Place) {
	delete(s.edit(at.Block).Steps, at)
	s.intents = slices.DeleteFunc(slices.Clone(s.intents), func(intent Intent) bool { return intent.Place == at })
}

func (s *State) finish(r Record) {
	s.finished++
	p := s.edit(r.Block)
	if r.Direction == kind.Rollback {
		left := Effect{r.Place, r.Leaves}
		if r.Leaves != "" && !slices.Contains(s.leftovers, left) {
			s.leftovers = append(s.leftovers, left)
		}
		delete(p.Steps, r.Place)
		p.store(r.Place, p.Results[r.Place], false)
		return
	}
	if r.Void {
		s.void(r.Place)
	}
	if step, exists := p.Steps[r.Place]; exists {
		step.Complete = true
		if r.Result.Changed && !r.Planned {
			s.observed.rewritten(step.Via, step.Files)
		}
		step.Attempt = Directed{}
		step.PendingRestart = Directed{}
		p.Steps[r.Place] = step
	}
	result := *r.Result
	result.Seq = s.seq
	p.store(r.Place, result, true)
}

// closeBatch notes that a rolling block's gates have held after some of its hosts.
func (s *State) closeBatch(r Record) {
	marks := s.edit(r.Block).marks
	for _, host := range r.Hosts {
		delete(marks, hostMark{InProgress, host})
		delete(marks, hostMark{Unravelled, host})
		delete(marks, hostMark{Rolled, host})
		if r.Direction == kind.Forward {
			marks[hostMark{Rolled, host}] = true
		}
	}
	for _, p := range s.blocks {
		for at, step := range p.Steps {
			if step.Ungated == r.Block && slices.Contains(r.Hosts, at.Host) {
				step.Ungated = ""
				p.Steps[at] = step
			}
		}
	}
}

// forget drops results and marks. What steps have done stays: only undoing ends that.
func (s *State) forget(blocks, hosts []string) {
	meant := func(host string) bool { return (len(hosts) == 0 || slices.Contains(hosts, host)) && !s.lost.has(host) }
	for _, address := range blocks {
		p := s.edit(address)
		for at, result := range p.Results {
			if meant(at.Host) {
				s.keepForLater(at, result)
				delete(p.Results, at)
			}
		}
		maps.DeleteFunc(p.marks, func(m hostMark, _ bool) bool { return meant(m.host) })
		s.checkpoints = slices.DeleteFunc(s.checkpoints, func(c Checkpoint) bool { return c.Address == address })
	}
}
