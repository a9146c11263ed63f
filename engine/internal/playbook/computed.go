package playbook

import (
	"fmt"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Computed data is worked out from its arguments whenever it is used, as a local is. It is not scheduled or stored,
// so a plan knows it as soon as its arguments, and it follows a variable that a reload has changed.

func (b *Block) isComputed() bool {
	return b.traits.Computes
}

// computed is [loader.common] for such data.
func (l *loader) computed(b *Block) {
	l.report(hcltext.Constant(b.Args["description"], &b.Description))
	if b.Parent != nil {
		l.fail(b.Range, "Misplaced block",
			fmt.Sprintf("%s is the same for all hosts. Move it before the rolling block.", b.Kind))
	}
	for _, name := range CommonArguments(Data) {
		if attr := b.Args[name]; attr != nil && name != "description" {
			l.fail(attr.NameRange, "Misplaced argument",
				fmt.Sprintf("%s only computes from its own arguments, and runs on no host. Remove this.", b.Kind))
		}
	}
}

// compute returns the outputs, with the marks of all arguments.
func (e *Evaluator) compute(b *Block) (cty.Value, hcl.Diagnostics) {
	in, diags := e.Instance(b, "", Bindings{})
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	_, marks := cty.ObjectVal(in.Arguments).UnmarkDeep()
	if in.Unknown || in.Skipped || b.PerHost() { // Load has refused the last two
		return cty.UnknownVal(b.ResultType()).WithMarks(marks), nil
	}
	value, err := in.outputs(b)
	if err != nil {
		return cty.DynamicVal, hcltext.Error(b.Range, "Invalid arguments", Sentence(err))
	}
	return value.WithMarks(marks), nil
}

func (in Instance) outputs(b *Block) (cty.Value, error) {
	kind, _ := reflect.TypeAssert[interface{ Compute() error }](in.Kind)
	if err := kind.Compute(); err != nil {
		return cty.NilVal, err
	}
	outputs, err := b.Spec.Read(in.Kind)
	if err != nil {
		return cty.NilVal, err
	}
	return outputs.Value(b.ResultType())
}
