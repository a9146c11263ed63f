package kind

import "encoding/json"

// Change is what a step would do. The fields with JSON names are journalled.
type Change struct {
	Pending bool `json:"pending,omitempty"`
	// Summary and Diff describe the work. If none is pending, they may describe what the step would do if that
	// changed before its turn.
	Summary string       `json:"summary,omitempty"`
	Diff    []Difference `json:"diff,omitempty"`
	// Reversal is to a rollback of this change what Summary is to the change.
	Reversal string `json:"reversal,omitempty"`
	// Leaves is what will remain even after that.
	Leaves string `json:"leaves,omitempty"`
	// Warnings are what a reviewer should know before agreeing to it.
	Warnings []string `json:"warnings,omitempty"`

	// Work is what the engine does, in order, unless the step is an [Applier].
	// It is empty if the change only has to be waited for.
	Work []Operation `json:"-"`

	// Undo is what a Plan in reverse will need, known before the work begins. It must stay readable by later
	// releases, so it should carry a version. If a step is tried again, the first Undo is kept, unless the later one
	// AmendsUndo.
	Undo       json.RawMessage `json:"undo,omitempty"`
	AmendsUndo bool            `json:"amends_undo,omitempty"`
	// PrivateUndo has Undo stored only on the step's host, and not in the journal. It comes back in Prior alone.
	PrivateUndo bool `json:"-"`

	Disrupts     bool `json:"disrupts,omitempty"` // interrupts a service
	Irreversible bool `json:"irreversible,omitempty"`
	Keep         bool `json:"keep,omitempty"` // a rollback leaves it
	// Unravels is for an undo in a rolling block that takes back the work of earlier steps too. Once it has begun, the
	// run goes forward again only after it has undone the host's whole turn.
	Unravels bool `json:"unravels,omitempty"`

	// Saves is set if the work saves a copy of data on the step's host. A run's status then tells of it.
	Saves *Snapshot `json:"saves,omitempty"`

	// AlsoDisrupts names the other services that are interrupted with it.
	AlsoDisrupts []string `json:"also_disrupts,omitempty"`
	// BringsIn is what would take effect besides the run's own edits.
	BringsIn []Unplanned `json:"-"`

	// Void says that Prior never began, so that the run has nothing to undo here. It goes with no work pending.
	Void bool `json:"-"`
	// Creates says that the outputs are known only after the work.
	Creates bool `json:"-"`
	// Maybe says that an earlier step may make the work needless, so that a plan cannot promise it.
	Maybe bool `json:"-"`
	// Stops says that a step with restart_on leaves its service down, which later steps may see.
	Stops bool `json:"-"`
	// EveryRun says that the playbook asks for this work in each run, so that a rehearsal expects to find it again.
	EveryRun bool `json:"-"`
	// Manual says that the work is the operator's, as Summary describes it. The run asks before it waits for that.
	Manual bool `json:"-"`
	// Stuck says why waiting will not end the pending work of an Attempt.
	Stuck string `json:"-"`
}

// Snapshot is a copy of data in the run's directory.
type Snapshot struct {
	Path    string `json:"path"`
	Restore string `json:"restore"` // the command that brings the data back
}

// Operation is one piece of a change's work: a [FileChange], a [Command] or a [Stream].
type Operation interface {
	operation()
}

func (FileChange) operation() {}
func (Command) operation()    {}
func (Stream) operation()     {}

// Stream makes commands as they are needed, so that together they can carry more than fits in memory.
// It stops at the first error of run, and returns it.
type Stream func(run func(Command) error) error

// Files returns the change's work if that is nothing but writes of files. Later steps of a plan see those.
func (c Change) Files() []FileChange {
	var files []FileChange
	for _, operation := range c.Work {
		file, ok := operation.(FileChange)
		if !ok {
			return nil
		}
		files = append(files, file)
	}
	return files
}

// Difference is one changed key or, if Key is empty, one changed text. A kind gives the whole of a text in Before and
// After, and the engine replaces the two with Unified wherever it shows or stores them.
type Difference struct {
	Subject string  `json:"subject,omitempty"` // such as a path
	Key     string  `json:"key,omitempty"`
	Before  *string `json:"before,omitempty"` // nil if absent
	After   *string `json:"after,omitempty"`
	Unified string  `json:"unified,omitempty"`

	// Private says that Before and After hold what a host keeps from its other users. Then nothing is shown but
	// Given: the lines of After that the playbook supplied, or words for a key's new value.
	Private bool   `json:"-"`
	Given   string `json:"-"`
}

// Texts returns Before and After, each empty if it is absent.
func (d Difference) Texts() (before, after string) {
	if d.Before != nil {
		before = *d.Before
	}
	if d.After != nil {
		after = *d.After
	}
	return before, after
}

// ConflictError says that someone else has changed what a step would undo.
type ConflictError struct {
	Subject string
	// Now is the subject's text, and Restored is what undoing it by force would leave.
	Now, Restored string
	Private       bool // see Difference
}

func (e *ConflictError) Error() string {
	return e.Subject + " has been changed by someone else since this run changed it. " +
		"Put that right by hand, or overwrite it with: migrate rollback --force"
}
