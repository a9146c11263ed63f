package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Servers is the step that edits an API server's list of etcd's URLs.
type Servers struct {
	Source Source   `arg:"source,required" doc:"Where the list is set: the source output of an etcd_api_server data block."`
	Add    []string `arg:"add" doc:"URLs that the list must contain."`
	Remove []string `arg:"remove" doc:"URLs that the list must not contain."`
}

// ServersKind defines the step "etcd_api_server".
func ServersKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_api_server",
		Step:    &Servers{},
		Scope:   kind.Files,
		Summary: "Edits an API server's list of etcd URLs.",
		Example: memberExample + "\n" + apiServerExample + `
step "etcd_api_server" "servers" {
  hosts  = group.etcd
  source = data.api[host.name].source
  add    = ["https://10.0.0.11:2379"]
}
`,
	}
}

var _ kind.SettingsEditor = (*Servers)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Servers) EditsSettings() {}

// Plan implements kind.Step.
func (s *Servers) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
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
		if err := s.editOverrides(&file); err != nil {
			return nil, fmt.Errorf("cannot edit %s in %s: %w", overridesFlag, s.Source.File, err)
		}
		return slices.DeleteFunc([]files.Edit{file}, unchanged), nil
	})
}

// parseOverride reads one item of --etcd-servers-overrides: RESOURCE#URL;URL.
func parseOverride(item string) (resource string, urls []string) {
	resource, list, _ := strings.Cut(item, "#")
	return resource, strings.Split(list, ";")
}

// editOverrides repoints each override that has a URL which must go. The others are of another cluster, or stay valid.
func (s *Servers) editOverrides(file *files.Edit) error {
	hasOtherFlags := s.Source.Flags || (s.Source.Format == formatUnit && s.Source.Variable == "")
	if !hasOtherFlags {
		return nil
	}
	written, _, err := s.Source.read(file.Content, overridesFlag)
	if err != nil {
		return err
	}
	items := splitList(written)
	for i, item := range items {
		resource, urls := parseOverride(item)
		if staying := without(urls, s.Remove); len(staying) < len(urls) {
			staying = append(staying, without(without(s.Add, s.Remove), staying)...)
			if len(staying) == 0 {
				return kind.Permanent(fmt.Errorf("%s would have no server", resource))
			}
			items[i] = resource + "#" + strings.Join(staying, ";")
		}
	}
	if slices.Equal(items, splitList(written)) {
		return nil
	}
	value := strings.Join(items, ",")
	file.Keys = append(file.Keys, edit.Change{Key: overridesFlag, Before: &written, After: &value})
	file.Content, err = s.Source.write(file.Content, overridesFlag, value)
	return err
}
