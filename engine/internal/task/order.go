package task

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/kind"
)

// tellOrder tells the tasks of a [kind.Ordered] step of each other. tasks has those that are wanted, by their position
// in elements. The others are evaluated here, so that a resume sees the same order.
func (x *expansion) tellOrder(host string, bound playbook.Bindings, elements []playbook.Element, tasks map[int]*Task) {
	byVia := map[string][]*Task{}
	for i, element := range elements {
		t := tasks[i]
		if t == nil {
			bound.Each = element.Each
			instance, diags := x.evaluator.Instance(x.block, host, bound)
			if diags.HasErrors() {
				continue // the scheduler reports it if that instance is wanted
			}
			t = &Task{Instance: instance}
		}
		if !t.Skipped && !t.Unknown {
			byVia[t.Via] = append(byVia[t.Via], t)
		}
	}
	for _, group := range byVia {
		steps := make([]kind.Step, len(group))
		for i, t := range group {
			steps[i], _ = As[kind.Step](t)
		}
		for i, t := range group {
			step, _ := As[kind.Ordered](t)
			step.Between(slices.Clip(steps[:i]), steps[i+1:])
		}
	}
}
