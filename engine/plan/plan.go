// Package plan holds a plan, its file, and the comparison of two plans by their values.
package plan

import (
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Plan is what an apply, a resume or a rollback would do. The same hosts in the same state give the same Plan.
//
// A digest is taken of it as JSON, so the order of the fields here and in its parts is a stored format.
type Plan struct {
	// Digest names the plan: the playbook, its inputs, what it found and what it will do.
	Digest      string         `json:"digest"`
	Playbook    string         `json:"playbook"`
	Description string         `json:"description,omitempty"`
	Outage      string         `json:"outage,omitempty"` // what the author says that users will notice
	Run         string         `json:"run,omitempty"`    // empty unless the run exists
	Direction   kind.Direction `json:"direction"`
	Checkpoint  string         `json:"checkpoint,omitempty"` // where it stops, if not at the end or the start

	// Facts is what the playbook has found. It may change by itself, as a leader does, so a saved plan lacks it.
	Facts string `json:"facts,omitempty"`

	Hosts     []Target       `json:"hosts,omitempty"`     // those that a step runs on or for, in the inventory's order
	Variables []state.Output `json:"variables,omitempty"` // by name

	// Items are in the order in which they would run, after the watches. Going forward a checkpoint ends its phase,
	// and in a rollback it starts the undoing of that phase.
	Items []Item `json:"items,omitempty"`
	// Rollback is the items that would undo a new run once it is done. They have no diffs. One that is Irreversible
	// is as far as a rollback can go once the run has passed it, and those after it apply only before then.
	Rollback   []Item            `json:"rollback,omitempty"`
	LeftBehind []state.Effect    `json:"left_behind,omitempty"` // what a rollback will not undo
	Commands   []ReadOnlyCommand `json:"commands,omitempty"`
	// LaterCommands are the read-only commands that only the run may get to, as they are written.
	LaterCommands []ReadOnlyCommand `json:"later_commands,omitempty"`
	Outputs       []state.Output    `json:"outputs,omitempty"`
	// Approved is the changes of others that the run's restarts will bring in.
	Approved []Approved `json:"approved,omitempty"`

	Lost     []string       `json:"lost,omitempty"`     // the hosts that it goes without
	Stranded []state.Effect `json:"stranded,omitempty"` // what the run has left on those

	// Held is the runs that have locked hosts which a new plan only reads, by host. It is not saved.
	Held map[string]string `json:"-"`

	saved *Saved // nil unless the run is new
}

// Target is a host of a plan.
type Target struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Outlook is what a plan can say of an item.
type Outlook string

// The outlooks.
const (
	WillChange Outlook = "change"
	MayChange  Outlook = "may-change"
	NoChange   Outlook = "no-change"
	Holds      Outlook = "holds"
	Fails      Outlook = "fails"   // a check that is not required
	Skipped    Outlook = "skipped" // a check that is not asked, for the reason in Summary
	Later      Outlook = "later"   // a check, watch, checkpoint or batch that only the run itself meets
)

// Item is one block for one host and key. A rolling block has an item for each batch, before the batch's own.
type Item struct {
	state.Place
	state.Position
	Family string `json:"family"` // step, check, watch, checkpoint or rolling
	Kind   string `json:"kind,omitempty"`
	Name   string `json:"name"` // as --approve, --until and --to take it
	// Description is the author's. Of a checkpoint, it is about the phase before it.
	Description string  `json:"description,omitempty"`
	Rolling     string  `json:"rolling,omitempty"` // the address of the rolling block that holds it
	Outlook     Outlook `json:"outlook"`

	Summary  string            `json:"summary,omitempty"` // of a checkpoint that asks, the question
	Diff     []kind.Difference `json:"diff,omitempty"`
	Warnings []string          `json:"warnings,omitempty"`
	// Provisional says that an earlier step may alter what this one finds, and so its Diff.
	Provisional  bool `json:"provisional,omitempty"`
	Undo         bool `json:"undo,omitempty"` // the step is being undone
	Temporary    bool `json:"temporary,omitempty"`
	Disrupts     bool `json:"disrupts,omitempty"`
	Irreversible bool `json:"irreversible,omitempty"`
	Keep         bool `json:"keep,omitempty"`
	Asks         bool `json:"asks,omitempty"` // it needs consent of its own

	AlsoDisrupts []string `json:"also_disrupts,omitempty"` // the services that are interrupted with the step's own

	Batch []string `json:"batch,omitempty"` // of a rolling block
	Of    int      `json:"of,omitempty"`    // of a rolling block: how many hosts it has, with or without work
	Gates []string `json:"gates,omitempty"` // of a rolling block

	MaxGap time.Duration `json:"max_gap_ns,omitempty"` // of a watch
	Soak   time.Duration `json:"soak_ns,omitempty"`    // of a rolling block: the wait after this turn

	// EveryRun is as in a [kind.Change].
	EveryRun bool `json:"-"`
	// NewDiffForm says that format 1 showed this change in another way, so that its diff cannot be compared.
	NewDiffForm bool `json:"-"`
	// Raw is empty in every plan that leaves the engine.
	Raw Raw `json:"-"`
}

// Raw is what it takes to remove the secrets from an item.
type Raw struct {
	Sensitive bool // the step has a sensitive argument
	Work      []kind.Operation
}

// ReadOnlyCommand is a command of the playbook that is trusted to change nothing.
type ReadOnlyCommand struct {
	state.Place
	Command string `json:"command"`
}

// Approved is an unplanned change that the operator has let a run bring in.
type Approved struct {
	Name    string `json:"name"`
	Host    string `json:"host"`
	Summary string `json:"summary"`
}

// HasChanges reports whether any step will or may change anything.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Items, Item.Changes)
}

// Changes reports whether the item will or may change anything.
func (i Item) Changes() bool {
	return i.Outlook == WillChange || i.Outlook == MayChange
}

// AlsoDisrupts returns that field of each step that the plan is sure to do.
func (p *Plan) AlsoDisrupts() map[state.Place][]string {
	all := map[state.Place][]string{}
	for _, item := range p.Items {
		if item.Outlook == WillChange && !item.Undo {
			all[item.Place] = item.AlsoDisrupts
		}
	}
	return all
}

// Draft is a plan with what planning has found besides.
type Draft struct {
	*Plan
	Locks   []string               // the hosts that a run must hold
	Changes []state.ApprovedChange // what accepting the plan approves
	ReadSet []Observation
	// Expected has some of the changes, in order.
	Expected []Expected
	// Refused says that planning met an unplanned change, which is an error that leaves the plan complete.
	Refused bool
}

// Expected is a change that a run can get ready for while it makes the one before.
type Expected struct {
	state.Place
	Via  string
	File string // that it reads, unless it has a guard
}
