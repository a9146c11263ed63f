// Package ansible reads a project as Ansible does: ansible.cfg, inventories in INI and YAML, scripts, the JSON of
// ansible-inventory --list, vaults, and the Jinja that logins are written in. It makes no login of the variables.
//
// Its messages quote names and never values, because any line may hold a password.
package ansible

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

const (
	all       = "all"
	ungrouped = "ungrouped"
)

// Var is a variable as it was written. Its strings may be templates, or have a document.Mark.
type Var struct {
	Value cty.Value
	At    hcl.Range

	size    int
	vaulted bool // it was merged from a vaulted file, which At may not name
}

func newVar(value cty.Value, at hcl.Range) Var {
	return Var{Value: value, At: at, size: sizeOf(value)}
}

// Vars are variables by name.
type Vars map[string]Var

// Host is a host with all the variables that apply to it.
type Host struct {
	Name string
	At   hcl.Range // its first mention
	Vars Vars
}

// Inventory gathers what is read from one or more files.
type Inventory struct {
	project  *Project
	rules    rules
	hosts    []*Host // with only their own variables
	byName   map[string]*Host
	groups   map[string]*group
	expanded int // how many hosts ranges have added
	values   tally
}

type group struct {
	name     string
	at       hcl.Range
	hosts    []*Host
	children []*group
	vars     Vars
	priority int
	depth    int  // the longest way down from all
	declared bool // by more than a mention in INI
}

// New returns an inventory with no hosts.
func (p *Project) New() *Inventory {
	inv := &Inventory{project: p, rules: p.rules(), byName: map[string]*Host{}, groups: map[string]*group{}}
	inv.declare(all, hcl.Range{})
	inv.declare(ungrouped, hcl.Range{})
	return inv
}

func (inv *Inventory) group(name string, at hcl.Range) *group {
	if inv.rules.renameGroups {
		name = invalidInGroupName.ReplaceAllString(name, "_")
	}
	if inv.groups[name] == nil {
		inv.groups[name] = &group{name: name, at: at, vars: Vars{}, priority: 1}
	}
	return inv.groups[name]
}

func (inv *Inventory) declare(name string, at hcl.Range) *group {
	g := inv.group(name, at)
	g.declared = true
	return g
}

func (inv *Inventory) set(g *group, name string, v Var) hcl.Diagnostics {
	if name != "ansible_group_priority" {
		inv.combine(g.vars, Vars{name: v})
		return nil
	}
	value, _ := v.Value.UnmarkDeep()
	if number, err := convert.Convert(value, cty.Number); err != nil || gocty.FromCtyValue(number, &g.priority) != nil {
		return hcltext.Error(v.At, "Invalid group priority", "Give ansible_group_priority a whole number.")
	}
	return nil
}

// addHosts puts the hosts of a pattern in a group. As in Ansible, a port counts only where a host is first named.
func (inv *Inventory) addHosts(g *group, pattern string, at hcl.Range, vars Vars) hcl.Diagnostics {
	names, port, err := Expand(pattern, MaxHosts-inv.expanded)
	if err != nil {
		return hcltext.Error(at, "Invalid host pattern", fmt.Sprintf("This cannot be read as hosts: %v.", err))
	}
	inv.expanded += len(names) - 1
	if diags := inv.values.add(len(names)*vars.size(), at); diags != nil {
		return diags
	}
	for _, name := range names {
		first := inv.byName[name] == nil
		host := inv.addHost(g, name, at)
		if first && port != 0 {
			host.Vars["ansible_port"] = newVar(cty.NumberIntVal(int64(port)), at)
		}
		inv.combine(host.Vars, vars)
	}
	if len(inv.hosts) > MaxHosts {
		return TooManyHosts(at)
	}
	return nil
}

func (inv *Inventory) addHost(g *group, name string, at hcl.Range) *Host {
	host := inv.byName[name]
	if host == nil {
		host = &Host{Name: name, At: at, Vars: Vars{}}
		inv.byName[name], inv.hosts = host, append(inv.hosts, host)
	}
	g.hosts = append(g.hosts, host)
	return host
}

