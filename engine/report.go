package engine

import (
	"context"
	"time"
)

// Report is the whole record of a run. Its lists are in the order of time.
type Report struct {
	Status    *Status    `json:"status"`
	Sessions  []Session  `json:"sessions"`
	Approvals []Approval `json:"approvals,omitempty"`
	Actions   []Action   `json:"actions,omitempty"`
	Arrivals  []Arrival  `json:"arrivals,omitempty"`
	Skipped   []Effect   `json:"skipped,omitempty"` // checks that were not asked, each with the reason
}

// Session is one apply, resume, rollback or abandon of a run.
type Session struct {
	Operator   string    `json:"operator"`
	Direction  Direction `json:"direction,omitempty"`  // empty for an abandon
	Checkpoint string    `json:"checkpoint,omitempty"` // where it was asked to stop
	Plan       string    `json:"plan,omitempty"`       // the digest of the plan that the operator accepted
	TookOver   string    `json:"took_over,omitempty"`  // the operator whom it shut out
	Reloaded   bool      `json:"reloaded,omitempty"`   // it read the playbook again
	Replanned  bool      `json:"replanned,omitempty"`  // it left the run's saved plan for one of its own
	Started    time.Time `json:"started"`
	Ended      time.Time `json:"ended"` // or the time of its last record, if it did not end

	// A session that is Running or Interrupted has no more than its State.
	State    State         `json:"state"`
	Problems Problems      `json:"problems,omitempty"`
	Watches  []WatchReport `json:"watches,omitempty"`
}

// Approval is consent that was given at a checkpoint, to an irreversible step, or to an [Unplanned] change, whose name is then in Block.
type Approval struct {
	Block    string    `json:"block"`
	Text     string    `json:"text"`
	Operator string    `json:"operator"`
	Time     time.Time `json:"time"`
}

// Action is one attempt of a step to change a host, or to undo that.
type Action struct {
	Place
	Session   int          `json:"session"` // the one that began it, counted from 1
	Direction Direction    `json:"direction"`
	Summary   string       `json:"summary"`
	Diff      []Difference `json:"diff,omitempty"`
	Disrupts  bool         `json:"disrupts,omitempty"`
	Started   time.Time    `json:"started"`
	Ended     time.Time    `json:"ended,omitzero"` // zero if it was not seen to be done

	AlsoDisrupts []string `json:"also_disrupts,omitempty"`
}

// Arrival is the run reaching a checkpoint, from either side.
type Arrival struct {
	Checkpoint string    `json:"checkpoint"`
	Session    int       `json:"session"` // counted from 1
	Direction  Direction `json:"direction"`
	Time       time.Time `json:"time"`
}

// Report reads a run's journal. It contacts hosts only if an inventory is named.
func (e *Engine) Report(ctx context.Context, run Reopening) (*Report, error) {
	if run.Inventory != "" {
		return e.reportFromHosts(ctx, run)
	}
	name, err := e.findRun(run.Run)
	if err != nil {
		return nil, err
	}
	h, held, err := e.read(name)
	if err != nil {
		return nil, err
	}
	return h.report(held), nil
}

func (h history) report(running bool) *Report {
	c := chronicle{Report: Report{Status: h.status(running), Sessions: []Session{}}, operator: h.header.Operator, begun: map[Place]int{}}
	for _, r := range h.records {
		c.session(r)
		c.deed(r)
	}
	if running && c.open != nil {
		c.open.State = Running
	}
	return &c.Report
}

// chronicle builds a Report from records.
type chronicle struct {
	Report
	open              *Session // the last of Sessions, until it ends
	operator, shutOut string
	begun             map[Place]int // the index of each place's unfinished action
}

func (c *chronicle) session(r record) {
	if r.Type == EventTakeover {
		c.operator, c.shutOut, c.open = r.Operator, c.operator, nil
	}
	if r.Type == EventSession || (r.Ending != nil && r.Ending.State == Abandoned) {
		s := Session{Operator: r.Operator, Plan: r.Plan, TookOver: c.shutOut, Reloaded: r.Reloaded, Replanned: r.Replanned, Started: r.Time, State: Interrupted}
		if r.Goal != nil {
			s.Direction, s.Checkpoint = r.Goal.Direction, r.Goal.Checkpoint
		}
		c.Sessions, c.operator, c.shutOut = append(c.Sessions, s), r.Operator, ""
		c.open = &c.Sessions[len(c.Sessions)-1]
	}
	if c.open == nil {
		return
	}
	switch c.open.Ended = r.Time; {
	case r.Type == EventEnd && r.Goal != nil: // the session did nothing, and was taken back
		c.Sessions, c.open = c.Sessions[:len(c.Sessions)-1], nil
	case r.Type == EventEnd:
		c.open.State, c.open.Problems, c.open.Watches = r.Ending.State, r.Ending.Problems, r.Ending.Watches
		c.open = nil
	}
}

func (c *chronicle) deed(r record) {
	switch i, begun := c.begun[r.Place]; {
	case r.Type == EventApproval:
		c.Approvals = append(c.Approvals, Approval{r.Block, r.Message, r.Operator, r.Time})
	case r.Type == EventResult && r.Message != "":
		c.Skipped = append(c.Skipped, Effect{r.Place, r.Message})
	case r.Type == EventReach:
		c.Arrivals = append(c.Arrivals, Arrival{r.Label, len(c.Sessions), r.Direction, r.Time})
	case r.Type == EventIntent:
		c.begun[r.Place] = len(c.Actions)
		c.Actions = append(c.Actions, Action{Place: r.Place, Session: len(c.Sessions), Direction: r.Direction, Summary: r.Change.Summary, Diff: r.Change.Diff, Disrupts: r.Change.Disrupts, Started: r.Time})
		c.Actions[len(c.Actions)-1].AlsoDisrupts = r.Change.AlsoDisrupts
	case r.Type == EventDone && begun:
		if delete(c.begun, r.Place); c.Actions[i].Direction == r.Direction {
			c.Actions[i].Ended = r.Time
		}
	}
}
