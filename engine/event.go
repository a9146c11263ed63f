package engine

import "time"

// EventType says what happened. Later releases may add types.
type EventType string

// Events that are journalled.
const (
	EventBegin    EventType = "begin"    // the run was created
	EventSession  EventType = "session"  // an apply, resume or rollback started
	EventTakeover EventType = "takeover" // this controller has shut out the one before
	EventLock     EventType = "lock"     // hosts are about to be locked
	EventOwe      EventType = "owe"      // an edit is about to make a restart due
	EventIntent   EventType = "intent"   // a step is about to change a host
	EventDone     EventType = "done"     // a step was seen to have no work left
	EventResult   EventType = "result"   // data was read, a check ended, or a block was skipped; of a skipped check, Message says why
	EventClose    EventType = "close"    // a rolling block is finished with some hosts
	EventReach    EventType = "reach"    // the run arrived at a checkpoint
	EventApproval EventType = "approval" // consent was given
	EventPass     EventType = "pass"     // the run went beyond a checkpoint
	EventForget   EventType = "forget"   // blocks must run again before they count
	EventObserve  EventType = "observe"  // the run noted how it has left things, to tell later what others have done
	EventEnd      EventType = "end"      // the session ended
)

// Events that are not.
const (
	EventStart   EventType = "start"   // a block began to look at a host or to change it, or a host is being claimed; also while planning
	EventFinish  EventType = "finish"  // and ended, in whatever way
	EventWait    EventType = "wait"    // something is taking a while, for the reason in Message
	EventVerify  EventType = "verify"  // a gate or a check block held
	EventWatch   EventType = "watch"   // a watch probed for the first time, or its answer changed
	EventRetreat EventType = "retreat" // a rollback went back beyond a checkpoint, into the phase that it ends
	EventFailure EventType = "failure" // the run failed, and is about to roll back to the checkpoint in Message
	EventWarning EventType = "warning" // something went wrong that does not stop the run
	EventCommand EventType = "command" // the command in Message is about to run on the host; only with Engine.Trace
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
	Direction Direction `json:"direction,omitempty"`
	Message   string    `json:"message,omitempty"`
	Changed   bool      `json:"changed,omitempty"`  // with EventDone: the step had work
	Skipped   bool      `json:"skipped,omitempty"`  // with EventResult: the block did not run
	Holds     bool      `json:"holds,omitempty"`    // with EventWatch
	Problems  Problems  `json:"problems,omitempty"` // with EventFailure: why
	// Behind, with EventSession, counts the phases that come before those of the session's plan.
	Behind int `json:"behind,omitempty"`
}

// Place is a block, and the host and key that it is repeated for. Any part may be empty.
type Place struct {
	Block string `json:"block,omitempty"` // its address, such as step.port or module.san.check.ready
	Host  string `json:"host,omitempty"`
	Key   string `json:"key,omitempty"`
}

func (s *session) emit(event Event) {
	s.observing.Lock()
	defer s.observing.Unlock()
	if s.Observe != nil {
		if event.Time.IsZero() {
			event.Time = time.Now()
		}
		event.Run, event.Message = s.header.Run, s.secrets.redact(event.Message)
		if event.Type == EventSession {
			event.Behind = s.state.behind()
		}
		s.Observe(event)
	}
}

// behind counts the checkpoints that a run has passed, or that its rollback will leave standing.
func (s *state) behind() (n int) {
	for i, c := range s.checkpoints {
		if s.goal.Direction == Rollback && c.label == s.goal.Checkpoint || s.goal.Direction == Forward && s.of(c.address).marked(passed, nil) {
			n = i + 1
		}
	}
	return n
}

func (s *session) waiting(at Place) func(error) {
	return func(reason error) { s.emit(Event{Type: EventWait, Place: at, Message: reason.Error()}) }
}

// busy announces work that may take a while, and returns what announces its end.
func (s *session) busy(at Place, direction Direction) (done func()) {
	s.emit(Event{Type: EventStart, Place: at, Direction: direction})
	return func() { s.emit(Event{Type: EventFinish, Place: at, Direction: direction}) }
}
