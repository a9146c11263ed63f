package playbook

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// linkRestart ties a step to those in its restart_on. They must come directly
// before it among its siblings, so that no checkpoint, check or other change
// ever stands between an edit and its restart.
func (l *loader) linkRestart(b *Block, earlier []*Block) {
	attr := b.Args["restart_on"]
	if attr == nil {
		return
	}
	items, diags := hcl.ExprList(attr.Expr)
	if diags.HasErrors() {
		l.fail(attr.Expr.Range(), "Invalid restart_on", "Write out a list of steps, such as [step.config].")
		return
	}
	for _, item := range items {
		if edit := l.restartSubject(b, item, earlier); edit != nil && !slices.Contains(b.RestartOn, edit) {
			b.RestartOn = append(b.RestartOn, edit)
			edit.Restarts = append(edit.Restarts, b)
		}
	}
	if len(b.RestartOn) == 0 {
		return
	}
	slices.SortFunc(b.RestartOn, func(x, y *Block) int { return x.Index - y.Index })
	for _, between := range earlier[slices.Index(earlier, b.RestartOn[0]):] {
		if !slices.Contains(b.RestartOn, between) && len(between.RestartOn) == 0 {
			l.fail(attr.Expr.Range(), "Restart does not follow its edits",
				fmt.Sprintf("%s stands between this step and %s. Move it, or add it to restart_on if it is a step.",
					between.addressIn(b.Module), b.RestartOn[0].localAddress()))
			return
		}
	}
}

// addressIn is the address by which the author of m knows the block.
func (b *Block) addressIn(m *Module) string {
	if b.Module == m {
		return b.localAddress()
	}
	return b.Address()
}

func (l *loader) restartSubject(b *Block, item hcl.Expression, earlier []*Block) *Block {
	traversal, diags := hcl.AbsTraversalForExpr(item)
	if diags.HasErrors() || len(traversal) != 2 || traversal.RootName() != string(Step) {
		l.fail(item.Range(), "Invalid restart_on", "Each item names a step, such as step.config.")
		return nil
	}
	name := attributeName(traversal[1])
	var names []string
	for _, edit := range earlier {
		if edit.Family != Step || edit.Module != b.Module {
			continue
		}
		if edit.Name != name {
			names = append(names, edit.Name)
			continue
		}
		switch {
		case edit.Temporary || b.Temporary || len(edit.RestartOn) > 0:
			l.fail(item.Range(), "Invalid restart_on",
				"Temporary steps take no part in restarts, and a restart cannot wait on another restart.")
		case (b.Keep && !edit.Keep) || (b.mayKeep() && !edit.mayKeep()):
			l.fail(item.Range(), "Invalid restart_on", `A rollback undoes that step, so it must restart this one. `+
				`Remove rollback = "keep" or keep_when here, or add it there.`)
		}
		return edit
	}
	l.fail(item.Range(), "Unknown step",
		fmt.Sprintf("No step named %q comes before this one in the same block.%s", name, hcltext.Suggest(name, names)))
	return nil
}
