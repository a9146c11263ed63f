package system

import (
	"context"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// atBoot is the setting of whether a unit starts at boot. Its states are the words of systemctl is-enabled.
type atBoot struct {
	unit    string
	enabled bool
}

const enabled, disabled = "enabled", "disabled"

// Look implements undo.Setting.
func (b atBoot) Look(ctx context.Context, req kind.Request) (string, error) {
	output, err := req.Host.Query(ctx, b.command(`systemctl is-enabled -- "$UNIT" || :`))
	state := strings.TrimSpace(output)
	if err != nil || (state != "" && state != "not-found") {
		return state, err
	}
	return disabled, nil // an earlier step may write it, and otherwise enabling it says what is wrong
}

func (b atBoot) command(script string) kind.Command {
	return kind.Command{Script: script, Env: map[string]string{"UNIT": b.unit}}
}

// Want implements undo.Setting.
func (b atBoot) Want(now string) (string, error) {
	switch {
	case b.enabled && (now == enabled || now == disabled || now == "linked" || now == "enabled-runtime"):
		return enabled, nil
	case !b.enabled && now == enabled:
		return disabled, nil
	case !b.enabled && now != "alias" && now != "generated" && now != "static":
		return now, nil
	}
	return now, kind.Permanent(fmt.Errorf("%s is %s, so systemctl cannot enable or disable it. "+
		"Remove enabled, or see: systemctl cat %[1]s", b.unit, now))
}

// systemctl disable also removes the link of a unit whose file is elsewhere, so that is made again.
const disableScript = `set -e
file=$(systemctl show --property=FragmentPath -- "$UNIT") file=${file#FragmentPath=}
[ ! -L "$file" ] || file=$(readlink -f "$file")
systemctl disable --quiet -- "$UNIT"
systemctl cat -- "$UNIT" >/dev/null 2>&1 || systemctl link --quiet -- "$file"
`

// Move implements undo.Setting.
func (b atBoot) Move(_ kind.Request, _, from, to string) kind.Change {
	var diff undo.Differences
	if (from == enabled) != (to == enabled) {
		diff.Add(b.unit, "(at boot)", from, to)
	}
	change := kind.Change{Summary: "disable " + b.unit, Diff: diff}
	script := disableScript
	switch to {
	case enabled:
		change.Summary = "enable " + b.unit
		script = `systemctl enable --quiet -- "$UNIT"`
	case "enabled-runtime":
		script += `systemctl enable --quiet --runtime -- "$UNIT"`
	}
	if len(diff) > 0 {
		change.Work = []kind.Operation{b.command(script)}
	}
	return change
}
