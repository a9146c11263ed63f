package kind

import "context"

// Applier is a step whose work cannot be said as operations, such as a call to an API.
type Applier interface {
	// Apply does the work that the latest Plan on the same value returned. The engine then leaves Work to it.
	Apply(context.Context, *Host, Change) error
}

// Validator is a kind that can refuse its arguments before any host is contacted.
type Validator interface {
	// Validate is called only if all of them are known, so the other methods cannot count on it.
	Validate() error
}

// Vetter is a step that may try its forward change out on the host, and refuse it. A plan never asks it.
type Vetter interface {
	// Vet is called at the step's turn, before the change or any restart for it is journalled. It may write only in
	// the run's directory, and must remove what it wrote. The next claim removes what is named *.scratch there.
	Vet(context.Context, Request, Writer, Change) error
}

// Ordered is a step whose work depends on its place in a for_each.
type Ordered interface {
	// Between is called before Plan with the other instances for the same host, done or not, in their order. Those
	// that are skipped or not yet known are left out.
	Between(earlier, later []Step)
}

// PartialPlanner is a step that can tell a plan something before all its arguments are known.
type PartialPlanner interface {
	// PartialPlan contacts no host. The arguments that are not known have their defaults.
	PartialPlan() Change
}

// FileReader is a step of the scope [Files] that knows beforehand which file of its host it reads.
// The files of such steps are read together, which saves round trips.
type FileReader interface {
	// Reads returns the name that Plan gives to ReadFile.
	Reads() string
}

// Guarded is a step whose Plan asks its host one thing, the guard: a command that succeeds if there is nothing to do.
// Its work must ask the same first, and then do nothing if that succeeds, which makes the next Plan [Change.Void].
//
// The guards of such steps are asked together, and each in the request that does its work. A step that has not begun
// may even be told without asking that its guard fails still. So Query may return no more than an exit status.
type Guarded interface {
	// Guard returns the command that Plan gives to Query.
	Guard() Command
}

// Reactor is a step that knows of files whose change restarts a program by itself, whichever step makes it.
// Its methods are called on the value that holds the kind's defaults, and must not change it.
type Reactor interface {
	ReactsTo(FileChange) bool
	// React says what that restart would bring in. The request is that of the step which makes the change.
	React(context.Context, Request, FileChange) ([]Unplanned, error)
}

// SettingsEditor is a step whose change takes effect only with a restart. Validation warns if none follows.
type SettingsEditor interface {
	EditsSettings()
}

// Preparer is a step that runs only if a later one has work.
type Preparer interface {
	Prepares()
}

// Volatile is a kind that observes something which changes by itself, as leadership does.
// A plan shows such a step as "may change", and a saved plan is not held to such data.
type Volatile interface {
	ChangesByItself()
}

// Gate is a check that is asked at other moments than most when it is a gate.
type Gate interface {
	GateTiming() GateTiming
}

// GateTiming is how a [Gate] differs from the others.
type GateTiming struct {
	// BeforeRetry has it asked even before hosts that an earlier attempt left half-changed. Its request is then
	// [Begun].
	BeforeRetry bool
	// BeforeReopening has it asked once in the plan of a finished run's rollback, if it is the first gate there. A
	// [Permanent] error then refuses the rollback before that holds any host.
	BeforeReopening bool
	// AfterTemporary has it asked only once the temporary steps are undone, as after_temporary = true does.
	AfterTemporary bool
}

// Foreseer is a check that can tell without asking any host that it will not hold. A plan that leaves it to the run
// still asks it that.
type Foreseer interface {
	// Foresee returns nil if the check may hold.
	Foresee(Request) error
}

// Scripted is a kind that runs a read-only command of the playbook's author.
// A plan lists that command even if only the run will get to it.
type Scripted interface {
	// ScriptArgument names the argument that holds the command.
	ScriptArgument() string
}

// PrivateData is data that may have read what its source keeps from other users. Unless its block says
// sensitive = false, such outputs are stored only on the host where they were read, and what may be a secret in them
// is shown nowhere.
type PrivateData interface {
	// Private is asked after Read.
	Private() bool
}
