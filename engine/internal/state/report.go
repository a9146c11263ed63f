package state

import (
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Report is the whole record of a run. Its lists are in the order of time.
type Report struct {
	Status    *Status    `json:"status"`
	Sessions  []Session  `json:"sessions"`
	Approvals []Approval `json:"approvals,omitempty"`
	Losses    []Loss     `json:"losses,omitempty"`
	Actions   []Action   `json:"actions,omitempty"`
	Arrivals  []Arrival  `json:"arrivals,omitempty"`
	Skipped   []Effect   `json:"skipped,omitempty"` // checks that were not asked, each with the reason
}

// Session is one apply, resume, rollback or abandon of a run.
type Session struct {
	Operator   string         `json:"operator"`
	Reason     string         `json:"reason,omitempty"`
	Direction  kind.Direction `json:"direction,omitempty"`  // empty for an abandon
	Checkpoint string         `json:"checkpoint,omitempty"` // where it was asked to stop
	Plan       string         `json:"plan,omitempty"`       // the digest of the plan that the operator accepted
	TookOver   string         `json:"took_over,omitempty"`  // the operator whom it fenced
	Reloaded   bool           `json:"reloaded,omitempty"`   // it read the playbook again
	Replanned  bool           `json:"replanned,omitempty"`  // it left the run's saved plan for one of its own
	Started    time.Time      `json:"started"`
	Ended      time.Time      `json:"ended"` // or the time of its last record, if it did not end

	// A session that is Running or Interrupted has no more than its State.
	State    RunState      `json:"state"`
	Problems Problems      `json:"problems,omitempty"`
	Watches  []WatchReport `json:"watches,omitempty"`
}

// Approval is consent that was given at a checkpoint, to an irreversible step, or to a [kind.Unplanned] change, whose
// name is then in Block.
type Approval struct {
	Block    string    `json:"block"`
	Text     string    `json:"text"`
	Operator string    `json:"operator"`
	Time     time.Time `json:"time"`
}

// Loss is an operator's word that a host is gone, or that it is back.
type Loss struct {
	Host     string    `json:"host"`
	Found    bool      `json:"found,omitempty"`
	Operator string    `json:"operator"`
	Time     time.Time `json:"time"`
}

// Action is one attempt of a step to change a host, or to undo that.
type Action struct {
	Place
	Session   int               `json:"session"` // the one that began it, counted from 1
	Direction kind.Direction    `json:"direction"`
	Summary   string            `json:"summary"`
	Diff      []kind.Difference `json:"diff,omitempty"`
	Disrupts  bool              `json:"disrupts,omitempty"`
	Started   time.Time         `json:"started"`
	Ended     time.Time         `json:"ended,omitzero"` // zero if it was not seen to be done

	AlsoDisrupts []string `json:"also_disrupts,omitempty"`
}

// Arrival is the run reaching a checkpoint, from either side.
type Arrival struct {
	Checkpoint string         `json:"checkpoint"`
	Session    int            `json:"session"` // counted from 1
	Direction  kind.Direction `json:"direction"`
	Time       time.Time      `json:"time"`
}

// Report tells the whole run. running says that a process holds its journal.
func (h *History) Report(running bool) *Report {
	b := reportBuilder{
		Report:     Report{Status: h.Status(running), Sessions: []Session{}},
		operator:   h.Header.Operator,
		unfinished: map[Place]int{},
	}
	for _, r := range h.Records {
		b.trackSession(r)
		b.add(r)
	}
	if running && b.current != nil {
		b.current.State = Running
	}
	return &b.Report
}

type reportBuilder struct {
	Report
	current          *Session // the last of Sessions, until it ends
	operator, fenced string
	unfinished       map[Place]int // the index of each place's unfinished action
}

func (b *reportBuilder) trackSession(r Record) {
	if r.Type == EventTakeover {
		b.fenced = b.operator
		b.operator = r.Operator
	}
	if r.IsBetweenSessions() {
		b.current = nil
	}
	if r.Type == EventSession || (r.Ending != nil && r.Ending.State == Abandoned) {
		b.startSession(r)
	}
	if b.current == nil {
		return
	}
	b.current.Ended = r.Time
	if r.Type != EventEnd {
		return
	}
	b.current.State = r.Ending.State
	b.current.Problems = r.Ending.Problems
	b.current.Watches = r.Ending.Watches
	b.current = nil
	if r.Goal != nil { // the session did nothing, and was taken back
		b.Sessions = b.Sessions[:len(b.Sessions)-1]
	}
}

func (b *reportBuilder) startSession(r Record) {
	session := Session{
		Operator:  r.Operator,
		Reason:    r.Reason,
		Plan:      r.Plan,
		TookOver:  b.fenced,
		Reloaded:  r.Reloaded,
		Replanned: r.Replanned,
		Started:   r.Time,
		State:     Interrupted,
	}
	if r.Goal != nil {
		session.Direction = r.Goal.Direction
		session.Checkpoint = r.Goal.Checkpoint
	}
	b.Sessions = append(b.Sessions, session)
	b.current = &b.Sessions[len(b.Sessions)-1]
	b.operator = r.Operator
	b.fenced = ""
}

func (b *reportBuilder) add(r Record) {
	i, begun := b.unfinished[r.Place]
	switch {
	case r.Type == EventApproval:
		b.Approvals = append(b.Approvals, Approval{r.Block, r.Message, r.Operator, r.Time})
	case r.Type == EventLost:
		for _, host := range r.Hosts {
			b.Losses = append(b.Losses, Loss{host, false, r.Operator, r.Time})
		}
	case r.Type == EventFound:
		b.Losses = append(b.Losses, Loss{r.Host, true, r.Operator, r.Time})
	case r.Type == EventResult && r.Message != "":
		b.Skipped = append(b.Skipped, Effect{r.Place, r.Message})
	case r.Type == EventReach:
		b.Arrivals = append(b.Arrivals, Arrival{r.Label, len(b.Sessions), r.Direction, r.Time})
	case r.Type == EventIntent && !r.Void:
		b.unfinished[r.Place] = len(b.Actions)
		b.Actions = append(b.Actions, Action{
			Place:        r.Place,
			Session:      len(b.Sessions),
			Direction:    r.Direction,
			Summary:      r.Change.Summary,
			Diff:         r.Change.Diff,
			Disrupts:     r.Change.Disrupts,
			AlsoDisrupts: r.Change.AlsoDisrupts,
			Started:      r.Time,
		})
	case r.Type == EventDone && begun:
		delete(b.unfinished, r.Place)
		if b.Actions[i].Direction == r.Direction {
			b.Actions[i].Ended = r.Time
		}
	}
}
