package playbook

import (
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Sensitive marks a secret, and whatever is computed from one.
const Sensitive = functions.Sensitive

// Private marks what its source keeps from other users. It is hidden as a secret is, but no use of it is refused.
const Private = functions.Private

// Inputs is what a playbook is given from outside.
type Inputs struct {
	Variables map[string]cty.Value // for the root module
	Groups    map[string]cty.Value // each a tuple of hosts; nil if there is no inventory
	Hosts     map[string]cty.Value
	Files     *Attachments
	Stop      <-chan struct{} // once closed, ends a long evaluation
	Strict    bool            // text whose bytes would be changed is refused, and so is a secret in a command line

	WorkDir     string   // absolute
	HostSecrets []string // in the Hosts' vars, where they have no mark
}

// Bindings gives host and each their values. The zero Value means that there is none.
type Bindings struct {
	Host, Each cty.Value
}

// hostName is empty if there is no host, or it is not known.
func (b Bindings) hostName() string {
	if b.Host == cty.NilVal || !b.Host.IsKnown() {
		return ""
	}
	return b.Host.GetAttr("name").AsString()
}

// sees returns what a module's inputs, when and outputs have of the bindings of an expression that needs them.
func (m *Module) sees(bound Bindings) Bindings {
	if m.PerHost() {
		return Bindings{Host: bound.Host}
	}
	return Bindings{}
}

// Evaluator evaluates expressions against one moment of a run. It remembers
// what it has computed, so it is stale once a result changes, and it is not
// safe for concurrent use.
type Evaluator struct {
	guard
	inputs Inputs
	result func(*Block) (cty.Value, error)
	secret func(cty.Value)
	memo   map[memoKey]memoized

	sawSecret bool
}

type memoKey struct {
	module     *Module
	name, host string
}

type memoized struct {
	value cty.Value
	diags hcl.Diagnostics
}

// NewEvaluator returns an Evaluator that gets the value of a block from result,
// and passes every value that holds a secret to secret.
func NewEvaluator(inputs Inputs, result func(*Block) (cty.Value, error), secret func(cty.Value)) *Evaluator {
	return &Evaluator{
		guard:  newGuard(inputs),
		inputs: inputs,
		result: result,
		secret: secret,
		memo:   map[memoKey]memoized{},
	}
}

func (e *Evaluator) memoize(key memoKey, compute func() (cty.Value, hcl.Diagnostics)) (cty.Value, hcl.Diagnostics) {
	known, ok := e.memo[key]
	if !ok {
		e.memo[key] = memoized{value: cty.DynamicVal} // ends a cycle, which Load has reported
		known.value, known.diags = compute()
		e.memo[key] = known
		e.notice(known.value)
	}
	return known.value, known.diags
}

func (e *Evaluator) notice(value cty.Value) {
	if value.ContainsMarked() {
		e.sawSecret = true
		e.secret(value)
	}
}

// Eval evaluates an expression of module m.
func (e *Evaluator) Eval(m *Module, expr hcl.Expression, bound Bindings) (cty.Value, hcl.Diagnostics) {
	done, failure := e.budget.Follow(expr.Range())
	defer done()
	if failure != nil {
		return cty.DynamicVal, failure
	}
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: e.functionsOf(m)}
	members := map[string]map[string]cty.Value{}
	var diags hcl.Diagnostics
	for _, traversal := range expr.Variables() {
		root := traversal.RootName()
		value, more := cty.DynamicVal, hcl.Diagnostics(nil)
		switch {
		case root == "host" && bound.Host != cty.NilVal:
			value = bound.Host
		case root == "each" && bound.Each != cty.NilVal:
			value = bound.Each
		case root == "each" && m.hasCallsEach():
			var call Bindings
			call, more = e.callBindings(m.hookOf, Bindings{})
			value = call.Each
		case root == "group":
			value, more = e.groups(m.author())
		case root == "path":
			value = e.paths(m)
		case root != "host" && root != "each" && len(traversal) > 1:
			name := attributeName(traversal[1])
			if members[root] == nil {
				members[root] = map[string]cty.Value{}
			}
			members[root][name], more = e.member(m.owner(root, name), root, name, bound)
			value = cty.ObjectVal(members[root])
		}
		ctx.Variables[root] = value
		diags = merge(diags, more)
	}
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	if e.sawSecret {
		e.noticeSteps(expr, ctx)
	}
	value, diags := e.budget.Value(expr, ctx)
	if diags.HasErrors() {
		return cty.DynamicVal, e.explain(diags, expr, ctx)
	}
	e.notice(value)
	return value, diags
}

