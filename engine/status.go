package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// State is where a run stands.
type State string

// The states.
const (
	Running      State = "running"
	Interrupted  State = "interrupted"   // its controller was killed
	Stopped      State = "stopped"       // part-way, after a failure or on request
	Paused       State = "paused"        // for approval
	AtCheckpoint State = "at-checkpoint" // as --until or --to asked
	Reverted     State = "reverted"      // it failed, and was rolled back to its last checkpoint or the start
	Done         State = "done"
	RolledBack   State = "rolled-back"
	Abandoned    State = "abandoned"
	Unreadable   State = "unreadable" // only in Runs
)

// Cause is a reason to stop that changes what can be done next.
type Cause string

// The causes.
const (
	LeftSavedPlan Cause = "left-saved-plan" // it met a change that its saved plan did not announce
	LostWork      Cause = "lost-work"       // a step that was done has work again
	ShutOut       Cause = "shut-out"        // another controller has the run, so this journal is out of date
)

// Status is what a run's journal says of it.
type Status struct {
	Run      string    `json:"run"`
	Playbook string    `json:"playbook"`
	Plan     string    `json:"plan"`     // the digest of the plan that it started with
	Operator string    `json:"operator"` // who started it
	Started  time.Time `json:"started"`

	Holder  string    `json:"holder"`  // who last worked on it
	Updated time.Time `json:"updated"` // the time of its last record

	State      State     `json:"state"`
	Cause      Cause     `json:"cause,omitempty"`      // if Stopped
	Direction  Direction `json:"direction"`            // of the latest apply, resume or rollback
	Checkpoint string    `json:"checkpoint,omitempty"` // the last one that it reached and has not rolled back beyond
	// Irreversible says that the run cannot go back to the start. Floor is then
	// the earliest checkpoint that it can go back to. With none, it is the irreversible step, if anything since can be undone.
	Irreversible bool      `json:"irreversible,omitempty"`
	Floor        string    `json:"floor,omitempty"`
	UndoneTo     string    `json:"undone_to,omitempty"` // the irreversible step at which its last rollback ended
	Question     *Question `json:"question,omitempty"`  // if Paused
	Problems     Problems  `json:"problems,omitempty"`
	Locked       []string  `json:"locked,omitempty"`
	Withheld     []string  `json:"withheld,omitempty"` // sensitive variables that a resume or rollback must be given again

	Changes    []Effect `json:"changes,omitempty"`     // made, and undone by a rollback
	HalfDone   []Effect `json:"half_done,omitempty"`   // begun, in either direction, and not seen to be done
	Owed       []Effect `json:"owed,omitempty"`        // restarts that are due
	LeftBehind []Effect `json:"left_behind,omitempty"` // made, and never undone
	Open       []Place  `json:"open,omitempty"`        // hosts whose after-gate has not passed

	Outputs []Output      `json:"outputs,omitempty"`
	Watches []WatchReport `json:"watches,omitempty"`

	// FromHosts says that the journal was read from the hosts. Whether a controller
	// is still at work cannot be told there, so Interrupted may mean Running.
	FromHosts bool `json:"from_hosts,omitempty"`
	// Silent lists hosts that did not answer, and whose copies may be newer.
	Silent []string `json:"silent,omitempty"`
}

// Effect is what a step did to a host.
type Effect struct {
	Place
	Summary string `json:"summary"`
}

// Status says where a run stands. It contacts hosts only if an inventory is named.
func (e *Engine) Status(ctx context.Context, run Reopening) (*Status, error) {
	report, err := e.Report(ctx, run)
	if err != nil {
		return nil, err
	}
	return report.Status, nil
}

