package tree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Directory is the step that makes a directory, or sets one aside.
type Directory struct {
	Path   string      `arg:"path,required" doc:"Path of the directory. Missing parent directories are created, and a symbolic link to it is followed."`
	Mode   *files.Mode `arg:"mode" doc:"Mode of the directory in quotes, such as 0750. A new directory gets 0755 by default."`
	Owner  string      `arg:"owner" doc:"Owner of the directory, as USER or USER:GROUP. The owners of its contents are not changed."`
	Absent bool        `arg:"absent" doc:"Whether to remove the directory. It is moved aside with its contents until the run is pruned."`
}

// DirectoryKind defines the step "directory".
func DirectoryKind() kind.Kind {
	return kind.Kind{
		Name:  "directory",
		Step:  &Directory{},
		Scope: kind.WholeHost,
		Summary: "Creates a directory, changes its mode or owner, or moves it aside. A rollback keeps a new " +
			"directory if others have put something in it.",
		Example: `step "directory" "data" {
  hosts = group.app
  path  = "/srv/app/data"
  owner = "app:app"
  mode  = "0750"
}
`,
	}
}

var _ kind.Validator = (*Directory)(nil)

// Validate implements kind.Validator.
func (d *Directory) Validate() error {
	if d.Absent && (d.Mode != nil || d.Owner != "") {
		return errors.New("a directory that is absent has no mode or owner. Remove those")
	}
	return checkPath(d.Path)
}

const removeVerb = "remove the directory "

// Plan implements kind.Step.
func (d *Directory) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	change, err := undo.Plan[Node](ctx, req, d.Path, d)
	removed := req.Attempt != nil && strings.HasPrefix(req.Attempt.Summary, removeVerb)
	if err != nil || change.Pending || !removed {
		return change, err
	}
	now, err := d.Look(ctx, req)
	if now.Type != nothing {
		change.Leaves = "the directory " + now.Path + ", which is not empty"
	}
	return change, err
}

// Look implements undo.Setting.
func (d *Directory) Look(ctx context.Context, req kind.Request) (Node, error) {
	return question{path: d.Path, owner: d.Owner, follow: !d.Absent}.ask(ctx, req.Host)
}

// Want implements undo.Setting.
func (d *Directory) Want(now Node) (Node, error) {
	switch {
	case now.Type != nothing && now.Type != directory:
		return now, notYet(fmt.Sprintf("%s is a %s, not a directory. Correct the path, or remove that in an "+
			"earlier step", d.Path, now.Type))
	case d.Absent:
		return Node{Path: now.Path}, nil
	case now.Type == nothing:
		now.Type = directory
		now.Mode = "0755"
	}
	return now.with(d.Mode, d.Owner)
}

const (
	makeDirectory = `make_parents "$NODE"
[ -d "$NODE" ] || { mkdir -m 700 "$NODE"; relabel "$NODE"; }
set_attributes "$NODE"
sync "$NODE" "${NODE%/*}/"`

	removeDirectory = `rmdir "$NODE" 2>/dev/null || :
remove_parents "$NODE" "$MISSING"`

	setAside = `[ -z "$(mounts_in "$NODE")" ] || fail "something is mounted in $NODE. Unmount it in an earlier step"
! exists "$ASIDE" || fail "this run has set another $NODE aside already, as $ASIDE"
keep_until_pruned "$ASIDE"
mv "$NODE" "$ASIDE"
sync "${NODE%/*}/"`

	bringBack = `exists "$ASIDE" || { [ -e "$NODE" ] && [ ! -L "$NODE" ] && exit; } || fail "$ASIDE is gone. Put it back"
! exists "$NODE" || rmdir "$NODE" || fail "there is another $NODE now. Move it away"
mv "$ASIDE" "$NODE"
sync "${NODE%/*}/"`
)

// Move implements undo.Setting.
func (d *Directory) Move(req kind.Request, _ string, from, to Node) kind.Change {
	change := kind.Change{Diff: differences(from, to)}
	kept := aside(req, to.Path)
	var text string
	switch {
	case d.Absent && to.Type == nothing:
		change.Summary = "set " + to.Path + " aside as " + kept
		text = setAside
	case d.Absent:
		change.Summary = "bring " + to.Path + " back"
		text = bringBack
	case to.Type == nothing:
		change.Summary = removeVerb + to.Path + ", if it is empty"
		text = removeDirectory
	case from.Type == nothing:
		change.Summary = "make the directory " + to.Path
		text = makeDirectory
	default:
		change.Summary = "change the directory " + to.Path
		text = makeDirectory
	}
	change.Work = []kind.Operation{script(text, to.env(map[string]string{"ASIDE": kept}))}
	return change
}
