package kind

import "time"

// Unplanned is a change that is not the run's, has yet to take effect, and would take effect through a step.
// The engine refuses the step until the operator approves that change by name.
type Unplanned struct {
	Kind    string // a word for the sort of change, such as "pending-change"
	Subject string // such as a path
	// Version tells this change of Subject from the next, so that an approval covers only this one.
	// It must give no secret away.
	Version string
	Problem string // a sentence that names Subject
	Cure    string // a sentence on how to make the change go away
	// Forbidden says that going on is never right, so that no approval is offered.
	Forbidden bool
}

// OwnWork is what a run has done on a host, and is about to do.
// A restart needs it to tell the run's changes from the [Unplanned].
type OwnWork struct {
	Writes   []FileChange // those that follow at once, and make the restart pending
	Attempts []Attempt    // what the journal has, oldest first, undone or not
	Planned  []Change     // in a plan, the changes before this one, with their Work
}

// Attempt is one try of a step on a host, in either direction.
type Attempt struct {
	Change    Change // as the journal has it
	Direction Direction
	Paths     []string // the files that the step writes
	// Restores says that the rollback which is under way will put Paths back before the restart.
	Restores bool
	// Opaque says that the step may have changed anything between From and To, by the controller's clock.
	Opaque   bool
	From, To time.Time
}
