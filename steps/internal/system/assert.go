package system

import (
	"context"
	"errors"

	"github.com/migrate/migrate/engine"
)

// Assert is the check that an expression holds.
type Assert struct {
	Condition bool   `arg:"condition,required" doc:"What must be true."`
	Message   string `arg:"message,required" doc:"What is wrong if it is not, and what to do."`
}

// Check implements engine.Check.
func (a *Assert) Check(context.Context, engine.Request) error {
	if a.Condition {
		return nil
	}
	return engine.Permanent(errors.New(a.Message))
}
