package playbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// CommonArguments lists what a family's blocks take, whatever their kind.
func CommonArguments(family Family) []string {
	placed := []string{"description", "hosts", "via", "when", "for_each", "timeout"}
	switch family {
	case Step:
		return append(placed, "temporary", "rollback", "keep_when", "irreversible", "needs_restart")
	case Check:
		return append(placed, "direction", "required")
	case Gate:
		return append(placed, "after_temporary")
	case Data:
		return append(placed, "sensitive", "volatile")
	case Watch:
		return append(placed, "max_gap", "interval")
	case Checkpoint:
		return []string{"description", "when", "confirm", "irreversible"}
	case Rolling:
		return []string{"description", "hosts", "when", "batch", "canary", "growth", "soak"}
	}
	return placed
}

func (l *loader) block(m *Module, parent *Block, block *hcl.Block) *Block {
	b := &Block{
		Family: Family(block.Type), Name: block.Labels[len(block.Labels)-1],
		Range: block.DefRange, Index: len(l.playbook.All), Module: m, Parent: parent, Hook: m.hook,
	}
	l.playbook.All = append(l.playbook.All, b)
	if m.named[b.localAddress()] != nil {
		l.duplicate(b.Range, block.Type, b.Name)
	} else {
		m.named[b.localAddress()] = b
	}

	switch b.Family {
	case Checkpoint:
		attrs := l.content(block.Body, CommonArguments(Checkpoint)).Attributes
		b.When = expression(attrs["when"])
		b.Confirm = expression(attrs["confirm"])
		l.report(hcltext.Constant(attrs["irreversible"], &b.Irreversible))
		l.report(hcltext.Constant(attrs["description"], &b.Description))
	case Rolling:
		l.rolling(b, block)
	default:
		l.kinded(b, block)
	}
	return b
}

// localAddress is the address within the block's own module.
func (b *Block) localAddress() string {
	address := string(b.Family) + "." + b.Name
	if b.Family == Gate && b.Parent.Module == b.Module {
		return b.Parent.localAddress() + "." + address
	}
	return address
}

func (l *loader) rolling(b *Block, block *hcl.Block) {
	content := l.content(block.Body, CommonArguments(Rolling), headers()...)
	attrs := content.Attributes
	l.report(hcltext.Require(attrs, b.Range, "hosts"))
	l.report(hcltext.Constant(attrs["description"], &b.Description))
	b.Hosts = expression(attrs["hosts"])
	b.When = expression(attrs["when"])
	b.Batch = expression(attrs["batch"])
	b.Canary = expression(attrs["canary"])
	b.Growth = expression(attrs["growth"])
	b.Soak = expression(attrs["soak"])
	l.spliceHooks(b, BeforeTurn)
	l.turn(b.Module, b, content.Blocks)
	l.spliceHooks(b, AfterTurn)
}

// turn adds blocks of m to a rolling block.
func (l *loader) turn(m *Module, rolling *Block, blocks hcl.Blocks) {
	for _, inner := range blocks {
		switch {
		case !slices.Contains([]string{"step", "check", "data", "gate", "module"}, inner.Type):
			l.fail(inner.DefRange, "Misplaced block", fmt.Sprintf("A rolling block holds steps, checks, "+
				"data, gates and modules. Move this %s block out of it.", inner.Type))
		case l.isWellNamed(inner):
			l.inRolling(m, rolling, inner)
		}
	}
}

// inRolling adds a block of m to a rolling block, which is m's own or the one that m is called in.
func (l *loader) inRolling(m *Module, rolling *Block, block *hcl.Block) {
	switch block.Type {
	case "module":
		l.module(m, rolling, block)
	case "gate":
		rolling.Gates = append(rolling.Gates, l.block(m, rolling, block))
	case "step", "check", "data":
		b := l.block(m, rolling, block)
		l.linkRestart(b, rolling.Body)
		rolling.Body = append(rolling.Body, b)
	default:
		l.fail(m.call, "Misplaced module", fmt.Sprintf("A rolling block cannot hold the %s block that this module "+
			"has on %s. Move the module out of %s.", block.Type, lineOf(block.DefRange), rolling.Address()))
		l.unparsed = true
	}
}

