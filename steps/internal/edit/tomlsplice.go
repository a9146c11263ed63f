package edit

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// reparse takes the result of a splice.
func reparse(text string) (*tomlFile, error) {
	f, err := parseTOML(text)
	if err != nil {
		return nil, errUnsafe
	}
	return f, nil
}

// assign gives a path a value, or none. It changes only the parts that differ, so the others keep their comments.
func (f *tomlFile) assign(path []step, want *tomlNode) (*tomlFile, error) {
	old := f.at(path)
	switch {
	case equalTOML(old, want):
		return f, nil
	case want == nil:
		return f.drop(path)
	case old == nil:
		return f.create(path, want)
	case old.kind == unstable.Table && want.kind == unstable.Table:
		return f.assignKeys(path, old, want)
	case old.kind == unstable.Array && want.kind == unstable.Array && (old.form == inline || holdsTables(want)):
		return f.assignItems(path, old.children, want.children)
	case old.form == inline:
		return reparse(splice(f.text, old.start, old.end, f.spellLike(want, old)))
	case path[len(path)-1].isIndex:
		return nil, f.errorAt(path, "this is an item of an array of tables: give it a map")
	}
	f, err := f.drop(path)
	if err != nil {
		return nil, err
	}
	return f.create(path, want)
}

func holdsTables(array *tomlNode) bool {
	isOther := func(n *tomlNode) bool { return n.kind != unstable.Table }
	return len(array.children) > 0 && !slices.ContainsFunc(array.children, isOther)
}

func (f *tomlFile) assignKeys(path []step, old, want *tomlNode) (*tomlFile, error) {
	var err error
	for _, child := range slices.Concat(want.children, old.children) {
		s := step{name: child.name}
		f, err = f.assign(extend(path, s), want.child(s))
		if err != nil {
			return nil, err
		}
	}
	if f.at(path) == nil { // it has gone with its last key
		return f.create(path, want)
	}
	return f, nil
}

