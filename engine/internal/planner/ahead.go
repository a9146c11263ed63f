package planner

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// readAheadFrom has the file or guard of a step asked together with those of the steps that directly follow it.
func (p *planner) readAheadFrom(first *playbook.Block) {
	if first.Parent != nil || first.Index < p.readAheadTo {
		return
	}
	steps := p.Program.Blocks[slices.Index(p.Program.Blocks, first):]
	if end := slices.IndexFunc(steps, func(b *playbook.Block) bool { return b.Family != playbook.Step }); end >= 0 {
		steps = steps[:end]
	}
	p.readAheadTo = steps[len(steps)-1].Index + 1
	p.ReadAhead(func(yield func(*task.Task) bool) {
		for _, b := range steps {
			if traits := p.Program.Traits(b); !traits.NamesFile && !traits.Guarded {
				continue
			}
			tasks, _ := p.View.Unfinished(b, task.Scope{}) // the scheduler reports errors
			for _, t := range tasks {
				if !yield(t) {
					return
				}
			}
		}
	})
}

// expected lists the changes that a run may begin on what it has seen ahead of their turn. If that is out of date, it
// must have asked nobody anything, and made no restart pending.
func (l *listing) expected() []plan.Expected {
	var all []plan.Expected
	for _, t := range l.changes {
		plain := !t.Change.Disrupts && !t.Change.Irreversible && !t.Decl.Temporary && len(t.Decl.Restarts) == 0
		if !plain || t.Unsure != "" || t.Via == playbook.Local || t.Traits.Applies {
			continue
		}
		if step, named := task.As[kind.FileReader](t.Task); named {
			all = append(all, plan.Expected{Place: t.Place, Via: t.Via, File: step.Reads()})
		} else if t.Traits.Guarded {
			all = append(all, plan.Expected{Place: t.Place, Via: t.Via})
		}
	}
	return all
}