// Runs lists the runs in the state folder, oldest first. One whose journal is
// Unreadable has only its name, and the reason in Problems.
func (e *Engine) Runs() ([]*Status, error) {
	runs, err := e.runNames()
	all := make([]*Status, len(runs))
	for i, run := range runs {
		if h, held, err := e.read(run); err == nil {
			all[i] = h.status(held)
		} else {
			all[i] = &Status{Run: run, State: Unreadable, Problems: Problems{{Summary: err.Error()}}}
		}
	}
	return all, err
}

func (h history) status(running bool) *Status {
	s := h.state
	status := &Status{
		Run: h.header.Run, Playbook: h.header.Playbook, Operator: h.header.Operator, Started: h.header.Started,
		Plan: h.header.Plan, Holder: cmp.Or(s.operator, h.header.Operator), Updated: s.updated,
		State: Interrupted, Direction: cmp.Or(s.goal.Direction, Forward), Locked: slices.Sorted(maps.Keys(s.locked)), Withheld: h.setup.Withheld,
		Changes:    s.effects(func(e effect) bool { return e.settled() && !e.prior.Keep }),
		HalfDone:   s.effects(func(e effect) bool { return e.attempt.change != nil }),
		Owed:       s.effects(func(e effect) bool { return e.owed.change != nil }),
		LeftBehind: s.leftBehind(effect.settled),
	}
	if end := s.ending; running {
		status.State = Running
	} else if end != nil {
		status.State, status.Question, status.Problems, status.Outputs, status.Watches = end.State, end.Question, end.Problems, end.Outputs, end.Watches
		status.Cause, status.UndoneTo = end.Cause, end.UndoneTo
		if end.Cause == ShutOut {
			status.Changes, status.HalfDone, status.Owed, status.Locked = nil, nil, nil, nil
			return status
		}
	}
	lastIrreversible, step := 0, ""
	for address, p := range s.blocks {
		for _, e := range p.effects {
			if e.complete && e.prior.Irreversible && e.seq > lastIrreversible {
				status.Irreversible, lastIrreversible, step = true, e.seq, address
			}
		}
	}
	for _, c := range s.checkpoints {
		if floor := s.floors[c.address] && c.seq > lastIrreversible; floor || (status.Irreversible && status.Floor == "" && c.seq > lastIrreversible) {
			status.Irreversible, status.Floor = true, c.label
		}
		status.Checkpoint = c.label
	}
	if status.Floor == "" && len(s.effects(func(e effect) bool { return e.seq > lastIrreversible && !e.prior.Keep && !e.prior.Irreversible })) > 0 {
		status.Floor = step
	}
	for address, p := range s.blocks {
		for m, set := range p.marks {
			if set && m.name == open {
				status.Open = append(status.Open, Place{Block: address, Host: m.host})
			}
		}
	}
	slices.SortFunc(status.Open, func(a, b Place) int { return cmp.Compare(a.Host, b.Host) })
	return status
}

func (e effect) settled() bool {
	return e.complete && e.attempt.change == nil && e.owed.change == nil
}

// leftBehind lists what no rollback undoes: of the effects that count, and of those that are undone already.
func (s *state) leftBehind(counts func(effect) bool) []Effect {
	all := append(s.effects(func(e effect) bool { return counts(e) && e.prior.Keep }), s.residue...)
	for _, one := range s.effects(func(e effect) bool { return counts(e) && !e.prior.Keep && e.prior.Leaves != "" }) {
		if one.Summary = s.of(one.Block).effects[slot{one.Host, one.Key}].prior.Leaves; !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}

// effects lists those that match, in the order in which they were begun.
func (s *state) effects(match func(effect) bool) []Effect {
	bySeq := map[int]Effect{}
	for address, p := range s.blocks {
		for at, e := range p.effects {
			if match(e) {
				bySeq[e.seq] = Effect{Place{address, at.host, at.key}, cmp.Or(e.attempt.change, &e.prior).Summary}
			}
		}
	}
	var all []Effect
	for _, seq := range slices.Sorted(maps.Keys(bySeq)) {
		all = append(all, bySeq[seq])
	}
	return all
}
