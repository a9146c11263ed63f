package kind

import "time"

// Direction is the way that a run or a step is going.
type Direction string

// The directions.
const (
	Forward  Direction = "forward"
	Rollback Direction = "rollback"
)

// Phase is how far the run has come with a step's forward change, or with the hosts that a gate is asked about.
type Phase int

const (
	// Fresh says that the run has not touched it.
	Fresh Phase = iota
	// Begun says that the change was begun and not seen to be done, so the host may be half-changed.
	Begun
	// Ungated says that the change was seen to be done, and the gates of its rolling block have yet to hold after it.
	Ungated
	// Finished says that it was seen to be done, and any gates have held.
	Finished
)

// Request is what a kind is told.
type Request struct {
	Host      Reader // where the block runs
	Subject   string // the host that it is repeated for, if any
	Direction Direction
	Phase     Phase
	Sensitive bool // the block is data with sensitive = true, or a step with a sensitive argument

	// Planning says that the answer is only for a plan to show, so that no work follows from it.
	Planning bool
	// RollingBack says that the run is going back. A temporary step is done then too, in the Forward direction.
	RollingBack bool
	// Temporary says that the step's change is undone at the end of the host's turn.
	Temporary bool

	// Folder is where the block's relative paths on the controller start: its playbook's folder, or for a bundled one
	// the folder where the run was started.
	Folder string
	// FollowsEdits says that the step has restart_on, whether or not those steps have work.
	FollowsEdits bool

	// Run names the run. In the plan of one that does not exist yet, it is "RUN".
	Run string
	// ID tells this step, host and key from the others of the run. It is safe in a file name.
	ID string

	// Prior is the step's forward change as the journal has it, with the undo data of its first attempt.
	// It is nil only if the step is Fresh, so never in a Rollback.
	Prior *Change
	// Attempt is the change in this direction that was last begun, and is not yet seen to be done.
	Attempt *Change
	// Outcome is set once this process has done the work of Attempt with no error.
	Outcome *Outcome
	// Force says to undo even what someone else has changed since.
	Force bool

	// PendingRestart is set once a step in restart_on has work. It is what this step planned just before that work
	// began, or an empty Change for that very Plan.
	PendingRestart *Change
	// Own is set if the kind Restarts and the engine is about to let it go ahead. Plan then fills in BringsIn and
	// AlsoDisrupts, which it can spare itself while it is polled.
	Own *OwnWork

	// Batch is the hosts that a gate is about to let change, or has.
	Batch []string
}

// Outcome is what came of a change's work.
type Outcome struct {
	Output string // of its last command
	Ended  time.Time
}
