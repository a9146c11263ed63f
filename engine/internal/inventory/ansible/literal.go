package ansible

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/migrate/migrate/engine/internal/document"
)

const digits = `[0-9](?:_?[0-9])*`

var (
	pythonNumber = regexp.MustCompile(`^[-+]?(?:0[xX](?:_?[0-9a-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+|` +
		`(?:` + digits + `\.(?:` + digits + `)?|\.` + digits + `)(?:[eE][-+]?` + digits + `)?|` + digits + `[eE][-+]?` +
		digits + `|[1-9](?:_?[0-9])*|0+)`)
	pythonString = regexp.MustCompile(
		`^([uUbBrR]?)(?:'''((?:\\.|[^\\])*?)'''|"""((?:\\.|[^\\])*?)"""|'((?:\\.|[^\\'])*)'|"((?:\\.|[^\\"])*)")`)
	pythonEscape = regexp.MustCompile(`\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|[abfnrtv\\'"])`)
)

// iniValue reads text as a Python literal if it is one, and otherwise as it stands.
// So True is a boolean, while FALSE and 0644 are strings.
func iniValue(text string) cty.Value {
	p := literal{rest: text}
	items, comma, ok := p.items("")
	switch {
	case !ok || len(items) == 0:
		return cty.StringVal(text)
	case comma:
		return cty.TupleVal(items)
	}
	return items[0]
}

// literal is a parser whose methods report whether they have read what they are named for.
type literal struct {
	rest  string
	depth int
}

// take skips a token if it is next. The empty token is the end, or a comment.
func (p *literal) take(token string) (ok bool) {
	p.rest = strings.TrimLeft(p.rest, " \t")
	if token == "" {
		return p.rest == "" || p.rest[0] == '#'
	}
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

func (p *literal) items(end string) (items []cty.Value, comma, ok bool) {
	for !p.take(end) {
		item, ok := p.value()
		if !ok {
			return nil, false, false
		}
		items = append(items, item)
		if !p.take(",") {
			return items, comma, p.take(end)
		}
		comma = true
	}
	return items, comma, true
}

func (p *literal) value() (cty.Value, bool) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > document.MaxDepth:
		return cty.NilVal, false
	case p.take("True"):
		return cty.True, true
	case p.take("False"):
		return cty.False, true
	case p.take("None"):
		return cty.NullVal(cty.DynamicPseudoType), true
	case p.take("["):
		items, _, ok := p.items("]")
		return cty.TupleVal(items), ok
	case p.take("("):
		items, comma, ok := p.items(")")
		if len(items) == 1 && !comma {
			return items[0], ok
		}
		return cty.TupleVal(items), ok
	case p.take("{"):
		return p.dict()
	}
	if text := pythonNumber.FindString(p.rest); text != "" {
		p.rest = p.rest[len(text):]
		number := document.Number(text)
		return number, number != cty.NilVal
	}
	return p.text()
}

func (p *literal) dict() (cty.Value, bool) {
	entries := map[string]cty.Value{}
	for !p.take("}") {
		key, ok := p.value()
		if !ok || !p.take(":") {
			return cty.NilVal, false
		}
		name, err := convert.Convert(key, cty.String)
		value, ok := p.value()
		if err != nil || name.IsNull() || !ok {
			return cty.NilVal, false
		}
		entries[name.AsString()] = value
		if !p.take(",") {
			return cty.ObjectVal(entries), p.take("}")
		}
	}
	return cty.ObjectVal(entries), true
}

// text joins strings that stand side by side.
func (p *literal) text() (cty.Value, bool) {
	var text strings.Builder
	for found := false; ; found = true {
		p.rest = strings.TrimLeft(p.rest, " \t")
		parts := pythonString.FindStringSubmatch(p.rest)
		if parts == nil {
			return cty.StringVal(text.String()), found
		}
		body := strings.Join(parts[2:], "")
		if !strings.EqualFold(parts[1], "r") {
			body = pythonEscape.ReplaceAllStringFunc(body, unescape)
		}
		text.WriteString(body)
		p.rest = p.rest[len(parts[0]):]
	}
}

func unescape(escape string) string {
	if code, err := strconv.ParseInt(escape[1:], 8, 32); err == nil {
		return string(rune(code))
	}
	if r, _, _, err := strconv.UnquoteChar(escape, escape[1]); err == nil {
		return string(r)
	}
	return escape
}
