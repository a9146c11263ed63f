package playbook

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Groups returns the groups that the text of a playbook names, and whether it cannot do without each.
func (s Source) Groups() map[string]bool {
	required := map[string]bool{}
	for _, file := range s.Files {
		body, _ := file.ParsePlaybook() // Load reports what is wrong
		if body == nil {
			continue
		}
		var guarded []hcl.Range
		_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
			switch node := node.(type) {
			case *hclsyntax.FunctionCallExpr:
				if node.Name == "try" || node.Name == "can" {
					guarded = append(guarded, node.Range())
				}
			case *hclsyntax.ScopeTraversalExpr:
				if node.Traversal.RootName() == "group" && len(node.Traversal) > 1 {
					name := attributeName(node.Traversal[1])
					required[name] = required[name] || !slices.ContainsFunc(guarded, node.Range().Overlaps)
				}
			}
			return nil
		})
	}
	return required
}
