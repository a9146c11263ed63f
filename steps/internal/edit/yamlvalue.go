package edit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

func stringNode(s string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
}

func listNode(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Content: items}
}

func mapNode(keysAndValues ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Content: keysAndValues}
}

// jsonNode converts valid JSON, with the keys of objects sorted.
func jsonNode(raw json.RawMessage) *yaml.Node {
	var (
		text   string
		items  []json.RawMessage
		fields map[string]json.RawMessage
	)
	raw = bytes.TrimSpace(raw)
	switch {
	case string(raw) == "null":
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	case json.Unmarshal(raw, &text) == nil:
		return stringNode(text)
	case json.Unmarshal(raw, &items) == nil:
		n := listNode()
		for _, item := range items {
			n.Content = append(n.Content, jsonNode(item))
		}
		return n
	case json.Unmarshal(raw, &fields) == nil:
		n := mapNode()
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			n.Content = append(n.Content, stringNode(name), jsonNode(fields[name]))
		}
		return n
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: string(raw)}
	n.Tag = n.ShortTag()
	if n.Tag == "!!str" { // a number too large for the library
		n.Tag = "!!float"
	}
	return n
}

var (
	// oldBool is what YAML 1.1, and so K3s and Kubernetes, reads as a bool.
	oldBool = regexp.MustCompile(`^(?i:y|yes|n|no|on|off)$`)
	// oldNumber is a number in base 60, which 1.1 has too.
	oldNumber = regexp.MustCompile(`^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$`)
	// plainText is a cautious subset of what needs no quotes in a block.
	plainText = regexp.MustCompile(`^(?:[\pL\pN_/$(]|--?[\pL\pN]|\.[\pL\pN./])(?:[^\pC\pZ]| )*$`)
)

// looksTyped reports whether some parser would read text, unquoted, as
// something other than a string.
func looksTyped(text string) bool {
	return (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).ShortTag() != "!!str" || oldBool.MatchString(text) ||
		oldNumber.MatchString(text)
}

func isPlain(text string, flow bool) bool {
	return plainText.MatchString(text) && !looksTyped(text) &&
		!strings.Contains(text+" ", ": ") && !strings.Contains(text, " #") && !strings.HasSuffix(text, " ") &&
		(!flow || !strings.ContainsAny(text, ",[]{}:?"))
}

// canonical spells a node so that equal data gives equal text.
func canonical(n *yaml.Node) string {
	if n == nil {
		return "{}"
	}
	var parts []string
	for _, entry := range entries(n) {
		part := canonical(entry[len(entry)-1])
		if len(entry) == 2 && entry[0].Kind == yaml.ScalarNode {
			part = doubleQuoted(entry[0].Value) + ": " + part
		} else if len(entry) == 2 {
			part = canonical(entry[0]) + ": " + part
		}
		parts = append(parts, part)
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return "*" + n.Value
	case n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Kind == yaml.MappingNode:
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	case isNull(n):
		return "null"
	case n.Tag == "!!bool":
		return strings.ToLower(n.Value)
	case n.Tag == "!!int" || n.Tag == "!!float" || n.Line > 0 && n.Style == 0 && oldBool.MatchString(n.Value):
		return n.Value
	case n.Tag == "!!str" || n.Tag == "!!timestamp":
		return doubleQuoted(n.Value)
	}
	return n.Tag + " " + doubleQuoted(n.Value)
}

// shown is canonical, without the quotes around a string that needs none to be
// told from other values.
func shown(n *yaml.Node) string {
	text := canonical(n)
	if text[0] == '"' && !looksTyped(n.Value) && strings.IndexAny(n.Value, `"[{!`) != 0 {
		return n.Value
	}
	return text
}

// doubleQuoted is valid in both YAML and JSON.
func doubleQuoted(text string) string { return `"` + escapeYAML(text, '"') + `"` }

