package planner

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// readAheadFrom has the files of a step read together with those of the steps that directly follow it.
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
			if p.Program.Traits(b).Scope != kind.Files {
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
