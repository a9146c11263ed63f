package engine

import (
	"slices"
	"time"
)

// Plan is what an apply, a resume or a rollback would do. The same hosts in the
// same state give the same Plan.
type Plan struct {
	// Digest names the plan: the playbook, its inputs, what it found and what it will do.
	Digest      string    `json:"digest"`
	Playbook    string    `json:"playbook"`
	Description string    `json:"description,omitempty"`
	Outage      string    `json:"outage,omitempty"` // what the author says that users will notice
	Run         string    `json:"run,omitempty"`    // empty unless the run exists
	Direction   Direction `json:"direction"`
	Checkpoint  string    `json:"checkpoint,omitempty"` // where it stops, if not at the end or the start
	// stopsBefore is the first block that a rehearsal leaves out, because it cannot be undone.
	stopsBefore string

	Hosts     []Target `json:"hosts,omitempty"`     // those that a step runs on or for, in the inventory's order
	Variables []Output `json:"variables,omitempty"` // by name

	// Items are in the order in which they would run, after the watches. Going forward
	// a checkpoint ends its phase, and in a rollback it starts the undoing of that phase.
	Items []Item `json:"items,omitempty"`
	// Rollback is the items that would undo a new run once it is done. They have
	// no diffs. One that is Irreversible is as far as a rollback can go once the
	// run has passed it, and those after it apply only before then.
	Rollback   []Item            `json:"rollback,omitempty"`
	LeftBehind []Effect          `json:"left_behind,omitempty"` // what a rollback will not undo
	Commands   []ReadOnlyCommand `json:"commands,omitempty"`
	// LaterCommands are the read-only commands that only the run may get to, as they are written.
	LaterCommands []ReadOnlyCommand `json:"later_commands,omitempty"`
	Outputs       []Output          `json:"outputs,omitempty"`
	// Approved is the changes of others that the run's restarts will bring in.
	Approved []Approved `json:"approved,omitempty"`

	hosts        []string // those that must be locked
	announced    []announcement
	secretsKnown int // how many, when the first change was listed
	seen         []sighting
	refused      map[string]bool // the names of the unplanned changes that it has reported
	proposal     *proposal       // nil unless the run is new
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
	Place
	Position
	Family      string  `json:"family"` // step, check, watch, checkpoint or rolling
	Kind        string  `json:"kind,omitempty"`
	Name        string  `json:"name"`                  // as --approve, --until and --to take it
	Description string  `json:"description,omitempty"` // the author's; of a checkpoint, it is about the phase before it
	Rolling     string  `json:"rolling,omitempty"`     // the address of the rolling block that holds it
	Outlook     Outlook `json:"outlook"`

	Summary  string       `json:"summary,omitempty"` // of a checkpoint that asks, the question
	Diff     []Difference `json:"diff,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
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

	diffIsNew bool // format 1 showed this change in another way, so that only the files that it read can be compared
}

// ReadOnlyCommand is a command of the playbook that is trusted to change nothing.
type ReadOnlyCommand struct {
	Place
	Command string `json:"command"`
}

// Output is the value of an output or a variable: a string as it is, and anything else as JSON.
type Output struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Unknown bool   `json:"unknown,omitempty"`
}

// HasChanges reports whether any step will or may change anything.
func (p *Plan) HasChanges() bool {
	return slices.ContainsFunc(p.Items, Item.changes)
}

func (i Item) changes() bool {
	return i.Outlook == WillChange || i.Outlook == MayChange
}
