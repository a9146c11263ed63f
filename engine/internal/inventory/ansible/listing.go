package ansible

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

const meta = "_meta"

// IsListing reports whether a document is what ansible-inventory --list or an inventory script prints.
func IsListing(root *document.Node) bool {
	return root.Get(meta) != nil
}

// ReadListing adds a document for which [IsListing] holds.
func (inv *Inventory) ReadListing(root *document.Node) hcl.Diagnostics {
	unread := map[string]document.Entry{}
	for _, entry := range root.Entries {
		unread[entry.Key] = entry
	}
	delete(unread, meta)
	// The keys are sorted. Going down from all comes nearest to the order in which the hosts were written.
	for _, entry := range slices.Concat([]document.Entry{{Key: all}}, root.Entries) {
		if diags := inv.listedGroup(entry.Key, unread, 0); diags != nil {
			return diags
		}
	}
	hostVars := root.Get(meta).Get("hostvars")
	if hostVars == nil {
		return nil
	}
	for _, entry := range hostVars.Entries {
		if diags := inv.setHostVars(entry.Key, entry.Node); diags != nil {
			return diags
		}
	}
	return nil
}

func (inv *Inventory) setHostVars(name string, node *document.Node) hcl.Diagnostics {
	vars, diags := varsOf(node)
	if host := inv.byName[name]; host != nil {
		inv.combine(host.Vars, vars)
	}
	return diags
}

// listedHosts returns the hosts of a group, which may be written as only those.
func listedHosts(group *document.Node) *document.Node {
	if group.IsMap() {
		return group.Get("hosts")
	}
	return group
}

func (inv *Inventory) listedGroup(name string, unread map[string]document.Entry, depth int) hcl.Diagnostics {
	entry, ok := unread[name]
	if !ok || depth > maxNesting { // Resolve refuses that depth
		return nil
	}
	delete(unread, name)
	g := inv.declare(name, entry.At)
	hosts, hostsOK := names(listedHosts(entry.Node))
	children, childrenOK := names(entry.Get("children"))
	if !hostsOK || !childrenOK {
		return hcltext.Error(entry.At, "Invalid group", fmt.Sprintf("The hosts and children of %q must be lists of "+
			"names. Write the file again with ansible-inventory --list.", name))
	}
	for _, host := range hosts {
		inv.addHost(g, host.Text, host.At)
	}
	vars, diags := varsOf(entry.Get("vars"))
	for name, v := range vars {
		diags = append(diags, inv.set(g, name, v)...)
	}
	for _, child := range children {
		g.children = append(g.children, inv.declare(child.Text, child.At))
		diags = append(diags, inv.listedGroup(child.Text, unread, depth+1)...)
	}
	return diags
}

func names(list *document.Node) ([]*document.Node, bool) {
	if list.IsNull() {
		return nil, true
	}
	return list.Items, list.IsList() && !slices.ContainsFunc(list.Items, func(item *document.Node) bool {
		return !item.IsScalar()
	})
}
