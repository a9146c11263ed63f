package playbook

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// A module that is used twice, by one that is used twice, and so on, soon adds up.
const deepestModule, mostModules = 32, 1000

// module splices in the playbook that a module block names, into a rolling block unless that is nil.
// Arguments other than source, groups, when, for_each and replaces_rest set its variables.
func (l *loader) module(parent *Module, rolling *Block, block *hcl.Block) {
	if l.exhausted {
		return
	}
	name := block.Labels[0]
	attrs, hooks := l.call(parent, block.Body)
	if parent.modules[name] != nil {
		l.duplicate(block.DefRange, "module", name)
		return
	}
	m := parent.child(name, rolling, block.DefRange)
	m.groups = expression(attrs["groups"])
	m.when = expression(attrs["when"])
	m.forEach = expression(attrs["for_each"])
	m.hooks = hooks
	parent.modules[name] = m
	for _, instance := range m.repeat(l.sources[""].Keys) {
		l.splice(instance, maps.Clone(attrs))
	}
}

// child returns a module that is yet to be loaded.
func (m *Module) child(name string, rolling *Block, call hcl.Range) *Module {
	return &Module{
		Path:      append(slices.Clone(m.Path), name),
		sourceKey: strings.TrimPrefix(m.sourceKey+"."+name, "."),
		parent:    m,
		rolling:   rolling,
		call:      call,
		hook:      m.hook,
	}
}

// start readies a module for the blocks of a source.
func (m *Module) start(source Source) {
	m.source = source
	m.folder = source.folder()
	m.givenFolder = filepath.Dir(source.Files[0].Name)
	m.Variables = map[string]*Variable{}
	m.locals = map[string]*local{}
	m.named = map[string]*Block{}
	m.modules = map[string]*Module{}
}

// splice loads a module with the arguments of its call.
func (l *loader) splice(m *Module, attrs hcl.Attributes) {
	if l.exhausted {
		return
	}
	source, diags := l.moduleSource(m, attrs)
	l.report(diags)
	if diags.HasErrors() {
		l.unparsed = true
		return
	}
	reported := len(l.diags)
	l.load(m, source)
	if m.strayGate != nil {
		l.diags = l.diags[:reported] // its blocks lack hosts for the same reason
		l.fail(m.call, "Misplaced module", fmt.Sprintf("This module has a gate on %s, "+
			"so it belongs inside a rolling block.", lineOf(*m.strayGate)))
		l.unparsed = true
	}
	l.requireHooksUsed(m)
	l.replacesRest(m, attrs["replaces_rest"])
	for _, own := range []string{"source", "groups", "when", "for_each", "replaces_rest"} {
		delete(attrs, own)
	}
	m.inputs = attrs
	for name, attr := range attrs {
		if m.Variables[name] == nil {
			l.fail(attr.NameRange, "Unknown variable",
				fmt.Sprintf("The module has no variable %q.%s", name, suggest(name, m.Variables)))
		}
	}
	for name, variable := range m.Variables {
		if variable.Required() {
			l.report(hcltext.Require(attrs, m.call, name))
		} else if variable.hasSecretDefault() && attrs[name] == nil {
			l.fail(m.call, "Secret default in a module", fmt.Sprintf("A module's source is stored with the "+
				"run, less the default of the sensitive variable %q. "+
				"Give that a value here, from a variable of this playbook.", name))
		}
	}
}

func (l *loader) replacesRest(m *Module, attr *hcl.Attribute) {
	replaces := false
	l.report(hcltext.Constant(attr, &replaces))
	switch {
	case replaces && m.PerHost():
		l.fail(attr.NameRange, "Misplaced argument", "A module in a rolling block cannot replace the rest. "+
			"Give the later blocks a when.")
	case replaces:
		m.parent.replacers = append(m.parent.replacers, m)
	}
}

// replacers returns the modules that take the place of a block if they are switched on.
func (b *Block) replacers() (all []*Module) {
	for m := b.Module; m != nil; m = m.parent {
		for _, replacer := range m.replacers {
			if replacer.End <= b.Index {
				all = append(all, replacer)
			}
		}
	}
	return all
}

func (l *loader) moduleSource(m *Module, attrs hcl.Attributes) (Source, hcl.Diagnostics) {
	var name string
	diags := append(hcltext.Require(attrs, m.call, "source"),
		hcltext.Constant(attrs["source"], &name)...)
	if diags.HasErrors() {
		return Source{}, diags
	}
	at := attrs["source"].Expr.Range()
	l.modules++
	if len(m.Path) > deepestModule || l.modules > mostModules {
		l.exhausted = true
		return Source{}, hcltext.Error(at, "Too many modules", fmt.Sprintf("A playbook can use %d in all, "+
			"at most %d deep. Give for_each to blocks instead.", mostModules, deepestModule))
	}
	source, stored := l.sources[m.sourceKey]
	if !stored {
		var err error
		source, err = l.finder.module(name, m.parent.source)
		if err != nil {
			return Source{}, hcltext.Error(at, "Cannot load module",
				Sentence(err)+` A source is a bundled name, or a path that starts with "./", "../" or "/".`)
		}
	}
	if slices.Contains(l.calling, source.Origin) {
		return Source{}, hcltext.Error(at, "Module cycle",
			"This playbook ends up including itself. Remove one of the module blocks.")
	}
	l.sources[m.sourceKey] = source
	return source, nil
}

// Chain returns the modules that lead from the root to m, less the root.
func (m *Module) Chain() []*Module {
	if m.parent == nil {
		return nil
	}
	return append(m.parent.Chain(), m)
}

// PerHost reports whether the module is called in a rolling block. Its inputs, its when, its outputs and its outage
// then have a value for each host.
func (m *Module) PerHost() bool {
	return m.rolling != nil
}

// walk visits m and the modules below it.
func (m *Module) walk(visit func(*Module)) {
	visit(m)
	for _, name := range slices.Sorted(maps.Keys(m.modules)) {
		for _, instance := range m.modules[name].loaded() {
			instance.walk(visit)
		}
	}
}

func suggest[V *Variable | *local | *Module | Kind](name string, among map[string]V) string {
	return hcltext.Suggest(name, slices.Collect(maps.Keys(among)))
}

// Sentence words an error as a sentence in a diagnostic's detail.
func Sentence(err error) string {
	text := err.Error()
	if text == "" {
		return ""
	}
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
