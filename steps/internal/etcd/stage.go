package etcd

import (
	"context"
	"fmt"
	"os"
	"path"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Stage is the step that puts another etcd in the run's directory, so that it can be tried.
type Stage struct {
	Running
	Release
	Program string `arg:"program" doc:"Path of the etcd binary in the image."`

	Path string `out:"path" doc:"Path of the staged binary, for an etcd_accepts check."`

	undoing bool
	source  string // on the controller
}

// StageKind defines the step "etcd_stage".
func StageKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_stage",
		Step:  &Stage{Program: "/usr/local/bin/etcd"},
		Scope: kind.Resource,
		Summary: "Puts a new etcd binary in the run's directory, if a later step has changes to make. An image is " +
			"pulled to get its binary, and stays on the host.",
		Example: upgradeExample + `
step "etcd_stage" "stage" {
  hosts  = group.etcd
  member = data.member[host.name]
  binary = "dist/etcd"
}
`,
	}
}

var (
	_ kind.Applier  = (*Stage)(nil)
	_ kind.Preparer = (*Stage)(nil)
)

// Prepares implements kind.Preparer.
func (*Stage) Prepares() {}

// Plan implements kind.Step.
func (s *Stage) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return kind.Change{}, err
	}
	s.Path = path.Join(dir, req.ID+".etcd")
	s.source = inFolder(req, s.Binary)
	s.undoing = req.Direction == kind.Rollback
	there, err := exists(ctx, req.Host, s.Path)
	change := kind.Change{Pending: there == s.undoing, Summary: "send " + s.Binary + " to the run's directory"}
	change.Reversal = "remove the new etcd from the run's directory"
	switch {
	case s.undoing:
		change.Summary = change.Reversal
	case s.Image != "":
		change.Summary = "get the image " + s.Image + ", and copy its etcd to the run's directory"
	}
	return change, err
}

// Apply implements kind.Applier.
func (s *Stage) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	env := map[string]string{"FILE": s.Path, "DRAFT": s.Path + ".draft"}
	if s.undoing {
		return run(ctx, host, `rm -f "$FILE" "$DRAFT"`, env)
	}
	if err := s.fetch(ctx, host, env["DRAFT"]); err != nil {
		return err
	}
	return run(ctx, host, `chmod 700 "$DRAFT" && sync "$DRAFT" && mv "$DRAFT" "$FILE"`, env)
}

func (s *Stage) fetch(ctx context.Context, host *kind.Host, into string) error {
	if s.Image == "" {
		file, err := os.Open(s.source)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return upload(ctx, host, into, inPieces(file))
	}
	in, err := s.inspect(ctx, host.Reader)
	if err != nil {
		return err
	}
	if _, err := host.Run(ctx, daemon.Extract(in.Name, in.launch, s.Image, s.Program, into)); err != nil {
		return fmt.Errorf("cannot get %s out of %s: %w", s.Program, s.Image, err)
	}
	return nil
}
