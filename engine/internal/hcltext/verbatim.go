package hcltext

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/verbatim"
)

type lexer func([]byte, string, hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

// IsProse reports whether an argument of this name is only ever shown to people.
func IsProse(argument string) bool {
	return slices.Contains([]string{"description", "message", "error_message", "confirm", "facts", "outage"}, argument)
}

// Verbatim refuses the first literal whose bytes an expression would change. Comments and prose are let be.
func (f File) Verbatim() hcl.Diagnostics {
	var prose []hcl.Range
	for at, text := range f.literals(hclsyntax.LexConfig) {
		err := verbatim.Check(text)
		if err == nil {
			continue
		}
		if prose == nil {
			prose = f.prose()
		}
		if !slices.ContainsFunc(prose, at.Overlaps) {
			return Error(at, verbatim.Summary, "This text "+err.Error()+".")
		}
	}
	return nil
}

// VerbatimJSON is [File.Verbatim] for the attributes of a file in JSON.
func (f File) VerbatimJSON(attrs hcl.Attributes) (diags hcl.Diagnostics) {
	text := []byte(f.Text)
	for name, attr := range attrs {
		for _, cause := range verbatim.InJSON(attr.Expr.Range().SliceBytes(text)) {
			diags = append(diags,
				Error(attr.NameRange, verbatim.Summary, fmt.Sprintf("The value of %q %s.", name, cause))...)
		}
	}
	return diags
}

// Changes returns what expressions change in the literals of the file.
func (f File) Changes() verbatim.Changes { return f.changes(hclsyntax.LexConfig) }

// TemplateChanges is [File.Changes] for a file that is one template.
func (f File) TemplateChanges() verbatim.Changes { return f.changes(hclsyntax.LexTemplate) }

func (f File) changes(lex lexer) verbatim.Changes {
	changes := verbatim.Changes{}
	for _, text := range f.literals(lex) {
		maps.Copy(changes, verbatim.In(text))
	}
	return changes
}

// literals yields the texts and names of a file as they are meant, unless none of them can be changed.
func (f File) literals(lex lexer) iter.Seq2[hcl.Range, string] {
	return func(yield func(hcl.Range, string) bool) {
		if !strings.Contains(f.Text, `\u`) && !strings.Contains(f.Text, `\U`) && !verbatim.MayChange(f.Text) {
			return
		}
		tokens, _ := lex([]byte(f.Text), f.Name, hcl.InitialPos) // the parser reports the same
		for _, token := range tokens {
			text := string(token.Bytes)
			switch token.Type {
			case hclsyntax.TokenQuotedLit:
				text, _ = hclsyntax.ParseStringLiteralToken(token)
			case hclsyntax.TokenStringLit, hclsyntax.TokenIdent:
			default:
				continue
			}
			if !yield(token.Range, text) {
				return
			}
		}
	}
}

// prose returns the places of the arguments that are for people. It is not nil.
func (f File) prose() []hcl.Range {
	ranges := []hcl.Range{}
	body, _ := f.Parse() // whoever uses the file reports what is wrong
	if body == nil {
		return ranges
	}
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics {
		// where any name is a value's
		if block, ok := node.(*hclsyntax.Block); ok && block.Type != "locals" && block.Type != "module" {
			for name, attr := range block.Body.Attributes {
				if IsProse(name) {
					ranges = append(ranges, attr.SrcRange)
				}
			}
		}
		return nil
	})
	return ranges
}
