package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Service is the step that starts, stops or restarts a systemd unit, a static pod or a Docker container.
type Service struct {
	Unit  string `arg:"unit,required" doc:"Service to manage: a systemd unit, pod:MANIFEST, docker:CONTAINER or compose:PROJECT:SERVICE:FILE."`
	State string `arg:"state" words:"running stopped" doc:"State that the service must be in. By default running, unless the step only sets enabled."`

	Enabled *bool  `arg:"enabled" doc:"Whether a systemd unit starts at boot."`
	Restart bool   `arg:"restart" doc:"Whether to restart the service once in every run, or to reload it if reload is set. A rollback does not repeat this."`
	Since   Moment `arg:"since" doc:"Time in RFC 3339 format, for restart. A process that has started since then is not restarted."`

	Wait   bool `arg:"wait" doc:"Whether to wait for the service to start. If false, requesting the start is enough, which suits undoing the stop of a service that was already unhealthy."`
	Reload bool `arg:"reload" doc:"Whether systemd reloads a running unit after the edits, instead of restarting it. Follow the step with a check that the new settings are in use."`
}

// ServiceKind defines the step "service".
func ServiceKind() kind.Kind {
	return kind.Kind{
		Name:     "service",
		Step:     &Service{Wait: true},
		Scope:    kind.WholeHost,
		Restarts: true,
		Summary: "Starts, stops, enables or disables a service, and restarts or reloads it after edits or on " +
			"request. A start or restart is done when a new process is running. Undo restores the earlier state, and " +
			"restarts the service after the edits have been undone.",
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
	isUnit := daemon.Reloadable(daemon.Named(s.Unit))
	switch {
	case s.Reload && !isUnit:
		return errors.New("only a systemd unit can be reloaded. Remove reload = true, to have it restarted")
	case s.Enabled != nil && !isUnit:
		return errors.New("only a systemd unit can be enabled or disabled. Remove enabled")
	case s.Restart && s.State == stopped:
		return errors.New("a service that is stopped cannot be restarted. Remove restart or state")
	case !s.Since.IsZero() && (!s.Restart || s.Reload):
		return errors.New("since says which restart counts, so it goes with restart = true, and not with reload")
	}
	return nil
}

// Plan implements kind.Step.
func (s *Service) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := s.Validate(); err != nil {
		return kind.Change{}, kind.Permanent(err)
	}
	if s.Enabled == nil {
		return s.planProcess(ctx, req)
	}
	boot, err := undo.Plan[string](ctx, req, "whether "+s.Unit+" starts at boot", atBoot{s.Unit, *s.Enabled})
	if err != nil || (s.State == "" && !s.Restart && !req.FollowsEdits) {
		return boot, err
	}
	// A change with no undo data has not touched the process.
	untouched := req.Prior != nil && req.Prior.Undo == nil
	if untouched && req.Direction == kind.Rollback {
		return boot, nil
	}
	if req.Attempt != nil && req.Attempt.Undo == nil {
		req.Attempt = nil
	}
	process, err := s.planProcess(ctx, req)
	process.AmendsUndo = untouched
	return undo.Together(req, boot, process), err
}

const stopped = "stopped"

func (s *Service) planProcess(ctx context.Context, req kind.Request) (kind.Change, error) {
	goal := daemon.Goal{Run: s.State != stopped, Reload: s.Reload}
	starts := goal.Run == (req.Direction == kind.Forward)
	if starts && !s.Wait && req.Outcome != nil {
		return kind.Change{}, nil
	}
	requested, err := s.isRequested(ctx, req)
	if err != nil {
		return kind.Change{}, err
	}
	if requested {
		req.PendingRestart = &kind.Change{}
		goal.Requested = true
	}
	change, err := daemon.Named(s.Unit).Plan(ctx, req, goal)
	stopsNow := err == nil && change.Pending && !goal.Run && req.Direction == kind.Forward
	if stopsNow && req.Temporary && req.Own != nil {
		change.BringsIn, err = s.auditBeforeStop(ctx, req, change.AlsoDisrupts)
	}
	if requested && !req.FollowsEdits && change.Disrupts {
		change.Reversal = "leave " + s.Unit + " running"
	}
	change.Stops = !goal.Run
	change.EveryRun = requested && s.Since.IsZero()
	return change, err
}

// auditBeforeStop takes a temporary stop for the restart that it is, also of the units that stop with it. By its end,
// no process is left to compare the files with.
func (s *Service) auditBeforeStop(ctx context.Context, req kind.Request, others []string) ([]kind.Unplanned, error) {
	var all []kind.Unplanned
	for _, name := range append([]string{s.Unit}, others...) {
		if name != s.Unit && !strings.HasSuffix(name, ".service") {
			continue
		}
		found, err := daemon.Named(name).Audit(ctx, req)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what a restart of %s would bring in: %w", name, err)
		}
		all = append(all, found...)
	}
	return all, nil
}

// isRequested reports whether a restart is due that no edit has called for.
func (s *Service) isRequested(ctx context.Context, req kind.Request) (bool, error) {
	if !s.Restart || req.Direction == kind.Rollback || req.PendingRestart != nil || req.Phase > kind.Begun {
		return false, nil
	}
	if s.Since.IsZero() || req.Attempt != nil {
		return true, nil
	}
	started, now, err := daemon.Started(ctx, req.Host, daemon.Named(s.Unit))
	if errors.Is(err, daemon.ErrNotRunning) {
		return false, nil
	}
	return !s.Since.isBefore(started.Add(-daemon.StartedMargin)), cmp.Or(err, s.Since.requirePast(now))
}

// ReactsTo implements kind.Reactor. The edit of a static pod's manifest is a restart, with or without this step.
func (*Service) ReactsTo(write kind.FileChange) bool { return daemon.ReplacesPod(write) }

// React implements kind.Reactor.
func (*Service) React(ctx context.Context, req kind.Request, write kind.FileChange) ([]kind.Unplanned, error) {
	return daemon.Named(daemon.PodPrefix+write.Old.Path).Audit(ctx, req)
}
