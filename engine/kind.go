package engine

import (
	"context"
	"encoding/json"
	"errors"
)

// Kind is a sort of step, check or data. Exactly one of Step, Check and Data is
// set, to a pointer to a struct that holds the defaults. The engine copies that
// struct for each host and key, and fills in the arguments.
//
// A field tagged `arg:"name"` or `arg:"name,required"` is an argument, and
// `words:"a b"` lists the values that it may take. A field tagged `out:"name"`
// is an output, read after Plan or Read. `out:"name,volatile"` is one that may
// change without making a saved plan stale, and `out:"name,public"` one that is
// no secret even when the others are. `doc:"..."` describes either. `argv:"list"` marks an
// argument that becomes a command line if it is a list, so that a secret in it is refused. Fields are strings, bools,
// numbers, slices, maps, structs with json tags, text unmarshalers, or JSON
// unmarshalers, which take a value of any type.
type Kind struct {
	Name  string
	Step  Step
	Check Check
	Data  Data

	// Summary and Example, which is HCL, explain the kind. Subject files it with others.
	Subject, Summary, Example string

	// OneOf lists sets of arguments, each of which needs exactly one.
	OneOf [][]string
	// Isolated promises that only steps on its own host affect what the kind
	// observes, and that it sees edited files only through ReadFile. A plan can
	// then rely on its answer after an earlier edit.
	Isolated bool
	// Transparent promises that the step changes nothing that an Isolated kind observes.
	Transparent bool
	// Restarts gives a step the argument restart_on. See [Request.Owed].
	Restarts bool
	// Configures says that the step edits settings, so that validation warns if no restart follows.
	Configures bool
	// Prepares makes a step run only if a later one has work.
	Prepares bool
	// JudgesOpen has a gate asked even before a host that an earlier attempt left
	// half-changed, which other gates skip. See [Request.Open].
	JudgesOpen bool
	// AfterTemporary has a gate asked only once the batch's temporary steps are undone, as after_temporary = true does.
	AfterTemporary bool
	// Volatile says that what the kind observes changes by itself, as leadership
	// does. A plan shows such a step as "may change", and holds nobody to such data.
	Volatile bool
	// Shell promises that Apply changes things only through Run and WriteFile.
	// Those carry the journal to the host, which saves the step a round trip.
	Shell bool
	// Authored names the argument that holds a read-only command of the author's.
	// A plan lists it even if only the run will get to it.
	Authored string
}

// Step changes something. Undoing it is Plan in the Rollback direction, then Apply,
// on a value that holds the outputs that the step last had.
type Step interface {
	// Plan observes, and says what work remains. After Apply it is polled until none does.
	Plan(context.Context, Request) (Change, error)
	// Apply does the work that the latest Plan on the same value returned.
	Apply(context.Context, *Host, Change) error
}

// Sketcher is a Step that can tell a plan something before all its arguments are known.
type Sketcher interface {
	// Sketch contacts no host. The arguments that are not known have their defaults.
	Sketch() Change
}

// Validator is a kind that can refuse its arguments before any host is contacted.
type Validator interface {
	// Validate is called only if all of them are known, so the other methods cannot count on it.
	Validate() error
}

// Check says whether something holds, by returning nil or the reason why not.
// It is polled until it holds, times out or returns a [Permanent] error.
type Check interface {
	Check(context.Context, Request) error
}

// Data looks something up, and stores it in its outputs.
type Data interface {
	Read(context.Context, Request) error
}

// PrivateData is Data that may have read what its source keeps from other users. Unless its block says sensitive = false,
// such outputs are stored only on the host where they were read, and what may be a secret in them is shown nowhere.
type PrivateData interface {
	// Private is asked after Read.
	Private() bool
}

// Direction is the way that a run or a step is going.
type Direction string

// The directions.
const (
	Forward  Direction = "forward"
	Rollback Direction = "rollback"
)

