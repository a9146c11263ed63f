package system

import (
	"context"
	"errors"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Manual is the step whose work only the operator can do.
type Manual struct {
	Instruction string            `arg:"instruction,required" doc:"Instruction for the operator."`
	DoneWhen    Script            `arg:"done_when,required" argv:"list" doc:"Read-only command that succeeds once the operator has done the work."`
	Env         map[string]string `arg:"env" doc:"Environment variables for done_when."`
	Disrupts    bool              `arg:"disrupts" doc:"Whether the work interrupts service."`
}

// ManualKind defines the step "manual".
func ManualKind() kind.Kind {
	return kind.Kind{
		Name: "manual",
		Step: &Manual{},
		Summary: "Pauses for the operator to do something, on each host in turn, and continues once `done_when` " +
			"passes. If approved in advance, waits for `done_when` until the timeout. A rollback does not undo the " +
			"work.",
		Example: `step "manual" "cable" {
  hosts       = group.app[0]
  instruction = "Plug the second network into ${host.name}."
  done_when   = "grep -qx up /sys/class/net/eth1/operstate"
  timeout     = "1h"
}
`,
	}
}

// Plan implements kind.Step.
func (m *Manual) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if req.Direction == kind.Rollback {
		return kind.Change{}, nil
	}
	_, err := req.Host.Query(ctx, kind.Command{Script: string(m.DoneWhen), Env: m.Env, Authored: string(m.DoneWhen)})
	if !errors.As(err, new(*kind.ExitError)) {
		return kind.Change{}, err
	}
	return kind.Change{
		Pending:  true,
		Manual:   true,
		Keep:     true,
		Disrupts: m.Disrupts,
		Summary:  strings.TrimSpace(m.Instruction),
	}, nil
}
