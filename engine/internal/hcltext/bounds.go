package hcltext

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parser takes about a hundred times a text's size in memory, and recurses for each bracket and operator.
const (
	largestPlaybook = 4 << 20
	mostBrackets    = 500
	mostOperators   = 5000
	longestNumber   = 2000 // reading one takes the square of its length
)

// Bounded refuses HCL or JSON that is too deep to parse.
func (f File) Bounded() hcl.Diagnostics { return f.bounded(hclsyntax.LexConfig) }

// ParseTemplate reads the file as one template.
func (f File) ParseTemplate() (hclsyntax.Expression, hcl.Diagnostics) {
	if diags := f.bounded(hclsyntax.LexTemplate); diags != nil {
		return nil, diags
	}
	return hclsyntax.ParseTemplate([]byte(f.Text), f.Name, hcl.InitialPos)
}

func (f File) bounded(lex lexer) hcl.Diagnostics {
	if !mayBeDeep(f.Text) {
		return nil
	}
	tokens, _ := lex([]byte(f.Text), f.Name, hcl.InitialPos) // the parser reports the same
	// for each open bracket, those of its present expression and the ones around that
	operators := []int{0}
	for _, token := range tokens {
		top := len(operators) - 1
		switch token.Type {
		case hclsyntax.TokenTemplateControl: // what an if or a for opens outlasts its braces
			operators[top]++
			fallthrough
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp:
			operators = append(operators, operators[top])
			if top == mostBrackets {
				return Error(token.Range, "Nested too deeply",
					fmt.Sprintf("More than %d brackets are open here. Close some, or flatten the value.", mostBrackets))
			}
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			operators = operators[:max(top, 1)]
		case hclsyntax.TokenNumberLit:
			if len(token.Bytes) > longestNumber {
				return Error(token.Range, "Number too long",
					fmt.Sprintf("The limit is %d characters. Put it in quotes.", longestNumber))
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			operators[top] = 0
			if top > 0 {
				operators[top] = operators[top-1]
			}
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent,
			hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenQuestion, hclsyntax.TokenEqualOp,
			hclsyntax.TokenNotEqual,
			hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan,
			hclsyntax.TokenGreaterThanEq:
			operators[top]++
		}
		if operators[len(operators)-1] > mostOperators {
			return Error(token.Range, "Expression too long",
				fmt.Sprintf("It has more than %d operators. Split it into locals.", mostOperators))
		}
	}
	return nil
}

// mayBeDeep spares most files a second lexing.
func mayBeDeep(text string) bool {
	var brackets, operators, digits int
	for i := range len(text) {
		digits++
		if text[i] < '0' || text[i] > '9' {
			digits = 0
		}
		if digits > longestNumber/2 {
			return true
		}
		switch text[i] {
		case '(', '[', '{':
			brackets++
		case '!', '-', '+', '*', '/', '%', '&', '|', '?', '=', '<', '>':
			operators++
		}
	}
	return brackets > mostBrackets || operators > mostOperators
}
