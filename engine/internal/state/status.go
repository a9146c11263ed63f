package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

// RunState is where a run stands.
type RunState string

// The states.
const (
	Running      RunState = "running"
	Interrupted  RunState = "interrupted"   // its controller was killed
	Stopped      RunState = "stopped"       // part-way, after a failure or on request
	Paused       RunState = "paused"        // for approval
	AtCheckpoint RunState = "at-checkpoint" // as --until or --to asked
	Reverted     RunState = "reverted"      // it failed, and was rolled back to its last checkpoint or the start
	Done         RunState = "done"
	RolledBack   RunState = "rolled-back"
	Abandoned    RunState = "abandoned"
	Unreadable   RunState = "unreadable" // only in a list of runs
)

// Cause is a reason to stop that changes what can be done next.
type Cause string

// The causes.
const (
	LeftSavedPlan Cause = "left-saved-plan" // it met a change that its saved plan did not announce
	LostWork      Cause = "lost-work"       // a step that was done has work again
	Fenced        Cause = "shut-out"        // another controller has the run, so this journal is out of date
)

// Status is what a run's journal says of it.
type Status struct {
	Run      string    `json:"run"`
	Playbook string    `json:"playbook"`
	Plan     string    `json:"plan"`     // the digest of the plan that it started with
	Operator string    `json:"operator"` // who started it
	Started  time.Time `json:"started"`

	Holder  string    `json:"holder"`           // who last worked on it
	Updated time.Time `json:"updated"`          // the time of its last record
	Reason  string    `json:"reason,omitempty"` // the latest that was given

	State     RunState       `json:"state"`
	Cause     Cause          `json:"cause,omitempty"` // if Stopped
	Direction kind.Direction `json:"direction"`       // of the latest apply, resume or rollback
	// Checkpoint is the last one that the run reached and has not rolled back beyond.
	Checkpoint string `json:"checkpoint,omitempty"`
	// Irreversible says that the run cannot go back to the start. PointOfNoReturn is then the earliest checkpoint
	// that it can go back to. With none, it is the irreversible step, if anything since can be undone.
	Irreversible    bool      `json:"irreversible,omitempty"`
	PointOfNoReturn string    `json:"floor,omitempty"`
	UndoneTo        string    `json:"undone_to,omitempty"` // the irreversible step at which its last rollback ended
	Question        *Question `json:"question,omitempty"`  // if Paused
	Problems        Problems  `json:"problems,omitempty"`
	Locked          []string  `json:"locked,omitempty"`
	// Withheld lists the sensitive variables that a resume or rollback must be given again.
	Withheld []string `json:"withheld,omitempty"`

	Changes         []Effect `json:"changes,omitempty"`   // made, and undone by a rollback
	HalfDone        []Effect `json:"half_done,omitempty"` // begun, in either direction, and not seen to be done
	PendingRestarts []Effect `json:"owed,omitempty"`
	LeftBehind      []Effect `json:"left_behind,omitempty"` // made, and never undone
	InProgress      []Place  `json:"open,omitempty"`        // hosts after which the gates have not held yet

	Away     []string `json:"away,omitempty"`     // hosts that did not answer when it stopped
	Lost     []string `json:"lost,omitempty"`     // hosts that it goes on without
	Fenced   []string `json:"fenced,omitempty"`   // those of them that keep its lock until they are found
	Stranded []Effect `json:"stranded,omitempty"` // what it has left on those, which is in none of the lists above

	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Pruned says that its backups and snapshots have been removed, so that it can no longer be rolled back.
	Pruned bool `json:"pruned,omitempty"`

	Outputs []Output      `json:"outputs,omitempty"`
	Watches []WatchReport `json:"watches,omitempty"`

	// FromHosts says that the journal was read from the hosts. Whether a controller is still at work cannot be told
	// there, so Interrupted may mean Running.
	FromHosts bool `json:"from_hosts,omitempty"`
	// Silent lists hosts that did not answer, and whose copies may be newer.
	Silent []string `json:"silent,omitempty"`
}

// Effect is what a step did to a host.
type Effect struct {
	Place
	Summary string `json:"summary"`
}

// Snapshot is a copy of data that a step has saved on a host.
type Snapshot struct {
	Host string    `json:"host"`
	Time time.Time `json:"time"`
	kind.Snapshot
}

// Question is a point at which a run needs consent.
type Question struct {
	Name         string `json:"name"`
	Text         string `json:"text"`
	Irreversible bool   `json:"irreversible,omitempty"`
}

// Output is the value of an output or a variable: a string as it is, and anything else as JSON.
type Output struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Unknown bool   `json:"unknown,omitempty"`
	Default bool   `json:"default,omitempty"` // of a variable that nobody has set
}