// Resolve returns the hosts in the order of their first mention, and the members of each
// group but all in Ansible's order. Unless dir is empty, it also reads group_vars and host_vars, there and in the
// directory of Ansible's playbooks.
func (inv *Inventory) Resolve(dir string) (hosts []Host, members map[string][]string, diags hcl.Diagnostics) {
	if diags := inv.measure(); diags != nil {
		return nil, nil, diags
	}
	members, groupsOf, diags := inv.membership()
	if diags != nil {
		return nil, nil, diags
	}
	folders, diags := inv.varFolders(dir)
	if diags != nil {
		return nil, nil, diags
	}
	layers := make([][]Vars, len(inv.hosts)) // of each host, from those that count least
	for i, host := range inv.hosts {
		groups := append([]*group{inv.groups[all]}, groupsOf[host]...)
		for _, g := range groups {
			layers[i] = append(layers[i], g.vars)
		}
		layers[i] = slices.Concat(layers[i], folders.ofGroups(groups[:1]), folders.ofGroups(groups[1:]))
		for _, vars := range layers[i] {
			if diags := inv.values.add(vars.size(), host.At); diags != nil {
				return nil, nil, diags
			}
		}
		layers[i] = slices.Concat(layers[i], []Vars{host.Vars}, folders.ofHost(host.Name))
	}
	for i, host := range inv.hosts {
		merged := Vars{}
		for _, vars := range layers[i] {
			inv.combine(merged, vars)
		}
		hosts = append(hosts, Host{Name: host.Name, At: host.At, Vars: merged})
	}
	return hosts, members, folders.diags
}

// measure gives each group its depth.
func (inv *Inventory) measure() hcl.Diagnostics {
	var descend func(path []*group, g *group) hcl.Diagnostics
	descend = func(path []*group, g *group) hcl.Diagnostics {
		switch {
		case g.name == all:
			return hcltext.Error(path[len(path)-1].at, "Circular groups",
				fmt.Sprintf("The group %q has all among its children, and all holds every group. Remove it there.",
					path[len(path)-1].name))
		case slices.Contains(path, g):
			return hcltext.Error(g.at, "Circular groups", fmt.Sprintf("The group %q is among its own children, "+
				"by way of %q. Remove it there.", g.name, path[len(path)-1].name))
		case len(path) > maxNesting:
			return hcltext.Error(g.at, "Groups nested too deeply",
				fmt.Sprintf("The group %q is more than %d levels down. Flatten the groups.", g.name, maxNesting))
		case g.depth >= len(path):
			return nil
		}
		g.depth = len(path)
		for _, child := range g.children {
			if diags := descend(append(path, g), child); diags != nil {
				return diags
			}
		}
		return nil
	}
	root := inv.groups[all]
	tops := slices.Clone(root.children)
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		if name != all {
			tops = append(tops, inv.groups[name])
		}
	}
	for _, g := range tops {
		if diags := descend([]*group{root}, g); diags != nil {
			return diags
		}
	}
	return nil
}

// membership lists each group's hosts, and each host's groups from the one whose variables count least.
func (inv *Inventory) membership() (members map[string][]string, groupsOf map[*Host][]*group, diags hcl.Diagnostics) {
	members = map[string][]string{}
	groupsOf = map[*Host][]*group{}
	join := func(g *group, host *Host) {
		if own := groupsOf[host]; len(own) == 0 || own[len(own)-1] != g {
			members[g.name] = append(members[g.name], host.Name)
			groupsOf[host] = append(own, g)
		}
	}
	for _, g := range slices.SortedFunc(maps.Values(inv.groups), func(a, b *group) int {
		return cmp.Or(a.depth-b.depth, cmp.Compare(a.priority, b.priority), strings.Compare(a.name, b.name))
	}) {
		if g.name == all || g.name == ungrouped {
			continue
		}
		for _, below := range g.descendants() {
			if diags := inv.values.add(len(below.children)+len(below.hosts), g.at); diags != nil {
				return nil, nil, diags
			}
			for _, host := range below.hosts {
				join(g, host)
			}
		}
	}
	for _, host := range inv.hosts {
		if len(groupsOf[host]) == 0 {
			join(inv.groups[ungrouped], host)
		}
	}
	return members, groupsOf, nil
}

// descendants starts with g, and goes level by level.
func (g *group) descendants() []*group {
	found, seen := []*group{g}, map[*group]bool{g: true}
	for i := 0; i < len(found); i++ {
		for _, child := range found[i].children {
			if !seen[child] {
				found = append(found, child)
				seen[child] = true
			}
		}
	}
	return found
}
