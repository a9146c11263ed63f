package playbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// needs is what an expression depends on, directly or through locals, variables and modules.
type needs struct {
	blocks     []*Block
	host, each bool
}

func (n *needs) add(other needs) {
	n.host = n.host || other.host
	n.each = n.each || other.each
	for _, b := range other.blocks {
		if !slices.Contains(n.blocks, b) {
			n.blocks = append(n.blocks, b)
		}
	}
}

// resolver checks that every reference names something that exists by then.
type resolver struct {
	diags    hcl.Diagnostics
	visiting map[hcl.Expression]bool
	known    map[hcl.Expression]needs // or a chain of modules that each use the last one twice would take for ever
}

func resolve(p *Playbook) hcl.Diagnostics {
	r := &resolver{visiting: map[hcl.Expression]bool{}, known: map[hcl.Expression]needs{}}
	p.Root.walk(r.module)
	for _, b := range p.All {
		r.block(b)
	}
	return r.diags
}

func (r *resolver) fail(at hcl.Range, summary, detail string) {
	r.diags = append(r.diags, hcltext.Error(at, summary, detail)...)
}

func (r *resolver) module(m *Module) {
	for _, name := range slices.Sorted(maps.Keys(m.locals)) {
		r.local(m, m.locals[name])
	}
	at := place{host: m.PerHost()}
	for _, output := range m.Outputs {
		r.use(m, output.Value, at)
	}
	for _, v := range m.Variables {
		for _, rule := range v.validations {
			r.use(m, rule.condition, at)
			r.use(m, rule.message, at)
		}
	}
	r.use(m, m.Facts, at)
	r.use(m, m.Outage, at)
	at.each = m.forEach != nil
	for _, attr := range m.inputs {
		r.use(m.parent, attr.Expr, at)
	}
	r.use(m.parent, m.groups, place{each: at.each})
	r.use(m.parent, m.when, at)
	if needed := r.use(m.parent, m.forEach, place{}).blocks; len(needed) > 0 {
		r.fail(m.forEach.Range(), "Invalid for_each", fmt.Sprintf("A module's keys must be known before any host "+
			"is asked, and this needs %s. Take them from variables or the inventory, "+
			"and switch a key off with when.", needed[0].Address()))
	}
}

// place is where an expression stands, which decides what it may see.
type place struct {
	block      *Block
	host, each bool
}

func (r *resolver) block(b *Block) {
	var all needs
	all.add(r.use(b.Module, b.Hosts, place{block: b}))
	for _, pace := range []hcl.Expression{b.Batch, b.Canary, b.Growth, b.Soak} {
		all.add(r.use(b.Module, pace, place{block: b}))
	}
	inside := place{block: b, host: b.PerHost(), each: b.Module.hasCallsEach()}
	all.add(r.use(b.Module, b.ForEach, inside))
	inside.each = inside.each || b.ForEach != nil
	all.add(r.use(b.Module, b.When, inside))
	all.add(r.use(b.Module, b.Confirm, inside))
	for name, attr := range b.Args {
		if !slices.Contains([]string{"hosts", "for_each", "when", "restart_on"}, name) {
			all.add(r.use(b.Module, attr.Expr, inside))
		}
	}
	for m := b.Module; m.parent != nil; m = m.parent {
		all.add(r.use(m.parent, m.when, place{block: b, host: m.PerHost(), each: m.forEach != nil}))
	}
	for _, m := range b.replacers() {
		all.add(r.use(m.parent, m.when, place{block: b, each: m.forEach != nil}))
	}
	b.After = -1
	for _, needed := range all.blocks {
		if needed.isComputed() { // which has no turn of its own to wait for
			b.After = max(b.After, needed.After)
		} else {
			b.After = max(b.After, needed.Index)
		}
	}
}

// use checks an expression at a place, and returns what it needs.
func (r *resolver) use(m *Module, expr hcl.Expression, at place) (all needs) {
	if expr == nil {
		return all
	}
	for _, traversal := range expr.Variables() {
		found, where := r.reference(m, traversal), traversal.SourceRange()
		all.add(found)
		if found.host && !at.host {
			r.fail(where, "No host here", "This refers to host, perhaps through a local. "+
				"Only a block with hosts has one, and not in hosts itself.")
		}
		if found.each && !at.each {
			r.fail(where, "No each here", "Only a block with for_each has each, and not in for_each itself.")
		}
		for _, needed := range found.blocks {
			if problem := unavailable(needed, at.block); problem != "" {
				r.fail(where, "Reference to a later block", problem)
			}
		}
	}
	return all
}

