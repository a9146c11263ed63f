package tree

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Move is the step that moves a directory to another disk.
type Move struct {
	From string `arg:"from,required" doc:"Path of the directory to move. No process may be using it."`
	To   string `arg:"to,required" doc:"New path of the directory. It must not exist, or be an empty directory."`
	Link bool   `arg:"link" doc:"Whether to leave a symbolic link at the old path."`
}

// MoveKind defines the step "move_directory".
func MoveKind() kind.Kind {
	return kind.Kind{
		Name:  "move_directory",
		Step:  &Move{},
		Scope: kind.WholeHost,
		Summary: "Copies a directory with its owners, modes, times and links, compares every file, and moves the " +
			"old directory aside until the run is pruned. A rollback moves the data back, including anything written " +
			"since.",
		Example: `step "move_directory" "data" {
  hosts   = group.app
  from    = "/var/lib/app"
  to      = "/mnt/data/app"
  link    = true
  timeout = "2h"
}
`,
	}
}

var _ kind.Validator = (*Move)(nil)

// Validate implements kind.Validator.
func (m *Move) Validate() error {
	if within(m.From, m.To) || within(m.To, m.From) {
		return errors.New("one of from and to lies within the other. Give two separate paths")
	}
	return errors.Join(checkPath(m.From), checkPath(m.To))
}

func within(name, dir string) bool {
	return strings.HasPrefix(path.Clean(name)+"/", path.Clean(dir)+"/")
}

var (
	//go:embed move_library.sh
	moveLibrary string
	//go:embed move_look.sh
	moveLookScript string
	//go:embed move.sh
	moveScript string
	//go:embed move_back.sh
	moveBackScript string
)

// Plan implements kind.Step.
func (m *Move) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if err := m.Validate(); err != nil {
		return change, kind.Permanent(err)
	}
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	env := map[string]string{
		"FROM":   path.Clean(m.From),
		"TO":     path.Clean(m.To),
		"SUFFIX": aside(req, ""),
		"MARK":   path.Join(dir, req.ID+".moving"),
		"LINK":   fmt.Sprint(m.Link),
	}
	output, err := req.Host.Query(ctx, script(moveLibrary+moveLookScript, env))
	if err != nil {
		return change, fmt.Errorf("cannot look at %s and %s: %w", m.From, m.To, err)
	}
	said := answers(output)
	if req.Direction == kind.Rollback {
		change = m.planUndo(said)
		change.Work = []kind.Operation{script(moveLibrary+moveBackScript, env)}
		return change, nil
	}
	change, err = m.planMove(req, said)
	change.Work = []kind.Operation{script(moveLibrary+moveScript, env)}
	return change, err
}

func (m *Move) planMove(req kind.Request, said map[string]string) (kind.Change, error) {
	from, to := said["from"], said["to"]
	change := kind.Change{Pending: true, Reversal: "move " + to + " back to " + from + ", with what it holds by then"}
	var diff undo.Differences
	switch said["state"] {
	case "done":
		return kind.Change{}, nil
	case "unlinked":
		change.Summary = "point " + from + " at " + to
		change.Reversal = ""
	case "refused":
		return kind.Change{}, notYet(said["why"])
	default:
		change.Summary = fmt.Sprintf("move %s to %s, and keep the old one as %s", from, to, aside(req, from))
		diff.Add(from, "(place)", from, to)
		if said["cp"] == "plain" {
			change.Warnings = []string{"this host's cp copies no ACLs or extended attributes. GNU's does"}
		}
	}
	if m.Link {
		diff.Add(from, "(target)", "", to)
	}
	change.Diff = diff
	return change, nil
}

func (m *Move) planUndo(said map[string]string) kind.Change {
	if said["begun"] == "" && said["stale"] != "" {
		return kind.Change{Leaves: "the data as it was before the move, until the run is pruned, in " + said["stale"]}
	}
	var diff undo.Differences
	diff.Add(said["from"], "(place)", said["to"], said["from"])
	return kind.Change{
		Pending: said["begun"] != "",
		Summary: "move " + said["to"] + " back to " + said["from"],
		Diff:    diff,
	}
}