func escapeYAML(text string, quote byte) string {
	switch quote {
	case 0:
		return text
	case '\'':
		return strings.ReplaceAll(text, "'", "''")
	}
	var b strings.Builder
	for _, r := range backslashed(text, `"\`) {
		switch {
		case r == '\n':
			b.WriteString(`\n`)
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// A layout is the way in which a document writes new values.
type layout struct {
	isJSON           bool
	step, dashIndent string     // how far a map and a list are indented under their key
	quotes           yaml.Style // for strings
}

// layoutLike follows the document's indentation and a neighbour's quotes.
func (d *document) layoutLike(neighbour *yaml.Node) layout {
	l := layout{isJSON: d.isJSON, step: d.nestedIndent(yaml.MappingNode), dashIndent: d.nestedIndent(yaml.SequenceNode)}
	if d.isJSON {
		l.step = indentation(d.text, lineEnd(d.text, d.start(d.root)))
	}
	for neighbour != nil && neighbour.Kind == yaml.SequenceNode && len(neighbour.Content) > 0 {
		neighbour = neighbour.Content[len(neighbour.Content)-1]
	}
	if neighbour != nil {
		l.quotes = neighbour.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	return l
}

// nestedIndent returns how far a block of some kind is indented under its key.
func (d *document) nestedIndent(kind yaml.Kind) string {
	width := 2
	search(d.root, func(n *yaml.Node) bool {
		for _, entry := range entries(n) {
			if len(entry) == 2 && entry[1].Kind == kind && isBlock(entry[1]) {
				width = len(d.margin(d.start(entry[1]))) - (entry[0].Column - 1)
				return true
			}
		}
		return false
	})
	return strings.Repeat(" ", max(0, width))
}

// inline writes a node on one line, or as indented JSON that goes on from a
// line with the given margin.
func (l layout) inline(n *yaml.Node, flow bool, margin string) string {
	switch {
	case l.isJSON && l.step != "":
		var b bytes.Buffer
		_ = json.Indent(&b, []byte(canonical(n)), margin, l.step) // a failure is caught on reading back
		return b.String()
	case l.isJSON:
		return canonical(n)
	case n.Kind == yaml.AliasNode:
		return "*" + n.Value
	case n.Kind != yaml.ScalarNode:
		var parts []string
		for _, entry := range entries(n) {
			parts = append(parts, l.flowEntry(entry, margin))
		}
		if n.Kind == yaml.MappingNode {
			return "{" + strings.Join(parts, ", ") + "}"
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Tag != "!!str" || n.Line > 0 && n.Style == 0 && oldBool.MatchString(n.Value):
		return n.Value
	case l.quotes == 0 && isPlain(n.Value, flow):
		return n.Value
	case l.quotes == yaml.SingleQuotedStyle && !strings.ContainsFunc(n.Value, func(r rune) bool {
		return !unicode.IsPrint(r)
	}):
		return "'" + escapeYAML(n.Value, '\'') + "'"
	}
	return doubleQuoted(n.Value)
}

func (l layout) key(n *yaml.Node, flow bool) string {
	if n.Line > 0 && n.Style == 0 { // a copy of a plain key, which may be a number or a merge
		return l.inline(n, flow, "") + ":"
	}
	if l.isJSON || n.Style&yaml.DoubleQuotedStyle != 0 || !isPlain(n.Value, flow) {
		return doubleQuoted(n.Value) + ":"
	}
	return n.Value + ":"
}

func (l layout) flowEntry(entry []*yaml.Node, margin string) string {
	if len(entry) == 1 {
		return l.inline(entry[0], true, margin)
	}
	return l.key(entry[0], true) + " " + l.inline(entry[1], true, margin)
}

// block writes a collection's entries as lines, with no final line break.
func (l layout) block(n *yaml.Node, margin string) string {
	var lines []string
	for _, entry := range entries(n) {
		lead, value := "-", entry[len(entry)-1]
		if len(entry) == 2 {
			lead = l.key(entry[0], false)
		}
		switch {
		case len(value.Content) == 0:
			lead += " " + l.inline(value, false, "")
		case len(entry) == 1:
			lead += " " + strings.TrimLeft(l.block(value, margin+"  "), " ")
		default:
			lead += "\n" + l.block(value, margin+l.indent(value))
		}
		lines = append(lines, margin+lead)
	}
	return strings.Join(lines, "\n")
}

// indent returns how far a new collection goes under its key.
func (l layout) indent(n *yaml.Node) string {
	if n.Kind == yaml.SequenceNode {
		return l.dashIndent
	}
	return l.step
}
