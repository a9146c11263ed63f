package playbook

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Local is the name of the controller in via.
const Local = "local"

// Instance is a block for one host and one key, with its arguments evaluated.
type Instance struct {
	Via       string
	Timeout   time.Duration // zero if not set
	Kind      reflect.Value // a pointer to the kind's struct
	Skipped   bool          // when is false; nothing else was evaluated
	Unknown   bool          // when or an argument is not known yet
	Keep      bool          // a rollback leaves the change
	Sensitive bool          // an argument holds a secret, or something private
	Declared  bool          // it is a secret

	Arguments map[string]cty.Value // those that were given, with their marks
}

// Bind gives host its value, and its expressions a budget of their own. The empty name binds nothing.
func (e *Evaluator) Bind(host string) Bindings {
	e.budget.Renew()
	return Bindings{Host: e.inputs.Hosts[host]}
}

// mustKnow evaluates an expression that decides where or how often a block runs.
func (e *Evaluator) mustKnow(b *Block, what string, expr hcl.Expression, bound Bindings) (cty.Value, hcl.Diagnostics) {
	value, diags := e.Eval(b.Module, expr, bound)
	value, _ = withoutPrivate(value)
	return known(value, diags, what, expr)
}

func known(value cty.Value, diags hcl.Diagnostics, what string, expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	switch {
	case diags.HasErrors():
		return value, diags
	case value.IsMarked() || (what != "for_each" && value.ContainsMarked()):
		return value, hcltext.Error(expr.Range(), "Sensitive "+what,
			"This decides what is printed and journalled, so it cannot come from a secret.")
	case !value.IsKnown() || (!isMap(value.Type()) && !value.IsWhollyKnown()):
		return value, hcltext.Error(expr.Range(), NotKnown, fmt.Sprintf("A plan must know %s, "+
			"but this depends on something that an earlier change may affect. Look it up before the first step.", what))
	}
	return value, nil
}

// NotKnown is the summary of the diagnostic for hosts, via or for_each that a plan cannot know.
const NotKnown = "Value not known in time"

// Hosts returns the names in a block's hosts, in order and without repeats.
func (e *Evaluator) Hosts(b *Block) ([]string, hcl.Diagnostics) {
	value, diags := e.mustKnow(b, "hosts", b.Hosts, Bindings{})
	if diags.HasErrors() {
		return nil, diags
	}
	items := []cty.Value{value}
	if !value.IsNull() && value.CanIterateElements() && !isMap(value.Type()) {
		items = value.AsValueSlice()
	}
	var names []string
	seen := map[string]bool{}
	for _, item := range items {
		name, diags := e.hostName(item, b.Hosts.Range())
		if diags.HasErrors() {
			return nil, diags
		}
		if !seen[name] {
			names = append(names, name)
			seen[name] = true
		}
	}
	return names, nil
}

func (e *Evaluator) hostName(value cty.Value, at hcl.Range) (string, hcl.Diagnostics) {
	if !value.IsNull() && value.Type().IsObjectType() && value.Type().HasAttribute("name") {
		value = value.GetAttr("name")
	}
	if value.IsNull() || !value.IsKnown() || value.Type() != cty.String {
		return "", hcltext.Error(at, "Invalid host",
			"A host is one of a group, such as group.app[0], or the name of one.")
	}
	name := value.AsString()
	if _, ok := e.inputs.Hosts[name]; ok || (e.inputs.Hosts == nil && name != Local) {
		return name, nil
	}
	hint := hcltext.Suggest(name, slices.Collect(maps.Keys(e.inputs.Hosts)))
	if name == Local {
		hint = ` To run on the controller, use via = "local".`
	}
	return "", hcltext.Error(at, "Unknown host", fmt.Sprintf("The inventory has no host named %q.%s", name, hint))
}

// Element is one repetition of a for_each.
type Element struct {
	Key     string
	Each    cty.Value
	Private bool
}

// Each returns the elements of a block's for_each without repeats: a list's in its order, and others by key.
func (e *Evaluator) Each(b *Block, bound Bindings) ([]Element, hcl.Diagnostics) {
	return e.elements(b.Module, b.ForEach, bound)
}

