package system

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Flags is the step that sets flags in the command line of a container.
type Flags struct {
	Unit string            `arg:"unit,required" doc:"Static pod or container, in the form that a service step takes."`
	Set  map[string]string `arg:"set,required" doc:"Values to set, by flag name with its dashes."`
	Validation
}

// FlagsKind defines the step "container_flags".
func FlagsKind() kind.Kind {
	return kind.Kind{
		Name:  "container_flags",
		Step:  &Flags{},
		Scope: kind.Files,
		Summary: "Sets command-line flags of a container. The `service` step that follows recreates the container " +
			"with the new flags.",
		Example: `step "container_flags" "address" {
  hosts = group.app[0]
  unit  = "docker:app"
  set   = { "--listen" = host.vars.private_ip }
}
`,
	}
}

var _ kind.SettingsEditor = (*Flags)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Flags) EditsSettings() {}

// Plan implements kind.Step.
func (f *Flags) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		defined, err := daemon.Named(f.Unit).Define(ctx, req.Host)
		if err != nil {
			return nil, err
		}
		c := defined.Container
		if c == nil {
			return nil, kind.Permanent(fmt.Errorf("%s is no container. Edit it with a unit or an env step", f.Unit))
		}
		edits := edit.Edits{Set: map[string]json.RawMessage{}}
		for flag, value := range f.Set {
			key := fmt.Sprintf("%s[%q]", listFor(c, flag), flag)
			edits.Set[key], _ = json.Marshal(value) // a string always has a JSON form
		}
		content, keys, err := edit.YAML(c.Text, edits)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", f.Unit, err)
		}
		if len(keys) == 0 {
			return nil, nil
		}
		return []files.Edit{{Old: c.File, Content: content, Keys: keys, Asked: files.Asked(edits, keys)}}, nil
	})
}

// listFor returns the key of the last list of words that has a flag or, if none has, any flags.
func listFor(c *daemon.Container, flag string) string {
	key := c.Lists[len(c.Lists)-1].Key
	for _, list := range c.Lists {
		if slices.ContainsFunc(list.Words, func(word string) bool { return strings.HasPrefix(word, "--") }) {
			key = list.Key
		}
	}
	for _, list := range c.Lists {
		if _, has := edit.Flag(list.Words, flag); has {
			key = list.Key
		}
	}
	return key
}
