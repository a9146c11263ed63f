// Package kind is what the author of a step, a check or data needs.
//
// A kind is a struct with tagged fields. A step plans a [Change], a check says whether something holds, and data
// looks something up. Each is given a [Request].
package kind

import (
	"context"
	"errors"
)

// Kind is a sort of step, check or data. Exactly one of Step, Check, Data and Computed is set, to a pointer to a
// struct that holds the defaults. The engine copies that struct for each host and key, and fills in the arguments.
//
// These tags describe the struct's fields:
//
//	arg:"name"           an argument; "name,required" if it must be given
//	words:"a b"          the values that the argument may take
//	argv:"list"          the argument becomes a command line if it is a list, so a secret in it is refused
//	out:"name"           an output, read after Plan or Read
//	out:"name,volatile"  one that may change without making a saved plan stale
//	out:"name,public"    one that is no secret even when the others are
//	doc:"..."            the description of an argument or an output
//
// Fields are strings, bools, numbers, slices, maps, structs with json tags, text unmarshalers, or JSON unmarshalers,
// which take a value of any type.
type Kind struct {
	Name     string
	Step     Step
	Check    Check
	Data     Data
	Computed Computed

	// Summary and Example, which is HCL, explain the kind. Subject files it with others.
	Subject, Summary, Example string

	// Scope is what the kind observes and changes.
	Scope Scope
	// OneOf lists sets of arguments, each of which needs exactly one.
	OneOf [][]string
	// Restarts gives a step the argument restart_on. See [Request.PendingRestart].
	Restarts bool
	// BuiltIn marks the kinds that come with migrate. Leave it unset: a kind without it takes the place of a built-in
	// one of the same name, except in the playbooks that come with migrate.
	BuiltIn bool
}

// Scope is a kind's promise about what it observes and changes. The narrower it is, the more a plan can be sure of.
//
// Every scope but [Anything] also promises that only steps on the kind's own host affect what it observes, and that
// it sees edited files only through [Reader.ReadFile].
type Scope int

const (
	// Anything promises nothing, as for a command of the playbook's author.
	Anything Scope = iota
	// WholeHost is for a step that may change anything on its host, as the start of a service may.
	WholeHost
	// Files is for a step that only writes the files in its change's Work.
	Files
	// Resource is for one thing that kinds of other scopes do not observe, such as an object behind an API.
	Resource
)

// Step changes something. To undo it, the engine plans it in the [Rollback] direction, on a value that holds the
// outputs that the step last had.
type Step interface {
	// Plan observes, and says what work remains. Once that has been done, Plan is polled until none does.
	Plan(context.Context, Request) (Change, error)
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

// Computed is data whose outputs follow from its arguments alone. Its block takes no hosts and is not stored: like a
// local, it is worked out whenever it is used.
type Computed interface {
	Compute() error
}

// ErrUnknownOutcome is wrapped by the error of a change whose reply was lost.
// The engine then waits for the host to go quiet, and plans again.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// Permanent marks an error that waiting, or an earlier step, will not cure.
func Permanent(err error) error {
	return permanentError{err}
}

// IsPermanent reports whether err has been through [Permanent].
func IsPermanent(err error) bool {
	return errors.As(err, new(permanentError))
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// TryAgain marks an error of Apply that waiting may cure. The engine calls Apply again until the step's time is up.
func TryAgain(err error) error {
	return tryAgainError{err}
}

// IsTryAgain reports whether err has been through [TryAgain].
func IsTryAgain(err error) bool {
	return errors.As(err, new(tryAgainError))
}

type tryAgainError struct{ error }

func (e tryAgainError) Unwrap() error { return e.error }