// unavailable says why user cannot refer to needed, if it cannot.
func unavailable(needed, user *Block) string {
	switch {
	case user == nil:
		return ""
	case needed.Index >= user.Index:
		return fmt.Sprintf("This needs %s, which has not run by then. Blocks run in the order written: move it up.",
			needed.Address())
	case user.Family == Gate && needed.Parent == user.Parent:
		return fmt.Sprintf("A gate runs before the blocks beside it, so it cannot use %s. "+
			"Move that out of the rolling block.", needed.Address())
	case slices.Contains(user.RestartOn, needed):
		return fmt.Sprintf("This step looks at the host before %s runs, so only restart_on may name it.",
			needed.Address())
	}
	return ""
}

func (r *resolver) reference(m *Module, traversal hcl.Traversal) needs {
	root, at := traversal.RootName(), traversal.SourceRange()
	switch root {
	case "host", "each":
		return needs{host: root == "host", each: root == "each"}
	case "group":
		return r.groups(m.author())
	case "path":
		return needs{}
	case "var", "local", "module", "data", "step", "check":
	default:
		roots := []string{"var", "local", "group", "host", "each", "data", "step", "check", "module", "path"}
		r.fail(at, "Unknown name",
			fmt.Sprintf("There is nothing named %q. Text needs quotes.%s", root, hcltext.Suggest(root, roots)))
		return needs{}
	}
	if len(traversal) < 2 {
		r.fail(at, "Incomplete reference", fmt.Sprintf("Name one, as in %s.NAME.", root))
		return needs{}
	}

	name := attributeName(traversal[1])
	m = m.owner(root, name)
	var hint string
	switch root {
	case "var":
		if m.Variables[name] != nil {
			return r.throughCall(m, expression(m.inputs[name]))
		}
		root = "variable"
		hint = suggest(name, m.Variables)
	case "local":
		if l := m.locals[name]; l != nil {
			return r.local(m, l)
		}
		hint = suggest(name, m.locals)
	case "module":
		if child := m.modules[name]; child != nil {
			return r.outputs(child)
		}
		hint = suggest(name, m.modules)
	default:
		if b := m.named[root+"."+name]; b != nil {
			return needs{blocks: []*Block{b}}
		}
		var names []string
		for address := range m.named {
			if name, ok := strings.CutPrefix(address, root+"."); ok {
				names = append(names, name)
			}
		}
		root += " block"
		hint = hcltext.Suggest(name, names)
	}
	r.fail(at, "Unknown name", fmt.Sprintf("There is no %s named %q.%s", root, name, hint))
	return needs{}
}

// through returns the needs of an expression that another one refers to.
func (r *resolver) through(m *Module, expr hcl.Expression) (all needs) {
	if expr == nil {
		return all
	}
	if known, ok := r.known[expr]; ok {
		return known
	}
	if r.visiting[expr] {
		r.fail(expr.Range(), "Circular reference", "This value depends on itself.")
		return all
	}
	if len(r.visiting) > budget.LongestChain {
		if !budget.Failed(r.diags) {
			r.diags = append(r.diags, budget.ChainTooLong(expr.Range())...)
		}
		return all
	}
	r.visiting[expr] = true
	defer delete(r.visiting, expr)
	for _, traversal := range expr.Variables() {
		all.add(r.reference(m, traversal))
	}
	r.known[expr] = all
	return all
}

// throughCall is through for an argument in the call of m. Its each is the call's own.
func (r *resolver) throughCall(m *Module, expr hcl.Expression) needs {
	found := r.through(m.parent, expr)
	found.each = false
	return found
}

func (r *resolver) local(m *Module, l *local) needs {
	if l.needs == nil {
		found := r.through(m, l.expr)
		if found.each {
			r.fail(l.expr.Range(), "No each here", "A local cannot refer to each.")
			found.each = false
		}
		l.needs = &found
	}
	return *l.needs
}

func (r *resolver) groups(m *Module) (all needs) {
	for ; m.parent != nil; m = m.parent.author() {
		all.add(r.throughCall(m, m.groups))
	}
	return all
}

func (r *resolver) outputs(call *Module) needs {
	var all needs
	for _, outer := range call.Chain() {
		all.add(r.throughCall(outer, outer.when))
	}
	for _, m := range call.loaded() {
		for _, output := range m.Outputs {
			all.add(r.through(m, output.Value))
		}
	}
	return all
}

// attributeName returns the name in .name or ["name"], or else "".
func attributeName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString()
		}
	}
	return ""
}