// kinded reads a block that has a kind. If the kind is unknown, Spec stays nil.
func (l *loader) kinded(b *Block, block *hcl.Block) {
	b.Kind = block.Labels[0]
	kinds := l.catalog[b.Family.Kinds()]
	kind, ok := kinds[b.Kind]
	if !ok {
		l.fail(block.LabelRanges[0], "Unknown kind",
			fmt.Sprintf("There is no kind of %s named %q.%s", b.Family.Kinds(), b.Kind, suggest(b.Kind, kinds)))
		return
	}
	kind = l.kindIn(b.Module, kind)
	b.Spec = kind.Spec
	b.traits = kind
	b.needsRestart = true
	names := CommonArguments(b.Family)
	if kind.Restarts {
		names = append(names, "restart_on")
	}
	for _, argument := range kind.Arguments {
		names = append(names, argument.Name)
	}
	b.Args = l.content(block.Body, names).Attributes
	for _, argument := range kind.Arguments {
		if argument.Required {
			l.report(hcltext.Require(b.Args, b.Range, argument.Name))
		}
	}
	if b.isComputed() {
		l.computed(b)
	} else {
		l.common(b)
	}
	for _, choices := range kind.OneOf {
		given := slices.DeleteFunc(slices.Clone(choices), func(name string) bool { return b.Args[name] == nil })
		b.chosen = append(b.chosen, given...)
		if len(given) != 1 {
			detail := fmt.Sprintf("A %s %s needs exactly one of: %s.", b.Kind, b.Family, strings.Join(choices, ", "))
			if len(given) == 0 && slices.Contains(choices, "irreversible") {
				detail += fmt.Sprintf(` Say in %s how to take it back, or declare irreversible = true, `+
					`or rollback = "keep" if it may stay.`, choices[0])
			}
			l.fail(b.Range, "Missing or conflicting arguments", detail)
		}
	}
}

func (l *loader) common(b *Block) {
	attrs := b.Args
	l.report(hcltext.Constant(attrs["description"], &b.Description))
	b.Hosts = expression(attrs["hosts"])
	b.Via = expression(attrs["via"])
	b.When = expression(attrs["when"])
	b.ForEach = expression(attrs["for_each"])
	b.Timeout = expression(attrs["timeout"])
	switch {
	case b.Parent != nil && b.Hosts != nil:
		l.fail(attrs["hosts"].NameRange, "Misplaced argument",
			"The rolling block sets the hosts. To run this block somewhere else, use via.")
	case !b.PerHost() && b.Via == nil:
		l.fail(b.Range, "Missing argument",
			`This block needs hosts (what it is repeated for) or via (where it runs: a host, or "local").`)
	}

	switch b.Family {
	case Step:
		var rollback string
		l.report(hcltext.Constant(attrs["temporary"], &b.Temporary))
		l.report(hcltext.Constant(attrs["needs_restart"], &b.needsRestart))
		l.report(hcltext.Keyword(attrs["rollback"], &rollback, "keep"))
		diags := hcltext.Constant(attrs["irreversible"], &b.Irreversible)
		l.report(diags)
		if diags == nil && !b.Irreversible {
			delete(attrs, "irreversible") // false is no answer to OneOf
		}
		b.Keep, b.KeepWhen = rollback == "keep", expression(attrs["keep_when"])
		if b.Temporary && (b.mayKeep() || b.Irreversible) {
			l.fail(attrs["temporary"].NameRange, "Conflicting arguments",
				"A temporary step is always undone, so it can be neither kept nor irreversible.")
		}
	case Check:
		direction, required := "forward", true
		l.report(hcltext.Keyword(attrs["direction"], &direction, "forward", "rollback", "both"))
		l.report(hcltext.Constant(attrs["required"], &required))
		b.Forward = direction != "rollback"
		b.Rollback = direction != "forward"
		b.Optional = !required
	case Gate:
		l.report(hcltext.Constant(attrs["after_temporary"], &b.AfterTemporary))
	case Data:
		l.report(hcltext.Constant(attrs["sensitive"], &b.Sensitive))
		b.Public = attrs["sensitive"] != nil && !b.Sensitive
		l.report(hcltext.Constant(attrs["volatile"], &b.Volatile))
	case Watch:
		b.MaxGap = expression(attrs["max_gap"])
		b.Interval = expression(attrs["interval"])
	}
}
