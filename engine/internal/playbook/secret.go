package playbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/schema"
)

// Default returns the variable's default, if it has a sound one.
func (v *Variable) Default() (cty.Value, bool) {
	if v.Required() {
		return cty.NilVal, false
	}
	value, diags := newGuard(Inputs{}).defaultOf(v)
	value, _ = value.UnmarkDeep()
	return value, !diags.HasErrors()
}

func (v *Variable) hasSecretDefault() bool {
	if !v.Sensitive {
		return false
	}
	value, ok := v.Default()
	return ok && !value.IsNull() && !value.RawEquals(cty.StringVal("")) &&
		(!value.CanIterateElements() || value.LengthInt() > 0)
}

// WithoutSecretDefaults returns the sources with null for the default of each sensitive variable
// whose default is not empty, and the names of those that are the root's. Lines keep their numbers.
func (p *Playbook) WithoutSecretDefaults(sources Sources) (blanked Sources, names []string) {
	blanked = maps.Clone(sources)
	p.Root.walk(func(m *Module) {
		if m.caller != nil {
			return
		}
		source, own := m.withoutSecretDefaults(sources[m.sourceKey])
		blanked[m.sourceKey] = source
		if m == p.Root {
			names = own
		}
	})
	return blanked, names
}

func (m *Module) withoutSecretDefaults(source Source) (Source, []string) {
	source.Files = slices.Clone(source.Files)
	var names []string
	lastFirst := func(a, b *Variable) int { return b.Range.Start.Byte - a.Range.Start.Byte }
	for _, v := range slices.SortedFunc(maps.Values(m.Variables), lastFirst) {
		if !v.hasSecretDefault() {
			continue
		}
		at := v.fallback.Range()
		for i, file := range source.Files {
			if file.Name == at.Filename {
				lines := strings.Repeat("\n", strings.Count(file.Text[at.Start.Byte:at.End.Byte], "\n"))
				source.Files[i].Text = file.Text[:at.Start.Byte] + "null" + lines + file.Text[at.End.Byte:]
				names = append(names, v.Name)
			}
		}
	}
	return source, names
}

// noticeSteps reports the texts that functions make of a secret on the way to
// an expression's value, because an error or a command may show one of those alone.
func (e *Evaluator) noticeSteps(expr hcl.Expression, ctx *hcl.EvalContext) {
	const shortest = 6
	root, ok := expr.(hclsyntax.Node)
	if !ok {
		return
	}
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			value, _ := e.budget.Peek(call, ctx) // one that needs the variable of a for has no value here
			text, _ := value.Unmark()
			if text.IsKnown() && !text.IsNull() && text.Type() == cty.String &&
				len(text.AsString()) >= shortest {
				e.notice(value)
			}
		}
		return nil
	})
}

// withoutPrivate returns a value with only its other marks, and whether it had that one.
func withoutPrivate(value cty.Value) (cty.Value, bool) {
	if !value.HasMarkDeep(Private) {
		return value, false
	}
	value, marks := value.UnmarkDeepWithPaths()
	marks = slices.DeleteFunc(marks, func(m cty.PathValueMarks) bool { return !m.Marks.Has(Sensitive) })
	return value.MarkWithPaths(marks), true
}

// refuseSecretWords refuses a secret in a list of words that becomes a command line, which every user of the host can
// read.
func (e *Evaluator) refuseSecretWords(field schema.Field, value cty.Value, attr *hcl.Attribute) hcl.Diagnostics {
	ty := value.Type()
	if !e.inputs.Strict || !field.CommandLine || (!ty.IsListType() && !ty.IsTupleType()) ||
		!value.HasMarkDeep(Sensitive) {
		return nil
	}
	return hcltext.Error(attr.Expr.Range(), "Secret in a command line",
		`Every user of the host could read this word with ps. Hand it over in env = { NAME = ... `+
			`}, and have the program read $NAME or its standard input.`)
}

// ImplySensitive makes each variable sensitive that is named like a secret, unless it says otherwise or holds a switch
// or a number.
func (p *Playbook) ImplySensitive(secretName func(string) bool) (diags hcl.Diagnostics) {
	p.Root.walk(func(m *Module) {
		for _, name := range slices.Sorted(maps.Keys(m.Variables)) {
			v := m.Variables[name]
			if !secretName(name) || !v.Undeclared() {
				continue
			}
			v.Sensitive = true
			if m.parent != nil && v.hasSecretDefault() && m.inputs[name] == nil {
				diags = append(diags, hcltext.Error(m.call, "Secret default in a module", fmt.Sprintf(
					"The variable %q is named like a secret, so its default cannot be stored with the run. "+
						"Give it a value here, or sensitive = false there.", name))...)
			}
		}
	})
	return diags
}

// Undeclared reports whether the variable may hold text, and does not say whether that is sensitive.
func (v *Variable) Undeclared() bool {
	ty := v.ty
	if value, ok := v.Default(); ok && ty == cty.DynamicPseudoType {
		ty = value.Type()
	}
	return !v.saysSensitive && ty != cty.Bool && ty != cty.Number
}
