package ansible

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Delegate is the way out for an inventory that only Ansible can read.
const Delegate = "Let Ansible read it, with -i <(ansible-inventory -i INVENTORY --list)"

// rules are the options that change what the files of an inventory mean.
type rules struct {
	mergeMaps    bool
	renameGroups bool
}

var invalidInGroupName = regexp.MustCompile(`^\pN|[^\pL\pN_]`)

func (p *Project) rules() rules {
	names := p.Setting(Spelled("", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS", "defaults.force_valid_group_names")).Text
	return rules{
		mergeMaps:    p.Setting(Spelled("", "ANSIBLE_HASH_BEHAVIOUR", "defaults.hash_behaviour")).Text == "merge",
		renameGroups: names == "always" || names == "silently",
	}
}

// combine lays vars over those in into.
func (inv *Inventory) combine(into, vars Vars) {
	if !inv.rules.mergeMaps {
		maps.Copy(into, vars)
		return
	}
	for name, v := range vars {
		if old, set := into[name]; set && isMap(old.Value) && isMap(v.Value) {
			vaulted := inv.isVaulted(old) || inv.isVaulted(v)
			v = newVar(mergeMaps(old.Value, v.Value), v.At)
			v.vaulted = vaulted
		}
		into[name] = v
	}
}

func (inv *Inventory) isVaulted(v Var) bool { return v.vaulted || inv.project.decrypted[v.At.Filename] }

func isMap(value cty.Value) bool { return value.Type().IsObjectType() }

func mergeMaps(under, over cty.Value) cty.Value {
	if !isMap(under) || !isMap(over) {
		return over
	}
	merged := map[string]cty.Value{}
	maps.Copy(merged, under.AsValueMap())
	for key, value := range over.AsValueMap() {
		if old, set := merged[key]; set {
			value = mergeMaps(old, value)
		}
		merged[key] = value
	}
	return cty.ObjectVal(merged)
}

// playbookDir is where Ansible looks for what is kept beside a playbook, when it is given none.
func (p *Project) playbookDir() string {
	if dir := p.Path(p.Setting(Spelled("", "ANSIBLE_PLAYBOOK_DIR", "defaults.playbook_dir"))); dir != "" {
		return dir
	}
	return p.Dir
}

func (p *Project) yamlExtensions() []string {
	return p.list(Spelled("", "ANSIBLE_YAML_FILENAME_EXT", "defaults.yaml_valid_extensions"), ".yml", ".yaml", ".json")
}

// ReadsAsYAML reports whether a file has a name under which Ansible takes YAML for an inventory.
func (p *Project) ReadsAsYAML(path string) bool {
	extensions := p.list(Spelled("", "ANSIBLE_INVENTORY_PLUGIN_EXTS", "inventory_plugin_yaml.yaml_valid_extensions"),
		p.yamlExtensions()...)
	return filepath.Ext(path) == "" || slices.Contains(extensions, filepath.Ext(path))
}

// Enables reports whether Ansible would use one of the inventory plugins ini, yaml and script.
func (p *Project) Enables(plugin string) bool {
	enabled := p.list(Spelled("", "ANSIBLE_INVENTORY_ENABLED", "inventory.enable_plugins"), plugin)
	return slices.ContainsFunc(enabled, func(name string) bool { return ShortName(name) == plugin })
}

// readsVarFolders reports whether group_vars and host_vars are read in dirs. It refuses a project whose variables
// also come from elsewhere, or in another order.
func (p *Project) readsVarFolders(dirs []string) (bool, hcl.Diagnostics) {
	const summary, builtin = "Unsupported Ansible setting", "host_group_vars"
	precedence := Spelled("", "ANSIBLE_PRECEDENCE", "defaults.precedence")
	usual := strings.Fields("all_inventory groups_inventory all_plugins_inventory all_plugins_play " +
		"groups_plugins_inventory groups_plugins_play")
	if !slices.Equal(p.list(precedence, usual...), usual) {
		s := p.Setting(precedence)
		return false, hcltext.Error(s.At, summary, fmt.Sprintf("%s changes which variable wins. %s.", s.Name, Delegate))
	}
	option := Spelled("", "ANSIBLE_VARS_ENABLED", "defaults.vars_plugins_enabled")
	enabled := slices.DeleteFunc(p.list(option, builtin), func(name string) bool { return name == "" })
	for _, name := range enabled {
		if ShortName(name) != builtin {
			s := p.Setting(option)
			return false, hcltext.Error(s.At, summary,
				fmt.Sprintf("%s names %s, which may set any variable. %s.", s.Name, name, Delegate))
		}
	}
	var pluginDirs []string
	for _, dir := range dirs {
		pluginDirs = append(pluginDirs, filepath.Join(dir, "vars_plugins"))
	}
	search := p.Setting(Spelled("", "ANSIBLE_VARS_PLUGINS", "defaults.vars_plugins"))
	for _, dir := range filepath.SplitList(search.Text) {
		pluginDirs = append(pluginDirs, p.Path(Setting{Text: dir, Dir: search.Dir}))
	}
	for _, dir := range pluginDirs {
		// one that cannot be read holds none for Ansible either
		plugins, _ := walk(dir, func(path string, isDir bool) bool {
			return !isDir && filepath.Ext(path) == ".py" && filepath.Base(path) != "__init__.py"
		})
		if len(plugins) > 0 {
			return false, hcltext.Error(hcl.Range{Filename: plugins[0]}, "Unsupported vars plugin",
				"It may set any variable. "+Delegate+".")
		}
	}
	return len(enabled) > 0, nil
}
