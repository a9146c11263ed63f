package rancher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// Setting is the step that changes the merged configuration through a drop-in of its own.
// Only what a flag sets, and so no drop-in can, is edited in the unit.
type Setting struct {
	Node Node                `arg:"node,required" doc:"The node: one result of a rancher_node block."`
	Set  map[string]string   `arg:"set" doc:"Values to set, by key."`
	Add  map[string][]string `arg:"add" doc:"Items that a list must contain, by key."`
}

// SettingKind defines the step "rancher_config".
func SettingKind() kind.Kind {
	return kind.Kind{
		Name:  "rancher_config",
		Step:  &Setting{},
		Scope: kind.Files,
		Summary: "Changes the RKE2 or K3s configuration through a drop-in file, or through the unit's flag if that " +
			"would override the drop-in. Verifies the merged configuration.",
		Example: nodeExample + "\n" + settingExample,
	}
}

const settingExample = `step "rancher_config" "name" {
  hosts = group.servers[0]
  node  = data.node[host.name]
  add   = { tls-san = ["api.example.test"] }
}
`

var (
	_ kind.SettingsEditor = (*Setting)(nil)
	_ kind.PartialPlanner = (*Setting)(nil)
)

// EditsSettings implements kind.SettingsEditor.
func (*Setting) EditsSettings() {}

// PartialPlan implements kind.PartialPlanner.
func (s *Setting) PartialPlan() kind.Change {
	return kind.Change{Summary: "write the drop-in " + ownDropIn, Reversal: "take that out of the drop-in again"}
}

// Plan implements kind.Step.
func (s *Setting) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		unit, err := systemd.Show(ctx, req.Host, s.Node.Unit)
		if err != nil {
			return nil, err
		}
		c, err := readConfig(ctx, req.Host, s.Node.Distribution, unit)
		if err != nil {
			return nil, err
		}
		edits, err := s.editFlags(ctx, req.Host, unit, &c)
		if err != nil {
			return nil, err
		}
		name := c.lastDropIn()
		content, keys, err := s.edit(&c, name)
		if err != nil || len(keys) == 0 {
			return edits, err
		}
		old, err := req.Host.ReadFile(ctx, name)
		write := files.Edit{Old: old, Content: content, Keys: keys}
		if slices.ContainsFunc(keys, func(key edit.Change) bool { return !isAddress(key.Key) }) {
			write.Private = c.private
			write.Asked = files.Asked(edit.Edits{Add: s.Add}, keys)
			maps.Copy(write.Asked, s.Set)
		}
		return append(edits, write), err
	})
}

// editFlags sets the addresses that the unit's command line spells out, and has c follow.
func (s *Setting) editFlags(ctx context.Context, host kind.Reader, unit systemd.Unit, c *config) ([]files.Edit, error) {
	file, words, err := unit.ExecStart(ctx, host)
	merged, mergeErr := c.merge()
	if err := errors.Join(err, mergeErr); err != nil {
		return nil, err
	}
	edits := edit.Edits{Set: map[string]json.RawMessage{}}
	for key, value := range s.Set {
		flags, _ := spellings(key)
		addsToFiles := key != "server" && len(merged[key]) > 0
		for _, flag := range flags {
			_, found := edit.Flag(words, flag)
			if found && isAddress(key) && len(c.flag(flags...)) == 1 && !addsToFiles {
				edits.Set[fmt.Sprintf("ExecStart[%q]", "--"+flag)], _ = json.Marshal(value) // a string has a JSON form
			}
		}
	}
	if len(edits.Set) == 0 {
		return nil, nil
	}
	content, keys, err := edit.Unit(file.Content, edits)
	if err != nil {
		return nil, fmt.Errorf("cannot edit %s: %w", file.Path, err)
	}
	if len(keys) == 0 {
		return nil, nil
	}
	service, err := edit.ReadUnit(content)
	c.Args = systemd.Expand(service.ExecStart, c.Env)
	return []files.Edit{{Old: file, Content: content, Keys: keys}}, err
}

// isAddress reports whether a setting is one that the node tells the network anyway.
func isAddress(key string) bool {
	return slices.Contains([]string{
		"server", "tls-san", "node-ip", "node-external-ip", "advertise-address", "bind-address",
	}, key)
}

// edit returns the drop-in's new text, and how that changes the merged settings.
func (s *Setting) edit(c *config, name string) (content []byte, keys []edit.Change, err error) {
	before, err := c.merge()
	if err != nil {
		return nil, nil, err
	}
	edits := edit.Edits{Set: map[string]json.RawMessage{}, Add: map[string][]string{}}
	want := map[string]string{}
	for key, value := range s.Set {
		want[key] = value
		if c.value(before, key) != value {
			edits.Set[fmt.Sprintf("[%q]", key)], _ = json.Marshal(value) // a string always has a JSON form
		}
	}
	for key, items := range s.Add {
		all := c.items(before, key)
		for _, item := range items {
			if !slices.ContainsFunc(all, func(have string) bool { return strings.EqualFold(have, item) }) {
				appended := fmt.Sprintf("[%q]", key+"+")
				all = append(all, item)
				edits.Add[appended] = append(edits.Add[appended], item)
			}
		}
		want[key] = strings.Join(slices.Sorted(slices.Values(all)), ",")
	}
	if len(edits.Set)+len(edits.Add) == 0 {
		return nil, nil, nil
	}
	content, _, err = edit.YAML(c.texts[name], edits)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot edit %s: %w", name, err)
	}
	c.put(name, content)
	keys, err = s.verify(c, before, want)
	return content, keys, err
}

// verify merges the files again, and requires what was asked for.
func (s *Setting) verify(c *config, before settings, want map[string]string) (keys []edit.Change, err error) {
	after, err := c.merge()
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		read := func(merged settings) string {
			if _, isList := s.Add[key]; isList {
				return strings.Join(slices.Sorted(slices.Values(c.items(merged, key))), ",")
			}
			return c.value(merged, key)
		}
		change := edit.Change{Key: key, After: new(read(after))}
		if *change.After != want[key] {
			return nil, kind.Permanent(fmt.Errorf("a drop-in would not give %s that value. "+
				"Look for a --%[1]s flag in: systemctl cat %s, and move it to %s", key, s.Node.Unit, c.main))
		}
		if read(before) != "" {
			change.Before = new(read(before))
		}
		if read(before) != want[key] {
			keys = append(keys, change)
		}
	}
	return keys, nil
}
