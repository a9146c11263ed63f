package system

import (
	"context"
	"errors"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Manual is the step whose work only the operator can do.
type Manual struct {
	Instruction string            `arg:"instruction,required" doc:"What to do."`
	DoneWhen    Script            `arg:"done_when,required" argv:"list" doc:"A read-only command that succeeds once that is done."`
	Env         map[string]string `arg:"env" doc:"Variables for that command."`
	Disrupts    bool              `arg:"disrupts" doc:"Says that the work interrupts a service."`
}

// ManualKind defines the step "manual".
func ManualKind() kind.Kind {
	return kind.Kind{
		Name: "manual",
		Step: &Manual{},
		Summary: "Pauses for the operator to do something, on each host in turn, and goes on once it sees the " +
			"result. If it is approved beforehand, it waits for that until its timeout. A rollback leaves it.",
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
