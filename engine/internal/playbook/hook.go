package playbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Hook is where the caller of a module has put a block into the turns of its rolling blocks. It is empty for others.
type Hook string

// The hooks. Their blocks run only in a turn that has other work.
const (
	BeforeTurn Hook = "before_turn"
	AfterTurn  Hook = "after_turn"
)

// hook is such a block in a module's call.
type hook struct {
	*hcl.Block
	caller *Module
	blocks hcl.Blocks
	only   []string // the labels of the rolling blocks that it is for; nil for all
	// offered lists the labels that it has been tried with.
	offered []string
}

// call reads the body of a module block.
func (l *loader) call(caller *Module, body hcl.Body) (hcl.Attributes, []*hook) {
	parsed := body.(*hclsyntax.Body)
	arguments := hclsyntax.Body{Attributes: parsed.Attributes}
	attrs, diags := arguments.JustAttributes()
	l.report(diags)
	var hooks []*hook
	schemas := []hcl.BlockHeaderSchema{{Type: string(BeforeTurn)}, {Type: string(AfterTurn)}}
	for _, block := range l.content(&hclsyntax.Body{Blocks: parsed.Blocks}, nil, schemas...).Blocks {
		content := l.content(block.Body, []string{"rolling"}, headers()...)
		h := &hook{Block: block, caller: caller, blocks: content.Blocks}
		l.report(hcltext.Constant(content.Attributes["rolling"], &h.only))
		hooks = append(hooks, h)
	}
	return attrs, hooks
}

// spliceHooks adds to a rolling block what the callers of its module want at one end of a turn.
// The outermost caller's blocks stand furthest out.
func (l *loader) spliceHooks(rolling *Block, end Hook) {
	calls := rolling.Module.Chain()
	if end == AfterTurn {
		slices.Reverse(calls)
	}
	for _, call := range calls {
		label := strings.TrimPrefix(rolling.Label(), call.dottedPath()+".")
		for _, h := range call.hooks {
			if Hook(h.Type) != end {
				continue
			}
			h.offered = append(h.offered, label)
			if h.only == nil || slices.Contains(h.only, label) {
				l.turn(h.scopeIn(rolling, call), rolling, h.blocks)
			}
		}
	}
}

// scopeIn returns a module for the hook's blocks in a rolling block, named as in before_listen.
func (h *hook) scopeIn(rolling *Block, call *Module) *Module {
	parent := rolling.Module
	stem := strings.TrimSuffix(h.Type, "turn") + rolling.Name
	name := stem
	for n := 2; parent.modules[name] != nil; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	m := parent.child(name, rolling, h.DefRange)
	m.start(h.caller.source)
	m.caller = h.caller
	m.hookOf = call
	m.hook = Hook(h.Type)
	parent.modules[name] = m
	return m
}

// hasCallsEach reports whether the module is the blocks of a hook in a call with for_each. They see the call's each,
// unless they have their own.
func (m *Module) hasCallsEach() bool { return m.hookOf != nil && m.hookOf.forEach != nil }

// requireHooksUsed refuses one that would never run, because a host that is not drained may be an outage.
func (l *loader) requireHooksUsed(m *Module) {
	for _, h := range m.hooks {
		if len(h.offered) == 0 {
			l.fail(h.DefRange, "Misplaced block", "This module has no rolling block, so its hosts have no turns. "+
				"Put these blocks before or after the module block.")
			continue
		}
		for _, label := range h.only {
			if !slices.Contains(h.offered, label) {
				l.fail(h.DefRange, "Unknown rolling block", fmt.Sprintf("The module has none named %q. It has: %s.",
					label, strings.Join(h.offered, ", ")))
			}
		}
	}
}

// owner returns the module that root.name belongs to, in an expression of m.
func (m *Module) owner(root, name string) *Module {
	if m.caller == nil || m.named[root+"."+name] != nil || (root == "module" && m.modules[name] != nil) {
		return m
	}
	return m.caller
}

// author is the module in whose text the blocks of m stand.
func (m *Module) author() *Module {
	return m.owner("", "")
}
