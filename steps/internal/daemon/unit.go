package daemon

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/systemd"
	"github.com/migrate/migrate/steps/internal/undo"
)

// unit is one of systemd's.
type unit string

func (u unit) String() string { return string(u) }

func (u unit) Advice() Advice {
	name := shell.Word(string(u))
	return Advice{
		Start:   fmt.Sprintf("systemctl reset-failed %s; systemctl restart --no-block %[1]s", name),
		Stop:    "systemctl disable --now " + name,
		Restart: "systemctl restart " + name,
		Log:     "journalctl -n 10 --no-pager -o cat -u " + name,
		Show:    "systemctl cat " + name,
	}
}

func (unit) locate(context.Context, kind.Reader) (kind.Command, error) {
	return kind.Command{Script: `pid=$(systemctl show --property=MainPID -- "$UNIT") || exit; pid=${pid#MainPID=}`}, nil
}

func (u unit) Define(ctx context.Context, host kind.Reader) (Definition, error) {
	shown, err := systemd.Show(ctx, host, string(u))
	if err == nil && !shown.Loaded {
		err = u.missing()
	}
	defined := Definition{Name: shown.Name, UnitFiles: shown.Files, Unset: shown.Unset}
	if err == nil {
		defined.EnvironmentFiles, err = shown.MatchEnvironmentFiles(ctx, host)
	}
	return defined, err
}

func (u unit) missing() error {
	return missing(fmt.Sprintf("systemd has no unit named %s. Check the name with: systemctl list-unit-files", u))
}

type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }

// unitObservation is the unit as a Plan found it.
type unitObservation struct {
	Running bool   `json:"running"`
	Process string `json:"process"`
	Audited bool   `json:"audited,omitempty"` // for pending changes
	// Others are the running units that stop with it, or when it starts. systemd does not start them again by itself.
	Others []string `json:"others,omitempty"`
}

// A blocking start would hang on a unit that is ready only with a quorum, so
// Plan does the waiting. reset-failed also resets the limit on starts in a row.
const unitScript = `set -e
case $UNLOADED$(systemctl show --property=NeedDaemonReload,LoadState -- "$UNIT") in
/* | *=yes* | *=not-found*) systemctl daemon-reload ;;
esac
case $VERB in
start | restart) systemctl reset-failed -- "$UNIT" 2>/dev/null || true ;;
esac
case $VERB in
start | restart | stop) systemctl "$VERB" --no-block -- "$UNIT" ;;
esac
for other in $OTHERS; do systemctl start --no-block -- "$other"; done`