// As evaluates an expression to an unmarked, non-null value of a primitive type.
// The value is unknown if there are errors.
func (e *Evaluator) As(m *Module, expr hcl.Expression, bound Bindings, ty cty.Type) (cty.Value, hcl.Diagnostics) {
	value, diags := e.Eval(m, expr, bound)
	value, _ = value.UnmarkDeep()
	value, failure := e.budget.Convertible(value, ty, expr.Range())
	if failure != nil {
		return cty.UnknownVal(ty), failure
	}
	value, err := convert.Convert(value, ty)
	if err != nil || value.IsNull() {
		return cty.UnknownVal(ty), hcltext.Error(expr.Range(), "Invalid value",
			fmt.Sprintf("A %s is required here.", ty.FriendlyName()))
	}
	return value, diags
}

// Text evaluates a string for people to read, with a placeholder for each part that is not known.
func (e *Evaluator) Text(m *Module, expr hcl.Expression, placeholder string) (string, hcl.Diagnostics) {
	return e.text(m, expr, Bindings{}, placeholder)
}

func (e *Evaluator) text(m *Module, expr hcl.Expression, bound Bindings, placeholder string) (string, hcl.Diagnostics) {
	value, diags := e.As(m, expr, bound, cty.String)
	if value.IsKnown() {
		return value.AsString(), diags
	}
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok {
		return placeholder, diags
	}
	var text strings.Builder
	for _, part := range template.Parts {
		known, _ := e.text(m, part, bound, placeholder) // diags has the errors of all parts
		text.WriteString(known)
	}
	return text.String(), diags
}

// member evaluates root.name. What does not exist is unknown, because Load has reported it.
func (e *Evaluator) member(m *Module, root, name string, bound Bindings) (cty.Value, hcl.Diagnostics) {
	key := memoKey{module: m, name: root + "." + name}
	switch b := m.named[key.name]; {
	case root == "var" && m.Variables[name] != nil:
		return e.variable(m, m.Variables[name], bound)
	case root == "module" && m.modules[name] != nil:
		bound = m.modules[name].sees(bound)
		key.host = bound.hostName()
		return e.memoize(key, func() (cty.Value, hcl.Diagnostics) { return e.moduleValue(m.modules[name], bound) })
	case root == "local" && m.locals[name] != nil:
		l := m.locals[name]
		if l.needs.host {
			key.host = bound.hostName()
		}
		return e.memoize(key, func() (cty.Value, hcl.Diagnostics) {
			return e.Eval(m, l.expr, Bindings{Host: bound.Host})
		})
	case b != nil && b.isComputed():
		return e.memoize(key, func() (cty.Value, hcl.Diagnostics) { return e.compute(b) })
	case b != nil && b.Spec != nil:
		return e.memoize(key, func() (cty.Value, hcl.Diagnostics) {
			value, err := e.result(b)
			if err != nil {
				return cty.DynamicVal, hcltext.Error(b.Range, "Unusable result", Sentence(err))
			}
			return value, nil
		})
	}
	return cty.DynamicVal, nil
}

