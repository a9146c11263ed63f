package playbook

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// A module with for_each is spliced in once for each key, so the keys must be known before any host is asked. Until
// they are, it is spliced in once, with an each that is not known. [Playbook.FindKeys] then gives what a second load
// needs.

// repetition is a module's part in that.
type repetition struct {
	forEach   hcl.Expression
	key       string    // of an instance
	instances []*Module // of the call, which is not loaded itself. It is nil until the keys are known
}

func (m *Module) dottedPath() string {
	return strings.Join(m.Path, ".")
}

// repeat returns the modules to load for a call.
func (m *Module) repeat(known map[string][]string) []*Module {
	keys, found := known[m.dottedPath()]
	if m.forEach == nil || !found {
		return []*Module{m}
	}
	instances := make([]*Module, len(keys))
	for i, key := range keys {
		instance := *m
		instance.key = key
		instance.Path = slices.Clone(m.Path)
		instance.Path[len(m.Path)-1] += "." + key
		instances[i] = &instance
	}
	m.instances = instances
	return instances
}

// loaded returns what repeat did.
func (m *Module) loaded() []*Module {
	if m.instances == nil {
		return []*Module{m}
	}
	return m.instances
}

func (m *Module) awaitsKeys() bool {
	return m.forEach != nil && m.key == "" && m.instances == nil
}

// FindKeys evaluates the for_each of the outermost modules that await their keys. If there are any, it returns the
// sources to load in place of the playbook's.
func (p *Playbook) FindKeys(inputs Inputs, secret func(cty.Value)) (Sources, hcl.Diagnostics) {
	e := newBlindEvaluator(inputs, secret)
	found := map[string][]string{}
	var all hcl.Diagnostics
	p.Root.walk(func(m *Module) {
		if !m.awaitsKeys() || slices.ContainsFunc(m.parent.Chain(), (*Module).awaitsKeys) {
			return
		}
		found[m.dottedPath()] = []string{}
		if enabled, _ := e.enabled(m.parent, Bindings{Host: anyHost()}); enabled.RawEquals(cty.False) {
			return
		}
		elements, diags := e.moduleElements(m)
		all = append(all, diags...)
		for _, element := range elements {
			found[m.dottedPath()] = append(found[m.dottedPath()], element.Key)
		}
	})
	if len(found) == 0 || all.HasErrors() {
		return nil, all
	}
	root := p.Root.source
	maps.Copy(found, root.Keys)
	root.Keys = found
	return Sources{"": root}, nil
}

var moduleKey = regexp.MustCompile(`^[\w.:@/-]+$`)

func (e *Evaluator) moduleElements(m *Module) ([]Element, hcl.Diagnostics) {
	elements, diags := e.elements(m.parent, m.forEach, Bindings{})
	for _, element := range elements {
		if element.Private || !moduleKey.MatchString(element.Key) {
			return nil, hcltext.Error(m.forEach.Range(), "Invalid for_each", "A module's keys name its blocks on "+
				"the command line, so they hold only letters, digits and _ . : @ / -, and nothing private. "+
				"Give a map with such keys.")
		}
	}
	return elements, diags
}

// callBindings returns those of the arguments in a module's call.
func (e *Evaluator) callBindings(m *Module, bound Bindings) (Bindings, hcl.Diagnostics) {
	bound = m.sees(bound)
	if m.forEach == nil {
		return bound, nil
	}
	var diags hcl.Diagnostics
	bound.Each, diags = e.memoize(memoKey{module: m, name: "each"}, func() (cty.Value, hcl.Diagnostics) {
		elements, diags := e.moduleElements(m)
		if i := slices.IndexFunc(elements, func(element Element) bool { return element.Key == m.key }); i >= 0 {
			return elements[i].Each, nil
		}
		if diags == nil && m.key != "" {
			diags = hcltext.Error(m.forEach.Range(), "Invalid for_each", fmt.Sprintf("The run began with the key %q, "+
				"which this no longer has. Put back what it came from.", m.key))
		}
		return anyElement(), slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool { return d.Summary == NotKnown })
	})
	return bound, diags
}

// moduleValue is what module.NAME gives: the outputs, by key if the call has for_each.
func (e *Evaluator) moduleValue(call *Module, bound Bindings) (cty.Value, hcl.Diagnostics) {
	switch {
	case call.forEach == nil:
		return e.outputs(call, bound)
	case call.awaitsKeys():
		return cty.DynamicVal, nil
	}
	byKey := map[string]cty.Value{}
	var all hcl.Diagnostics
	for _, instance := range call.instances {
		outputs, diags := e.outputs(instance, bound)
		byKey[instance.key] = outputs
		all = merge(all, diags)
	}
	return cty.ObjectVal(byKey), all
}
