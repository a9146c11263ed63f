package planner

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// partialPlan is what a plan can say of a step whose arguments are not all known: what the kind offers, and the
// arguments as the author wrote them.
func (p *planner) partialPlan(t *task.Task) kind.Change {
	var change kind.Change
	if step, ok := task.As[kind.PartialPlanner](t); ok {
		change = step.PartialPlan()
	}
	for _, field := range t.Decl.Spec.Arguments {
		value, given := t.Arguments[field.Name]
		if !given || (value.IsWhollyKnown() && change.Summary != "") {
			continue
		}
		key := field.Name
		if !value.IsWhollyKnown() {
			key += ", once known"
		}
		change.Diff = append(change.Diff, kind.Difference{Key: key, After: new(p.argument(t.Decl, field.Name, value))})
	}
	change.Summary = cmp.Or(change.Summary, "a "+t.Decl.Kind+" step that only the run can fill in")
	return change
}

// argument is a plain value as it is, and anything else as it is written.
func (p *planner) argument(b *playbook.Block, name string, value cty.Value) string {
	if value.IsKnown() && value.Type().IsPrimitiveType() {
		return task.Show(name, value).Value
	}
	return p.asWritten(b, name)
}

func (p *planner) asWritten(b *playbook.Block, argument string) string {
	at := b.Args[argument].Expr.Range()
	return string(at.SliceBytes([]byte(p.Reporter.File(at.Filename).Text)))
}
