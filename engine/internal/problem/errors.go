// Package problem gives errors a place in a run, and turns them into what the engine returns.
package problem

import (
	"errors"

	"github.com/hashicorp/go-multierror"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
)

// HaltError stops a run where it is, with no rollback.
type HaltError struct {
	Reason string
	Cause  state.Cause
}

func (e *HaltError) Error() string { return e.Reason }

// IsHalt reports whether err wraps a [*HaltError].
func IsHalt(err error) bool {
	return errors.As(err, new(*HaltError))
}

// ErrInterrupted is the reason to halt when the operator asks for it.
var ErrInterrupted = &HaltError{Reason: "interrupted"}

// PauseError stops a run at a question that has no answer yet.
type PauseError struct{ Question state.Question }

func (e *PauseError) Error() string { return "paused for approval of " + e.Question.Name }

// At gives an error a place. It returns nil for nil.
func At(place state.Place, err error) error {
	if err == nil {
		return nil
	}
	return &placedError{place, err}
}

// In is At for a block as a whole.
func In(b *playbook.Block, err error) error {
	return At(state.Place{Block: b.Address()}, err)
}

// On is At for a host.
func On(host string, err error) error {
	return At(state.Place{Host: host}, err)
}

type placedError struct {
	place state.Place
	err   error
}

func (e *placedError) Error() string { return e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// Join is [errors.Join] for errors that must each stay a problem of their own.
func Join(errs ...error) error {
	return multierror.Append(nil, errs...).ErrorOrNil()
}
