package playbook

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// mostKeys bounds a for_each, because each key becomes a task.
const mostKeys = 100_000

// guard keeps the expressions of one Evaluator within their budget, and their text as it was.
type guard struct {
	budget    *budget.Budget
	ledger    verbatim.Ledger
	files     *Attachments
	secrets   []string
	workDir   string
	functions map[string]map[string]function.Function // by the folder where their paths start
}

func newGuard(inputs Inputs) guard {
	g := guard{
		budget:    budget.New(inputs.Stop),
		files:     inputs.Files,
		secrets:   inputs.HostSecrets,
		workDir:   inputs.WorkDir,
		functions: map[string]map[string]function.Function{},
	}
	g.budget.Allow(len(inputs.Hosts))
	if inputs.Strict {
		g.ledger = verbatim.Ledger{}
	}
	return g
}

// functionsOf returns all functions, as the expressions of a module have them.
func (g guard) functionsOf(m *Module) map[string]function.Function {
	if g.functions[m.folder] == nil {
		read := func(name string, use functions.Use) ([]byte, error) {
			return g.files.read(m, m.fromFolder(name, g.workDir), use)
		}
		private := func(name string) bool { return g.files.isPrivate(m, m.fromFolder(name, g.workDir)) }
		g.functions[m.folder] = functions.Scope{
			Budget:  g.budget,
			Ledger:  g.ledger,
			Read:    read,
			Private: private,
		}.Functions()
		functions.Track(g.functions[m.folder], g.secrets)
	}
	return g.functions[m.folder]
}

// defaultOf evaluates the default of a variable, which can refer to nothing and read no file.
func (g guard) defaultOf(v *Variable) (cty.Value, hcl.Diagnostics) {
	scope := functions.Scope{Budget: g.budget, Ledger: g.ledger}
	return g.budget.Value(v.fallback, &hcl.EvalContext{Functions: scope.Functions()})
}

// NoteChanges tells the Evaluator how the text of a block's results was changed to make values of them.
func (g guard) NoteChanges(b *Block, changes verbatim.Changes) {
	g.ledger.Note(b.Address(), changes)
}

// requireVerbatim refuses a value that leaves the expressions with a character that was not in its source.
func (g guard) requireVerbatim(value cty.Value, at hcl.Range) hcl.Diagnostics {
	if err := g.ledger.Check(value); err != nil {
		return hcltext.Error(at, verbatim.Summary, Sentence(err))
	}
	return nil
}

// handOver returns the value of an argument as a kind may be given it, or an unknown one.
func (g guard) handOver(attr *hcl.Attribute, value cty.Value, ty cty.Type) (cty.Value, hcl.Diagnostics) {
	at := attr.Expr.Range()
	diags := g.budget.Copy(value, at)
	if diags == nil && !hcltext.IsProse(attr.Name) {
		diags = g.requireVerbatim(value, at)
	}
	if diags != nil {
		return cty.DynamicVal, diags
	}
	return g.budget.Convertible(value, ty, at)
}

// checkKeys judges the known, iterable value of a for_each.
func (g guard) checkKeys(value cty.Value, at hcl.Range) hcl.Diagnostics {
	if value.LengthInt() > mostKeys {
		return hcltext.Error(at, budget.Exceeded,
			fmt.Sprintf("This goes past the limit of %d keys. Have one command loop over them.", mostKeys))
	}
	return nil
}

// checkTypeDefaults evaluates the defaults in a type, as in optional(number, 1), because typeexpr will do so with no
// limit.
func checkTypeDefaults(expr hcl.Expression) (diags hcl.Diagnostics) {
	root, ok := expr.(hclsyntax.Node)
	if !ok {
		return nil
	}
	all := budget.New(nil)
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && call.Name == "optional" && len(call.Args) > 1 {
			_, diags = all.Value(call.Args[1], nil)
		}
		return nil
	})
	if all.Err() == nil {
		return nil // typeexpr reports other mistakes
	}
	return diags
}

// Verbatim refuses the literals whose bytes an expression would change.
func (s Sources) Verbatim() (diags hcl.Diagnostics) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		for _, file := range s[key].Files {
			diags = append(diags, file.Verbatim()...)
		}
	}
	return diags
}

// merge adds the diagnostics that are new. Otherwise each local that uses a faulty one twice would double them.
func merge(diags, more hcl.Diagnostics) hcl.Diagnostics {
	for _, diag := range more {
		if !slices.Contains(diags, diag) {
			diags = append(diags, diag)
		}
	}
	return diags
}
