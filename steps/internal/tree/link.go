package tree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Link is the step that points a symbolic link somewhere, or removes it.
type Link struct {
	Path   string `arg:"path,required" doc:"Path of the link. Missing parent directories are created."`
	Target string `arg:"target" doc:"Path that the link points at, which need not exist. A relative path starts at the link's directory."`
	Owner  string `arg:"owner" doc:"Owner of the link itself, as USER or USER:GROUP."`
	Absent bool   `arg:"absent" doc:"Whether to remove the link."`

	Replace bool `arg:"replace" doc:"Whether to replace a file or directory at the path. It is moved aside until the run is pruned."`
}

// LinkKind defines the step "link".
func LinkKind() kind.Kind {
	return kind.Kind{
		Name:    "link",
		Step:    &Link{},
		Scope:   kind.WholeHost,
		OneOf:   [][]string{{"target", "absent"}},
		Summary: "Points a symbolic link at a target atomically, or removes the link.",
		Example: `step "link" "current" {
  hosts  = group.app
  path   = "/srv/app/current"
  target = "releases/2.0"
}
`,
	}
}

var _ kind.Validator = (*Link)(nil)

// Validate implements kind.Validator.
func (l *Link) Validate() error {
	if (l.Target == "" && !l.Absent) || strings.ContainsAny(l.Target, "\x00\n") {
		return errors.New("give the link a target of one line, or set absent = true")
	}
	return checkPath(l.Path)
}

// Plan implements kind.Step.
func (l *Link) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := l.Validate(); err != nil {
		return kind.Change{}, kind.Permanent(err)
	}
	return undo.Plan[Node](ctx, req, l.Path, l)
}

// Look implements undo.Setting.
func (l *Link) Look(ctx context.Context, req kind.Request) (Node, error) {
	return question{path: l.Path, owner: l.Owner}.ask(ctx, req.Host)
}

// Want implements undo.Setting.
func (l *Link) Want(now Node) (Node, error) {
	switch {
	case now.isSolid() && (!l.Replace || l.Absent):
		return now, notYet(fmt.Sprintf("%s is a %s, not a link. Correct the path, or have a link take its place "+
			"with replace = true", l.Path, now.Type))
	case l.Absent:
		return Node{Path: now.Path}, nil
	case now.isSolid():
		now = Node{Path: now.Path, askedIDs: now.askedIDs}
	}
	now.Type = link
	now.Target = l.Target
	return now.with(nil, l.Owner)
}

// isSolid reports whether it is anything but a link.
func (n Node) isSolid() bool { return n.Type != nothing && n.Type != link }

// The draft has the link's own name, so that mv replaces the link and does not follow it.
const (
	requireLink = `[ -L "$NODE" ] || [ ! -e "$NODE" ] || fail "$NODE is no longer a link. Move it away"
rm -rf "$STAGE"
`
	pointLink = requireLink + `make_parents "$NODE"
mkdir -m 700 "$STAGE"
draft=$STAGE/${NODE##*/}
ln -s -- "$TARGET" "$draft"
set_attributes "$draft"
mv -f "$draft" "${NODE%/*}/"
rmdir "$STAGE"
sync "${NODE%/*}/"`

	removeLink = requireLink + `rm -f "$NODE"
remove_parents "$NODE" "$MISSING"`
)

// Move implements undo.Setting.
func (l *Link) Move(req kind.Request, _ string, from, to Node) kind.Change {
	change := kind.Change{Summary: "point " + to.Path + " at " + to.Target, Diff: differences(from, to)}
	text := pointLink
	kept := aside(req, to.Path)
	switch {
	case to.Type == nothing:
		change.Summary = "remove the link " + to.Path
		text = removeLink
	case to.isSolid():
		change.Summary = "bring the " + to.Type + " " + to.Path + " back"
		text = `rm -rf "$STAGE"; [ ! -L "$NODE" ] || ! exists "$ASIDE" || rm "$NODE"` + "\n" + bringBack
	case from.isSolid() && req.Direction == kind.Forward:
		change.Summary += ", and set the " + from.Type + " aside as " + kept
		text = setAside + "\n" + pointLink
	}
	env := to.env(map[string]string{"TARGET": to.Target, "STAGE": draftOf(req, to.Path), "ASIDE": kept})
	change.Work = []kind.Operation{script(text, env)}
	return change
}
