package edit

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser says only where a node starts, as a line and a column. This file
// finds offsets and ends.

var (
	yamlBreak      = regexp.MustCompile(`[\n\x{85}\x{2028}\x{2029}]`)
	yamlGap        = regexp.MustCompile(`^(?:\s|#.*)*`)
	yamlFlowGap    = regexp.MustCompile(`^(?:[\s,]|#.*)*`)
	yamlProperties = regexp.MustCompile(`^[&!][^\s,\]}]*(?:[ \t]+[&!][^\s,\]}]*)?`)
	yamlFold       = regexp.MustCompile(`^[ \t]*\n\s*`)
	yamlEscape     = regexp.MustCompile(`^\\(?:\n[ \t]*|x..|(?i:ud[89ab]..\\ud[c-f]..)|u....|U........|.)`)
)

const blockScalar = yaml.LiteralStyle | yaml.FoldedStyle

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// isBlock reports whether n is a list or map that takes lines of its own.
func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

func (d *document) skip(gap *regexp.Regexp, at int) int { return at + len(gap.FindString(d.text[at:])) }

// offset returns where a node starts, with its anchor and tag.
func (d *document) offset(n *yaml.Node) int {
	at := 0
	if breaks := yamlBreak.FindAllStringIndex(d.text, n.Line-1); len(breaks) < n.Line-1 {
		return len(d.text)
	} else if n.Line > 1 {
		at = breaks[n.Line-2][1]
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// lead returns the offset after a node's anchor and tag.
func (d *document) lead(n *yaml.Node) int {
	if n.Anchor == "" && n.Style&yaml.TaggedStyle == 0 {
		return d.offset(n)
	}
	return d.skip(yamlProperties, d.offset(n))
}

// start returns where a node's own text starts.
func (d *document) start(n *yaml.Node) int {
	if isEmpty(n) {
		return d.lead(n)
	}
	return d.skip(yamlGap, d.lead(n))
}

// end returns the offset after a node's last character.
func (d *document) end(n *yaml.Node) int {
	switch n.Kind {
	case yaml.AliasNode:
		return d.start(n) + len("*"+n.Value)
	case yaml.ScalarNode:
		return d.scalar(n).end
	}
	start := d.start(n)
	at := start + 1
	if len(n.Content) > 0 {
		at = d.end(n.Content[len(n.Content)-1])
	}
	if isBlock(n) || len(n.Content) > 0 && d.offset(n.Content[0]) == start { // [a: b] holds a map with no braces
		return at
	}
	return min(d.skip(yamlFlowGap, at)+1, len(d.text))
}

// entry returns the span of a collection's entry, from its key or its dash.
func (d *document) entry(n *yaml.Node, i int) (start, end int) {
	entry := entries(n)[i]
	switch {
	case n.Kind == yaml.MappingNode || isFlow(n):
		start = d.offset(entry[0])
		if before := strings.TrimRight(d.text[:start], " "); strings.HasSuffix(before, "?") { // an explicit key
			start = len(before) - 1
		}
	case i == 0:
		start = d.start(n)
	default:
		start = d.skip(yamlGap, d.end(n.Content[i-1]))
	}
	return start, d.end(entry[len(entry)-1])
}

// slot returns the offset after the colon or dash that introduces a value in a
// block, or after its anchor and tag.
func (d *document) slot(p place) int {
	switch {
	case d.lead(p.node) != d.offset(p.node):
		return d.lead(p.node)
	case p.parent.node.Kind == yaml.MappingNode:
		return min(d.skip(yamlGap, d.end(p.parent.node.Content[2*p.index]))+1, len(d.text))
	}
	dash, _ := d.entry(p.parent.node, p.index)
	return dash + 1
}

// margin returns spaces as wide as what comes before an offset on its line.
func (d *document) margin(at int) string {
	if opensLine(d.text, at) {
		return d.text[lineStart(d.text, at):at]
	}
	return strings.Repeat(" ", utf8.RuneCountInString(d.text[lineStart(d.text, at):at]))
}

// scalar lines a scalar's source up with the value that the parser found in
// it, which spares it the rules of indentation and folding. The word leaves out
// a block's header and final line breaks.
func (d *document) scalar(n *yaml.Node) word {
	start, value := d.start(n), n.Value
	quoted := n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	if n.Style&blockScalar != 0 {
		value = strings.TrimRight(value, "\n")
		if value == "" {
			return word{start: start, end: start + len(strings.Fields(d.text[start:])[0])}
		}
		start = lineEnd(d.text, start) - 1
	}
	take := func(text string, size int) (string, int) {
		value = value[len(text):]
		return text, size
	}
	return dialect{read: func(w *word, rest string) (string, int) {
		next, _ := character(value)
		switch c := rest[0]; {
		case quoted && w.end == start:
			return w.ordinary(rest, "")
		case w.quote == 0 && (quoted || value == ""):
			return "", 0
		case w.quote == '\'' && strings.HasPrefix(rest, "''"):
			return take(next, 2)
		case w.quote != 0 && c == w.quote:
			return w.ordinary(rest, "")
		case w.quote == '"' && strings.HasPrefix(rest, "\\\n"):
			return "", len(yamlEscape.FindString(rest))
		case w.quote == '"' && c == '\\':
			return take(next, len(yamlEscape.FindString(rest)))
		case yamlFold.MatchString(rest):
			return take(anySpace.FindString(value), len(yamlFold.FindString(rest)))
		}
		_, size := character(rest)
		return take(next, size)
	}}.scan(d.text, start)
}
