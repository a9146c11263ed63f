package planner

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// listing gathers a plan's items. A nil one takes checks and milestones, and drops them.
type listing struct {
	items    []plan.Item
	locks    []string
	changes  []listedChange
	expected []plan.Expected
	refused  map[string]bool // the unplanned changes that have been reported, by name
	// secretsKnown is how many were known when the first change was listed.
	secretsKnown int
}

// listedChange is a step that accepting the plan approves.
type listedChange struct {
	*task.Task
	exact       bool // the run must find the same work
	provisional bool // unless an earlier step has altered its files
}

func itemOf(b *playbook.Block, outlook plan.Outlook) plan.Item {
	item := plan.Item{
		Place:       state.Place{Block: b.Address()},
		Position:    state.PositionOf(b.Range),
		Family:      string(b.Family),
		Kind:        b.Kind,
		Name:        b.Label(),
		Description: b.Description,
		Outlook:     outlook,
	}
	if b.Parent != nil {
		item.Rolling = b.Parent.Address()
	}
	return item
}

func itemOfTask(t *task.Task, outlook plan.Outlook) plan.Item {
	item := itemOf(t.Decl, outlook)
	item.Place = t.Place
	return item
}

func (l *listing) add(item plan.Item) {
	if l != nil {
		l.items = append(l.items, item)
	}
}

func (l *listing) addCheck(t *task.Task, r *state.Result) {
	switch {
	case r.Unknown:
		l.add(itemOfTask(t, plan.Later))
	case r.OK:
		l.add(itemOfTask(t, plan.Holds))
	default:
		l.add(itemOfTask(t, plan.Fails))
	}
}

func (p *planner) listStep(t *task.Task, direction kind.Direction) {
	l := p.listing
	item := p.stepItem(t)
	item.Undo = direction == kind.Rollback
	l.add(item)
	l.locks = append(l.locks, task.Hosts(t)...)
	if !item.Changes() {
		return
	}
	if !p.Overlay.AnyTouched() {
		l.secretsKnown = p.Program.Secrets.Count()
	}
	if direction == kind.Forward {
		sure := t.Unsure == "" && len(t.Decl.RestartOn) == 0
		files := t.Change.Files()
		provisional := sure && len(files) > 0 && (p.affects(t) || slices.ContainsFunc(files, removesDraft))
		exact := sure && (provisional || !p.affects(t))
		l.changes = append(l.changes, listedChange{withoutArguments(t), exact, provisional})
		l.expect(t)
	}
}

// removesDraft reports whether a change removes what an earlier step will make. That may be random, as a key is.
func removesDraft(c kind.FileChange) bool {
	return c.Remove && (c.Old.Stamp == "" || c.Old.Stamp == host.Absent)
}

// withoutArguments returns a copy that does not keep those, which on many hosts are much of a plan's memory.
func withoutArguments(t *task.Task) *task.Task {
	kept := *t
	kept.Instance = playbook.Instance{Via: t.Via, Sensitive: t.Sensitive}
	return &kept
}

func (p *planner) stepItem(t *task.Task) plan.Item {
	item := itemOfTask(t, plan.NoChange)
	item.Temporary = t.Decl.Temporary
	change := t.Change
	if !change.Pending {
		return item
	}
	item.Raw = plan.Raw{Sensitive: t.Sensitive, Work: change.Work}
	item.EveryRun = change.EveryRun
	item.Diff = change.Diff
	item.Warnings = change.Warnings
	item.Disrupts = change.Disrupts
	item.AlsoDisrupts = change.AlsoDisrupts
	item.Irreversible = change.Irreversible
	item.Asks = change.Irreversible || change.Manual
	item.Keep = change.Keep
	item.NewDiffForm = t.ShowsLess() || slices.ContainsFunc(change.Files(), func(c kind.FileChange) bool {
		return c.Remove
	})
	if t.Unsure != "" {
		item.Outlook = plan.MayChange
		item.Summary = t.Unsure
		return item
	}
	item.Outlook = plan.WillChange
	item.Summary = change.Summary
	item.Provisional = len(change.Diff) > 0 && t.Traits.Isolated() && p.affects(t)
	return item
}

// Announce implements sched.Executor.
func (p *planner) Announce(m sched.Milestone) {
	item := itemOf(m.Block, plan.Later)
	switch m.Type {
	case sched.BatchBegins:
		all, _ := p.View.Evaluator().Hosts(m.Block) // the batch came from them
		item.Batch = m.Batch
		item.Of = len(all)
		item.Soak = m.Soak
		for _, gate := range m.Block.Gates {
			item.Gates = append(item.Gates, gate.Name)
		}
		p.listing.add(item)
	case sched.CheckpointReached, sched.CheckpointUndone:
		item.Irreversible = m.Irreversible
		if m.Question != nil {
			item.Asks = true
			item.Summary = m.Question.Text
		}
		p.listing.add(item)
	case sched.CheckSkipped:
		for _, t := range m.Tasks {
			item := itemOfTask(t, plan.Skipped)
			item.Summary = m.Reason
			p.listing.add(item)
		}
	case sched.GateSkipped:
	}
}
