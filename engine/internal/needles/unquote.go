package needles

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// escape matches what follows a backslash in JSON, YAML, Go, a shell or a systemd unit, if it stands for another
// character.
var escape = regexp.MustCompile(
	`^(u[dD][89abAB][[:xdigit:]]{2}\\+u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|x[[:xdigit:]]{2}|[abfnrtv])`)

// unquote reduces a text to what no quoting changes, however many layers it has: it decodes escapes, drops quotes
// and backslashes, and makes one of a doubled % or $. It also returns where each byte came from, or nil if nothing has
// changed.
func unquote(text string) (string, []Span) {
	if !strings.ContainsAny(text, `\"'%$`) {
		return text, nil
	}
	bare := make([]byte, 0, len(text))
	sources := make([]Span, 0, len(text))
	for from := 0; from < len(text); {
		piece, to := next(text, from)
		for i := range len(piece) {
			switch c, last := piece[i], len(bare)-1; {
			case c == '\\' || c == '"' || c == '\'':
			case (c == '%' || c == '$') && last >= 0 && bare[last] == c:
				sources[last].To = to
			default:
				bare = append(bare, c)
				sources = append(sources, Span{from, to})
			}
		}
		from = to
	}
	return string(bare), sources
}

// next returns the byte or the escape at an offset, decoded, and where it ends.
func next(text string, from int) (string, int) {
	if text[from] != '\\' {
		return text[from : from+1], from + 1
	}
	const longest = 32
	after := len(text) - len(strings.TrimLeft(text[from:], `\`))
	code := escape.FindString(text[after:min(len(text), after+longest)])
	quoted := `"\` + strings.Join(strings.FieldsFunc(code, func(r rune) bool { return r == '\\' }), `\`) + `"`
	decoded, err := strconv.Unquote(quoted)
	if err != nil && json.Unmarshal([]byte(quoted), &decoded) != nil { // only JSON has surrogate pairs
		return "", after
	}
	return decoded, after + len(code)
}
