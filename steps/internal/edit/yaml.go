package edit

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// YAML edits a YAML or JSON file, and JSON stays JSON. Values keep the type
// that Set gives them, and missing maps on the way to a key are created. A last
// index that starts with a dash names a flag, unless it is in a map.
func YAML(src []byte, e Edits) ([]byte, []Change, error) { return e.run(yamlFormat{}, src) }

// ReadYAMLList returns the scalars of a list, which need not exist.
func ReadYAMLList(src []byte, key string) (items []string, err error) {
	for {
		item, found, err := ReadYAML(src, fmt.Sprintf("%s[%d]", key, len(items)))
		if err != nil || !found {
			return items, err
		}
		items = append(items, item)
	}
}

type yamlFormat struct{}

func (yamlFormat) get(text string, k key) (*string, error) {
	d, err := parseYAML(text)
	if err != nil {
		return nil, err
	}
	if _, _, err := d.locate(k.path); err != nil {
		return nil, err
	}
	switch n, rest := descend(d.root, k.path); {
	case len(rest) == 0:
		return new(shown(n)), nil
	case holdsFlag(n, rest, k):
		return flagInNode(n, k.flag())
	}
	return nil, nil
}

func (yamlFormat) apply(text string, o op) (string, error) {
	d, err := parseYAML(text)
	if err != nil {
		return "", err
	}
	p, rest, err := d.locate(o.key.path)
	switch {
	case err != nil:
		return "", err
	case o.verb == unset && o.key.path[len(o.key.path)-1].isIndex:
		return "", errors.New("deleting by position would take another item on every run: remove the item by its value")
	case inherited(p, rest) != nil:
		return d.override(p, rest, o)
	case holdsFlag(p.node, rest, o.key):
		return d.editFlag(p, o)
	case len(rest) > 0:
		return d.create(p, rest, o)
	case o.verb == unset:
		return d.drop(p)
	case o.verb == set:
		return d.set(p, jsonNode(o.value))
	}
	return d.editItems(p, o)
}

// holdsFlag reports whether n is the list or string that holds the key's flag.
func holdsFlag(n *yaml.Node, rest []step, k key) bool {
	return len(rest) == 1 && k.flag() != "" && !isNull(n) && n.Kind != yaml.MappingNode
}

func flagInNode(n *yaml.Node, flag string) (*string, error) {
	if n.Kind == yaml.ScalarNode {
		return flagInLine(shellWords(), n.Value, flag)
	}
	args, err := arguments(n)
	if err != nil {
		return nil, err
	}
	return flagIn(args, flag)
}

func arguments(list *yaml.Node) ([]string, error) {
	args := make([]string, len(list.Content))
	for i, item := range list.Content {
		if follow(item).Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: an item is a list or a map, so these are not arguments: check the key",
				item.Line)
		}
		args[i] = follow(item).Value
	}
	return args, nil
}

func (d *document) set(p place, value *yaml.Node) (string, error) {
	if canonical(p.node) == canonical(value) {
		return d.text, nil
	}
	return d.replace(p, value)
}

// setText is set for the result of editing a scalar as text, which leaves its
// type alone if the text is unchanged.
func (d *document) setText(p place, text string) (string, error) {
	if text == p.node.Value {
		return d.text, nil
	}
	return d.replace(p, stringNode(text))
}

// create adds a missing value below p, with the maps on the way to it.
func (d *document) create(p place, path []step, o op) (string, error) {
	if o.verb == unset || o.verb == remove {
		return d.text, nil
	}
	if slices.ContainsFunc(path, func(s step) bool { return s.isIndex }) {
		return "", errors.New("there is no list item at that position: check the key, or set the whole list")
	}
	if len(path) > 0 && !isNull(p.node) && p.node.Kind != yaml.MappingNode {
		return "", fmt.Errorf("line %d: the value here is not a map, so it has no key %q: check the key", p.node.Line,
			path[0].name)
	}
	var value *yaml.Node
	switch isFlag := o.key.flag() != "" && (len(path) > 1 || len(path) == 1 && isNull(p.node)); {
	case isFlag:
		e, err := o.onArgs(nil)
		if err != nil {
			return "", err
		}
		value = listNode(stringNode(*e.with))
		path = path[:len(path)-1]
	case o.verb == set:
		value = jsonNode(o.value)
	case o.separator == "":
		value = listNode(stringNode(o.item))
	default:
		text, err := o.onValue(nil)
		if err != nil {
			return "", err
		}
		value = stringNode(*text)
	}
	for _, s := range slices.Backward(path) {
		value = mapNode(stringNode(s.name), value)
	}
	if p.node == nil || p.node.Kind != yaml.MappingNode {
		return d.replace(p, value)
	}
	return d.push(p, value.Content...)
}

// editItems adds an item to the value at p, or removes one.
func (d *document) editItems(p place, o op) (string, error) {
	n := p.node
	isItem := func(item *yaml.Node) bool {
		return follow(item).Kind == yaml.ScalarNode && follow(item).Value == o.item
	}
	switch {
	case isNull(n) || n.Kind == yaml.ScalarNode && n.Value == "":
		return d.create(p, nil, o)
	case n.Kind == yaml.MappingNode:
		return "", fmt.Errorf("line %d: the value is a map, not a list: use set on its keys", n.Line)
	case n.Kind == yaml.SequenceNode:
		i := slices.IndexFunc(n.Content, isItem)
		if o.verb == add && i < 0 {
			return d.push(p, stringNode(o.item))
		} else if o.verb == remove && i >= 0 {
			return d.drop(p.child(i))
		}
		return d.text, nil
	case o.separator == "" && o.adds:
		if o.verb == remove || isItem(n) {
			return d.text, nil
		}
		return d.replace(p, listNode(new(*n), stringNode(o.item)))
	}
	text, err := o.onValue(&n.Value)
	if err != nil {
		return "", fmt.Errorf("line %d: %w", n.Line, err)
	}
	return d.setText(p, *text)
}

// editFlag edits a flag in the list or string at p.
func (d *document) editFlag(p place, o op) (string, error) {
	if p.node.Kind == yaml.ScalarNode {
		line, err := o.onLine(shellWords(), p.node.Value)
		if err != nil {
			return "", fmt.Errorf("line %d: %w", p.node.Line, err)
		}
		return d.setText(p, line)
	}
	args, err := arguments(p.node)
	if err != nil {
		return "", err
	}
	e, err := o.onArgs(args)
	switch {
	case err != nil:
		return "", fmt.Errorf("line %d: %w", p.node.Line, err)
	case e == argEdit{}:
		return d.text, nil
	case e.size == 0:
		return d.push(p, stringNode(*e.with))
	case e.size == 2: // the value goes first, and then the flag is a lone word
		d, p, err = d.without(p.child(e.at+1), o.key)
		if err != nil {
			return "", err
		}
	}
	if e.with == nil {
		return d.drop(p.child(e.at))
	}
	return d.replace(p.child(e.at), stringNode(*e.with))
}

// without drops an argument, and finds the key's list in the result.
func (d *document) without(arg place, k key) (*document, place, error) {
	text, err := d.drop(arg)
	if err != nil {
		return nil, place{}, err
	}
	d, err = parseYAML(text)
	if err != nil {
		return nil, place{}, err
	}
	list, _, err := d.locate(k.path)
	return d, list, err
}
