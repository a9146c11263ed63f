package edit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The three changes here each propose splices, make the same change to the
// parsed tree, and return the first splice that parses to that tree.

var (
	comma       = regexp.MustCompile(`^[ \t]*,`)
	explicitKey = regexp.MustCompile(`(?m)^[- ]*\?( |$)`)
	yamlTag     = regexp.MustCompile(`!\S*`)
	endOfEntry  = regexp.MustCompile(`^[ \t]*,?[ \t]*(#.*)?\n`)
)

// choose returns the first candidate that holds the data of the changed tree.
func (d *document) choose(line int, candidates ...string) (string, error) {
	want := canonical(d.root)
	text, err := choose(candidates, func(candidate string) bool {
		got, err := parseYAML(candidate)
		return err == nil && canonical(got.root) == want && (got.isJSON || !d.isJSON)
	})
	if err != nil {
		return "", d.obstacle(line)
	}
	return text, nil
}

// obstacle says why no splice gives the changed tree, if that can be told.
func (d *document) obstacle(line int) error {
	anchored := map[*yaml.Node]bool{}
	orphan := search(d.root, func(n *yaml.Node) bool {
		anchored[n] = n.Anchor != ""
		return n.Kind == yaml.AliasNode && !anchored[n.Alias]
	})
	if orphan != nil {
		return fmt.Errorf("line %d: the alias on line %d needs an anchor that would go: write the alias out first",
			line, orphan.Line)
	}
	if at := explicitKey.FindStringIndex(d.text); at != nil {
		return errorAt(d.text, at[0],
			"the editor does not support this change beside a key that is written with ?: write it as KEY: VALUE")
	}
	return fmt.Errorf("line %d: %w", line, errUnsafe)
}

// replace gives a place a new value.
func (d *document) replace(p place, value *yaml.Node) (string, error) {
	if p.node == nil {
		lines := d.layoutLike(nil).block(value, "")
		d.root = value
		return d.choose(1, insertLines(d.text, len(d.text), lines))
	}
	if err := d.checkUnshared(p.node); err != nil {
		return "", err
	}
	line, rewritten := p.node.Line, d.rewrite(p, value)
	candidates := append(d.respell(p, value), rewritten)
	if p.node.Style&yaml.TaggedStyle != 0 { // the old tag may not suit the new value
		candidates = append(candidates, withoutTag(rewritten, d.offset(p.node), d.lead(p.node)))
	}
	if p.parent == nil && len(value.Content) == 0 { // before ..., a document cannot be empty
		candidates = append(candidates, splice(d.text, d.start(p.node), d.end(p.node), canonical(value)))
	}
	*p.node = *value
	return d.choose(line, candidates...)
}

// withoutTag removes the tag from a node's properties, with the space before it.
func withoutTag(text string, start, end int) string {
	at := yamlTag.FindStringIndex(text[min(start, len(text)):min(end, len(text))])
	if at == nil {
		return text
	}
	return strings.TrimSuffix(text[:start+at[0]], " ") + text[start+at[1]:]
}

// respell changes only what differs in a string, to keep its lines and escapes.
func (d *document) respell(p place, value *yaml.Node) []string {
	if p.node.Tag != "!!str" || value.Tag != "!!str" || p.node.Value == "" {
		return nil
	}
	w, want := d.scalar(p.node), value.Value
	margin := indentation(d.text, d.skip(anySpace, w.start))
	switch {
	case p.node.Style&blockScalar != 0:
		want = strings.TrimRight(want, "\n")
	case w.style() == 0 && (!strings.Contains(d.text[w.start:w.end], "\n") || !isPlain(want, p.inFlow())):
		return nil
	}
	from, to, middle := w.differ(want)
	if p.node.Style&blockScalar != 0 {
		middle = strings.ReplaceAll(middle, "\n", "\n"+margin)
	}
	if strings.ContainsRune(middle, '\r') && w.style() != '"' {
		return nil
	}
	start, _ := w.after(from)
	end, _ := w.after(to)
	return []string{splice(d.text, start, end, escapeYAML(middle, w.style()))}
}

func (p place) inFlow() bool { return p.parent != nil && isFlow(p.parent.node) }