func (e *Evaluator) elements(m *Module, forEach hcl.Expression, bound Bindings) ([]Element, hcl.Diagnostics) {
	value, diags := e.Eval(m, forEach, bound)
	value, private := withoutPrivate(value)
	value, diags = known(value, diags, "for_each", forEach)
	if diags.HasErrors() {
		return nil, diags
	}
	invalid := hcltext.Error(forEach.Range(), "Invalid for_each",
		"Give a map, or a list or set of strings. A key cannot be empty or sensitive.")
	if value.IsNull() || !value.CanIterateElements() {
		return nil, invalid
	}
	if diags := e.checkKeys(value, forEach.Range()); diags != nil {
		return nil, diags
	}
	var all []Element
	seen := map[string]bool{}
	for key, element := range value.Elements() {
		if !isMap(value.Type()) {
			key = element
		}
		if key.IsMarked() || key.IsNull() || key.Type() != cty.String || key.AsString() == "" {
			return nil, invalid
		}
		name := key.AsString()
		if seen[name] {
			continue
		}
		seen[name] = true
		if private {
			key = key.Mark(Private)
			element = element.Mark(Private)
			e.notice(key)
		}
		all = append(all, Element{name, cty.ObjectVal(map[string]cty.Value{"key": key, "value": element}), private})
	}
	return all, nil
}

// When evaluates a block's when, which may be unknown.
func (e *Evaluator) When(b *Block, bound Bindings) (cty.Value, hcl.Diagnostics) {
	if b.When == nil {
		return cty.True, nil
	}
	return e.As(b.Module, b.When, bound, cty.Bool)
}

// Instance evaluates a block that has a kind, for a host (or "") and its bindings.
func (e *Evaluator) Instance(b *Block, host string, bound Bindings) (Instance, hcl.Diagnostics) {
	when, diags := e.When(b, bound)
	if when.RawEquals(cty.False) {
		return Instance{Skipped: true}, nil
	}
	in := Instance{Via: host, Kind: b.Spec.New(), Unknown: !when.IsKnown(), Arguments: map[string]cty.Value{}}
	var more hcl.Diagnostics
	if b.Via != nil {
		in.Via, more = e.via(b, bound)
		diags = append(diags, more...)
	}
	in.Keep = b.Keep
	if b.KeepWhen != nil {
		keep, more := e.As(b.Module, b.KeepWhen, bound, cty.Bool)
		in.Keep = in.Keep || keep.RawEquals(cty.True)
		in.Unknown = in.Unknown || !keep.IsKnown()
		diags = append(diags, more...)
	}
	in.Timeout, more = e.Duration(b, b.Timeout, bound)
	diags = append(diags, more...)

	for _, field := range b.Spec.Arguments {
		attr := b.Args[field.Name]
		if attr == nil {
			continue
		}
		value, more := e.Eval(b.Module, attr.Expr, bound)
		in.Arguments[field.Name] = field.WithoutCredentials(value)
		diags = append(diags, more...)
		value, more = e.handOver(attr, value, field.Type)
		diags = merge(diags, more)
		diags = append(diags, e.refuseSecretWords(field, value, attr)...)
		_, marks := field.WithoutCredentials(value).UnmarkDeep()
		value, _ = value.UnmarkDeep()
		in.Declared = in.Declared || marks.Has(Sensitive)
		in.Sensitive = in.Sensitive || len(marks) > 0
		in.Unknown = in.Unknown || !value.IsWhollyKnown()
		field.Required = field.Required || slices.Contains(b.chosen, field.Name)
		if err := field.Set(in.Kind, value); err != nil {
			diags = append(diags, hcltext.Error(attr.Expr.Range(), "Invalid value",
				Sentence(fmt.Errorf("%q is not valid: %w", field.Name, err)))...)
		}
	}
	return in, diags
}

func (e *Evaluator) via(b *Block, bound Bindings) (string, hcl.Diagnostics) {
	value, diags := e.mustKnow(b, "via", b.Via, bound)
	switch {
	case diags.HasErrors():
		return "", diags
	case value.RawEquals(cty.StringVal(Local)):
		return Local, nil
	}
	return e.hostName(value, b.Via.Range())
}

// Duration evaluates an argument such as "30s". It is zero if absent or unknown.
func (e *Evaluator) Duration(b *Block, expr hcl.Expression, bound Bindings) (time.Duration, hcl.Diagnostics) {
	if expr == nil {
		return 0, nil
	}
	value, diags := e.As(b.Module, expr, bound, cty.String)
	if !value.IsKnown() {
		return 0, diags
	}
	duration, err := time.ParseDuration(value.AsString())
	if err != nil || duration <= 0 {
		return 0, hcltext.Error(expr.Range(), "Invalid duration",
			`Give a positive time with its unit, such as "500ms", "30s" or "5m".`)
	}
	return duration, nil
}