// groups returns a module's groups: its caller's, and over them those of its groups argument.
func (e *Evaluator) groups(m *Module) (cty.Value, hcl.Diagnostics) {
	return e.memoize(memoKey{module: m, name: "group"}, func() (cty.Value, hcl.Diagnostics) {
		if m.parent == nil && e.inputs.Groups == nil {
			return cty.DynamicVal, nil
		} else if m.parent == nil {
			return cty.ObjectVal(e.inputs.Groups), nil
		}
		inherited, diags := e.groups(m.parent.author())
		if m.groups == nil || !inherited.IsKnown() {
			return inherited, diags
		}
		bound, _ := e.callBindings(m, Bindings{}) // enabled reports what is wrong
		own, diags := e.Eval(m.parent, m.groups, bound)
		own, _ = withoutPrivate(own)
		if !own.IsKnown() {
			return cty.DynamicVal, diags
		}
		if own.IsMarked() || own.IsNull() || !isMap(own.Type()) {
			return cty.DynamicVal, hcltext.Error(m.groups.Range(), "Invalid groups",
				"Give a map from the module's group names to hosts, such as { servers = group.app }.")
		}
		all := map[string]cty.Value{}
		maps.Copy(all, inherited.AsValueMap())
		maps.Copy(all, own.AsValueMap())
		return cty.ObjectVal(all), nil
	})
}

func isMap(ty cty.Type) bool {
	return ty.IsMapType() || ty.IsObjectType()
}

// Enabled reports, as a bool that may be unknown, whether a block at the top level is there at all: whether the when of
// each module around it holds, and no earlier module has replaced it.
func (e *Evaluator) Enabled(b *Block) (cty.Value, hcl.Diagnostics) {
	kept := cty.True
	for _, m := range b.replacers() {
		replaced, diags := e.enabled(m, Bindings{})
		if diags.HasErrors() || replaced.RawEquals(cty.True) {
			return replaced.Not(), diags
		}
		kept = kept.And(replaced.Not())
	}
	enabled, diags := e.enabled(b.Module, Bindings{})
	return kept.And(enabled), diags
}

// InTurn reports, as a bool that may be unknown, whether a block in a rolling block is there for a host: whether the
// when of the rolling block holds, and those of the modules around the block.
func (e *Evaluator) InTurn(b *Block, bound Bindings) (cty.Value, hcl.Diagnostics) {
	when, diags := e.When(b.Parent, bound)
	if diags.HasErrors() || when.RawEquals(cty.False) {
		return when, diags
	}
	enabled, diags := e.enabled(b.Module, bound)
	return when.And(enabled), diags
}

func (e *Evaluator) enabled(m *Module, bound Bindings) (cty.Value, hcl.Diagnostics) {
	if m.parent == nil {
		return cty.True, nil
	}
	outer, diags := e.enabled(m.parent, bound)
	if !outer.RawEquals(cty.True) {
		return outer, diags
	}
	bound, diags = e.callBindings(m, bound)
	if m.when == nil || diags.HasErrors() {
		return outer, diags
	}
	return e.As(m.parent, m.when, bound, cty.Bool)
}

// outputs returns a module's outputs, which are null if it is switched off.
func (e *Evaluator) outputs(m *Module, bound Bindings) (cty.Value, hcl.Diagnostics) {
	enabled, diags := e.enabled(m, bound)
	values := map[string]cty.Value{}
	for _, output := range m.Outputs {
		switch {
		case !enabled.IsKnown():
			values[output.Name] = cty.DynamicVal
		case enabled.False():
			values[output.Name] = cty.NullVal(cty.DynamicPseudoType)
		default:
			value, more := e.output(m, output, bound)
			values[output.Name] = value
			diags = merge(diags, more)
		}
	}
	return cty.ObjectVal(values), diags
}

// Output evaluates an output of m.
func (e *Evaluator) Output(m *Module, output *Output) (cty.Value, hcl.Diagnostics) {
	return e.output(m, output, Bindings{})
}

func (e *Evaluator) output(m *Module, output *Output, bound Bindings) (cty.Value, hcl.Diagnostics) {
	value, diags := e.Eval(m, output.Value, bound)
	if m.parent == nil {
		diags = append(diags, e.requireVerbatim(value, output.Value.Range())...)
	}
	if output.Sensitive {
		value = value.Mark(Sensitive)
	}
	return value, diags
}