// WatchReport is what a watch saw during one apply, resume or rollback.
type WatchReport struct {
	Place
	Probes   int `json:"probes"`
	Failures int `json:"failures"`
	// LongestGap is from the last probe that held to the next, across any that failed.
	LongestGap time.Duration `json:"longest_gap_ns"`
}

// Status says where the run stands. running says that a process holds its journal.
func (h *History) Status(running bool) *Status {
	s := h.State
	status := &Status{
		Run:       h.Header.Run,
		Playbook:  h.Header.Playbook,
		Plan:      h.Header.Plan,
		Operator:  h.Header.Operator,
		Started:   h.Header.Started,
		Holder:    cmp.Or(s.operator, h.Header.Operator),
		Reason:    s.reason,
		Updated:   s.updated,
		State:     Interrupted,
		Direction: cmp.Or(s.goal.Direction, kind.Forward),
		Withheld:  h.Setup.Withheld,

		LeftBehind: s.LeftBehind(),
	}
	if running {
		status.State = Running
	} else if s.ending != nil {
		status.setEnding(s.ending)
	}
	if status.Cause == Fenced {
		return status // the rest is out of date
	}
	status.Checkpoint = s.LastCheckpoint()
	status.Locked = s.Locked()
	status.Changes = s.effects(func(step Step) bool { return step.settled() && !step.Prior.Keep })
	status.HalfDone = s.effects(func(step Step) bool { return step.Attempt.Change != nil })
	status.PendingRestarts = s.effects(func(step Step) bool { return step.PendingRestart.Change != nil })
	status.InProgress = s.hostsInProgress()
	status.Away = s.Present(status.Away)
	status.Lost = s.Lost()
	status.Fenced = sets.Filter(status.Lost, s.IsLocked)
	status.Stranded = s.Stranded()
	status.Snapshots = s.snapshots()
	status.Pruned = s.pruned
	status.Irreversible, status.PointOfNoReturn = s.pointOfNoReturn()
	return status
}

func (s *Status) setEnding(end *Ending) {
	s.State = end.State
	s.Cause = end.Cause
	s.UndoneTo = end.UndoneTo
	s.Question = end.Question
	s.Problems = end.Problems
	s.Away = end.Away
	s.Outputs = end.Outputs
	s.Watches = end.Watches
}

func (s *State) hostsInProgress() []Place {
	var all []Place
	for address, p := range s.blocks {
		for _, host := range s.Present(p.HostsWith(InProgress)) {
			all = append(all, Place{Block: address, Host: host})
		}
	}
	slices.SortFunc(all, func(a, b Place) int { return cmp.Or(cmp.Compare(a.Host, b.Host), ComparePlaces(a, b)) })
	return all
}

func (s *State) snapshots() []Snapshot {
	var all []Snapshot
	for _, step := range s.reachableSteps() {
		if step.Complete && step.Prior.Saves != nil && !s.pruned {
			all = append(all, Snapshot{step.Via, step.Began, *step.Prior.Saves})
		}
	}
	return all
}

func (s *State) pointOfNoReturn() (irreversible bool, point string) {
	var lastStep string
	var lastSeq int
	for at, step := range s.Steps() {
		if step.Prior.Irreversible && (step.Complete || s.lost.strands(at, step)) {
			irreversible = true
			lastStep = at.Block
			lastSeq = step.Seq
		}
	}
	for _, c := range s.checkpoints {
		firstAfterStep := irreversible && point == ""
		if c.seq > lastSeq && (s.noReturn[c.Address] || firstAfterStep) {
			irreversible = true
			point = c.Label
		}
	}
	undoable := func(step Step) bool { return step.Seq > lastSeq && !step.Prior.Keep && !step.Prior.Irreversible }
	if point == "" && len(s.effects(undoable)) > 0 {
		point = lastStep
	}
	return irreversible, point
}

// LeftBehind lists what no rollback undoes: of the steps that are done, and of those that are undone already.
func (s *State) LeftBehind() []Effect {
	return s.leftBehind(Step.settled)
}

// MayLeaveBehind is LeftBehind for every step that was begun.
func (s *State) MayLeaveBehind() []Effect {
	return s.leftBehind(func(Step) bool { return true })
}

func (s *State) leftBehind(counts func(Step) bool) []Effect {
	all := s.effects(func(step Step) bool { return counts(step) && step.Prior.Keep })
	all = append(all, s.leftovers...)
	for at, step := range s.reachableSteps() {
		left := Effect{at, step.Prior.Leaves}
		if counts(step) && !step.Prior.Keep && left.Summary != "" && !slices.Contains(all, left) {
			all = append(all, left)
		}
	}
	return all
}

// effects lists the steps that match and are not stranded, in the order in which they were begun.
func (s *State) effects(match func(Step) bool) []Effect {
	var all []Effect
	for at, step := range s.reachableSteps() {
		if match(step) {
			all = append(all, Effect{at, cmp.Or(step.Attempt.Change, &step.Prior).Summary})
		}
	}
	return all
}
