package etcd

import (
	"context"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/files"
)

// Servers is the step that edits an API server's list of etcd's URLs.
type Servers struct {
	files.Writer
	Source Source   `arg:"source,required" doc:"The source from an etcd_api_server block."`
	Add    []string `arg:"add" doc:"URLs that the list must have."`
	Remove []string `arg:"remove" doc:"Those that it must not have."`
}

// Plan implements engine.Step.
func (s *Servers) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		file, err := s.Source.open(ctx, req.Host)
		if err != nil {
			return nil, err
		}
		setting := serversFlag
		if s.Source.Format == formatList {
			setting = s.Source.Key
		}
		lists := Settings{Add: map[string][]string{setting: s.Add}, Remove: map[string][]string{setting: s.Remove}}
		if err := lists.edit(&file, s.Source, setting); err != nil {
			return nil, fmt.Errorf("cannot edit %s in %s: %w", setting, s.Source.File, err)
		}
		return slices.DeleteFunc([]files.Edit{file}, unchanged), nil
	})
}
