package inventory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// scope evaluates the expressions of a native inventory, and gathers what is wrong with it.
type scope struct {
	budget    *budget.Budget
	ledger    verbatim.Ledger
	functions map[string]function.Function
	declared  hcl.Attributes
	locals    map[string]cty.Value // cty.NilVal while being evaluated, and unknown if that failed
	each      cty.Value            // cty.NilVal outside for_each
	diags     hcl.Diagnostics
}

func newScope(file hcltext.File, at paths, r Reader) *scope {
	s := &scope{budget: budget.New(r.Stop), declared: hcl.Attributes{}, locals: map[string]cty.Value{}}
	if r.Verbatim {
		s.ledger = verbatim.Ledger{}
		s.ledger.Note(file.Name, file.Changes())
	}
	read := functions.Reading(func(path string) ([]byte, error) { return r.Pipes.ReadFile(at.absolute(path)) })
	s.functions = functions.Scope{Budget: s.budget, Ledger: s.ledger, Read: read}.Functions()
	s.functions["jsondecode"] = keepingSecrets(s.functions["jsondecode"])
	return s
}

func (s *scope) report(diags hcl.Diagnostics) {
	s.diags = append(s.diags, diags...)
}

func (s *scope) fail(at hcl.Range, summary, detail string) {
	s.report(hcltext.Error(at, summary, detail))
}

// declare evaluates locals, which may refer to each other in any order.
func (s *scope) declare(blocks hcl.Blocks) {
	for _, block := range blocks {
		attrs, diags := block.Body.JustAttributes()
		s.report(diags)
		for name, attr := range attrs {
			if s.declared[name] != nil {
				s.fail(attr.NameRange, "Duplicate name",
					fmt.Sprintf("There is already a local named %q. Rename one of them.", name))
			}
			s.declared[name] = attr
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.declared)) {
		s.local(name, s.declared[name].NameRange)
	}
}

func (s *scope) local(name string, at hcl.Range) cty.Value {
	switch value, begun := s.locals[name]; {
	case s.declared[name] == nil:
		s.fail(at, "Unknown local", fmt.Sprintf("No locals block sets %q.%s", name,
			hcltext.Suggest(name, slices.Collect(maps.Keys(s.declared)))))
		return cty.DynamicVal
	case begun && value == cty.NilVal:
		s.fail(at, "Circular locals",
			fmt.Sprintf("The value of local.%s depends on itself. Write one of the values out.", name))
		return cty.DynamicVal
	case !begun:
		s.locals[name] = cty.NilVal
		s.locals[name], _ = s.value(s.declared[name])
	}
	return s.locals[name]
}

// value is unknown, and not ok, if the argument is absent or a mistake has been reported.
func (s *scope) value(attr *hcl.Attribute) (_ cty.Value, ok bool) {
	if attr == nil {
		return cty.DynamicVal, false
	}
	done, failure := s.budget.Follow(attr.Expr.Range())
	defer done()
	if failure != nil {
		s.report(failure)
		return cty.DynamicVal, false
	}
	locals, before := map[string]cty.Value{}, len(s.diags)
	for _, reference := range attr.Expr.Variables() {
		switch root, name := reference.RootName(), attributeOf(reference); {
		case root == "local" && name != "":
			locals[name] = s.local(name, reference.SourceRange())
		case root != "each" || s.each == cty.NilVal:
			s.fail(reference.SourceRange(), "Unknown reference", "An inventory refers only to local.NAME and, "+
				"in a host with for_each, to each.key and each.value. Write the value out, in quotes if it is text.")
		}
	}
	if len(s.diags) > before {
		return cty.DynamicVal, false
	}
	ctx := &hcl.EvalContext{
		Functions: s.functions,
		Variables: map[string]cty.Value{"local": cty.ObjectVal(locals), "each": s.each},
	}
	value, diags := s.budget.Value(attr.Expr, ctx)
	s.report(diags)
	if diags.HasErrors() || !value.IsWhollyKnown() {
		return cty.DynamicVal, false
	}
	return value, true
}

func attributeOf(reference hcl.Traversal) string {
	if len(reference) > 1 {
		if step, ok := reference[1].(hcl.TraverseAttr); ok {
			return step.Name
		}
	}
	return ""
}

// decode reports whether it has set target. Null leaves it alone, as an absent argument does.
func decode[T string | int | bool | []string](s *scope, attr *hcl.Attribute, target *T) bool {
	value, ok := s.value(attr)
	switch {
	case !ok || value.IsNull():
		return false
	case value.ContainsMarked():
		s.fail(attr.Expr.Range(), "Sensitive "+attr.Name, "This is shown, and stored with a run, "+
			"so it cannot come from a secret. Only vars can. If the value is no secret, put nonsensitive() around it.")
		return false
	}
	if err := s.ledger.Check(value); err != nil {
		s.fail(attr.Expr.Range(), verbatim.Summary, fmt.Sprintf("In %s, %v.", attr.Name, err))
		return false
	}
	var decoded T
	diags := append(s.budget.Copy(value, attr.Expr.Range()),
		hcltext.Decode(s.budget, value, attr.Expr.Range(), &decoded)...)
	s.report(diags)
	if diags.HasErrors() {
		return false
	}
	*target = decoded
	return true
}
