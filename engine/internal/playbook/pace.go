package playbook

import (
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Pace is how fast a rolling block goes.
type Pace struct {
	Batch  int // the most hosts at a time
	Canary int // those of the first turn, or 0
	Growth int // by which each later turn multiplies them, or 0 to go straight to Batch
	Soak   time.Duration
}

// Size returns how many hosts the next turn takes, once some have been changed.
func (p Pace) Size(changed int) int {
	for size := p.Canary; size > 0 && size < p.Batch; size *= p.Growth {
		if changed < size {
			return size
		}
		changed -= size
	}
	return p.Batch
}

// Pace evaluates that of a rolling block.
func (e *Evaluator) Pace(b *Block) (Pace, hcl.Diagnostics) {
	batch, batchDiags := e.count(b, "batch", b.Batch, 1, "Give a whole number of hosts, at least 1.")
	canary, canaryDiags := e.count(b, "canary", b.Canary, 1, "Give a whole number of hosts, at least 1.")
	growth, growthDiags := e.count(b, "growth", b.Growth, 2, "Give a whole number, at least 2.")
	soak, soakDiags := e.soak(b)
	pace := Pace{Batch: max(batch, 1), Canary: canary, Growth: min(growth, max(batch, 2)), Soak: soak}
	diags := slices.Concat(batchDiags, canaryDiags, growthDiags, soakDiags)
	switch {
	case diags.HasErrors():
	case b.Batch == nil && (canary > 1 || growth > 0):
		diags = hcltext.Error(b.Range, "Missing argument", "Say in batch how many hosts may go at once, at most.")
	case growth > 0 && canary == 0:
		pace.Canary = 1
	}
	return pace, diags
}

// count evaluates a whole number, which is 0 if it is left out or null.
func (e *Evaluator) count(b *Block, name string, expr hcl.Expression, least int, advice string) (int, hcl.Diagnostics) {
	if expr == nil {
		return 0, nil
	}
	if value, diags := e.mustKnow(b, name, expr, Bindings{}); diags.HasErrors() || value.IsNull() {
		return 0, diags
	}
	value, _ := e.As(b.Module, expr, Bindings{}, cty.Number) // what is not a number is refused below
	var number int
	if gocty.FromCtyValue(value, &number) != nil || number < least {
		return 0, hcltext.Error(expr.Range(), "Invalid "+name, advice)
	}
	return number, nil
}

func (e *Evaluator) soak(b *Block) (time.Duration, hcl.Diagnostics) {
	if b.Soak == nil {
		return 0, nil
	}
	if value, diags := e.mustKnow(b, "soak", b.Soak, Bindings{}); diags.HasErrors() || value.IsNull() {
		return 0, diags
	}
	return e.Duration(b, b.Soak, Bindings{})
}
