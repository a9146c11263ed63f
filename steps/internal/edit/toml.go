package edit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML edits a TOML file. Values keep the type that Set gives them, except that a float stays a float and a date a
// date. Missing tables on the way to a key are created, and the position after an array's last item adds one. A last
// index that starts with a dash names a flag, unless it is in a table.
func TOML(src []byte, e Edits) ([]byte, []Change, error) { return e.run(tomlFormat{}, src) }

type tomlFormat struct{}

// A tomlTarget is a file as it concerns one key.
type tomlTarget struct {
	*tomlFile
	path   []step    // less the flag
	node   *tomlNode // nil if it is missing
	isFlag bool
}

func findTOMLTarget(text string, k key) (tomlTarget, error) {
	f, err := parseTOML(text)
	if err != nil {
		return tomlTarget{}, err
	}
	t := tomlTarget{tomlFile: f, path: k.path}
	if k.flag() != "" {
		holder := f.at(k.path[:len(k.path)-1])
		t.isFlag = holder == nil || holder.kind != unstable.Table
	}
	if t.isFlag {
		t.path = k.path[:len(k.path)-1]
	}
	t.node = f.at(t.path)
	return t, nil
}

// at returns nil if there is no such value.
func (f *tomlFile) at(path []step) *tomlNode {
	if n, rest := f.find(path); len(rest) == 0 {
		return n
	}
	return nil
}

func (tomlFormat) get(text string, k key) (*string, error) {
	t, err := findTOMLTarget(text, k)
	switch {
	case err != nil || t.node == nil:
		return nil, err
	case !t.isFlag:
		return new(t.node.shown()), nil
	case t.node.kind == unstable.String:
		return flagInLine(shellWords(), t.node.text, k.flag())
	}
	args, err := t.arguments()
	if err != nil {
		return nil, err
	}
	return flagIn(args, k.flag())
}

func (tomlFormat) apply(text string, o op) (string, error) {
	t, err := findTOMLTarget(text, o.key)
	if err != nil {
		return "", err
	}
	want, err := t.wanted(o)
	if err != nil {
		return "", err
	}
	edited, err := t.assign(t.path, want)
	if err != nil {
		return "", err
	}
	if !equalTOML(edited.at(t.path), want) || !maps.Equal(edited.others(t.path), t.others(t.path)) {
		return "", errUnsafe
	}
	return edited.text, nil
}

func equalTOML(a, b *tomlNode) bool {
	return a == b || a != nil && b != nil && a.canonical() == b.canonical()
}

// others lists all that an edit at a path must leave alone. The tables on the way to it may come and go.
func (f *tomlFile) others(edited []step) map[string]string {
	others := map[string]string{}
	n := f.root
	for depth := 0; n != nil && depth < len(edited); depth++ {
		next := n.child(edited[depth])
		if n.isScalar() {
			others[fmt.Sprint(depth)] = n.canonical()
		}
		for i, child := range n.children {
			if child == next {
				continue
			}
			name := child.name
			if n.kind == unstable.Array {
				name = fmt.Sprint(i)
			}
			others[fmt.Sprint(depth, " ", name)] = child.canonical()
		}
		n = next
	}
	return others
}

// wanted returns what o makes of the value, where nil means absent.
func (t tomlTarget) wanted(o op) (*tomlNode, error) {
	switch {
	case t.isFlag:
		return t.withFlag(o)
	case o.verb == unset && t.path[len(t.path)-1].isIndex:
		return nil, errors.New("deleting by position would take another item on every run: " +
			"remove the item by its value, or set the whole array")
	case o.verb == unset, o.verb == remove && t.node == nil:
		return nil, nil
	case o.verb == set:
		return tomlValue(jsonNode(o.value))
	case t.node == nil && o.separator == "":
		return tomlArray(tomlString(o.item)), nil
	case t.node == nil:
		return withText(o.onValue(nil))
	case t.node.kind == unstable.String:
		return withText(o.onValue(&t.node.text))
	case t.node.kind != unstable.Array || t.node.form == repeated:
		return nil, t.errorAt(t.path, "the value is neither a string nor an array of items: use set on it or its keys")
	}
	return withItem(t.node.children, o), nil
}

func withText(text *string, err error) (*tomlNode, error) {
	if err != nil {
		return nil, err
	}
	return tomlString(*text), nil
}

// withItem adds or removes one. In an array of numbers, an item that is a number is added as one.
func withItem(items []*tomlNode, o op) *tomlNode {
	items = slices.Clone(items)
	isItem := func(n *tomlNode) bool { return n.isScalar() && (n.text == o.item || n.canonical() == o.item) }
	if o.verb == remove {
		return tomlArray(slices.DeleteFunc(items, isItem)...)
	}
	if slices.ContainsFunc(items, isItem) {
		return tomlArray(items...)
	}
	item := tomlScalar(o.item)
	if item == nil || item.number() != o.item || len(items) == 0 || items[len(items)-1].number() == "" {
		item = tomlString(o.item)
	}
	return tomlArray(append(items, item)...)
}

func (t tomlTarget) arguments() ([]string, error) {
	if t.node == nil {
		return nil, nil
	}
	if t.node.isScalar() || slices.ContainsFunc(t.node.children, func(n *tomlNode) bool { return !n.isScalar() }) {
		return nil, t.errorAt(t.path, "the value is neither a command line nor a list of arguments: check the key")
	}
	args := make([]string, len(t.node.children))
	for i, item := range t.node.children {
		args[i] = item.text
	}
	return args, nil
}

func (t tomlTarget) withFlag(o op) (*tomlNode, error) {
	if t.node != nil && t.node.kind == unstable.String {
		line, err := o.onLine(shellWords(), t.node.text)
		return tomlString(line), err
	}
	args, err := t.arguments()
	if err != nil {
		return nil, err
	}
	e, err := o.onArgs(args)
	if err != nil || e == (argEdit{}) {
		return t.node, err
	}
	var items []*tomlNode
	if t.node != nil {
		items = slices.Clone(t.node.children)
	}
	items = slices.Delete(items, e.at, e.at+e.size)
	if e.with != nil {
		items = slices.Insert(items, e.at, tomlString(*e.with))
	}
	return tomlArray(items...), nil
}

// errorAt names the line of a value that exists.
func (f *tomlFile) errorAt(path []step, message string) error {
	at := f.at(path).start
	if i := slices.IndexFunc(f.statements, func(e tomlEntry) bool { return e.within(path) }); i >= 0 {
		at = f.statements[i].start
	}
	return errorAt(f.text, at, message)
}
