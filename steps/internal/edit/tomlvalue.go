package edit

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

func tomlString(text string) *tomlNode { return &tomlNode{kind: unstable.String, text: text} }

func tomlArray(items ...*tomlNode) *tomlNode { return &tomlNode{kind: unstable.Array, children: items} }

// tomlValue converts a tree that was made from JSON. A null leaves its key out.
func tomlValue(n *yaml.Node) (*tomlNode, error) {
	switch {
	case isNull(n):
		return nil, errors.New("TOML has no null, so a list cannot hold one: leave it out")
	case n.Tag == "!!str":
		return tomlString(n.Value), nil
	case n.Kind == yaml.ScalarNode:
		value := tomlScalar(n.Value)
		if value == nil || value.number() == "" && value.kind != unstable.Bool {
			return nil, errors.New("the number is too large for TOML: give it as a string")
		}
		return value, nil
	}
	value := tomlArray()
	if n.Kind == yaml.MappingNode {
		value.kind = unstable.Table
	}
	for _, entry := range entries(n) {
		if len(entry) == 2 && isNull(entry[1]) {
			continue
		}
		child, err := tomlValue(entry[len(entry)-1])
		if err != nil {
			return nil, err
		}
		if len(entry) == 2 {
			child.name = entry[0].Value
		}
		value.adopt(child)
	}
	return value, nil
}

// tomlScalar reads a number, a bool or a date, and returns nil for any other text.
func tomlScalar(text string) *tomlNode {
	f, err := parseTOML("v = " + text)
	if err != nil || text == "" || f.root.children[0].text != text {
		return nil
	}
	return &tomlNode{kind: f.root.children[0].kind, text: text}
}

// number gives equal numbers one spelling. It is empty for one that is out of range, and for other values.
func (n *tomlNode) number() string {
	digits := strings.ReplaceAll(n.text, "_", "")
	if whole, err := strconv.ParseInt(digits, 0, 64); n.kind == unstable.Integer && err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if fraction, err := strconv.ParseFloat(digits, 64); n.kind == unstable.Float && err == nil {
		return strconv.FormatFloat(fraction, 'f', -1, 64)
	}
	return ""
}

func (n *tomlNode) isScalar() bool { return n.kind != unstable.Table && n.kind != unstable.Array }

func (n *tomlNode) isDate() bool {
	dates := []unstable.Kind{unstable.LocalDate, unstable.LocalTime, unstable.LocalDateTime, unstable.DateTime}
	return slices.Contains(dates, n.kind)
}

// canonical spells a value so that equal data gives equal text. A playbook has no dates, and only one sort of number.
func (n *tomlNode) canonical() string {
	switch {
	case n.isDate():
		return doubleQuoted(n.text)
	case n.number() != "":
		return n.number()
	}
	sorted := *n
	if n.kind == unstable.Table {
		sorted.children = slices.SortedFunc(slices.Values(n.children), func(a, b *tomlNode) int {
			return strings.Compare(a.name, b.name)
		})
	}
	return sorted.spellWith((*tomlNode).canonical)
}

// shown is canonical, without the quotes around a string that needs none to be told from other values.
func (n *tomlNode) shown() string {
	if n.kind == unstable.String && tomlScalar(n.text) == nil && strings.IndexAny(n.text, `"[{`) != 0 {
		return n.text
	}
	return n.canonical()
}

// spell writes a value on one line.
func (n *tomlNode) spell() string { return n.spellWith((*tomlNode).spell) }

func (n *tomlNode) spellWith(spellChild func(*tomlNode) string) string {
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = spellChild(child)
		if n.kind == unstable.Table {
			parts[i] = tomlKey([]step{{name: child.name}}) + " = " + parts[i]
		}
	}
	switch {
	case n.kind == unstable.String:
		return doubleQuoted(n.text)
	case n.kind == unstable.Array:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.kind != unstable.Table:
		return n.text
	case len(parts) == 0:
		return "{}"
	}
	return "{ " + strings.Join(parts, ", ") + " }"
}

// spellLike writes a value in the manner of another, which is inline: with its quotes, or as a float or a date.
func (f *tomlFile) spellLike(n, model *tomlNode) string {
	switch {
	case n.kind == unstable.Integer && model.kind == unstable.Float:
		return n.text + ".0"
	case n.kind != unstable.String:
	case model.isDate():
		if date := tomlScalar(n.text); date != nil && date.isDate() {
			return n.text
		}
	case f.text[model.start] == '\'':
		if !strings.ContainsFunc(n.text, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }) {
			return "'" + n.text + "'"
		}
	}
	return n.spell()
}

var tomlBareKey = regexp.MustCompile(`^[\w-]+$`)

// tomlKey spells a path as a header or a dotted key, which have no positions.
func tomlKey(path []step) string {
	var names []string
	for _, s := range path {
		if tomlBareKey.MatchString(s.name) {
			names = append(names, s.name)
		} else if !s.isIndex {
			names = append(names, doubleQuoted(s.name))
		}
	}
	return strings.Join(names, ".")
}
