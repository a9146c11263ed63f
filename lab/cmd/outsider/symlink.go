package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine"
)

// symlink is the step that points a symbolic link at a target.
type symlink struct {
	Path   string `arg:"path,required" doc:"The link."`
	Target string `arg:"target,required" doc:"What it must point at."`

	next string // the target that Apply sets; empty to remove the link
}

const (
	readLink = `if [ -L "$LINK" ]; then readlink "$LINK"; elif [ -e "$LINK" ]; ` +
		`then echo "$LINK is not a link" >&2; exit 1; fi`
	writeLink = `if [ -n "$TARGET" ]; then ln -sfn -- "$TARGET" "$LINK"; else rm -- "$LINK"; fi`
)

// Plan implements engine.Step. The undo data is the target that the link had.
func (s *symlink) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	output, err := req.Host.Query(ctx, engine.Command{Script: readLink, Env: map[string]string{"LINK": s.Path}})
	if err != nil {
		return engine.Change{}, err
	}
	s.next = s.Target
	if req.Direction == engine.Rollback {
		if err := json.Unmarshal(req.Prior.Undo, &s.next); err != nil {
			return engine.Change{}, err
		}
	}
	now := strings.TrimSuffix(output, "\n")
	undo, err := json.Marshal(now)
	return engine.Change{
		Pending:  now != s.next,
		Summary:  fmt.Sprintf("point %s at %q", s.Path, s.next),
		Diff:     []engine.Difference{{Key: s.Path, Before: &now, After: new(s.next)}},
		Reversal: "point " + s.Path + " back",
		Undo:     undo,
	}, err
}

// Apply implements engine.Step.
func (s *symlink) Apply(ctx context.Context, host *engine.Host, _ engine.Change) error {
	_, err := host.Run(ctx, engine.Command{Script: writeLink, Env: map[string]string{"LINK": s.Path, "TARGET": s.next}})
	return err
}
