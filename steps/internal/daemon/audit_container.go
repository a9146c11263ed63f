package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
)

// Audit has no image to compare, because a container is started again, or made again, from the one that it has.
func (d docker) Audit(ctx context.Context, req kind.Request) ([]kind.Unplanned, error) {
	a := newAudit(req, d.String())
	defined, err := d.Define(ctx, a.next)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = a.inContainer(ctx, d, defined.Container)
	return a.found, err
}

func (a *audit) inContainer(ctx context.Context, d Daemon, c *Container) (err error) {
	a.container = c
	a.running, err = lookAt(ctx, a.actual, d)
	if err != nil {
		return err
	}
	scripts, err := a.wrappers(ctx, c.Args())
	if err != nil {
		return err
	}
	if err := a.resets(ctx, c.Args(), c.Env, scripts); err != nil || a.running == nil {
		return err
	}
	if err := a.binaries(ctx, c.Args(), scripts); err != nil {
		return err
	}
	return a.settings(ctx, c.Args(), scripts)
}

var manifestDirectory = regexp.MustCompile(`/(etc/kubernetes/manifests|agent/pod-manifests|etc/origin/node/pods)$`)

// ReplacesPod reports whether a kubelet takes a write for the manifest of a pod to start.
func ReplacesPod(write kind.FileChange) bool {
	return !write.Remove && manifestDirectory.MatchString(path.Dir(write.Old.Path)) &&
		!strings.HasPrefix(path.Base(write.Old.Path), ".")
}

func (p pod) Audit(ctx context.Context, req kind.Request) ([]kind.Unplanned, error) {
	a := newAudit(req, p.String())
	next, err := p.read(ctx, a.next)
	if err != nil {
		return nil,
			nil //nolint:nilerr // the kubelet starts nothing from what is no manifest, and the step's own Plan says so
	}
	if err := a.inContainer(ctx, p, next.container()); err != nil {
		return nil, err
	}
	// A rollback must be able to bring back a pod that is down.
	if a.running != nil || !a.goesBack() {
		if err := a.duplicateManifests(ctx, p, next); err != nil {
			return nil, err
		}
	}
	if a.running == nil {
		return a.found, nil
	}
	if err := a.manifest(ctx, p); err != nil {
		return nil, err
	}
	return a.found, nil
}

// duplicateManifests finds the other files from which the kubelet would run the same pod.
// It reads all whose names do not start with a dot.
func (a *audit) duplicateManifests(ctx context.Context, p pod, m manifest) error {
	name := string(p)
	if !path.IsAbs(name) {
		name = m.file.Path
	}
	others, err := files.Glob(ctx, a.actual, files.Literal(path.Dir(name))+"/*")
	for _, other := range others {
		if path.Base(other) == path.Base(string(p)) {
			continue
		}
		duplicate := manifest{file: kind.File{Content: a.planned(ctx, other)}}
		if duplicate.parse() != nil || duplicate.identity() != m.identity() {
			continue
		}
		a.found = append(a.found, kind.Unplanned{
			Kind: secondManifest, Subject: other, Forbidden: true,
			Problem: fmt.Sprintf("%s is a second manifest for the pod of %s, and the kubelet may run either.",
				other, string(p)),
			Cure: "Move the one that is not wanted out of that directory.",
		})
	}
	return err
}

func (m manifest) identity() string {
	return cmp.Or(m.Metadata.Namespace, "default") + "/" + m.Metadata.Name
}

// podImageScript prints what the runtime has for an image's name, if that is not what a process runs.
const podImageScript = `
id=$(grep -oE '[0-9a-f]{64}' "/proc/$PID/cgroup" | tail -n 1)
runs=$(crictl inspect -o go-template --template '{{.status.imageRef}}' "$id" 2>/dev/null) || exit 0
now=$(crictl inspecti -o go-template --template '{{.status.id}} {{.status.repoDigests}}' "$IMAGE" 2>/dev/null) || exit 0
case $now in *"${runs##*:}"*) ;; *) echo "$now" ;; esac`

// manifest finds an edit that the kubelet has yet to act on, and a tag that has moved.
func (a *audit) manifest(ctx context.Context, p pod) error {
	m, err := p.read(ctx, a.actual)
	if err != nil {
		return nil //nolint:nilerr // the run is about to write it, or to fix it
	}
	found, err := statFiles(ctx, a.actual, []string{m.file.Path})
	if err != nil {
		return err
	}
	file := found[m.file.Path]
	if own, err := a.isOwn(ctx, file); own || err != nil {
		return err
	}
	if !slices.ContainsFunc(a.processes, func(p process) bool { return m.runsAs(p.args) }) {
		a.pending(file.name, file.version, fmt.Sprintf("%s has flags that its container lacks", file.name))
	}
	image := m.Spec.Containers[0].Image
	now, err := a.actual.Query(ctx, kind.Command{
		Script: podImageScript,
		Env:    map[string]string{"PID": a.processes[0].pid, "IMAGE": image},
	})
	if now != "" {
		a.movedTag(image, now)
	}
	return err
}
