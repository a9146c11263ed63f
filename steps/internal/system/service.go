package system

import (
	"context"
	"errors"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Service is the step that starts, stops or restarts a systemd unit, a static pod or a Docker container.
type Service struct {
	Unit  string `arg:"unit,required" doc:"A systemd unit, pod:MANIFEST, docker:CONTAINER or compose:PROJECT:SERVICE:FILE."`
	State string `arg:"state" words:"running stopped" doc:"What it must be."`

	Wait   bool `arg:"wait" doc:"If false, a start is done once it has been asked for. That suits the undo of a stop, if the service was not well before."`
	Reload bool `arg:"reload" doc:"Has systemd reload a running unit after the edits, in place of a restart. Follow it with a check that the new settings are in use."`
}

// ServiceKind defines the step "service".
func ServiceKind() kind.Kind {
	return kind.Kind{
		Name:     "service",
		Step:     &Service{State: "running", Wait: true},
		Scope:    kind.WholeHost,
		Restarts: true,
		Summary: "Starts or stops a service, and restarts or reloads it after edits. It is done when a new process " +
			"runs. Undone, it is in its earlier state, and restarts after the edits have been undone.",
		Example: `step "service" "app" {
  hosts = group.app
  unit  = "app"
  state = "running"
}
`,
	}
}

var (
	_ kind.PartialPlanner = (*Service)(nil)
	_ kind.Validator      = (*Service)(nil)
	_ kind.Reactor        = (*Service)(nil)
)

// PartialPlan implements kind.PartialPlanner.
func (s *Service) PartialPlan() kind.Change { return kind.Change{Disrupts: true} }

// Validate implements kind.Validator.
func (s *Service) Validate() error {
	if s.Reload && !daemon.Reloadable(daemon.Named(s.Unit)) {
		return errors.New("only a systemd unit can be reloaded. Remove reload = true, to have it restarted")
	}
	return nil
}

// Plan implements kind.Step.
func (s *Service) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := s.Validate(); err != nil {
		return kind.Change{}, kind.Permanent(err)
	}
	starts := (s.State == "running") == (req.Direction == kind.Forward)
	if starts && !s.Wait && req.Outcome != nil {
		return kind.Change{}, nil
	}
	return daemon.Named(s.Unit).Plan(ctx, req, daemon.Goal{Run: s.State == "running", Reload: s.Reload})
}

// ReactsTo implements kind.Reactor. The edit of a static pod's manifest is a restart, with or without this step.
func (*Service) ReactsTo(write kind.FileChange) bool { return daemon.ReplacesPod(write) }

// React implements kind.Reactor.
func (*Service) React(ctx context.Context, req kind.Request, write kind.FileChange) ([]kind.Unplanned, error) {
	return daemon.Named(daemon.PodPrefix+write.Old.Path).Audit(ctx, req)
}
