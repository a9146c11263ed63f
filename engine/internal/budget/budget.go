// Package budget evaluates expressions within limits on work and memory.
//
// It counts and never measures, so an expression is refused on every machine or on none. Work is counted in steps,
// each a fraction of a microsecond. Memory is counted in values, each about a hundred bytes.
package budget

import (
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// The limits. docs/guarantees.md states them.
const (
	baseSteps  = 20_000_000
	baseValues = 1_000_000
	// Both grow by their base for each hostsPerBase hosts, up to mostHosts.
	hostsPerBase = 500
	mostHosts    = 2000

	deepestValue = 1000
	mostDigits   = 1000

	// LongestChain bounds the locals, variables and outputs of which each is needed for the one before.
	LongestChain = 1000
)

// stepsPerLook is how often a budget looks for a request to stop. Less work than this is always finished,
// so that a run which is stopping can still tidy up.
const stepsPerLook = 500_000

// Exceeded is the summary of the diagnostic for a limit.
const Exceeded = "Limit exceeded"

// ErrInterrupted is the cause when an evaluation was asked to stop.
var ErrInterrupted = errors.New("the evaluation was interrupted")

// Budget is what a series of evaluations may use. Once one has gone past it, all later ones fail at once, with the
// same diagnostic. It is not safe for concurrent use.
type Budget struct {
	stop                  <-chan struct{}
	mostSteps, mostValues int

	steps int
	held  int // the values that the evaluation in progress is working on
	made  int // the values that have been made anew, and not only referred to
	kept  int // the results of earlier evaluations

	chain   int       // the references being followed
	at      hcl.Range // of the evaluation in progress
	cause   error
	failure hcl.Diagnostics
}

// New returns a budget for work with no inventory. Closing stop, which may be nil, ends a long evaluation.
func New(stop <-chan struct{}) *Budget {
	return &Budget{stop: stop, mostSteps: baseSteps, mostValues: baseValues}
}

// Allow sizes the budget for an inventory of so many hosts.
func (b *Budget) Allow(hosts int) {
	factor := 1 + min(hosts, mostHosts)/hostsPerBase
	b.mostSteps = factor * baseSteps
	b.mostValues = factor * baseValues
}

// Renew forgets what has been used, for the next block or host. A budget that has failed stays so.
func (b *Budget) Renew() {
	b.steps, b.kept = 0, 0
}

// Err returns why the budget has failed, or nil.
func (b *Budget) Err() error { return b.cause }

// Value evaluates an expression whose result the caller keeps. ctx may be nil.
func (b *Budget) Value(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	madeBefore := b.made
	value, size, diags := b.evaluate(expr, ctx)
	if failure := b.within(expr.Range(), func() { b.keep(min(size, b.made-madeBefore)) }); failure != nil {
		return cty.DynamicVal, failure
	}
	return value, diags
}

// Peek is [Budget.Value] for a result that the caller soon drops.
func (b *Budget) Peek(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, _, diags := b.evaluate(expr, ctx)
	return value, diags
}

// Copy pays for a copy that the caller keeps of a value, which shares nothing with it.
func (b *Budget) Copy(value cty.Value, at hcl.Range) hcl.Diagnostics {
	return b.within(at, func() { b.keep(b.sizeOf(value)) })
}

// Follow pays for evaluating what an expression refers to. The caller must call done, even after a failure.
func (b *Budget) Follow(at hcl.Range) (done func(), failure hcl.Diagnostics) {
	b.chain++
	failure = b.failure
	if b.chain > LongestChain {
		failure = b.within(at, b.tooLongAChain)
	}
	return func() { b.chain-- }, failure
}

// ChainTooLong is the diagnostic for more than [LongestChain].
func ChainTooLong(at hcl.Range) hcl.Diagnostics {
	b := New(nil)
	return b.within(at, b.tooLongAChain)
}

func (b *Budget) tooLongAChain() {
	b.exceed("this goes past the limit of %d locals that each need the next. Use a for expression", LongestChain)
}

// Abort fails the budget from inside a function. Unlike the function's error, this cannot be caught by try or can.
func (b *Budget) Abort(summary string, cause error) {
	if b.failure != nil {
		return
	}
	text := cause.Error()
	b.cause = cause
	b.failure = hcl.Diagnostics{
		{Severity: hcl.DiagError, Summary: summary, Detail: capitalize(text) + ".", Subject: new(b.at), Extra: b},
	}
}

// Failed reports whether one of diags is that of a budget that has failed.
func Failed(diags hcl.Diagnostics) bool {
	for _, diag := range diags {
		if _, ok := diag.Extra.(*Budget); ok {
			return true
		}
	}
	return false
}

func capitalize(text string) string {
	if first := text[0]; 'a' <= first && first <= 'z' {
		return string(first-'a'+'A') + text[1:]
	}
	return text
}

func (b *Budget) evaluate(
	expr hcl.Expression, ctx *hcl.EvalContext,
) (value cty.Value, size int, diags hcl.Diagnostics) {
	failure := b.within(expr.Range(), func() {
		native, ok := expr.(hclsyntax.Expression)
		if !ok { // JSON, which only spells values out
			value, diags = expr.Value(ctx)
			size = b.sizeOf(value)
			return
		}
		root := (&metering{budget: b, ctx: ctx}).operand(native)
		value, diags = root.Value(ctx)
		size = root.size
	})
	if failure != nil {
		return cty.DynamicVal, 0, failure
	}
	return value, size, diags
}

// unwind is what a failed budget panics with, because HCL carries on with a loop after an error.
type unwind struct{}

// within runs work that is paid for, and returns the budget's failure if it has one by then.
func (b *Budget) within(at hcl.Range, work func()) (failure hcl.Diagnostics) {
	if b.failure != nil {
		return b.failure
	}
	outer, held := b.at, b.held
	defer func() {
		if r := recover(); r != nil && r != (unwind{}) {
			panic(r)
		}
		b.at = outer
		b.held = held
		failure = b.failure
	}()
	b.at = at
	work()
	return nil
}

func (b *Budget) exceed(format string, limit int) {
	b.Abort(Exceeded, fmt.Errorf(format, limit))
	panic(unwind{})
}

// spend also resumes the unwinding, if a function has caught it.
func (b *Budget) spend(steps int) {
	before := b.steps
	b.steps += steps
	if b.steps > b.mostSteps {
		b.exceed("evaluating this goes past the limit of %d steps. Loop over less, or look values up in a map",
			b.mostSteps)
	}
	if before/stepsPerLook != b.steps/stepsPerLook {
		select {
		case <-b.stop:
			b.Abort("Interrupted", ErrInterrupted)
		default:
		}
	}
	if b.failure != nil {
		panic(unwind{})
	}
}

// fit requires that so many values are within the limit.
func (b *Budget) fit(values int) {
	if values > b.mostValues {
		b.exceed("evaluating this goes past the limit of %d values, where 100 bytes of text count as one. "+
			"Make it smaller, or have a command work it out on the host", b.mostValues)
	}
}

func (b *Budget) hold(values int) {
	b.held += values
	b.fit(b.held)
}

func (b *Budget) keep(values int) {
	b.kept += values
	b.fit(b.kept)
}

// times multiplies counts. Its result stops far above every limit, and far enough below overflow to be added up.
func times(a, b int) int {
	const ceiling = 1 << 40
	return int(min(float64(a)*float64(b), ceiling))
}
