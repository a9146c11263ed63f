package engine

import (
	"github.com/migrate/migrate/engine/internal/load"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// What a kind of your own needs most. Package [kind] has the rest, and explains these.
//
//nolint:revive // each is explained where it is defined
type (
	Kind       = kind.Kind
	Step       = kind.Step
	Check      = kind.Check
	Data       = kind.Data
	Request    = kind.Request
	Change     = kind.Change
	Difference = kind.Difference
	Host       = kind.Host
	Command    = kind.Command
	Direction  = kind.Direction
)

// The directions.
const (
	Forward  = kind.Forward
	Rollback = kind.Rollback
)

// Permanent marks an error that waiting, or an earlier step, will not cure.
func Permanent(err error) error {
	return kind.Permanent(err)
}

// What the verbs take and return. Package [plan] has the parts of a plan.
//
//nolint:revive // each is explained where it is defined
type (
	Variables   = load.Variables
	Plan        = plan.Plan
	Groups      = state.Groups
	Place       = state.Place
	Position    = state.Position
	Problem     = state.Problem
	Problems    = state.Problems
	Question    = state.Question
	Output      = state.Output
	Status      = state.Status
	State       = state.RunState
	Cause       = state.Cause
	Effect      = state.Effect
	WatchReport = state.WatchReport
	Report      = state.Report
	Session     = state.Session
	Approval    = state.Approval
	Action      = state.Action
	Arrival     = state.Arrival
	Loss        = state.Loss
	Snapshot    = state.Snapshot
	Holding     = store.Holding
	Event       = state.Event
	EventType   = state.EventType
)

// ErrNoRun is wrapped by the error for a run that cannot be found.
var ErrNoRun = store.ErrNoRun

// The states of a run.
const (
	Running      = state.Running
	Interrupted  = state.Interrupted
	Stopped      = state.Stopped
	Paused       = state.Paused
	AtCheckpoint = state.AtCheckpoint
	Reverted     = state.Reverted
	Done         = state.Done
	RolledBack   = state.RolledBack
	Abandoned    = state.Abandoned
	Unreadable   = state.Unreadable
)

// The causes of a stop.
const (
	LeftSavedPlan = state.LeftSavedPlan
	LostWork      = state.LostWork
	Fenced        = state.Fenced
)

// The types of events.
const (
	EventBegin          = state.EventBegin
	EventSession        = state.EventSession
	EventTakeover       = state.EventTakeover
	EventLost           = state.EventLost
	EventFound          = state.EventFound
	EventPrune          = state.EventPrune
	EventAway           = state.EventAway
	EventBack           = state.EventBack
	EventLock           = state.EventLock
	EventPendingRestart = state.EventPendingRestart
	EventIntent         = state.EventIntent
	EventDone           = state.EventDone
	EventResult         = state.EventResult
	EventClose          = state.EventClose
	EventReach          = state.EventReach
	EventApproval       = state.EventApproval
	EventPass           = state.EventPass
	EventForget         = state.EventForget
	EventObserve        = state.EventObserve
	EventEnd            = state.EventEnd
	EventStart          = state.EventStart
	EventFinish         = state.EventFinish
	EventWait           = state.EventWait
	EventVerify         = state.EventVerify
	EventWatch          = state.EventWatch
	EventRetreat        = state.EventRetreat
	EventFailure        = state.EventFailure
	EventWarning        = state.EventWarning
	EventCommand        = state.EventCommand
)