func (u unit) Plan(ctx context.Context, req kind.Request, goal Goal) (change kind.Change, err error) {
	now, err := systemd.Show(ctx, req.Host, string(u))
	if err == nil {
		err = u.exists(ctx, req, now)
	}
	if err != nil {
		return change, err
	}
	work := kind.Command{Script: unitScript, Env: map[string]string{"UNIT": string(u)}}
	if goal.Reload {
		var marks string
		marks, work.Env["TALLY"], err = u.reloads(ctx, req, now)
		if err != nil {
			return change, err
		}
		now.Process += marks
	}
	first, err := undo.Decode[unitObservation](req.Prior)
	if err != nil {
		return change, err
	}
	attempted, err := undo.Decode[unitObservation](req.Attempt)
	if err != nil {
		return change, err
	}

	seen := unitObservation{Running: !now.Down(), Process: now.Process, Audited: req.Own != nil}
	run := goal.Run
	stale := req.PendingRestart != nil
	if req.Attempt != nil {
		// Only a process that started after the attempt, and so after the edits, will do.
		seen = attempted
		stale = stale && now.Process == attempted.Process
	}
	if req.Direction == kind.Rollback {
		// The process from before the edits has never seen them, unless a reload has failed part-way.
		run = first.Running
		stale = stale && (goal.Reload || now.Process != first.Process)
	}

	unloaded, err := u.unloaded(ctx, req, now)
	if err != nil {
		return change, err
	}
	work.Env["UNLOADED"] = strings.Join(unloaded, " ")
	if now.Busy && req.PendingRestart != nil { // so the edits were not looked for
		work.Env["UNLOADED"] = "/"
	}
	// A new process that systemd started from the old files has not seen the edits either.
	missed := len(unloaded) > 0 && req.Attempt != nil && now.Process != attempted.Process && !goal.Reload

	var verb string
	switch {
	case !run && !now.Down():
		verb, change.Disrupts = "stop", true
	case run && (now.Down() || (stale && stoppedByPlan(req, u))):
		verb = "start"
	case run && stale && goal.Reload && now.Active():
		verb = "reload"
		change.Disrupts = true
		work.Script += reloadScript
		change.Warnings, err = beyondReload(ctx, req.Host, now)
		if err != nil {
			return change, err
		}
	case run && (stale || missed || !now.Active()):
		verb = "restart"
		change.Disrupts = true
	case req.PendingRestart != nil && (now.NeedsReload || len(unloaded) > 0):
		verb = "reload the definition of"
	case run && stoppedByPlan(req, u):
		err = sideEffects(ctx, req, now, "restart", &change)
		return kind.Change{BringsIn: change.BringsIn}, err
	default:
		return change, nil
	}
	if req.Own != nil && now.Loaded {
		if err := sideEffects(ctx, req, now, verb, &change); err != nil {
			return change, err
		}
	}
	change.Pending = true
	change.Summary = verb + " " + string(u)
	change.Reversal = reversal(seen.Running, run) + " " + string(u)
	if seen.Others == nil {
		seen.Others = change.AlsoDisrupts
	}
	work.Env["OTHERS"] = ""
	if takenDown(req, verb) && len(first.Others) > 0 {
		work.Env["OTHERS"] = strings.Join(first.Others, " ")
		change.Summary += ", and start " + strings.Join(first.Others, ", ")
	}
	if verb == "reload" {
		change.Reversal = change.Summary
	}
	if req.Attempt != nil {
		change.Summary += fmt.Sprintf(" (it is %s)", now.ActiveState)
		switch {
		case run && (now.Down() || (now.SubState == "auto-restart" && !goal.ToleratesCrashes)):
			change.Stuck = string(u) + " did not start" + logOf(ctx, req.Host, u)
		case now.Busy && run: // a stop is asked for again, because the job may be a start that never ends
			verb = "" // it is on its way
		case len(unloaded) > 0:
			change.Stuck = fmt.Sprintf("systemd has not loaded %s, even after systemctl daemon-reload. "+
				"See: systemctl cat %s", unloaded[0], u)
		}
	}
	change.Undo, err = undo.Encode(seen)
	work.Env["VERB"] = verb
	change.Work = []kind.Operation{work}
	return change, err
}

func (u unit) stoppedBy(command kind.Command) bool {
	return command.Script == unitScript && command.Env["VERB"] == "stop" && command.Env["UNIT"] == string(u)
}

// takenDown reports whether the step's first attempt may have left other units stopped, which this verb makes good.
func takenDown(req kind.Request, verb string) bool {
	return req.Direction == kind.Rollback &&
		(verb == "start" || verb == "stop" || (verb == "restart" && req.Phase == kind.Begun))
}

// unloaded lists the files that systemd has yet to take in after the edits, whatever it says itself.
func (u unit) unloaded(ctx context.Context, req kind.Request, now systemd.Unit) ([]string, error) {
	if !now.Loaded || now.Busy || (req.PendingRestart == nil && !now.Down()) {
		return nil, nil
	}
	disk, err := now.OnDisk(ctx, req.Host)
	return now.Unloaded(disk), err
}

// exists accepts a unit that systemd has yet to load: one whose file an earlier
// step has written, or the edits that it restarts on are about to.
func (u unit) exists(ctx context.Context, req kind.Request, now systemd.Unit) error {
	if now.Loaded || req.Direction == kind.Rollback || (req.PendingRestart != nil && req.Prior == nil) {
		return nil
	}
	if file, err := req.Host.ReadFile(ctx, "/etc/systemd/system/"+now.Name); err != nil || file.Exists {
		return err
	}
	return u.missing()
}
