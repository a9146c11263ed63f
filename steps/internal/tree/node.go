// Package tree holds the kinds that change a host's directories, links and mounts, and writes files of any size.
package tree

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/undo"
)

var (
	//go:embed library.sh
	library string
	//go:embed look.sh
	lookScript string
)

// script returns a command that has the functions of library.sh.
func script(text string, env map[string]string) kind.Command {
	return kind.Command{Script: library + text, Env: env}
}

// The types of a node.
const (
	nothing   = ""
	directory = "directory"
	link      = "link"
	regular   = "file"
)

// Node is what is at a path.
type Node struct {
	Path    string `json:"path"`
	Type    string `json:"type,omitempty"`
	Mode    string `json:"mode,omitempty"`
	IDs     string `json:"ids,omitempty"`   // of the owner and the group, as chown takes them
	Owner   string `json:"owner,omitempty"` // the same, for people
	Target  string `json:"target,omitempty"`
	Size    int64  `json:"size,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Missing string `json:"missing,omitempty"` // the outermost directory above it that does not exist

	stamp    string
	askedIDs string // those of the owner that the step gives. Either may be empty
}

// question says how to look at a path.
type question struct {
	path, owner    string
	follow, digest bool
}

func (q question) ask(ctx context.Context, host kind.Reader) (n Node, err error) {
	if err := checkPath(q.path); err != nil {
		return n, kind.Permanent(err)
	}
	env := map[string]string{"NODE": path.Clean(q.path), "OWNER": q.owner}
	env["FOLLOW"] = fmt.Sprint(q.follow)
	env["DIGEST"] = fmt.Sprint(q.digest)
	output, err := host.Query(ctx, script(lookScript, env))
	if err != nil {
		return n, fmt.Errorf("cannot look at %s: %w", q.path, err)
	}
	said := answers(output)
	n = Node{
		Path: said["path"], Type: said["type"], IDs: said["ids"], Owner: said["owner"], Target: said["target"],
		SHA256: said["sha256"], Missing: said["missing"], stamp: said["stamp"], askedIDs: said["asked"],
	}
	if n.Type == directory || n.Type == regular {
		n.Mode = fmt.Sprintf("%04s", said["mode"])
	}
	if n.Type == regular {
		_, err = fmt.Sscan(said["size"], &n.Size)
	}
	return n, err
}

// answers reads lines of a name, a space and a value.
func answers(output string) map[string]string {
	said := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		said[name] = value
	}
	return said
}

func checkPath(name string) error {
	switch {
	case name == "", path.Clean(name) == "/", strings.ContainsAny(name, "\x00\n"):
		return fmt.Errorf("%q is not a path that can be changed", name)
	case strings.HasPrefix(name, "~"):
		return fmt.Errorf("%q starts with ~, which only a shell expands. Write the path out", name)
	}
	return nil
}

// with returns the node with the mode and the owner that a step gives, if it does.
func (n Node) with(mode *files.Mode, owner string) (Node, error) {
	if mode != nil {
		n.Mode = fmt.Sprintf("%04o", *mode)
	}
	if owner == "" {
		return n, nil
	}
	if strings.Contains(n.askedIDs, "?") {
		return n, notYet(fmt.Sprintf("the host has no such user or group as %s. Correct the owner, "+
			"or make it in an earlier step", owner))
	}
	n.IDs = overlay(n.IDs, n.askedIDs)
	n.Owner = overlay(n.Owner, owner)
	return n, nil
}

// overlay lays one USER:GROUP over another.
func overlay(old, given string) string {
	oldUser, oldGroup, _ := strings.Cut(old, ":")
	user, group, _ := strings.Cut(given, ":")
	return strings.TrimSuffix(cmp.Or(user, oldUser)+":"+cmp.Or(group, oldGroup), ":")
}

// differences leaves out an attribute that the host is to choose.
func differences(from, to Node) (diff undo.Differences) {
	diff.Add(from.Path, "(type)", from.Type, to.Type)
	diff.Add(from.Path, "(target)", from.Target, to.Target)
	if to.Type == nothing {
		return diff
	}
	if to.Mode != "" {
		diff.Add(from.Path, "(mode)", from.Mode, to.Mode)
	}
	if overlay(from.IDs, to.IDs) != from.IDs && overlay(to.IDs, from.IDs) != to.IDs || from.Type == nothing {
		diff.Add(from.Path, "(owner)", from.Owner, to.Owner)
	}
	return diff
}

// env hands a change to a script.
func (n Node) env(more map[string]string) map[string]string {
	env := map[string]string{"NODE": n.Path, "MODE": n.Mode, "IDS": n.IDs, "MISSING": n.Missing}
	maps.Copy(env, more)
	return env
}

// notYet is an error that an earlier step may cure, so that a plan goes on after such a step.
type notYet string

func (e notYet) Error() string { return string(e) }
func (notYet) Unwrap() error   { return fs.ErrNotExist }

// aside is where a run keeps a directory that it has taken away, until it is pruned.
func aside(req kind.Request, name string) string {
	return name + ".migrate-" + req.Run
}

// draftOf is where a step prepares what will replace a path. Programs that read a directory pass over such a name.
func draftOf(req kind.Request, name string) string {
	return path.Join(path.Dir(name), ".migrate-"+req.Run+"-"+req.ID)
}
