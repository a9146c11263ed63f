package hcltext

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// ParseExpression reads the file as one expression, whose lines are counted from firstLine.
func (f File) ParseExpression(firstLine int) (hclsyntax.Expression, hcl.Diagnostics) {
	if len(f.Text) > largestPlaybook {
		return nil, Error(hcl.Range{Filename: f.Name}, "Expression too long", "Have file() read its data.")
	}
	if diags := f.Bounded(); diags != nil {
		return nil, diags
	}
	text := strings.TrimRight(f.Text, "\n") + "\n" // which the end of a heredoc needs
	return hclsyntax.ParseExpression([]byte(text), f.Name, hcl.Pos{Line: firstLine, Column: 1})
}

// IsBlank reports whether a text holds only spaces and comments.
func IsBlank(text string) bool {
	return len(significantTokens(text)) == 0
}

// Unfinished reports whether an expression has a bracket or a heredoc open, or ends in an operator. One that no further
// line could mend is finished.
func Unfinished(text string) bool {
	tokens := significantTokens(text)
	open := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenOHeredoc,
			hclsyntax.TokenTemplateInterp, hclsyntax.TokenTemplateControl:
			open++
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenCHeredoc,
			hclsyntax.TokenTemplateSeqEnd:
			open--
		case hclsyntax.TokenQuotedNewline:
			return false
		}
		if open < 0 {
			return false
		}
	}
	if len(tokens) == 0 {
		return false
	}
	const operators = "+ - * / % && || ! == != < <= > >= ? :"
	return open > 0 || slices.Contains(strings.Fields(operators), string(tokens[len(tokens)-1].Bytes))
}

func significantTokens(text string) hclsyntax.Tokens {
	tokens, _ := hclsyntax.LexExpression([]byte(text+"\n"), "", hcl.InitialPos) // the parser reports the same
	return slices.DeleteFunc(tokens, func(t hclsyntax.Token) bool {
		return t.Type == hclsyntax.TokenNewline || t.Type == hclsyntax.TokenComment || t.Type == hclsyntax.TokenEOF
	})
}
