package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// EmptyData is the step that leaves a stopped member with no data. It deletes nothing: what is
// there gets another name beside it. Undone, that comes back, and what has come since is set aside in turn.
type EmptyData struct {
	DataDir  string `arg:"data_dir,required" doc:"The member's data folder."`
	Unit     string `arg:"unit,required" doc:"What runs the member, which must be stopped."`
	LikeHost string `arg:"like_host" doc:"For a joiner: makes a missing folder as it is on this host, and runs even with nothing to move, so that it is undone."`

	command kind.Command
}

// EmptyDataKind defines the step "etcd_empty_data".
func EmptyDataKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_empty_data",
		Step:    &EmptyData{},
		Scope:   kind.Resource,
		Summary: "Moves a stopped member's data aside.",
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
	dataState = `[ ! -e "$DATA/member" ] || echo data; [ ! -e "$MARK" ] || echo marked`
	prelude   = `set -e
aside() { to=$1; while [ -e "$to" ]; do to=$to+; done; [ ! -e "$DATA/member" ] || mv "$DATA/member" "$to"; }
`
	// The mark comes last going forward and goes first going back, so that while it is there, the data is this run's.
	emptyScript = prelude + `[ -z "$OWNER" ] || [ -d "$DATA" ] || { mkdir -p "$DATA" && chmod 700 "$DATA" && chown ` +
		`"$OWNER" "$DATA"; }; aside "$BEFORE"; touch "$MARK"`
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
		return change, kind.Permanent(fmt.Errorf("%q is not the full path of a data folder. Set data-dir", e.DataDir))
	}
	before := path.Join(e.DataDir, "member.before-"+req.Run)
	env := map[string]string{
		"DATA":   e.DataDir,
		"RUN":    req.Run,
		"BEFORE": before,
		"MARK":   path.Join(dir, req.ID+".emptied"),
		"OWNER":  "",
	}
	if req.Direction == kind.Rollback {
		found, err := req.Host.Query(ctx, kind.Command{
			Script: `[ ! -e "$MARK" ] && [ ! -e "$BEFORE" ] || echo work`,
			Env:    env,
		})
		e.command = kind.Command{Script: restoreScript, Env: env}
		return kind.Change{Pending: found != "", Summary: req.Prior.Reversal}, err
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
	return change, err
}

// Apply implements kind.Applier.
func (e *EmptyData) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if _, err := inProcess(ctx, host.Reader, e.Unit, ""); !errors.Is(err, daemon.ErrNotRunning) {
		return cmp.Or(err, fmt.Errorf("%s is still running", e.Unit))
	}
	_, err := host.Run(ctx, e.command)
	return err
}
