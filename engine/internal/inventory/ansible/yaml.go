package ansible

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// ReadYAML adds a document in the YAML form, which may also be written as JSON.
func (inv *Inventory) ReadYAML(root *document.Node) hcl.Diagnostics {
	if !root.IsNull() && !root.IsMap() {
		return hcltext.Error(root.At, "Not an inventory", "An inventory in YAML is a map of groups, such as all: "+
			"{hosts: {cp1: }}. Check that -i names the right file.")
	}
	for _, entry := range root.Entries {
		if diags := inv.yamlGroup(entry); diags != nil {
			return diags
		}
	}
	return nil
}

// yamlGroup refuses what Ansible would pass over with a warning, because that loses hosts or settings.
func (inv *Inventory) yamlGroup(entry document.Entry) hcl.Diagnostics {
	if !entry.IsNull() && !entry.IsMap() {
		return hcltext.Error(entry.At, "Invalid group", fmt.Sprintf("%q stands where a group does, so it must be a "+
			"map with hosts, children or vars. Fix it, or check that -i names the right file.", entry.Key))
	}
	g := inv.declare(entry.Key, entry.At)
	for _, part := range entry.Entries {
		var read func(document.Entry) hcl.Diagnostics
		switch part.Key {
		case "hosts":
			read = func(host document.Entry) hcl.Diagnostics {
				vars, diags := varsOf(host.Node)
				if diags != nil {
					return diags
				}
				return inv.addHosts(g, host.Key, host.At, vars)
			}
		case "children":
			read = func(child document.Entry) hcl.Diagnostics {
				g.children = append(g.children, inv.declare(child.Key, child.At))
				return inv.yamlGroup(child)
			}
		case "vars":
			read = func(v document.Entry) hcl.Diagnostics { return inv.set(g, v.Key, newVar(v.Value, v.At)) }
		default:
			return hcltext.Error(part.At, "Invalid group", fmt.Sprintf("The group %q cannot hold %q.%s", g.name,
				part.Key, hcltext.Suggest(part.Key, []string{"hosts", "children", "vars"})))
		}
		entries := part.Entries
		switch {
		case part.IsScalar() && part.Key != "vars":
			entries = []document.Entry{{Key: part.Text, At: part.At, Node: document.Null(part.At)}}
		case !part.IsNull() && !part.IsMap():
			return hcltext.Error(part.At, "Invalid group", fmt.Sprintf("The %s of %q must be a map. "+
				"Write each name with a colon after it, and no dash before it.", part.Key, g.name))
		}
		for _, one := range entries {
			if diags := read(one); diags != nil {
				return diags
			}
		}
	}
	return nil
}

func varsOf(node *document.Node) (Vars, hcl.Diagnostics) {
	if node.IsNull() {
		return nil, nil
	}
	if !node.IsMap() {
		return nil, hcltext.Error(node.At, "Invalid variables",
			"Variables are a map. Write each as NAME: VALUE, on a line of its own.")
	}
	vars := Vars{}
	for _, entry := range node.Entries {
		vars[entry.Key] = newVar(entry.Value, entry.At)
	}
	return vars, nil
}
