package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// EmptyData is the step that leaves a stopped member with no data. It deletes nothing: what is
// there gets another name beside it. Undone, that comes back, and what has come since is set aside in turn.
type EmptyData struct {
	DataDir     string `arg:"data_dir,required" doc:"Path of the member's data directory."`
	Unit        string `arg:"unit,required" doc:"Service that runs the member. It must be stopped."`
	LikeHost    string `arg:"like_host" doc:"Host to model a joining member on. A missing data directory is created as on this host, and the step runs even with no data to move, so that a rollback undoes it."`
	Replacement string `arg:"replacement" doc:"Path of the data to put in place of the old data: the path output of an etcd_restore step."`

	command kind.Command
}

// EmptyDataKind defines the step "etcd_empty_data".
func EmptyDataKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_empty_data",
		Step:    &EmptyData{},
		Scope:   kind.Resource,
		Summary: "Moves a stopped member's data aside, and optionally puts other data in its place.",
		Example: `step "etcd_empty_data" "empty" {
  hosts    = group.joining
  data_dir = "/var/lib/etcd"
  unit     = "etcd"
}
`,
	}
}

var _ kind.Applier = (*EmptyData)(nil)

const (
	dataState = `[ ! -e "$DATA/member" ] || echo data; [ ! -e "$MARK" ] || echo marked
[ ! -e "$NEW" ] || echo waiting`
	prelude = `set -e
umask 022
aside() { to=$1; while [ -e "$to" ]; do to=$to+; done; [ ! -e "$DATA/member" ] || mv "$DATA/member" "$to"; }
`
	// The mark comes last going forward and goes first going back, so that while it is there, the data is this run's.
	emptyScript = prelude + `[ -z "$OWNER" ] || [ -d "$DATA" ] || {
	mkdir -p "$DATA" && chmod 700 "$DATA" && chown "$OWNER" "$DATA"
	! command -v restorecon >/dev/null || restorecon "$DATA" || :
}
aside "$BEFORE"; touch "$MARK"`
	replaceScript = `[ -d "$NEW" ] || { echo "$NEW is gone" >&2; exit 1; }
` + emptyScript + `; sync "$MARK" "${MARK%/*}"; mv "$NEW" "$DATA/member"; sync "$DATA"; rmdir "${NEW%/*}" || true`
	restoreScript = prelude + `[ ! -e "$MARK" ] || { aside "$DATA/member.undone-$RUN" && rm "$MARK"; }; ` +
		`[ ! -e "$BEFORE" ] || [ -e "$DATA/member" ] || mv "$BEFORE" "$DATA/member"`
)

// Plan implements kind.Step.
func (e *EmptyData) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	if !path.IsAbs(e.DataDir) {
		return change, kind.Permanent(
			fmt.Errorf("%q is not the full path of a data directory. Set data-dir", e.DataDir))
	}
	before := path.Join(e.DataDir, "member.before-"+req.Run)
	env := map[string]string{
		"DATA":   e.DataDir,
		"RUN":    req.Run,
		"BEFORE": before,
		"MARK":   path.Join(dir, req.ID+".emptied"),
		"OWNER":  "",
		"NEW":    e.Replacement,
	}
	if req.Direction == kind.Rollback {
		found, err := req.Host.Query(ctx, kind.Command{
			Script: `[ ! -e "$MARK" ] && [ ! -e "$BEFORE" ] || echo work`,
			Env:    env,
		})
		e.command = kind.Command{Script: restoreScript, Env: env}
		change = kind.Change{Pending: found != "", Summary: req.Prior.Reversal}
		if e.Replacement != "" {
			change.Warnings = []string{"the old data comes back without the writes that the new cluster has taken"}
		}
		return change, err
	}
	found, err := req.Host.Query(ctx, kind.Command{Script: dataState, Env: env})
	if err == nil && e.LikeHost != "" {
		env["OWNER"], err = ownerOf(ctx, req.Host.Other(e.LikeHost), e.Unit, e.DataDir)
		change.Leaves = "whatever the joiner has fetched, as " + path.Join(e.DataDir, "member.undone-"+req.Run)
	}
	e.command = kind.Command{Script: emptyScript, Env: env}
	change.Pending = found == "data\n" || (found == "" && e.LikeHost != "")
	change.Summary = "move any data in " + e.DataDir + " aside, as " + path.Base(before)
	change.Reversal = "move the data in " + e.DataDir + " aside, and put back any from before"
	if e.Replacement != "" {
		e.command.Script = replaceScript
		change.Pending = !strings.Contains(found, "marked") || strings.Contains(found, "waiting")
		change.Summary += ", and put the restored data in its place"
		change.Leaves = "the data of the new cluster, as " + path.Join(e.DataDir, "member.undone-"+req.Run)
	}
	return change, err
}

// Apply implements kind.Applier.
func (e *EmptyData) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if err := requireStopped(ctx, host.Reader, e.Unit); err != nil {
		return err
	}
	_, err := host.Run(ctx, e.command)
	return err
}

func requireStopped(ctx context.Context, host kind.Reader, unit string) error {
	if _, err := inProcess(ctx, host, unit, ""); !errors.Is(err, daemon.ErrNotRunning) {
		return cmp.Or(err, fmt.Errorf("%s is running, so its data must not be touched. Stop it, and try again", unit))
	}
	return nil
}
