package console

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/secret"
)

const (
	unknown    = "(known only in a run)"
	lineWidth  = 80
	heredocEnd = "EOT"
)

// printer writes a value as HCL, with a word in brackets for each part that is hidden or not known.
type printer struct {
	// clean takes the secrets out of a text, which stands under a key unless that is empty.
	clean func(key, text string) string
}

// print gives text of whole lines as a heredoc, so that a file reads as it does on its host.
func (p printer) print(value cty.Value) string {
	if value.IsMarked() || !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return p.part("", value, "")
	}
	text := p.clean("", value.AsString())
	if !fitsHeredoc(text) {
		return p.part("", value, "")
	}
	escaped := strings.NewReplacer("${", "$${", "%{", "%%{").Replace(text)
	return "<<" + heredocEnd + "\n" + escaped + heredocEnd
}

func fitsHeredoc(text string) bool {
	needsEscape := func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }
	isEnd := func(line string) bool { return strings.TrimSpace(line) == heredocEnd }
	return strings.HasSuffix(text, "\n") && strings.Count(text, "\n") > 1 &&
		!strings.ContainsFunc(text, needsEscape) && !slices.ContainsFunc(strings.Split(text, "\n"), isEnd)
}

func (p printer) part(key string, value cty.Value, indent string) string {
	switch {
	case value.IsMarked():
		return secret.Hidden
	case !value.IsKnown():
		return unknown
	case value.IsNull() || value.Type() == cty.Bool:
		return hcltext.Literal(value)
	case value.Type() == cty.String:
		return quote(p.clean(key, value.AsString()))
	case value.Type() == cty.Number:
		if digits := hcltext.Literal(value); p.clean(key, digits) == digits {
			return digits
		}
		return secret.Hidden
	case value.Type().IsMapType() || value.Type().IsObjectType():
		return p.object(value, indent)
	}
	return p.list(key, value, indent)
}

func quote(text string) string {
	if text == secret.Hidden {
		return text
	}
	return hcltext.Literal(cty.StringVal(text))
}

func (p printer) list(key string, value cty.Value, indent string) string {
	var items []string
	for _, element := range value.Elements() {
		items = append(items, p.part(key, element, indent+"  "))
	}
	if fitsLine(items, indent) {
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "[\n" + lines(items, indent+"  ", ",") + indent + "]"
}

func (p printer) object(value cty.Value, indent string) string {
	var items []string
	for key, element := range value.Elements() {
		name := p.clean("", key.AsString())
		if !hclsyntax.ValidIdentifier(name) || name == "for" { // which would start a loop
			name = quote(name)
		}
		items = append(items, name+" = "+p.part(key.AsString(), element, indent+"  "))
	}
	switch {
	case len(items) == 0:
		return "{}"
	case fitsLine(items, indent):
		return "{ " + strings.Join(items, ", ") + " }"
	}
	return "{\n" + lines(items, indent+"  ", "") + indent + "}"
}

func fitsLine(items []string, indent string) bool {
	width := len(indent)
	for _, item := range items {
		width += len(item) + len(", ")
		if width > lineWidth || strings.Contains(item, "\n") {
			return false
		}
	}
	return true
}

func lines(items []string, indent, end string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(indent + item + end + "\n")
	}
	return text.String()
}
