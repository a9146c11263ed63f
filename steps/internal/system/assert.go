package system

import (
	"context"
	"errors"

	"github.com/migrate/migrate/engine/kind"
)

// Assert is the check that an expression holds.
type Assert struct {
	Condition bool   `arg:"condition,required" doc:"Expression that must be true."`
	Message   string `arg:"message,required" doc:"Error message for a false condition: what is wrong, and what to do."`
}

// AssertKind defines the check "assert".
func AssertKind() kind.Kind {
	return kind.Kind{
		Name:    "assert",
		Check:   &Assert{},
		Summary: "Passes when an expression is true. The check is not retried.",
		Example: `check "assert" "enough" {
  via       = "local"
  condition = length(group.app) >= 2
  message   = "One host would mean an outage. Add another to the group app."
}
`,
	}
}

// Check implements kind.Check.
func (a *Assert) Check(context.Context, kind.Request) error {
	if a.Condition {
		return nil
	}
	return kind.Permanent(errors.New(a.Message))
}
