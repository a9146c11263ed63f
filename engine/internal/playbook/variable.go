package playbook

import (
	"fmt"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Variable is an input of a playbook.
type Variable struct {
	Name        string
	Description string
	Sensitive   bool
	Range       hcl.Range

	ty            cty.Type
	defaults      *typeexpr.Defaults
	fallback      hcl.Expression
	validations   []validation
	saysSensitive bool
}

type validation struct {
	condition, message hcl.Expression
}

// Type is the type that values are converted to.
func (v *Variable) Type() cty.Type { return v.ty }

// Required reports whether the variable has no default.
func (v *Variable) Required() bool {
	return v.fallback == nil
}

func (l *loader) variable(m *Module, block *hcl.Block) {
	content := l.content(block.Body, []string{"type", "default", "description", "sensitive"},
		hcl.BlockHeaderSchema{Type: "validation"})
	attrs := content.Attributes
	v := &Variable{
		Name:     block.Labels[0],
		Range:    block.DefRange,
		ty:       cty.DynamicPseudoType,
		fallback: expression(attrs["default"]),
	}
	if m.Variables[v.Name] != nil {
		l.duplicate(v.Range, "variable", v.Name)
	}
	m.Variables[v.Name] = v
	l.report(hcltext.Constant(attrs["description"], &v.Description))
	l.report(hcltext.Constant(attrs["sensitive"], &v.Sensitive))
	v.saysSensitive = attrs["sensitive"] != nil
	if attr := attrs["type"]; attr != nil {
		diags := checkTypeDefaults(attr.Expr)
		if diags == nil {
			v.ty, v.defaults, diags = typeexpr.TypeConstraintWithDefaults(attr.Expr)
		}
		l.report(diags)
	}
	for _, rule := range content.Blocks {
		attrs := l.content(rule.Body, []string{"condition", "error_message"}).Attributes
		missing := hcltext.Require(attrs, rule.DefRange, "condition", "error_message")
		l.report(missing)
		if missing == nil {
			v.validations = append(v.validations, validation{attrs["condition"].Expr, attrs["error_message"].Expr})
		}
	}
}

// ParseText reads a value as typed on the command line: as it stands for a
// string, number or bool, and as HCL for a list, map or object.
func (v *Variable) ParseText(text string, limits *budget.Budget) (cty.Value, hcl.Diagnostics) {
	if v.ty.IsPrimitiveType() || v.ty == cty.DynamicPseudoType {
		return cty.StringVal(text), nil
	}
	if diags := (hcltext.File{Name: "--var " + v.Name, Text: text}).Bounded(); diags != nil {
		return cty.DynamicVal, diags
	}
	if expr, diags := hclsyntax.ParseExpression([]byte(text), "--var "+v.Name, hcl.InitialPos); !diags.HasErrors() {
		if value, diags := limits.Value(expr, nil); !diags.HasErrors() || budget.Failed(diags) {
			return value, diags
		}
	}
	return cty.DynamicVal, hcltext.Error(v.Range, "Invalid value for variable",
		fmt.Sprintf(`%q is a %s, so write its value as HCL, such as ["a", "b"] or {a = "b"}, quoted for your shell.`,
			v.Name, typeexpr.TypeString(v.ty)))
}

// Verbatim refuses a text for [Variable.ParseText] whose bytes would be changed.
func (v *Variable) Verbatim(text string) hcl.Diagnostics {
	if !v.ty.IsPrimitiveType() && v.ty != cty.DynamicPseudoType && utf8.ValidString(text) {
		return hcltext.File{Name: "--var " + v.Name, Text: text}.Verbatim()
	}
	if err := verbatim.Check(text); err != nil {
		return hcltext.Error(v.Range, verbatim.Summary, fmt.Sprintf("The value of %q %s.", v.Name, err))
	}
	return nil
}

// accept converts a value to the variable's type. Problems are reported at the
// given place.
func (v *Variable) accept(value cty.Value, at hcl.Range, limits *budget.Budget) (cty.Value, hcl.Diagnostics) {
	value, diags := limits.Convertible(value, v.ty, at)
	if diags == nil && v.defaults != nil && !value.IsNull() {
		value = v.defaults.Apply(value)
		diags = limits.Copy(value, at)
	}
	if diags != nil {
		return cty.DynamicVal, diags
	}
	value, err := convert.Convert(value, v.ty)
	if err != nil {
		return cty.DynamicVal, hcltext.Error(at, "Invalid value for variable",
			fmt.Sprintf("The value of %q does not suit its type: %s.", v.Name, err))
	}
	if v.Sensitive {
		value = value.Mark(Sensitive)
	}
	return value, nil
}

// Variable returns the value of a module's variable, converted and validated.
func (e *Evaluator) Variable(m *Module, v *Variable) (cty.Value, hcl.Diagnostics) {
	return e.variable(m, v, Bindings{})
}

func (e *Evaluator) variable(m *Module, v *Variable, bound Bindings) (cty.Value, hcl.Diagnostics) {
	bound = m.sees(bound)
	key := memoKey{module: m, name: "var." + v.Name, host: bound.hostName()}
	return e.memoize(key, func() (cty.Value, hcl.Diagnostics) {
		value, at, diags := e.input(m, v, bound)
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		value, diags = v.accept(value, at, e.budget)
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		e.memo[key] = memoized{value: value} // the rules refer to the variable itself
		for _, rule := range v.validations {
			diags = append(diags, e.enforce(m, v, rule, at, bound)...)
		}
		if diags.HasErrors() {
			return cty.DynamicVal, diags
		}
		return value, nil
	})
}

func (e *Evaluator) input(m *Module, v *Variable, bound Bindings) (cty.Value, hcl.Range, hcl.Diagnostics) {
	if value, given := e.inputs.Variables[v.Name]; given && m.parent == nil {
		return value, v.Range, nil
	}
	if attr := m.inputs[v.Name]; attr != nil {
		bound, unbound := e.callBindings(m, bound)
		value, diags := e.Eval(m.parent, attr.Expr, bound)
		return value, attr.Expr.Range(), merge(diags, unbound)
	}
	switch {
	case !v.Required():
		value, diags := e.defaultOf(v)
		return value, v.fallback.Range(), diags
	case m.parent != nil:
		return cty.DynamicVal, v.Range, nil // the loader has reported it
	}
	detail := fmt.Sprintf("Give it with --var %s=VALUE, or in a file with --var-file.", v.Name)
	if v.Description != "" {
		detail = v.Description + "\n" + detail
	}
	return cty.DynamicVal, v.Range, hcltext.Error(v.Range, "Missing value for variable", detail)
}

func (e *Evaluator) enforce(m *Module, v *Variable, rule validation, at hcl.Range, bound Bindings) hcl.Diagnostics {
	holds, diags := e.As(m, rule.condition, bound, cty.Bool)
	if diags.HasErrors() || !holds.IsKnown() || holds.True() {
		return diags
	}
	message, diags := e.Eval(m, rule.message, bound)
	if diags.HasErrors() {
		return diags
	}
	detail := fmt.Sprintf("The value of %q breaks the rule on %s.", v.Name, lineOf(rule.condition.Range()))
	if !message.IsMarked() && message.IsKnown() && !message.IsNull() && message.Type() == cty.String {
		detail = message.AsString()
	}
	return hcltext.Error(at, "Invalid value for variable", detail)
}
