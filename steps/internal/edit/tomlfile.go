package edit

import (
	"errors"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlFile is parsed TOML with its source. The library gives the statements, and the tree is made here, because its
// decoder keeps no positions.
type tomlFile struct {
	text       string
	root       *tomlNode
	statements []tomlEntry
}

// A tomlForm is the way in which a value is written.
type tomlForm int

const (
	inline   tomlForm = iota // in one piece, after = or in an array
	headed                   // a table under a header, or the root
	implied                  // a table that only the headers of others name
	dotted                   // a table that dotted keys make
	repeated                 // an array of tables under [[headers]]
)

// A tomlNode is a value. Every table has the kind Table, and every array Array.
type tomlNode struct {
	kind     unstable.Kind
	form     tomlForm
	name     string // in its table
	text     string // of a scalar
	children []*tomlNode

	// These are set if it is inline.
	start, end int
	entries    []tomlEntry // between its brackets
}

// A tomlEntry is a header, a key with its value, or an item of an array.
type tomlEntry struct {
	path       []step // from the root
	depth      int    // how much of that names the table or array that it is written in; all of it for a header
	start, end int
}

func (e tomlEntry) isHeader() bool { return e.depth == len(e.path) }

func (e tomlEntry) within(path []step) bool { return hasPrefix(e.path, path) }

func hasPrefix(path, prefix []step) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func extend(path []step, s step) []step { return append(slices.Clip(path), s) }

func indexStep(i int) step { return step{index: i, isIndex: true} }

// child returns nil if there is none.
func (n *tomlNode) child(s step) *tomlNode {
	switch {
	case s.isIndex && n.kind == unstable.Array && s.index < len(n.children):
		return n.children[s.index]
	case !s.isIndex && n.kind == unstable.Table:
		if i := slices.IndexFunc(n.children, func(c *tomlNode) bool { return c.name == s.name }); i >= 0 {
			return n.children[i]
		}
	}
	return nil
}

func (n *tomlNode) adopt(child *tomlNode) *tomlNode {
	n.children = append(n.children, child)
	return child
}

// find follows a path as far as it exists, and returns the steps left over.
func (f *tomlFile) find(path []step) (*tomlNode, []step) {
	n := f.root
	for ; len(path) > 0 && n.child(path[0]) != nil; path = path[1:] {
		n = n.child(path[0])
	}
	return n, path
}

var (
	tomlGap    = regexp.MustCompile(`^(?:[\s,]|#.*)*`)
	tomlEquals = regexp.MustCompile(`^[ \t]*=[ \t]*`)
)

func parseTOML(text string) (*tomlFile, error) {
	f := &tomlFile{text: text, root: &tomlNode{kind: unstable.Table, form: headed}}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	table := f.root
	var path []step
	for parser.NextExpression() {
		var statement tomlEntry
		var err error
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			statement, err = f.readPair(table, path, expression)
		} else {
			table, statement, err = f.readHeader(expression)
			path = statement.path
		}
		if err != nil {
			return nil, err
		}
		f.statements = append(f.statements, statement)
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		// The parser's message quotes the file. Its highlight shares the end of the text's array.
		at := min(max(cap(parser.Data())-cap(fault.Highlight), 0), len(text))
		return nil, errorAt(text, at, "this is not valid TOML: fix it by hand, or edit the file by line")
	}
	return f, parser.Error()
}

// keyOf returns the names in the key of a header or a pair, and where it is.
func keyOf(n *unstable.Node) (names []step, start, end int) {
	for parts := n.Key(); parts.Next(); {
		part := parts.Node()
		if names == nil {
			start = int(part.Raw.Offset)
		}
		names = append(names, step{name: string(part.Data)})
		end = int(part.Raw.Offset + part.Raw.Length)
	}
	return names, start, end
}

func (f *tomlFile) definedTwice(at int) error {
	return errorAt(f.text, at, "this key or table is defined already, which TOML forbids: merge the two by hand")
}

func (f *tomlFile) readHeader(header *unstable.Node) (*tomlNode, tomlEntry, error) {
	names, start, end := keyOf(header)
	entry := tomlEntry{start: start, end: end}
	table := f.root
	for i, s := range names {
		last := i == len(names)-1
		appends := last && header.Kind == unstable.ArrayTable
		n := table.child(s)
		switch {
		case n == nil && appends:
			n = table.adopt(&tomlNode{kind: unstable.Array, form: repeated, name: s.name})
		case n == nil:
			n = table.adopt(&tomlNode{kind: unstable.Table, form: implied, name: s.name})
		}
		switch {
		case appends && n.form == repeated:
			n.adopt(&tomlNode{kind: unstable.Table, form: headed})
		case last && !appends && n.form == implied:
			n.form = headed
		case last || n.form == inline:
			return nil, entry, f.definedTwice(start)
		}
		entry.path = append(entry.path, s)
		table = n
		if n.form == repeated {
			entry.path = append(entry.path, indexStep(len(n.children)-1))
			table = n.children[len(n.children)-1]
		}
	}
	entry.depth = len(entry.path)
	return table, entry, nil
}

// readPair adds a key and its value to the table at path.
func (f *tomlFile) readPair(table *tomlNode, path []step, pair *unstable.Node) (tomlEntry, error) {
	names, start, keyEnd := keyOf(pair)
	entry := tomlEntry{path: slices.Concat(path, names), depth: len(path), start: start}
	last := names[len(names)-1]
	for _, s := range names[:len(names)-1] {
		n := table.child(s)
		if n == nil {
			n = table.adopt(&tomlNode{kind: unstable.Table, form: dotted, name: s.name})
		}
		if n.form != dotted {
			return entry, f.definedTwice(start)
		}
		table = n
	}
	if table.child(last) != nil {
		return entry, f.definedTwice(start)
	}
	value, err := f.readValue(entry.path, pair.Value(), f.skip(tomlEquals, keyEnd))
	if err != nil {
		return entry, err
	}
	value.name = last.name
	table.adopt(value)
	entry.end = value.end
	return entry, nil
}

// readValue is told where the value starts, because the library gives no range for an array or an inline table.
func (f *tomlFile) readValue(path []step, value *unstable.Node, start int) (*tomlNode, error) {
	n := &tomlNode{kind: value.Kind, start: start}
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
	case unstable.Array:
	default:
		n.text = string(value.Data)
		n.end = start + int(value.Raw.Length)
		return n, nil
	}
	at := f.skip(tomlGap, start+1)
	for children := value.Children(); children.Next(); {
		entry, err := f.readEntry(n, path, children.Node(), at)
		if err != nil {
			return nil, err
		}
		n.entries = append(n.entries, entry)
		at = f.skip(tomlGap, entry.end)
	}
	n.end = at + 1
	return n, nil
}

// readEntry adds to an inline table or array.
func (f *tomlFile) readEntry(n *tomlNode, path []step, child *unstable.Node, start int) (tomlEntry, error) {
	if n.kind == unstable.Table {
		return f.readPair(n, path, child)
	}
	entry := tomlEntry{path: extend(path, indexStep(len(n.children))), depth: len(path), start: start}
	item, err := f.readValue(entry.path, child, start)
	if err == nil {
		entry.end = n.adopt(item).end
	}
	return entry, err
}

func (f *tomlFile) skip(gap *regexp.Regexp, at int) int { return at + len(gap.FindString(f.text[at:])) }
