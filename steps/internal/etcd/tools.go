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

// Tools is the step that gathers a member's etcd, and the tool that restores its snapshots, in the run's directory.
type Tools struct {
	Unit     string `arg:"unit,required" doc:"Service that runs the member. For a container, the binaries are copied out of its image."`
	Program  string `arg:"program" doc:"Name or path of the etcd binary."`
	Folder   string `arg:"folder" doc:"Directory on the host to search first."`
	MustBump bool   `arg:"must_bump" doc:"Whether to refuse a restore tool that cannot bump the revision."`

	Path  string `out:"path" doc:"Directory with the binaries, for etcd_salvage and etcd_restore steps."`
	Bumps bool   `out:"bumps,volatile" doc:"Whether the restore tool can bump the revision. Assumed true for a tool in an image, until it has been copied out."`

	container *daemon.Container
	undoing   bool
}

// ToolsKind defines the step "etcd_tools".
func ToolsKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_tools",
		Step:  &Tools{Program: "etcd"},
		Scope: kind.Resource,
		Summary: "Collects a member's etcd binary, and an etcdutl or etcdctl of the same minor version, in the " +
			"run's directory.",
		Example: toolsExample,
	}
}

const toolsExample = recoveryExample + `
step "etcd_tools" "tools" {
  hosts = group.etcd
  unit  = data.recovery.hosts[host.name].unit
}
`

var _ kind.Applier = (*Tools)(nil)

// Plan implements kind.Step.
func (t *Tools) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	t.Path = path.Join(dir, req.ID)
	t.undoing = req.Direction == kind.Rollback
	change.Reversal = "remove " + t.Path
	if t.undoing {
		change.Summary = change.Reversal
		change.Pending, err = exists(ctx, req.Host, t.Path)
		return change, err
	}
	ready, err := exists(ctx, req.Host, path.Join(t.Path, "etcd"))
	if err != nil {
		return change, err
	}
	if ready {
		found, err := t.find(ctx, req.Host)
		t.Bumps = found.bumps
		return change, err
	}
	change.Pending = true
	if t.Folder != "" {
		there, err := exists(ctx, req.Host, t.Folder)
		if !there {
			return change, cmp.Or(err, fmt.Errorf("there is no directory %s. Correct the variable tools", t.Folder))
		}
	}
	defined, err := daemon.Named(t.Unit).Define(ctx, req.Host)
	if err != nil {
		return change, err
	}
	t.container = defined.Container
	if t.container != nil && t.Folder == "" {
		t.Bumps = true
		change.Summary = "copy etcd and its tool for restoring out of the image, to " + t.Path
		return change, nil
	}
	t.container = nil
	found, err := t.find(ctx, req.Host)
	t.Bumps = found.bumps
	change.Summary = fmt.Sprintf("link %s and %s in %s", found.etcd, found.tool, t.Path)
	if !found.bumps {
		change.Warnings = []string{found.tool + " cannot raise the revision. Restart any client that watches etcd"}
	}
	return change, err
}

// toolsScript prints etcd, its release series, and the first tool of that series which restores, each on a line.
// A last line says that the tool can bump.
const toolsScript = `
export ETCDCTL_API=3
series() { sed -n '1s/.*[Vv]ersion: \([0-9]*\.[0-9]*\).*/\1/p'; }
etcd=$FIRST/etcd
[ -x "$etcd" ] || etcd=$(command -v "$PROGRAM") || exit 0
wanted=$("$etcd" --version | series)
printf '%s\n' "$etcd" "$wanted"
IFS=:
for folder in "$FIRST" "${etcd%/*}" $PATH /usr/local/bin; do
	for tool in "$folder/etcdutl" "$folder/etcdctl"; do
		[ -x "$tool" ] && [ "$("$tool" version 2>/dev/null | series)" = "$wanted" ] || continue
		case $("$tool" snapshot restore --help 2>&1) in
		*bump-revision*) exec printf '%s\nbumps' "$tool" ;;
		*initial-cluster-token*) exec printf '%s\n' "$tool" ;;
		esac
	done
done`

type programs struct {
	etcd, tool string
	bumps      bool
}

func (t *Tools) imageFolder() string { return path.Join(t.Path, "image") }

func (t *Tools) find(ctx context.Context, host kind.Reader) (programs, error) {
	const advice = "Put them in a directory on each host, and name that with --var tools=DIRECTORY"
	output, err := host.Query(ctx, kind.Command{
		Script: toolsScript,
		Env:    map[string]string{"FIRST": cmp.Or(t.Folder, t.imageFolder()), "PROGRAM": t.Program},
	})
	lines := append(strings.Split(output, "\n"), "", "", "")
	found := programs{etcd: lines[0], tool: lines[2], bumps: lines[3] != ""}
	switch series := lines[1]; {
	case err != nil:
		return found, err
	case series == "":
		return found, errors.New("a recovery needs etcd and etcdutl, and no etcd runs on the host itself. " + advice)
	case found.tool == "":
		return found, fmt.Errorf("a recovery needs etcdutl or etcdctl %s, which come with etcd, and the host has "+
			"neither. %s", series, advice)
	case t.MustBump && !found.bumps:
		return found, fmt.Errorf("%s cannot raise the revision, so Kubernetes' controllers would go on with stale "+
			"caches. That takes 3.4.27, 3.5.10 or later. %s.\nOr add --var bump_revision=0, and restart every "+
			"kubelet and controller afterwards", found.tool, advice)
	}
	return found, nil
}

// Apply implements kind.Applier.
func (t *Tools) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	env := map[string]string{"TOOLS": t.Path, "IMAGE": t.imageFolder()}
	if t.undoing {
		return run(ctx, host, `rm -rf "$TOOLS"`, env)
	}
	if err := run(ctx, host, `rm -rf "$TOOLS" && mkdir -p "$IMAGE"`, env); err != nil {
		return err
	}
	if t.container != nil {
		folder := "/usr/local/bin"
		if path.IsAbs(t.Program) {
			folder = path.Dir(t.Program)
		}
		files := []string{folder + "/etcd", folder + "/etcdutl", folder + "/etcdctl"}
		if _, err := host.Run(ctx, t.container.CopyOut(files, t.imageFolder())); err != nil {
			return fmt.Errorf("cannot copy etcd out of its image: %w", err)
		}
	}
	found, err := t.find(ctx, host.Reader)
	if err != nil {
		return err
	}
	env["ETCD"] = found.etcd
	env["TOOL"] = found.tool
	return run(ctx, host, `ln -s "$TOOL" "$TOOLS/" && ln -s "$ETCD" "$TOOLS/etcd" && sync`, env)
}

func run(ctx context.Context, host *kind.Host, script string, env map[string]string) error {
	_, err := host.Run(ctx, kind.Command{Script: script, Env: env})
	return err
}
