package system

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Reboot is the step that reboots a host, and waits for it.
type Reboot struct {
	Since    Moment `arg:"since" doc:"Time in RFC 3339 format. A host that has booted since then is skipped."`
	DoneWhen Script `arg:"done_when" argv:"list" doc:"Read-only command. A host where it succeeds is skipped, and it must succeed after the reboot."`
	Run      Script `arg:"run" argv:"list" doc:"Command that starts the reboot. By default, systemctl reboot, or reboot on a host without systemd."`
}

// RebootKind defines the step "reboot".
func RebootKind() kind.Kind {
	return kind.Kind{
		Name:     "reboot",
		Step:     &Reboot{},
		Scope:    kind.WholeHost,
		Restarts: true,
		Summary: "Reboots a host, and waits until it has a new boot ID and systemd has finished starting. With " +
			"`restart_on`, reboots after those edits, also in a rollback. Without `restart_on`, `since` or " +
			"`done_when`, reboots once in every run.",
		Example: `step "reboot" "kernel" {
  hosts     = group.app[0]
  done_when = "test ! -e /run/reboot-required"
  timeout   = "15m"
}
`,
	}
}

var _ kind.PartialPlanner = (*Reboot)(nil)

// PartialPlan implements kind.PartialPlanner.
func (*Reboot) PartialPlan() kind.Change { return kind.Change{Disrupts: true} }

// boot is one life of a host.
type boot struct {
	id           string
	started, now time.Time
	system       string // as systemctl is-system-running has it
}

// A container shares the kernel's boot ID, so the start of its first process counts too.
const (
	bootScript = `set -e
set -- $(sed 's/.*) //' /proc/1/stat)
echo "$(cat /proc/sys/kernel/random/boot_id)/${20}" $(($(sed -n 's/^btime //p' /proc/stat) + ${20} / 100)) \
"$(date +%s)" "$(systemctl is-system-running 2>/dev/null)."`
	rebootScript = `if [ -d /run/systemd/system ]; then systemctl --no-block reboot; else reboot; fi`
)

func currentBoot(ctx context.Context, host kind.Reader) (b boot, err error) {
	output, err := host.Query(ctx, kind.Command{Script: bootScript})
	if err != nil {
		return b, err
	}
	var started, now int64
	_, err = fmt.Sscan(output, &b.id, &started, &now, &b.system)
	b.started = time.Unix(started, 0)
	b.now = time.Unix(now, 0)
	return b, err
}

// Plan implements kind.Step.
func (r *Reboot) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if req.Host.Name() == "local" {
		return kind.Change{}, kind.Permanent(errors.New("the controller cannot wait for its own reboot. Remove via"))
	}
	if req.Direction == kind.Rollback && req.PendingRestart == nil {
		return kind.Change{}, nil
	}
	now, err := currentBoot(ctx, req.Host)
	if req.Attempt != nil {
		return r.planWait(ctx, req, now, err)
	}
	if err != nil {
		return kind.Change{}, err
	}
	due, err := r.isDue(ctx, req, now)
	if err != nil || !due {
		return kind.Change{}, err
	}
	return r.change(req, now)
}

func (r *Reboot) isDue(ctx context.Context, req kind.Request, now boot) (bool, error) {
	switch {
	case req.Direction == kind.Rollback: // the boot from before the edits has never seen them
		first, err := undo.Decode[string](req.Prior)
		return now.id != first, err
	case req.PendingRestart != nil:
		return true, nil
	case req.Phase > kind.Begun, r.Since.isBefore(now.started):
		return false, nil
	case r.DoneWhen != "":
		holds, err := r.holds(ctx, req.Host)
		return !holds, err
	}
	return !req.FollowsEdits || !r.Since.IsZero(), r.Since.requirePast(now.now)
}

func (r *Reboot) holds(ctx context.Context, host kind.Reader) (bool, error) {
	_, err := host.Query(ctx, r.DoneWhen.command(nil))
	if errors.As(err, new(*kind.ExitError)) {
		return false, nil
	}
	return err == nil, err
}

func (r *Reboot) change(req kind.Request, now boot) (change kind.Change, err error) {
	change = kind.Change{
		Pending:  true,
		Summary:  "reboot",
		Reversal: "reboot",
		Disrupts: true,
		Keep:     !req.FollowsEdits,
		EveryRun: !req.FollowsEdits && r.DoneWhen == "" && r.Since.IsZero(),
		Work:     []kind.Operation{kind.Command{Script: rebootScript}},
	}
	if r.Run != "" {
		change.Summary = "reboot with: " + string(r.Run)
		change.Work = []kind.Operation{r.Run.command(nil)}
	}
	change.Undo, err = undo.Encode(now.id)
	return change, err
}

// planWait follows an attempt. A host on its way down or up fails in many ways, and all of them are waited out.
func (r *Reboot) planWait(ctx context.Context, req kind.Request, now boot, silence error) (kind.Change, error) {
	attempted, err := undo.Decode[string](req.Attempt)
	waiting := func(why string) (kind.Change, error) {
		return kind.Change{Pending: true, Disrupts: true, Summary: "reboot (" + why + ")", Undo: req.Attempt.Undo}, err
	}
	switch {
	case err != nil, kind.IsPermanent(silence):
		return kind.Change{}, errors.Join(err, silence)
	case silence != nil:
		return waiting("the host does not answer yet")
	case now.system == "stopping.":
		return waiting("the host is shutting down")
	case now.id == attempted:
		change, err := r.change(req, now)
		change.Summary += " (the host has not gone down yet)"
		return change, err
	case now.system == "initializing." || now.system == "starting.":
		return waiting("the host is starting its services. See: systemctl list-jobs")
	case r.DoneWhen == "" || req.Direction == kind.Rollback:
		return kind.Change{}, nil
	}
	if holds, _ := r.holds(ctx, req.Host); !holds {
		return waiting("the host has rebooted, and done_when does not hold")
	}
	return kind.Change{}, nil
}
