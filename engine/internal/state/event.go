package state

import (
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// EventType says what happened. Later releases may add types.
type EventType string

// Events that are journalled.
const (
	EventBegin          EventType = "begin"    // the run was created
	EventSession        EventType = "session"  // an apply, resume or rollback started
	EventTakeover       EventType = "takeover" // this controller has fenced the one before
	EventLost           EventType = "lost"     // the operator has vouched that Hosts are gone
	EventFound          EventType = "found"    // a host that was lost is part of the run again
	EventPrune          EventType = "prune"    // what the run has kept on its hosts is being removed
	EventLock           EventType = "lock"     // hosts are about to be locked
	EventPendingRestart EventType = "owe"      // an edit is about to make a restart pending
	EventIntent         EventType = "intent"   // a step is about to change a host
	EventDone           EventType = "done"     // a step was seen to have no work left
	// data was read, a check ended, or a block was skipped, perhaps as Message says
	EventResult   EventType = "result"
	EventClose    EventType = "close"    // a rolling block is finished with some hosts
	EventReach    EventType = "reach"    // the run arrived at a checkpoint
	EventApproval EventType = "approval" // consent was given
	EventPass     EventType = "pass"     // the run went beyond a checkpoint
	EventForget   EventType = "forget"   // blocks must run again before they count
	EventObserve  EventType = "observe"  // the run noted how it has left things
	EventEnd      EventType = "end"      // the session ended
)

// Events that are not.
const (
	EventStart   EventType = "start"   // a block began to look at a host or to change it, or a claim began
	EventFinish  EventType = "finish"  // and ended, in whatever way
	EventWait    EventType = "wait"    // something is taking a while, for the reason in Message
	EventAway    EventType = "away"    // a host does not answer, for the reason in Message
	EventBack    EventType = "back"    // and does again
	EventVerify  EventType = "verify"  // a gate or a check block held
	EventWatch   EventType = "watch"   // a watch probed for the first time, or its answer changed
	EventRetreat EventType = "retreat" // a rollback went back beyond a checkpoint
	EventFailure EventType = "failure" // the run failed, and will roll back to the checkpoint in Message
	EventWarning EventType = "warning" // something went wrong that does not stop the run
	EventCommand EventType = "command" // with Engine.Trace, the command in Message is about to run
)

// Event is one thing that happened in a run.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	Run  string    `json:"run,omitempty"` // empty until the run exists
	// Seq is the event's place in the journal, counted from 1, or 0. Nothing has
	// acted on the record yet when Observe sees it.
	Seq int `json:"seq,omitempty"`
	Place
	Direction kind.Direction `json:"direction,omitempty"`
	Message   string         `json:"message,omitempty"`
	Changed   bool           `json:"changed,omitempty"`  // with EventDone: the step had work
	Skipped   bool           `json:"skipped,omitempty"`  // with EventResult: the block did not run
	Holds     bool           `json:"holds,omitempty"`    // with EventWatch
	Problems  Problems       `json:"problems,omitempty"` // with EventFailure: why
	Hosts     []string       `json:"hosts,omitempty"`    // with EventLost
	// Public, with EventAway, names the variables whose values are no secret, so that a command can be repeated.
	Public []string `json:"-"`
	// Behind, with EventSession, counts the phases that come before those of the session's plan.
	Behind int `json:"behind,omitempty"`
}
