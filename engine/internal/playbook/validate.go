package playbook

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Validate evaluates every expression with the real inputs and with results of
// the right type but unknown value. It finds what would fail whatever the hosts
// say, before any is contacted.
func (p *Playbook) Validate(inputs Inputs, secret func(cty.Value)) hcl.Diagnostics {
	return p.validate(inputs, secret, func(*Evaluator, *Module) hcl.Diagnostics { return nil })
}

// ValidateAll also evaluates what no block uses. That may rely on a when, so the inputs should be unknown.
func (p *Playbook) ValidateAll(inputs Inputs, secret func(cty.Value)) hcl.Diagnostics {
	return p.validate(inputs, secret, func(e *Evaluator, m *Module) (all hcl.Diagnostics) {
		for name := range m.locals {
			_, diags := e.member(m, "local", name, Bindings{Host: anyHost()})
			all = append(all, diags...)
		}
		for _, text := range []hcl.Expression{m.Facts, m.Outage} {
			if text != nil {
				_, diags := e.text(m, text, m.sees(Bindings{Host: anyHost()}), "")
				all = append(all, diags...)
			}
		}
		return all
	})
}

func anyHost() cty.Value {
	return cty.UnknownVal(cty.Object(map[string]cty.Type{
		"name":    cty.String,
		"address": cty.String,
		"vars":    cty.DynamicPseudoType,
		"lost":    cty.Bool,
	}))
}

func anyElement() cty.Value {
	return cty.UnknownVal(cty.Object(map[string]cty.Type{"key": cty.String, "value": cty.DynamicPseudoType}))
}

// newBlindEvaluator returns one that knows only the type of each result.
func newBlindEvaluator(inputs Inputs, secret func(cty.Value)) *Evaluator {
	return NewEvaluator(inputs, func(b *Block) (cty.Value, error) { return cty.UnknownVal(b.ValueType()), nil }, secret)
}

func (p *Playbook) validate(
	inputs Inputs, secret func(cty.Value), more func(*Evaluator, *Module) hcl.Diagnostics,
) hcl.Diagnostics {
	e := newBlindEvaluator(inputs, secret)
	var all hcl.Diagnostics
	p.Root.walk(func(m *Module) {
		e.budget.Renew()
		bound := m.sees(Bindings{Host: anyHost()})
		if m.PerHost() {
			if when, _ := e.When(m.rolling, bound); when.RawEquals(cty.False) {
				return
			}
		}
		enabled, diags := e.enabled(m, bound)
		all = append(all, diags...)
		if enabled.RawEquals(cty.False) {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(m.Variables)) {
			_, diags := e.variable(m, m.Variables[name], bound)
			all = append(all, diags...)
		}
		_, diags = e.outputs(m, bound)
		all = slices.Concat(all, diags, more(e, m))
		for _, b := range p.All {
			if b.Module == m {
				all = append(all, e.validate(b)...)
			}
		}
	})
	return slices.DeleteFunc(all, func(diag *hcl.Diagnostic) bool { return diag.Summary == NotKnown })
}

// validate tries a block with an unknown host and key, so that a mistake is
// reported once and not once for each.
func (e *Evaluator) validate(b *Block) (all hcl.Diagnostics) {
	note := func(diags hcl.Diagnostics) { all = append(all, diags...) }
	bound := e.Bind("")
	if b.Hosts != nil {
		_, diags := e.Hosts(b)
		note(diags)
	}
	if b.PerHost() {
		bound.Host = anyHost()
	}
	if b.Parent != nil {
		if when, _ := e.When(b.Parent, bound); when.RawEquals(cty.False) {
			return all
		}
	}
	if b.ForEach != nil {
		_, diags := e.Each(b, bound)
		note(diags)
		bound.Each = anyElement()
	}
	when, diags := e.When(b, bound)
	note(diags)
	if when.RawEquals(cty.False) {
		return all
	}
	if b.Spec != nil {
		in, diags := e.Instance(b, "", bound)
		note(diags)
		if !diags.HasErrors() && !in.Unknown && !in.Skipped {
			note(in.validate(b))
		}
	}
	if b.Confirm != nil {
		_, diags := e.As(b.Module, b.Confirm, bound, cty.String)
		note(diags)
	}
	for _, expr := range []hcl.Expression{b.MaxGap, b.Interval} {
		_, diags := e.Duration(b, expr, bound)
		note(diags)
	}
	_, diags = e.Pace(b)
	return append(all, diags...)
}

// validate asks a kind that is an engine.Validator.
func (in Instance) validate(b *Block) hcl.Diagnostics {
	if kind, can := reflect.TypeAssert[interface{ Validate() error }](in.Kind); can {
		if err := kind.Validate(); err != nil {
			return hcltext.Error(b.Range, "Invalid arguments", Sentence(err))
		}
	}
	return nil
}
