package daemon

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// A reload leaves the process as it was, and systemd forgets it at the next
// daemon-reload. So each one that succeeds adds a mark to a tally in the run's directory.
const (
	tallyScript = `[ ! -e "$TALLY" ] || cat "$TALLY"`

	reloadScript = `
systemctl reload -- "$UNIT" || { journalctl -n 10 --no-pager -o cat -u "$UNIT" >&2; exit 1; }
printf + >>"$TALLY"`
)

// Reloadable reports whether a [Goal] for the daemon may ask for Reload.
func Reloadable(d Daemon) bool {
	_, ok := d.(unit)
	return ok
}

// reloads returns the tally of a step's reloads, and where it is kept.
func (u unit) reloads(ctx context.Context, req kind.Request, now systemd.Unit) (marks, file string, err error) {
	if now.Loaded && !now.CanReload {
		return "", "", kind.Permanent(fmt.Errorf("%s has no way to reload. Remove reload = true, to have it restarted",
			u))
	}
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return "", "", err
	}
	file = path.Join(dir, "reloads."+req.ID)
	marks, err = req.Host.Query(ctx, kind.Command{Script: tallyScript, Env: map[string]string{"TALLY": file}})
	return marks, file, err
}

// beyondReload warns of each file that the plan edits, and that only a new process would read.
func beyondReload(ctx context.Context, host kind.Reader, u systemd.Unit) (warnings []string, err error) {
	for _, name := range slices.Concat(u.Files, u.EnvironmentFiles) {
		planned, err := host.ReadFile(ctx, name)
		if err != nil {
			return nil, err
		}
		actual, err := host.Query(ctx, kind.Command{
			Script: `[ ! -e "$FILE" ] || cat "$FILE"`,
			Env:    map[string]string{"FILE": name},
		})
		if err != nil {
			return nil, err
		}
		if actual != string(planned.Content) {
			warnings = append(warnings, fmt.Sprintf("a reload keeps the process, "+
				"so the edit of %s may not take effect. Remove reload = true, to have it restarted", name))
		}
	}
	return warnings, nil
}
