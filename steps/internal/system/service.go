package system

import (
	"context"
	"errors"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Service is the step that starts, stops or restarts a systemd unit, a static pod or a Docker container.
type Service struct {
	Unit  string `arg:"unit,required" doc:"A systemd unit, pod:MANIFEST or docker:CONTAINER."`
	State string `arg:"state" words:"running stopped" doc:"What it must be."`

	Reload bool `arg:"reload" doc:"Has systemd reload a running unit after the edits, in place of a restart. Follow it with a check that the new settings are in use."`

	// ToleratesCrashes waits on while a unit that has crashed is started again.
	ToleratesCrashes bool

	work engine.Command
}

var (
	_ engine.Sketcher  = (*Service)(nil)
	_ engine.Validator = (*Service)(nil)
	_ engine.Reactor   = (*Service)(nil)
)

// Sketch implements engine.Sketcher.
func (s *Service) Sketch() engine.Change { return engine.Change{Disrupts: true} }

// Validate implements engine.Validator.
func (s *Service) Validate() error {
	if s.Reload && !daemon.Reloadable(daemon.Named(s.Unit)) {
		return errors.New("only a systemd unit can be reloaded. Remove reload = true, to have it restarted")
	}
	return nil
}

// Plan implements engine.Step.
func (s *Service) Plan(ctx context.Context, req engine.Request) (change engine.Change, err error) {
	if err := s.Validate(); err != nil {
		return change, engine.Permanent(err)
	}
	change, s.work, err = daemon.Named(s.Unit).Plan(ctx, req, daemon.Goal{Run: s.State == "running", ToleratesCrashes: s.ToleratesCrashes, Reload: s.Reload})
	return change, err
}

// ReactsTo implements engine.Reactor. The edit of a static pod's manifest is a restart, with or without this step.
func (*Service) ReactsTo(write engine.FileChange) bool { return daemon.ReplacesPod(write) }

// React implements engine.Reactor.
func (*Service) React(ctx context.Context, req engine.Request, write engine.FileChange) ([]engine.Unplanned, error) {
	return daemon.Named(daemon.PodPrefix+write.Old.Path).Audit(ctx, req)
}

// Apply implements engine.Step.
func (s *Service) Apply(ctx context.Context, host *engine.Host, _ engine.Change) error {
	_, err := host.Run(ctx, s.work)
	return err
}
