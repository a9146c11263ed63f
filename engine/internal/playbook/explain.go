package playbook

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// explain adds to HCL's complaints about a missing attribute or key the names
// that were there to choose from.
func (e *Evaluator) explain(diags hcl.Diagnostics, expr hcl.Expression, ctx *hcl.EvalContext) hcl.Diagnostics {
	root, ok := expr.(hclsyntax.Node)
	if !ok || budget.Failed(diags) {
		return diags
	}
	for _, diag := range diags {
		if diag.Subject == nil {
			continue
		}
		_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
			if owner, steps := e.traversalOf(node, ctx); len(steps) > 0 {
				explainMissing(diag, node, owner, steps)
			}
			return nil
		})
	}
	return diags
}

// traversalOf splits a.b.c into the value of a and the steps after it.
func (e *Evaluator) traversalOf(node hclsyntax.Node, ctx *hcl.EvalContext) (cty.Value, hcl.Traversal) {
	switch node := node.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		if value, ok := ctx.Variables[node.Traversal.RootName()]; ok {
			return value, node.Traversal[1:]
		}
	case *hclsyntax.RelativeTraversalExpr:
		if value, diags := e.budget.Peek(node.Source, ctx); !diags.HasErrors() {
			return value, node.Traversal
		}
	}
	return cty.NilVal, nil
}

func explainMissing(diag *hcl.Diagnostic, node hclsyntax.Node, owner cty.Value, steps hcl.Traversal) {
	i := slices.IndexFunc(steps, func(step hcl.Traverser) bool { return step.SourceRange() == *diag.Subject })
	if i < 0 {
		return
	}
	owner, diags := steps[:i].TraverseRel(owner)
	if diags.HasErrors() || owner.IsMarked() || owner.IsNull() {
		return
	}
	var names []string
	switch ty := owner.Type(); {
	case ty.IsObjectType():
		names = slices.Collect(maps.Keys(ty.AttributeTypes()))
	case ty.IsMapType() && owner.IsKnown():
		names = slices.Collect(maps.Keys(owner.AsValueMap()))
	default:
		return
	}
	name := attributeName(steps[i])
	diag.Detail = fmt.Sprintf("There is no %q here.%s", name, hcltext.Suggest(name, names))
	if scope, ok := node.(*hclsyntax.ScopeTraversalExpr); ok && i == 0 && scope.Traversal.RootName() == "group" {
		diag.Summary = "Unknown group"
		diag.Detail = fmt.Sprintf("No host of the inventory is in the group %q. Add it to the groups of the hosts "+
			"that are meant, or let one of yours stand for it with --group %[1]s=GROUP.%s", name,
			hcltext.Suggest(name, names))
	}
}
