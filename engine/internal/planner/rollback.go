package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// planRollback predicts what undoing the planned changes would do. It is the real pass backward, but no kind is asked:
// what they would look at does not exist yet.
func (p *planner) planRollback() ([]plan.Item, error) {
	forward := map[state.Place]*plan.Item{}
	for i, item := range p.listing.items {
		if !item.Undo {
			forward[item.Place] = &p.listing.items[i]
		}
	}
	back := rollbackPlanner{p.aside()}
	back.Goal = state.Goal{Direction: kind.Rollback}
	back.listing = &listing{}
	back.planStep = func(_ *planner, _ context.Context, t *task.Task, request kind.Request) error {
		predict(t, request, *cmp.Or(forward[t.Place], new(plan.Item)))
		return nil
	}
	err := sched.New(p.Program, back, back.Goal).Run(nil)
	items := slices.DeleteFunc(back.listing.items, func(item plan.Item) bool { return item.Outlook == plan.NoChange })
	for i := range items {
		items[i].Asks = false
	}
	return items, err
}

// predict gives a task the change that follows from its item in the plan forward.
func predict(t *task.Task, request kind.Request, forward plan.Item) {
	t.Change = kind.Change{
		Pending:      true,
		Summary:      forward.Summary,
		Disrupts:     forward.Disrupts,
		AlsoDisrupts: forward.AlsoDisrupts,
		Irreversible: forward.Irreversible,
	}
	switch {
	case request.Direction == kind.Forward: // a rollback also runs a temporary step first
		t.Change.Summary = cmp.Or(forward.Summary, "as for an apply")
	case t.Decl.Temporary:
		t.Change = kind.Change{}
	case forward.Irreversible:
	case request.Prior != nil && request.Prior.Reversal != "":
		t.Change.Summary = request.Prior.Reversal
	default:
		t.Change.Summary = "undo this: " + forward.Summary
	}
	if t.Change.Pending && forward.Outlook != plan.WillChange {
		t.Unsure = t.Change.Summary
	}
}

// rollbackPlanner is the executor of planRollback.
type rollbackPlanner struct{ *planner }

// PlanRestarts implements sched.Executor.
func (p rollbackPlanner) PlanRestarts(restarts, edits []*task.Task, direction kind.Direction) error {
	return p.planAll(restarts, edits, direction)
}

// Admit implements sched.Executor.
func (rollbackPlanner) Admit([]*task.Task, kind.Direction) error { return nil }

// Verify implements sched.Executor.
func (p rollbackPlanner) Verify(checks []*playbook.Block, _ func(sched.Executor) error) error {
	for _, b := range checks {
		p.listing.add(itemOf(b, plan.Later))
	}
	return nil
}