// rewrite writes a value afresh, in the style of the old one where it can.
func (d *document) rewrite(p place, value *yaml.Node) string {
	old, l := p.node, d.layoutLike(p.node)
	start, end := d.start(old), d.end(old)
	inline := len(value.Content) == 0 || isFlow(old) || p.inFlow() || d.isJSON
	switch {
	case inline && !isBlock(old):
		text := l.inline(value, p.inFlow(), indentation(d.text, start))
		if isEmpty(old) {
			text = " " + text
		}
		return splice(d.text, start, end, text)
	case !inline && (old.Kind == value.Kind || p.parent == nil):
		return splice(d.text, start, end, strings.TrimLeft(l.block(value, d.margin(start)), " "))
	case p.parent == nil: // the last key goes
		return deleteLines(d.text, start, end)
	}
	// The value moves to or from its key's line, where a comment stays.
	slot := d.slot(p)
	text := splice(d.text, slot, max(slot, end), "")
	if start > slot && opensLine(d.text, start) {
		text = deleteLines(d.text, start, end)
	}
	if inline {
		return splice(text, slot, slot, " "+l.inline(value, false, ""))
	}
	owner, _ := d.entry(p.parent.node, p.index)
	if p.parent.node.Kind == yaml.SequenceNode {
		l.dashIndent = l.step
	}
	return insertLines(text, lineEnd(text, slot), l.block(value, d.margin(owner)+l.indent(value)))
}

// push appends an item to a list, or a key and its value to a map.
func (d *document) push(p place, entry ...*yaml.Node) (string, error) {
	n := p.node
	addition := &yaml.Node{Kind: n.Kind, Tag: n.Tag, Content: entry}
	var candidates []string
	switch start, end := d.start(n), d.end(n); {
	case len(n.Content) > 0:
		last := entries(n)[len(entries(n))-1]
		l := d.layoutLike(last[0])
		if len(entry) == 2 {
			entry[0].Style = l.quotes // keys follow keys
		}
		if isFlow(n) {
			candidates = []string{d.pushFlow(n, l, entry)}
		} else {
			candidates = d.pushBlock(n, l, addition)
		}
	case strings.Contains(d.text[start:end], "#"):
		candidates = []string{splice(d.text, start+1, start+1, d.layoutLike(nil).flowEntry(entry, ""))}
	default:
		return d.replace(p, addition)
	}
	n.Content = append(n.Content, entry...)
	return d.choose(n.Line, candidates...)
}

func (d *document) pushBlock(n *yaml.Node, l layout, addition *yaml.Node) []string {
	start, end := d.entry(n, len(entries(n))-1)
	lines := l.block(addition, d.margin(start))
	if n.Kind == yaml.SequenceNode && len(addition.Content[0].Content) == 0 {
		gap := d.text[start+1 : max(start+1, d.offset(n.Content[len(n.Content)-1]))]
		if gap != "" &&
			strings.Trim(gap, " ") == "" {
			lines = strings.Replace(lines, "- ", "-"+gap, 1)
		}
	}
	// What follows a block scalar can change its final line breaks, so a map's
	// new key may have to go before the last one.
	return []string{
		insertLines(d.text, lineEnd(d.text, end), lines), insertLines(d.text, lineStart(d.text, start), lines),
	}
}

func (d *document) pushFlow(n *yaml.Node, l layout, entry []*yaml.Node) string {
	last := len(entries(n)) - 1
	start, end := d.entry(n, last)
	margin := indentation(d.text, start)
	text := l.flowEntry(entry, margin)
	switch rest := d.text[end:]; {
	case !opensLine(d.text, start):
		gap := ", "
		if last > 0 && d.text[start-1] == ',' {
			gap = ","
		}
		return splice(d.text, end, end, gap+text)
	case !endOfEntry.MatchString(rest):
		return splice(d.text, end, end, ",\n"+margin+text)
	case comma.MatchString(rest):
		return insertLines(d.text, lineEnd(d.text, end), margin+text+",")
	}
	return splice(insertLines(d.text, lineEnd(d.text, end), margin+text), end, end, ",")
}

// drop removes a place's entry from its collection, which stays even if empty.
func (d *document) drop(p place) (string, error) {
	n, count := p.parent.node, len(entries(p.parent.node))
	if count == 1 && (isBlock(n) || !strings.Contains(d.text[d.start(n):d.end(n)], "#")) {
		return d.replace(*p.parent, &yaml.Node{Kind: n.Kind, Tag: n.Tag})
	}
	var candidates []string
	start, end := d.entry(n, p.index)
	if opensLine(d.text, start) && (isBlock(n) || endOfEntry.MatchString(d.text[end:])) {
		candidates = append(candidates, deleteLines(d.text, start, end))
	}
	from, to := start, d.skip(comma, end)
	if p.index+1 < count {
		to, _ = d.entry(n, p.index+1)
	} else if p.index > 0 {
		_, from = d.entry(n, p.index-1)
		to = end
	}
	if !strings.Contains(d.text[from:start]+d.text[end:to], "#") {
		if isFlow(n) && p.index+1 == count && !strings.Contains(d.text[end:lineEnd(d.text, end)], "#") {
			candidates = nil // deleting the line would leave a comma behind
		}
		candidates = append(candidates, splice(d.text, from, to, ""))
	}
	candidates = append(candidates, splice(d.text, start, d.skip(comma, end), ""))
	n.Content = slices.Delete(n.Content, p.index*entrySize(n), (p.index+1)*entrySize(n))
	return d.choose(p.node.Line, candidates...)
}
