package load

import (
	"os"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/habits"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
)

// Draft is a program that may have mistakes, and is good only for evaluating expressions.
type Draft struct {
	Mistakes hcl.Diagnostics
	// Broken holds the blocks that did not load whole. They must not be run: a misspelt argument may be "sensitive".
	Broken map[*playbook.Block]hcl.Diagnostics

	loader *Loader
	hosts  inventory.Inventory // with the imported vars that the playbook does not use
}

// LoadDraft is Find, TakeInventory and Compile, but it goes on after a mistake that spoils only one block or one value.
// With no name, the playbook is an empty one in the current directory.
func (l *Loader) LoadDraft(name, hosts string, groups state.Groups, given Variables) (*Draft, error) {
	if err := l.findOrEmpty(name); err != nil {
		return nil, err
	}
	fatal := l.TakeInventory(hosts, groups)
	d := &Draft{loader: l, hosts: l.Setup.Inventory, Broken: map[*playbook.Block]hcl.Diagnostics{}}
	d.Mistakes = l.Parse()
	if l.Program.Playbook == nil || fatal.HasErrors() {
		return nil, l.Reporter.Error(append(fatal, d.Mistakes...))
	}
	fatal = slices.Concat(d.blameBlocks(), l.assign(given, true), l.bindInventory())
	if fatal.HasErrors() {
		return nil, l.Reporter.Error(fatal)
	}
	l.notePublic()
	d.Mistakes = withNew(d.Mistakes, l.explain(l.Program.Validate(l.Program.Inputs, l.Secrets.Learn)))
	return d, nil
}

func (l *Loader) findOrEmpty(name string) error {
	if name != "" {
		return l.Find(name)
	}
	dir, err := os.Getwd()
	empty := playbook.Source{Origin: dir, Files: []hcltext.File{{Name: "no playbook"}}}
	l.Setup = state.Setup{Sources: playbook.Sources{"": empty}, Dir: dir, Format: state.Format}
	return err
}

// blameBlocks fills in Broken, and returns the mistakes that are not inside a block with a kind.
func (d *Draft) blameBlocks() (others hcl.Diagnostics) {
	if len(d.Mistakes) == 0 {
		return nil
	}
	extents := d.loader.blockExtents()
	for _, mistake := range d.Mistakes {
		blamed := false
		for _, b := range d.loader.Program.All {
			if b.Kind != "" && mistake.Subject != nil && extents[b.Range].Overlaps(*mistake.Subject) {
				d.Broken[b] = append(d.Broken[b], mistake)
				blamed = true
			}
		}
		if !blamed {
			others = append(others, mistake)
		}
	}
	return others
}

// blockExtents returns the whole range of each block, by that of its header.
func (l *Loader) blockExtents() map[hcl.Range]hcl.Range {
	extents := map[hcl.Range]hcl.Range{}
	for _, file := range l.playbookFiles() {
		body, _ := file.ParsePlaybook() // it has loaded, so it parses
		_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
			if block, ok := node.(*hclsyntax.Block); ok {
				extents[block.DefRange()] = block.Range()
			}
			return nil
		})
	}
	return extents
}

// CheckReferences reports the unknown names of an expression that is not in the playbook.
func (d *Draft) CheckReferences(expr hcl.Expression, hasHost bool) hcl.Diagnostics {
	program := d.loader.Program
	return habits.ExplainReferences(program.CheckReferences(expr, hasHost), expr, program.Language)
}

// InputsFor returns the inputs for such an expression, which may use any var of the hosts. It adds the secrets among
// those to secrets.
func (d *Draft) InputsFor(expression hcltext.File, secrets *secret.Set) (playbook.Inputs, hcl.Diagnostics) {
	inputs := d.loader.Program.Inputs
	uses := inventory.UsesIn(append(d.loader.playbookFiles(), expression))
	if _, diags := d.hosts.For(uses); diags.HasErrors() {
		return inputs, diags
	}
	hosts := slices.Clone(d.hosts)
	tracked := slices.Clone(inputs.HostSecrets)
	for i, host := range hosts {
		vars := host.Vars.AsValueMap()
		for name, value := range vars {
			for _, text := range slices.Concat(host.Secrets[name], secret.Guess(name, value)) {
				if !secret.IsHarmless(text) && (uses.Names(name) || isUnmistakable(text)) {
					secrets.Add(text)
					tracked = append(tracked, text)
				}
			}
			// Any part of these may be out of a vault, and nobody has asked for it.
			if !uses.Names(name) && (host.Listed || slices.Contains(host.Opaque, name)) {
				vars[name] = secrets.HostVars(value, true)
			}
		}
		hosts[i].Vars.Value = cty.ObjectVal(vars)
	}
	slices.Sort(tracked)
	inputs.HostSecrets = slices.Compact(tracked)
	inputs.Hosts, inputs.Groups = hosts.Values(d.loader.Lost)
	return inputs, nil
}
