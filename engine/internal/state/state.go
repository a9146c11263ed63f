package state

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
)

// State is what a run's records add up to. Its methods may be called while another goroutine applies records, except
// where they say otherwise.
type State struct {
	mu sync.RWMutex
	contents
}

type contents struct {
	blocks      map[string]Progress // by address
	checkpoints []Checkpoint        // those reached, in order
	noReturn    map[string]bool     // the irreversible checkpoints that were passed
	leftovers   []Effect            // what undoing has left
	intents     []Intent            // oldest first
	begun       int                 // counts intents and pending restarts
	finished    int                 // counts the steps that were seen to be done, in either direction
	seq         int                 // counts records

	holding  bool // it has locked hosts, and not let them go since
	locked   map[string]bool
	claimed  map[string]bool // the hosts that the run has ever held
	claiming []string        // those of a lock record that nothing has yet borne out

	lost      losses
	forgotten map[Place]Result // since a host was lost
	pruned    bool

	goal        Goal
	stopsBefore string  // the block that a rehearsal never gets to, however it is resumed
	ending      *Ending // nil while a session is under way, or if it was killed
	operator    string  // of the latest session
	reason      string  // of the latest session that gave one
	updated     time.Time

	approved    map[Place]ApprovedChange
	provisional map[string][]ApprovedChange
	saved       bool // the approved changes come from a saved plan
	observed    observed
	private     map[string][]byte // undo data that only the hosts store, by its name in the journal
}

// Checkpoint is one that the run has reached.
type Checkpoint struct {
	Address, Label string
	seq            int
}

// Intent is a change that was begun, as far as it concerns the steps before it.
type Intent struct {
	Place
	Seq   int
	Via   string
	Files []string // if the change is nothing but these
}

// WritesAny reports whether the change writes one of the files.
func (i Intent) WritesAny(files []string) bool {
	return slices.ContainsFunc(i.Files, func(name string) bool { return slices.Contains(files, name) })
}

// New returns the state before any record.
func New() *State {
	return &State{contents: contents{
		blocks:   map[string]Progress{},
		noReturn: map[string]bool{},
		locked:   map[string]bool{},
		claimed:  map[string]bool{},
		private:  map[string][]byte{},

		forgotten: map[Place]Result{},
	}}
}

// Clone returns a copy for a plan to apply the scheduler's records to. What only a session records is shared.
func (s *State) Clone() *State {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c := &State{contents: s.contents}
	c.checkpoints = slices.Clone(s.checkpoints)
	c.noReturn = maps.Clone(s.noReturn)
	c.leftovers = slices.Clip(s.leftovers)
	c.intents = slices.Clip(s.intents)
	c.claimed = map[string]bool{}
	c.forgotten = map[Place]Result{}
	c.blocks = make(map[string]Progress, len(s.blocks))
	for address, p := range s.blocks {
		c.blocks[address] = Progress{
			Results: maps.Clone(p.Results),
			Steps:   maps.Clone(p.Steps),
			marks:   maps.Clone(p.marks),
		}
	}
	return c
}

// Of returns a block's progress.
func (s *State) Of(address string) Progress {
	s.mu.RLock()
	defer s.mu.RUnlock()
	p := s.blocks[address]
	p.lost = s.lost
	return p
}

// Step returns what a step has done at a place and not undone, and whether there is any such thing.
func (s *State) Step(at Place) (Step, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	step, exists := s.blocks[at.Block].Steps[at]
	return step, exists
}

// Result returns the result at a place, or the zero value.
func (s *State) Result(at Place) Result {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.blocks[at.Block].Results[at]
}

// Steps yields every step that stands, in the order in which they were begun.
func (s *State) Steps() iter.Seq2[Place, Step] {
	s.mu.RLock()
	defer s.mu.RUnlock()
	type placed struct {
		at   Place
		step Step
	}
	var all []placed
	for _, p := range s.blocks {
		for at, step := range p.Steps {
			all = append(all, placed{at, step})
		}
	}
	slices.SortFunc(all, func(a, b placed) int { return a.step.Seq - b.step.Seq })
	return func(yield func(Place, Step) bool) {
		for _, one := range all {
			if !yield(one.at, one.step) {
				return
			}
		}
	}
}

// Intents lists every change that was begun, oldest first.
func (s *State) Intents() []Intent {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.intents
}

// Begun counts the changes that were begun, and the restarts that became pending.
func (s *State) Begun() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.begun
}

// Finished counts the steps that were seen to be done.
func (s *State) Finished() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.finished
}

// Seq counts the records.
func (s *State) Seq() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.seq
}

// Remembers reports whether forgetting a block for hosts, or as a whole if they are nil, would change anything.
func (s *State) Remembers(address string, hosts []string) bool {
	p := s.Of(address)
	for at := range p.Results {
		if among(hosts, at.Host) && !p.lost.has(at.Host) {
			return true
		}
	}
	for m := range p.marks {
		if hosts == nil && !p.lost.has(m.host) {
			return true
		}
	}
	return hosts == nil && s.HasReached(address)
}

// Changed reports whether changes that a rollback would undo stand on a host.
func (s *State) Changed(host string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.blocks {
		for at, step := range p.Steps {
			if (step.Via == host || at.Host == host) && !step.Prior.Keep {
				return true
			}
		}
	}
	return false
}

// Restore puts back a result with the secret parts that the journal lacks.
func (s *State) Restore(at Place, r Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.edit(at.Block)
	p.store(at, r, p.Results[at].Final)
}

// RestoreUndo supplies the private undo data that the journal only names.
func (s *State) RestoreUndo(name string, undo []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.private[name] = undo
}

// PrivateUndo returns what RestoreUndo was given, or nil.
func (s *State) PrivateUndo(name string) []byte {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.private[name]
}