func (f *tomlFile) assignItems(path []step, old, want []*tomlNode) (*tomlFile, error) {
	for i := 0; i < max(len(old), len(want)); {
		var err error
		item := extend(path, indexStep(i))
		if len(old) > len(want) && (i == len(want) || !equalTOML(old[i], want[i])) {
			f, err = f.drop(item)
			old = slices.Concat(old[:i], old[i+1:])
		} else {
			f, err = f.assign(item, want[i])
			i++
		}
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// brackets returns the innermost inline table or array that is at a path or above it, and the length of its own path.
func (f *tomlFile) brackets(path []step) (*tomlNode, int) {
	for depth := len(path); depth > 0; depth-- {
		if n := f.at(path[:depth]); n != nil && n.form == inline {
			return n, depth
		}
	}
	return nil, 0
}

// create adds a missing value, with the tables on the way to it.
func (f *tomlFile) create(path []step, value *tomlNode) (*tomlFile, error) {
	parent, rest := f.find(path)
	known := path[:len(path)-len(rest)]
	appends := parent.kind == unstable.Array && rest[0] == indexStep(len(parent.children))
	switch {
	case slices.ContainsFunc(rest[1:], func(s step) bool { return s.isIndex }), rest[0].isIndex && !appends:
		return nil, errors.New("there is no item at that position: check the key, or set the whole array")
	case parent.kind != unstable.Table && !appends:
		return nil, f.errorAt(known, "the value here is not a table, so it has no keys: check the key, "+
			"which needs a position after an array")
	case appends && parent.form == inline:
		return reparse(f.push(parent, f.spellItem(parent, nested(rest[1:], value))))
	case appends && nested(rest[1:], value).kind != unstable.Table:
		return nil, f.errorAt(known, "this is an array of tables: give the new item a map")
	case appends:
		added, err := reparse(f.addSection(known, "[["+tomlKey(known)+"]]", ""))
		if err != nil {
			return nil, err
		}
		return added.assign(path, value)
	}
	pair := func(depth int) string { return tomlKey(path[depth:]) + " = " + value.spell() }
	if holder, depth := f.brackets(known); holder != nil {
		return reparse(f.push(holder, pair(depth)))
	}
	if table := path[:len(path)-1]; parent.form == implied || parent.form == headed && len(rest) > 1 {
		return reparse(f.addSection(known, "["+tomlKey(table)+"]", pair(len(table))))
	}
	for _, e := range slices.Backward(f.statements) {
		if e.within(known) && e.depth <= len(known) {
			return reparse(insertLines(f.text, lineEnd(f.text, e.end), indentation(f.text, e.start)+pair(e.depth)))
		}
	}
	if len(f.statements) == 0 {
		return reparse(insertLines(f.text, len(f.text), pair(0)))
	}
	return reparse(insertLines(f.text, aboveComments(f.text, f.statements[0].start, "#"), pair(0)+"\n"))
}

// nested puts a value in the tables that a path names.
func nested(path []step, value *tomlNode) *tomlNode {
	for _, s := range slices.Backward(path) {
		child := *value
		child.name = s.name
		value = &tomlNode{kind: unstable.Table, children: []*tomlNode{&child}}
	}
	return value
}

func (f *tomlFile) spellItem(array, item *tomlNode) string {
	if len(array.children) == 0 {
		return item.spell()
	}
	return f.spellLike(item, array.children[len(array.children)-1])
}

// addSection adds a header, and a pair if one is given, after all that a path holds.
func (f *tomlFile) addSection(after []step, header, pair string) string {
	at := len(f.text)
	var headerIndent, pairIndent string
	for _, e := range f.statements {
		if !e.within(after) {
			continue
		}
		pairIndent = indentation(f.text, e.start)
		if e.isHeader() {
			headerIndent = pairIndent
		}
		if len(after) > 0 {
			at = lineEnd(f.text, e.end)
		}
	}
	lines := headerIndent + header
	if pair != "" {
		lines += "\n" + pairIndent + pair
	}
	return insertParagraph(f.text, at, lines)
}

// tomlSpace is what may come between an entry and its comma.
var tomlSpace = regexp.MustCompile(`^(?:\s|#.*)*`)

// commaAfter returns the offset of an entry's comma, or -1.
func (f *tomlFile) commaAfter(e tomlEntry) int {
	if at := f.skip(tomlSpace, e.end); f.text[at] == ',' {
		return at
	}
	return -1
}

// ownsLines reports whether an entry shares its lines with nothing but its comma and a comment.
func (f *tomlFile) ownsLines(e tomlEntry) bool {
	return opensLine(f.text, e.start) && endOfEntry.MatchString(f.text[e.end:]) &&
		f.commaAfter(e) < lineEnd(f.text, e.end)
}

// push adds an entry at the end of an inline table or array.
func (f *tomlFile) push(n *tomlNode, entry string) string {
	if len(n.entries) == 0 {
		closing := n.end - 1
		switch {
		case opensLine(f.text, closing):
			return insertLines(f.text, lineStart(f.text, closing), indentation(f.text, closing)+"  "+entry+",")
		case n.kind == unstable.Table:
			entry = " " + entry + " "
		}
		return splice(f.text, n.start+1, closing, entry)
	}
	last := n.entries[len(n.entries)-1]
	if !f.ownsLines(last) {
		return splice(f.text, last.end, last.end, ", "+entry)
	}
	line := indentation(f.text, last.start) + entry
	if f.commaAfter(last) >= 0 {
		return insertLines(f.text, lineEnd(f.text, last.end), line+",")
	}
	return splice(insertLines(f.text, lineEnd(f.text, last.end), line), last.end, last.end, ",")
}

// drop removes a value, wherever its parts are written.
func (f *tomlFile) drop(path []step) (*tomlFile, error) {
	holder, _ := f.brackets(path[:len(path)-1])
	if holder == nil {
		return reparse(f.withoutStatements(path))
	}
	i := slices.IndexFunc(holder.entries, func(e tomlEntry) bool { return e.within(path) })
	f, err := reparse(f.withoutEntry(holder, i))
	if err != nil || path[len(path)-1].isIndex || f.at(path) == nil {
		return f, err
	}
	return f.drop(path) // another dotted key
}

// withoutStatements takes a section out whole, from its header to its last key, with the blank line above it.
func (f *tomlFile) withoutStatements(path []step) string {
	text := f.text
	end := -1
	for _, e := range slices.Backward(f.statements) {
		if !e.within(path) {
			continue
		}
		if end < 0 {
			end = lineEnd(text, e.end)
		}
		if !e.isHeader() && e.depth >= len(path) {
			continue // its header goes too
		}
		start := lineStart(text, e.start)
		if e.isHeader() && strings.HasSuffix(text[:start], "\n\n") && firstLine(text[end:]) == "" {
			start--
		}
		text = splice(text, start, end, "")
		end = -1
	}
	return text
}

func (f *tomlFile) withoutEntry(n *tomlNode, i int) string {
	e := n.entries[i]
	comma := f.commaAfter(e)
	sameLine := func(from, to int) bool { return !strings.Contains(f.text[from:to], "\n") }
	switch {
	case f.ownsLines(e):
		return deleteLines(f.text, e.start, e.end)
	case len(n.entries) == 1 && sameLine(n.start, e.start) && sameLine(e.end, n.end):
		return splice(f.text, n.start+1, n.end-1, "")
	case i+1 < len(n.entries) && sameLine(e.end, n.entries[i+1].start):
		return splice(f.text, e.start, n.entries[i+1].start, "")
	case i > 0 && sameLine(n.entries[i-1].end, e.start):
		return splice(f.text, n.entries[i-1].end, e.end, "")
	case comma >= 0:
		return splice(splice(f.text, comma, comma+1, ""), e.start, e.end, "")
	}
	return splice(f.text, e.start, e.end, "")
}
