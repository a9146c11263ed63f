package engine

import (
	"cmp"
	"context"
	"slices"
)

// foretellRollback lists the rollback of the run that a preview has just
// pretended. It is the real walk backward, but no kind is asked: what they
// would look at does not exist yet.
func (w *walk) foretellRollback(ctx context.Context) ([]Item, error) {
	back := w.aside()
	back.goal, back.plan, back.foretold = goal{Direction: Rollback}, &Plan{}, map[Place]Item{}
	for _, item := range w.plan.Items {
		if !item.Undo {
			back.foretold[item.Place] = item
		}
	}
	err := back.travel(ctx)
	items := slices.DeleteFunc(back.plan.Items, func(item Item) bool { return item.Outlook == NoChange })
	for i := range items {
		items[i].Asks = false
	}
	return items, err
}

// foretell is foresee for such a walk.
func (w *walk) foretell(t *task, request Request) {
	forward := w.foretold[t.Place]
	t.change = Change{Pending: true, Summary: forward.Summary, Disrupts: forward.Disrupts, Irreversible: forward.Irreversible}
	t.change.AlsoDisrupts = forward.AlsoDisrupts
	switch {
	case request.Direction == Forward: // a temporary step brackets the rollback too
		t.change.Summary = cmp.Or(forward.Summary, "as for an apply")
	case t.block.Temporary:
		t.change = Change{}
	case forward.Irreversible:
	case request.Prior != nil && request.Prior.Reversal != "":
		t.change.Summary = request.Prior.Reversal
	default:
		t.change.Summary = "undo this: " + forward.Summary
	}
	if t.change.Pending && forward.Outlook != WillChange {
		t.unsure = t.change.Summary
	}
}
