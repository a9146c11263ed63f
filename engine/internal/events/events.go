// Package events tells a run's observer what happens.
package events

import (
	"sync"

	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Stream hands events to an observer, one at a time and without secrets.
type Stream struct {
	Observe  func(state.Event) // may be nil
	Secrets  *secret.Set
	Platform platform.Platform
	Run      string // empty until the run exists

	mu sync.Mutex
}

// Emit returns once the observer has seen the event.
func (s *Stream) Emit(event state.Event) {
	if s.Observe == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Time.IsZero() {
		event.Time = s.Platform.Now()
	}
	event.Run = s.Run
	s.Observe(s.Secrets.Event(event))
}

// Warn tells of something that does not stop the run.
func (s *Stream) Warn(at state.Place, message string) {
	s.Emit(state.Event{Type: state.EventWarning, Place: at, Message: message})
}

// Waiting returns what [platform.Poll] needs to say why something takes a while.
func (s *Stream) Waiting(at state.Place) func(error) {
	return func(reason error) { s.Emit(state.Event{Type: state.EventWait, Place: at, Message: reason.Error()}) }
}

// Busy announces work that may take a while, and returns what announces its end.
func (s *Stream) Busy(at state.Place, direction kind.Direction) (done func()) {
	s.Emit(state.Event{Type: state.EventStart, Place: at, Direction: direction})
	return func() { s.Emit(state.Event{Type: state.EventFinish, Place: at, Direction: direction}) }
}
