package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// config is all that a node is started with. It holds the cluster's token, so it is never an output.
type config struct {
	systemd.Command
	prefix  string // of its environment variables
	main    string
	dropIns []string          // in the order in which they are read
	texts   map[string][]byte // by path; the main file may be absent
	private bool              // other users cannot read one of them
}

const dropInScript = `for file in "$FOLDER"/* "$FOLDER"/.*; do [ ! -f "$file" ] || printf '%s\0' "$file"; done`

// ownDropIn sorts after the names that people and installers choose.
const ownDropIn = "zz-migrate.yaml"

func readConfig(ctx context.Context, host kind.Reader, distribution string, unit systemd.Unit) (c config, err error) {
	c.Command, err = unit.Command(ctx, host)
	if err != nil {
		return c, err
	}
	c.prefix = strings.ToUpper(distribution) + "_"
	c.texts = map[string][]byte{}
	c.main = cmp.Or(c.Env[c.prefix+"CONFIG_FILE"], first(c.flag("config", "c")),
		"/etc/rancher/"+distribution+"/config.yaml")
	if strings.Contains(c.main, "://") {
		return c, fmt.Errorf("%s reads its config from a URL, so it has no drop-ins. Give it a file", unit.Name)
	}
	listing, err := host.Query(ctx, kind.Command{Script: dropInScript, Env: map[string]string{"FOLDER": c.main + ".d"}})
	if err != nil {
		return c, err
	}
	// Ours is asked for by name, because in a plan an earlier step may be yet to write it.
	names := append(strings.Split(listing, "\x00"), path.Join(c.main+".d", ownDropIn))
	names = slices.DeleteFunc(names, func(name string) bool {
		return !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
	})
	for _, name := range append([]string{c.main}, slices.Compact(slices.Sorted(slices.Values(names)))...) {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return c, err
		}
		if file.Exists {
			c.put(name, file.Content)
			c.private = c.private || file.Private
		}
	}
	return c, nil
}

func (c *config) put(name string, text []byte) {
	if _, known := c.texts[name]; !known && name != c.main {
		c.dropIns = slices.Sorted(slices.Values(append(c.dropIns, name)))
	}
	c.texts[name] = text
}

// lastDropIn names a drop-in of ours that is read after all others.
func (c *config) lastDropIn() string {
	own := path.Join(c.main+".d", ownDropIn)
	last := slices.Max(append([]string{""}, c.dropIns...))
	switch {
	case last <= own:
		return own
	case strings.HasSuffix(last, "~migrate.yaml"):
		return last
	}
	return last + "~migrate.yaml"
}

// settings is the files merged: the values that each key stands for.
type settings map[string][]string

// merge reads the files in turn. A key replaces what came before, within one file too, unless it ends in a plus.
func (c *config) merge() (settings, error) {
	merged := settings{}
	for _, name := range append([]string{c.main}, c.dropIns...) {
		var document yaml.Node
		if err := yaml.Unmarshal(c.texts[name], &document); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w. Fix it, because the next start would fail too", name,
				files.Unquoted(err))
		}
		if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
			continue
		}
		if document.Content[0].Kind != yaml.MappingNode {
			return nil, errors.New(name + " is not a map of settings. Fix it, because the next start would fail too")
		}
		for pair := range slices.Chunk(document.Content[0].Content, 2) {
			key, appends := strings.CutSuffix(pair[0].Value, "+")
			if !appends {
				merged[key] = []string{}
			}
			merged[key] = append(merged[key], values(pair[1])...)
		}
	}
	return merged, nil
}

func values(node *yaml.Node) (all []string) {
	switch {
	case node.Kind == yaml.AliasNode:
		return values(node.Alias)
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		return []string{node.Value}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if item.Kind == yaml.AliasNode {
				item = item.Alias
			}
			if item.Kind == yaml.ScalarNode {
				all = append(all, values(item)...)
			}
		}
	}
	return all
}

// flag returns each value that the unit's command line gives a flag of one of these names.
func (c *config) flag(names ...string) (all []string) {
	for i, word := range c.Args {
		name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case !strings.HasPrefix(word, "-") || !slices.Contains(names, name):
		case joined:
			all = append(all, value)
		case i+1 < len(c.Args) && !strings.HasPrefix(c.Args[i+1], "-"):
			all = append(all, c.Args[i+1])
		default:
			all = append(all, "true")
		}
	}
	return all
}

// spellings returns the flags that set a key, and its environment variable less the prefix.
func spellings(key string) (flags []string, variable string) {
	switch key {
	case "server":
		return []string{key, "s"}, "URL"
	case "node-ip":
		return []string{key, "i"}, ""
	case "data-dir":
		return []string{key, "d"}, "DATA_DIR"
	}
	return []string{key}, ""
}

// value is a single setting. A flag beats the files, and they beat the environment.
func (c *config) value(merged settings, key string) string {
	flags, variable := spellings(key)
	if _, set := merged[key]; !set && len(c.flag(flags...)) == 0 && variable != "" {
		return c.Env[c.prefix+variable]
	}
	all := slices.Concat([]string{""}, merged[key], c.flag(flags...))
	return all[len(all)-1]
}

// isOn reads a switch. The files are YAML 1.1, and the flags are Go's.
func (c *config) isOn(merged settings, key string) bool {
	return slices.Contains([]string{"true", "t", "1", "yes", "y", "on"}, strings.ToLower(c.value(merged, key)))
}

// items is a list. Flags add to the files, and commas part its items.
func (c *config) items(merged settings, key string) (all []string) {
	flags, _ := spellings(key)
	for _, value := range slices.Concat(merged[key], c.flag(flags...)) {
		for item := range strings.SplitSeq(value, ",") {
			if item != "" && !slices.Contains(all, item) {
				all = append(all, item)
			}
		}
	}
	return all
}

func first(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[0]
}
