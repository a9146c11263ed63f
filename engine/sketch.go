package engine

import (
	"cmp"
	"reflect"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// sketch is what a plan can say of a step whose arguments are not all known:
// what the kind offers, and the arguments as the author wrote them.
func (w *walk) sketch(t *task) Change {
	var change Change
	if sketcher, ok := reflect.TypeAssert[Sketcher](t.Kind); ok {
		change = sketcher.Sketch()
	}
	for _, field := range t.block.Spec.Arguments {
		value, given := t.Arguments[field.Name]
		switch {
		case given && !value.IsWhollyKnown():
			change.Diff = append(change.Diff, Difference{Key: field.Name + ", once known", After: new(w.argument(t.block, field.Name, value))})
		case given && change.Summary == "":
			change.Diff = append(change.Diff, Difference{Key: field.Name, After: new(w.argument(t.block, field.Name, value))})
		}
	}
	change.Summary = cmp.Or(change.Summary, "a "+t.block.Kind+" step that only the run can fill in")
	return change
}

// argument is a plain value as it is, and anything else as it is written.
func (w *walk) argument(b *playbook.Block, name string, value cty.Value) string {
	if value.IsKnown() && value.Type().IsPrimitiveType() {
		return w.show(name, value).Value
	}
	at := b.Args[name].Expr.Range()
	return string(at.SliceBytes([]byte(w.file(at.Filename).Text)))
}

// laterCommands lists the read-only commands of the blocks that have run none for the plan.
func (w *walk) laterCommands(ran []ReadOnlyCommand) (later []ReadOnlyCommand) {
	done := map[string]bool{}
	for _, command := range ran {
		done[command.Block] = true
	}
	for _, b := range w.playbook.All {
		if name := w.catalog.kinds[b.Spec].Authored; b.Args[name] != nil && !done[b.Address()] {
			later = append(later, ReadOnlyCommand{Place{Block: b.Address()}, w.secrets.redact(w.argument(b, name, cty.DynamicVal))})
		}
	}
	return later
}
