package sched

import (
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Executor is the scheduler's one way to the world. The runner changes hosts and journals that. The planner changes an
// overlay, and lists what it is told. Tasks that are handed over together may be worked on in parallel.
type Executor interface {
	// State is what the records so far add up to.
	State() *state.State
	// Record adds records to that.
	Record(records ...state.Record) error
	// Halted returns the reason to stop at this point, if there is one.
	Halted() error
	// Excuse takes an error in an expression, and returns nil if the scheduler should go on without the block.
	Excuse(err error) error
	// Announce tells of a milestone.
	Announce(Milestone)

	// Read and Check return a result for each task of data or of a check.
	Read(tasks []*task.Task) ([]*state.Result, error)
	Check(tasks []*task.Task) ([]*state.Result, error)
	// Gate returns once each task of a gate holds.
	Gate(tasks []*task.Task, call GateCall) error
	// Soak lets time pass after a batch. It calls ask now and then, and at the end, and stops if that fails.
	Soak(in task.Scope, duration time.Duration, ask func() error) error
	// StartWatches starts those that need no result from this block or a later one.
	StartWatches(next *playbook.Block) error

	// Plan sets the change of each task of a step.
	Plan(tasks []*task.Task, direction kind.Direction) error
	// Inspect is Plan in the forward direction, for an answer that leads to no change.
	Inspect(tasks []*task.Task) error
	// PlanRestarts is Plan and Admit for restarts that edits are about to make pending.
	PlanRestarts(restarts, edits []*task.Task, direction kind.Direction) error
	// RequireApproved refuses changes that the accepted plan did not show.
	RequireApproved(tasks []*task.Task) error
	// Admit refuses changes that would bring in, or interrupt, what the operator has not agreed to.
	Admit(tasks []*task.Task, direction kind.Direction) error
	// Ask gets and records consent for a block. Without it, the error is a [*problem.PauseError].
	Ask(b *playbook.Block, question state.Question) error
	// Apply makes the records durable, then makes the tasks' changes, and finishes each once it is seen to be done.
	// It may withdraw a task that Plan has marked as planned ahead, and does not do so twice.
	Apply(tasks []*task.Task, records []state.Record, direction kind.Direction) error
	// Finish records that a task has no work left.
	Finish(t *task.Task, direction kind.Direction) error
	// Recheck refuses if a finished step has lost its work.
	Recheck() error

	// EarlierRuns lists other runs on the same hosts, newest first.
	EarlierRuns() []*state.History
	// Lookahead returns an executor that goes on from here on a copy of the state, and changes nothing.
	Lookahead() Executor
	// Verify has the checks of a rollback asked, by calling ask with an executor whose records are thrown away.
	Verify(checks []*playbook.Block, ask func(Executor) error) error
	// Parallel runs do(0) to do(n-1), which share no executor, to their ends.
	Parallel(n int, do func(i int))
}

// GateCall is the occasion on which a gate is asked.
type GateCall struct {
	Direction kind.Direction
	Batch     []string
	Phase     kind.Phase // Begun before hosts that an earlier attempt left half-changed
	When      string     // "before" or "after"
	// Explain words the error of a gate that does not hold.
	Explain func(error) error
	// Faltered, if set, hears each time that the gate is asked and does not hold yet. Calls may be concurrent.
	Faltered func(error)
}

// Milestone is a point in the procedure that a plan lists or a run reports.
type Milestone struct {
	Type      MilestoneType
	Block     *playbook.Block
	Direction kind.Direction

	Batch        []string        // BatchBegins
	Soak         time.Duration   // BatchBegins
	Tasks        []*task.Task    // CheckSkipped
	Reason       string          // CheckSkipped, GateSkipped
	Question     *state.Question // CheckpointReached, if it asks
	Irreversible bool            // of a checkpoint
}

// MilestoneType says what has happened.
type MilestoneType int

// The milestones.
const (
	BatchBegins MilestoneType = iota
	CheckSkipped
	GateSkipped
	CheckpointReached
	CheckpointUndone
)
