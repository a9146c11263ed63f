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

// expect notes a change if a run may begin it on what it has seen ahead of its turn. Where that is out of date, the run
// must have asked nobody anything, and made no restart pending.
func (l *listing) expect(t *task.Task) {
	plain := !t.Change.Disrupts && !t.Change.Irreversible && !t.Decl.Temporary && len(t.Decl.Restarts) == 0
	if !plain || t.Unsure != "" || t.Via == playbook.Local || t.Traits.Applies {
		return
	}
	if step, named := task.As[kind.FileReader](t); named {
		l.expected = append(l.expected, plan.Expected{Place: t.Place, Via: t.Via, File: step.Reads()})
	} else if t.Traits.Guarded {
		l.expected = append(l.expected, plan.Expected{Place: t.Place, Via: t.Via})
	}
}
