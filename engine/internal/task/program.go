package task

import (
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Program is a playbook with its kinds and its inputs.
type Program struct {
	*Catalog
	*playbook.Playbook // nil until SetPlaybook
	Inputs             playbook.Inputs
	Secrets            *secret.Set
	// Format1 gives the playbook the meaning that it had under that format.
	Format1 bool
	// Missing says why each private value that the run has stored could not be had.
	Missing []string
	// Fetch, if set, is called before a block's results are used, and may add them to the state. If it returns false,
	// the block's value is unknown.
	Fetch func(*playbook.Block) bool

	blocks map[string]*playbook.Block
}

// SetPlaybook replaces the playbook. It may be nil.
func (p *Program) SetPlaybook(loaded *playbook.Playbook) {
	p.Playbook = loaded
	if loaded == nil {
		return
	}
	p.blocks = map[string]*playbook.Block{}
	for _, b := range loaded.All {
		p.blocks[b.Address()] = b
	}
}

// Block returns the block with an address, or nil.
func (p *Program) Block(address string) *playbook.Block {
	return p.blocks[address]
}

// Checkpoints lists them in order.
func (p *Program) Checkpoints() []*playbook.Block {
	return sets.Filter(p.Blocks, func(b *playbook.Block) bool { return b.Family == playbook.Checkpoint })
}

// Checkpoint returns the one with a label, or nil.
func (p *Program) Checkpoint(label string) *playbook.Block {
	for _, b := range p.Checkpoints() {
		if b.Label() == label {
			return b
		}
	}
	return nil
}

// TargetStep returns the step that a rollback's goal names in place of a checkpoint, or nil.
func (p *Program) TargetStep(target string) *playbook.Block {
	if b := p.Block(target); b != nil && b.Family == playbook.Step && p.Checkpoint(target) == nil {
		return b
	}
	return nil
}

// OnlyForOthers reports whether a step runs only if others have work.
func (p *Program) OnlyForOthers(b *playbook.Block) bool {
	return b.Temporary || b.Hook != "" || p.Traits(b).Prepares
}

// IsOpaque reports whether a change, which writes these files or else is not known to, may have done anything to its
// hosts.
func (p *Program) IsOpaque(address string, files []string) bool {
	b := p.Block(address)
	return b == nil || (len(files) == 0 && p.Traits(b).Scope != kind.Resource && len(b.RestartOn) == 0)
}

func (p *Program) missing() []string {
	return sets.Union(p.Missing, p.Inputs.Files.Lacking()...)
}

// MissingError is the error for a task whose arguments even the run does not know.
func (p *Program) MissingError() error {
	reasons := strings.Join(p.missing(), "\n")
	return &problem.HaltError{Reason: "this needs something that is not stored with the run.\n" + reasons}
}

// RequireKnown refuses tasks with arguments that are not known.
func (p *Program) RequireKnown(tasks []*Task) error {
	for _, t := range tasks {
		if t.Unknown {
			return problem.At(t.Place, p.MissingError())
		}
	}
	return nil
}

// View is a program at one state of a run.
type View struct {
	*Program
	State *state.State
}

// At returns a view of a state.
func (p *Program) At(st *state.State) View {
	return View{p, st}
}
