package playbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

type loader struct {
	catalog  Catalog
	finder   Finder
	sources  Sources
	playbook *Playbook
	diags    hcl.Diagnostics
	unparsed bool     // a file or a module could not be read, so its names are unknown
	calling  []string // the origins of the modules being loaded

	modules   int
	exhausted bool // there are too many of them
}

// Load parses sources[""] and its modules. A module that sources lacks is read
// with finder and added to it. With errors, the playbook is nil or good only
// for Validate.
func Load(sources Sources, finder Finder, catalog Catalog) (*Playbook, hcl.Diagnostics) {
	l := &loader{catalog: catalog, finder: finder, sources: sources, playbook: &Playbook{Root: &Module{}}}
	l.load(l.playbook.Root, sources[""])
	if l.unparsed {
		return nil, l.diags
	}
	l.report(resolve(l.playbook))
	return l.playbook, l.diags
}

func (l *loader) report(diags hcl.Diagnostics) {
	l.diags = append(l.diags, diags...)
}

func (l *loader) fail(at hcl.Range, summary, detail string) {
	l.report(hcltext.Error(at, summary, detail))
}

func (l *loader) content(body hcl.Body, arguments []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	content, diags := body.Content(hcltext.Schema(arguments, blocks...))
	l.report(diags)
	return content
}

func header(blockType string) hcl.BlockHeaderSchema {
	labels := []string{"name"}
	switch Family(blockType) {
	case Step, Check, Data, Gate, Watch:
		labels = []string{"kind", "name"}
	case "playbook", "locals":
		labels = nil
	}
	return hcl.BlockHeaderSchema{Type: blockType, LabelNames: labels}
}

// headers lists every type of block, so that a misplaced one gets a better
// message than "unsupported".
func headers() []hcl.BlockHeaderSchema {
	var all []hcl.BlockHeaderSchema
	for blockType := range strings.FieldsSeq("playbook variable locals output module step check data gate watch " +
		"checkpoint rolling") {
		all = append(all, header(blockType))
	}
	return all
}

func (l *loader) load(m *Module, source Source) {
	l.calling = append(l.calling, source.Origin)
	m.start(source)
	for i, file := range source.Files {
		body, diags := file.ParsePlaybook()
		l.report(diags)
		if body == nil {
			l.unparsed = true
			continue
		}
		for _, block := range l.content(body, nil, headers()...).Blocks {
			if i > 0 && !slices.Contains([]string{"variable", "locals", "output"}, block.Type) {
				l.fail(block.DefRange, "Misplaced block", "Files beside main.hcl may hold only variables, "+
					"locals and outputs, because the order of the other blocks matters. Move this one to main.hcl.")
				continue
			}
			l.topLevel(m, block)
		}
	}
	m.End = len(l.playbook.All)
	l.calling = l.calling[:len(l.calling)-1]
}

func (l *loader) topLevel(m *Module, block *hcl.Block) {
	if !l.isWellNamed(block) {
		return
	}
	switch block.Type {
	case "playbook":
		attrs := l.content(block.Body, []string{"description", "facts", "outage"}).Attributes
		l.report(hcltext.Constant(attrs["description"], &m.Description))
		m.Facts = expression(attrs["facts"])
		m.Outage = expression(attrs["outage"])
	case "variable":
		l.variable(m, block)
	case "locals":
		l.locals(m, block)
	case "output":
		l.output(m, block)
	default:
		l.ordered(m, block)
	}
}

// ordered adds a block whose place among the others matters.
func (l *loader) ordered(m *Module, block *hcl.Block) {
	switch {
	case m.rolling != nil:
		l.inRolling(m, m.rolling, block)
	case block.Type == "module":
		l.module(m, nil, block)
	case block.Type == "gate":
		m.strayGate = &block.DefRange
		l.fail(block.DefRange, "Misplaced block", "A gate belongs inside a rolling block. Here, use a check.")
	case block.Type == "watch":
		l.playbook.Watches = append(l.playbook.Watches, l.block(m, nil, block))
	default:
		b := l.block(m, nil, block)
		l.linkRestart(b, l.playbook.Blocks)
		if !b.isComputed() {
			l.playbook.Blocks = append(l.playbook.Blocks, b)
		}
	}
}

// isWellNamed also reports a name that is not.
func (l *loader) isWellNamed(block *hcl.Block) bool {
	last := len(block.Labels) - 1
	if last < 0 || hclsyntax.ValidIdentifier(block.Labels[last]) {
		return true
	}
	l.fail(block.LabelRanges[last], "Invalid name",
		"A name starts with a letter and holds only letters, digits, underscores and hyphens.")
	return false
}

func lineOf(at hcl.Range) string {
	return fmt.Sprintf("line %d of %s", at.Start.Line, at.Filename)
}

func (l *loader) duplicate(at hcl.Range, what, name string) {
	l.fail(at, "Duplicate name", fmt.Sprintf("There is already a %s named %q. Rename one of them.", what, name))
}

func (l *loader) locals(m *Module, block *hcl.Block) {
	attrs, diags := block.Body.JustAttributes()
	l.report(diags)
	for name, attr := range attrs {
		if m.locals[name] != nil {
			l.duplicate(attr.NameRange, "local", name)
		}
		m.locals[name] = &local{expr: attr.Expr}
	}
}

func (l *loader) output(m *Module, block *hcl.Block) {
	attrs := l.content(block.Body, []string{"value", "description", "sensitive"}).Attributes
	l.report(hcltext.Require(attrs, block.DefRange, "value"))
	output := &Output{Name: block.Labels[0], Value: expression(attrs["value"])}
	_ = hcltext.Constant(attrs["description"], &output.Description) // one that is not constant is just not shown
	l.report(hcltext.Constant(attrs["sensitive"], &output.Sensitive))
	if m.output(output.Name) != nil {
		l.duplicate(block.DefRange, "output", output.Name)
	}
	if output.Value != nil {
		m.Outputs = append(m.Outputs, output)
	}
}

func (m *Module) output(name string) *Output {
	if i := slices.IndexFunc(m.Outputs, func(o *Output) bool { return o.Name == name }); i >= 0 {
		return m.Outputs[i]
	}
	return nil
}

func expression(attr *hcl.Attribute) hcl.Expression {
	if attr == nil {
		return nil
	}
	return attr.Expr
}