// Request is what a kind is told. The fields after Sensitive are for steps or gates.
type Request struct {
	Host      *Reader // where the block runs
	Subject   string  // the host that it is repeated for, if any
	Direction Direction
	Sensitive bool // the block is data with sensitive = true, or a step with a sensitive argument

	// Run names the run. In the plan of one that does not exist yet, it is "RUN".
	Run string
	// ID tells this step, host and key from the others of the run. It is safe in a file name.
	ID string
	// Prior is the forward change that this run has journalled, if any, with the
	// undo data of its first intent. It is never nil in a Rollback.
	Prior *Change
	// Incomplete says that Prior was never seen to be done.
	Incomplete bool
	// Attempt is the change in this direction that was last handed to Apply, and
	// is not yet seen to be done.
	Attempt *Change
	// Owed is set once a step in restart_on has work. It is what this step planned
	// just before that work began, or an empty Change for that very Plan.
	Owed *Change
	// Force says to undo even what someone else has changed since.
	Force bool
	// Own is set if the kind Restarts and the engine is about to let it go ahead. Plan then fills in
	// BringsIn and AlsoDisrupts, which it can spare itself while it is polled.
	Own *OwnWork

	// Batch is the hosts that a gate is about to let change, or has.
	Batch []string
	// Open says that an earlier attempt left Batch half-changed, so that it may be
	// unhealthy. To a step it says that no gate or Plan has yet vouched for Prior.
	Open bool
}

// Change is what a step would do. All but Files is journalled, so Undo must hold no secret unless it is a PrivateUndo.
type Change struct {
	Pending bool `json:"pending,omitempty"`
	// Summary and Diff describe the work. If none is pending, they may describe
	// what the step would do if that changed before its turn.
	Summary string       `json:"summary,omitempty"`
	Diff    []Difference `json:"diff,omitempty"`
	// Reversal is to a rollback of this change what Summary is to the change.
	Reversal string `json:"reversal,omitempty"`
	// Leaves is what will remain even after that.
	Leaves string `json:"leaves,omitempty"`
	// Warnings are what a reviewer should know before agreeing to it.
	Warnings []string `json:"warnings,omitempty"`

	// Undo is what a Plan in reverse will need, known before Apply. It must stay
	// readable by later releases, so it should carry a version. If a step is tried
	// again, the first Undo is kept, unless the later one AmendsUndo.
	Undo       json.RawMessage `json:"undo,omitempty"`
	AmendsUndo bool            `json:"amends_undo,omitempty"`
	// PrivateUndo has Undo stored only on the step's host, and not in the journal. Such a step is given it in Prior alone.
	PrivateUndo bool `json:"-"`

	Disrupts     bool `json:"disrupts,omitempty"` // interrupts a service
	Irreversible bool `json:"irreversible,omitempty"`
	Keep         bool `json:"keep,omitempty"` // a rollback leaves it

	// AlsoDisrupts names the other services that are interrupted with it.
	AlsoDisrupts []string `json:"also_disrupts,omitempty"`
	// BringsIn is what would take effect besides the run's own edits.
	BringsIn []Unplanned `json:"-"`

	// Void says that Prior never began, so that the run has nothing to undo here. It goes with no work pending.
	Void bool `json:"-"`
	// Creates says that the outputs are known only after Apply.
	Creates bool `json:"-"`
	// Maybe says that an earlier step may make the work needless, so that a plan cannot promise it.
	Maybe bool `json:"-"`
	// Stuck says why waiting will not end the pending work of an Attempt.
	Stuck string `json:"-"`
	// Files, if set, is the whole effect of the change. Later steps of a plan see it.
	Files []FileChange `json:"-"`
}

// Difference is one changed key or, if Key is empty, one changed text. A kind
// gives the whole of a text in Before and After, and the engine replaces the
// two with Unified.
type Difference struct {
	Subject string  `json:"subject,omitempty"` // such as a path
	Key     string  `json:"key,omitempty"`
	Before  *string `json:"before,omitempty"` // nil if absent
	After   *string `json:"after,omitempty"`
	Unified string  `json:"unified,omitempty"`

	// Private says that Before and After hold what a host keeps from its other users. Then
	// nothing is shown but Given: the lines of After that the playbook supplied, or words for a key's new value.
	Private bool   `json:"-"`
	Given   string `json:"-"`
}

// ErrUnknownOutcome is wrapped by the error of an Apply whose reply was lost.
// The engine then waits for the host to go quiet, and plans again.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// Permanent marks an error that waiting, or an earlier step, will not cure.
func Permanent(err error) error {
	return permanent{err}
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

func isPermanent(err error) bool {
	return errors.As(err, new(permanent))
}
