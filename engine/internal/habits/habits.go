// Package habits tells those who are used to Terraform or Ansible what to write here.
//
// It only rewords errors that have been found anyway, so it can refuse nothing. table.go has all the advice.
package habits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
)

// Explain returns the diagnostics of a playbook's files, with advice in those that come of a known habit.
func Explain(diags hcl.Diagnostics, files []hcltext.File, catalog playbook.Catalog) hcl.Diagnostics {
	diags = slices.Clone(diags)
	seen := map[string]bool{} // a module may be called twice
	for _, file := range files {
		isHere := func(diag *hcl.Diagnostic) bool {
			return diag.Severity == hcl.DiagError && diag.Subject != nil && diag.Subject.Filename == file.Name
		}
		if seen[file.Name] || !slices.ContainsFunc(diags, isHere) {
			continue
		}
		seen[file.Name] = true
		body, _ := file.ParsePlaybook() // diags has its errors
		if body == nil && yamlStart.MatchString(file.Text) {
			diags = slices.DeleteFunc(diags, isHere)
			diags = append(diags, hcltext.Error(hcl.Range{Filename: file.Name}, "Playbook in YAML", yamlAdvice)...)
			continue
		}
		a := adviser{text: []byte(file.Text), body: body, catalog: catalog}
		for i, diag := range diags {
			if isHere(diag) {
				explained := *diag
				explained.Detail = a.detail(diag)
				diags[i] = &explained
			}
		}
	}
	return diags
}

// ExplainReferences is [Explain] for the unknown names of an expression that stands alone.
func ExplainReferences(diags hcl.Diagnostics, expr hcl.Expression, catalog playbook.Catalog) hcl.Diagnostics {
	diags = slices.Clone(diags)
	for i, diag := range diags {
		advice := adviser{catalog: catalog}.forName(diag.Summary, site{reference: referenceAt(expr, *diag.Subject)})
		if advice != "" {
			explained := *diag
			explained.Detail = withoutGuess(diag.Detail) + " " + advice
			diags[i] = &explained
		}
	}
	return diags
}

// adviser explains the errors of one file.
type adviser struct {
	text    []byte
	body    *hclsyntax.Body // nil if the file does not parse
	catalog playbook.Catalog
}

func (a adviser) detail(diag *hcl.Diagnostic) string {
	if a.body == nil {
		return withAdvice(diag.Detail, match(syntaxHabits, a.lineAt(diag.Subject.Start.Byte)))
	}
	at := locate(a.body, *diag.Subject)
	if advice := a.forName(diag.Summary, at); advice != "" {
		return withoutGuess(diag.Detail) + " " + advice
	}
	if at.attribute != nil && at.attribute.Expr.Range() == *diag.Subject {
		return withAdvice(diag.Detail, match(valueHabits, string(at.attribute.SrcRange.SliceBytes(a.text))))
	}
	return diag.Detail
}

// withoutGuess keeps the sentence that says what is not known. The rest takes that for a typing mistake.
func withoutGuess(detail string) string {
	cause, _, _ := strings.Cut(detail, ". ")
	return strings.TrimSuffix(cause, ".") + "."
}

func withAdvice(detail, advice string) string {
	if advice == "" {
		return detail
	}
	return detail + " " + advice
}

func (a adviser) lineAt(offset int) string {
	offset = min(offset, len(a.text))
	start := strings.LastIndexByte(string(a.text[:offset]), '\n') + 1
	line, _, _ := strings.Cut(string(a.text[start:]), "\n")
	return line
}

func match(table []pattern, text string) string {
	for _, row := range table {
		if row.text.MatchString(text) {
			return row.advice
		}
	}
	return ""
}

// forName has advice only for an error about a name that is not known.
func (a adviser) forName(summary string, at site) string {
	switch {
	case at.blockType != "" && (summary == "Unsupported block type" || strings.HasPrefix(summary, "Unexpected ")):
		return a.lookUp(slices.Concat(keywords, kinds), at.blockType, at.block)
	case at.attribute != nil && (summary == "Unsupported argument" || summary == "Unknown variable"):
		return a.lookUp(slices.Concat(arguments, keywords), at.attribute.Name, at.block)
	case at.block != nil && len(at.block.Labels) > 0 && summary == "Unknown kind":
		label := at.block.Labels[0]
		return a.lookUp(kinds, label[strings.LastIndexByte(label, '.')+1:], at.block) // as in ansible.builtin.copy
	case at.reference != nil && summary == "Unknown name":
		return a.forReference(at)
	}
	return ""
}

func (a adviser) forReference(at site) string {
	root := at.reference.RootName()
	kinds, isBlock := a.catalog[playbook.Family(root)]
	if !isBlock {
		return a.lookUp(references, root, at.block)
	}
	if len(at.reference) < 3 {
		return ""
	}
	kind, _ := at.reference[1].(hcl.TraverseAttr)
	name, named := at.reference[2].(hcl.TraverseAttr)
	if _, known := kinds[kind.Name]; !known || !named {
		return ""
	}
	return fmt.Sprintf("A reference leaves out the kind: write %s.%s.", root, name.Name)
}

// lookUp returns the first advice for a name that applies inside a block, which may be nil.
func (a adviser) lookUp(table []habit, name string, in *hclsyntax.Block) string {
	lacks := func(need string) bool { return !a.has(need, in) }
	for _, row := range table {
		named := slices.Contains(strings.Fields(row.names), name)
		if named && !slices.ContainsFunc(strings.Fields(row.needs), lacks) {
			return row.advice
		}
	}
	return ""
}

// has judges one of the needs of a [habit].
func (a adviser) has(need string, in *hclsyntax.Block) bool {
	if place, ok := strings.CutPrefix(need, "in:"); ok {
		return in != nil && (place == in.Type || place == in.Type+"."+kindOf(in))
	}
	parts := strings.Split(need, ".")
	switch {
	case parts[0] == "":
		return in != nil && a.takes(playbook.Family(in.Type), kindOf(in), parts[1])
	case len(parts) == 3:
		return a.takes(playbook.Family(parts[0]), parts[1], parts[2])
	}
	_, exists := a.catalog[playbook.Family(parts[0])][parts[1]]
	return exists
}

func kindOf(block *hclsyntax.Block) string {
	if len(block.Labels) < 2 {
		return ""
	}
	return block.Labels[0]
}

func (a adviser) takes(family playbook.Family, kindName, argument string) bool {
	kind, exists := a.catalog[family.Kinds()][kindName]
	switch {
	case !exists && family != playbook.Rolling && family != playbook.Checkpoint:
		return false
	case slices.Contains(playbook.CommonArguments(family), argument):
		return true
	case argument == "restart_on":
		return kind.Restarts
	}
	return exists && slices.ContainsFunc(kind.Arguments, func(f schema.Field) bool { return f.Name == argument })
}
