package edit

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A document is parsed YAML with its source.
type document struct {
	text   string
	root   *yaml.Node // nil if the file has no content
	isJSON bool
}

// A place is a node and the collection that holds it.
type place struct {
	node   *yaml.Node
	parent *place
	index  int // among the parent's entries
}

// child returns the place of an entry's value.
func (p place) child(i int) place {
	entry := entries(p.node)[i]
	return place{entry[len(entry)-1], &p, i}
}

// entries returns a list's items, or a map's keys each with its value.
func entries(n *yaml.Node) [][]*yaml.Node {
	return slices.Collect(slices.Chunk(n.Content, entrySize(n)))
}

func entrySize(n *yaml.Node) int {
	if n.Kind == yaml.MappingNode {
		return 2
	}
	return 1
}

// locate follows a path as far as it exists, and returns the steps left over.
// It refuses a way on which an edit would be ambiguous or show elsewhere.
func (d *document) locate(path []step) (place, []step, error) {
	p := place{node: d.root}
	for ; p.node != nil; path = path[1:] {
		if err := d.checkUnshared(p.node); err != nil || len(path) == 0 {
			return p, nil, err
		}
		i, err := position(p.node, path[0])
		if err != nil || i < 0 {
			return p, path, err
		}
		p = p.child(i)
	}
	return p, path, nil
}

// position returns the entry of n that a step names, or -1.
func position(n *yaml.Node, s step) (int, error) {
	if s.isIndex && n.Kind == yaml.SequenceNode && s.index < len(n.Content) {
		return s.index, nil
	}
	found := -1
	if s.isIndex || n.Kind != yaml.MappingNode {
		return found, nil
	}
	for i, entry := range entries(n) {
		switch {
		case entry[0].Tag == "!!merge" && found >= 0 && merged(entry[1], s.name, nil) != nil:
			return 0, fmt.Errorf("line %d: this merge (<<) has the key too, and Kubernetes lets the later one win: "+
				"move the merge above the key",
				entry[0].Line)
		case follow(entry[0]).Value != s.name:
		case found >= 0:
			return 0, fmt.Errorf("lines %d and %d both have the key %q: merge them by hand first",
				n.Content[2*found].Line, entry[0].Line, s.name)
		default:
			found = i
		}
	}
	return found, nil
}

func (d *document) checkUnshared(n *yaml.Node) error {
	if n.Kind == yaml.AliasNode {
		return fmt.Errorf("line %d: the value is an alias of the one on line %d: write it out first", n.Line,
			n.Alias.Line)
	}
	if n.Anchor == "" {
		return nil
	}
	if alias := search(d.root, func(other *yaml.Node) bool { return other.Alias == n }); alias != nil {
		return fmt.Errorf("line %d: the alias on line %d shares this value and would change too: "+
			"write the alias out first", n.Line, alias.Line)
	}
	return nil
}

// search returns the first node at or below n that matches, or nil.
func search(n *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if n == nil || matches(n) {
		return n
	}
	for _, child := range n.Content {
		if found := search(child, matches); found != nil {
			return found
		}
	}
	return nil
}

// merged looks a name up as a loader does: the last duplicate wins, and then
// the first merged map that has it. It is nil if there is none.
func merged(n *yaml.Node, name string, seen map[*yaml.Node]bool) *yaml.Node {
	n = follow(n)
	if seen[n] {
		return nil
	} else if seen == nil {
		seen = map[*yaml.Node]bool{}
	}
	seen[n] = true
	sources := n.Content
	if n.Kind == yaml.MappingNode {
		sources = nil
		for _, entry := range slices.Backward(entries(n)) {
			if entry[0].Tag == "!!merge" {
				sources = append(sources, entry[1])
			} else if follow(entry[0]).Value == name {
				return entry[1]
			}
		}
	}
	for _, source := range sources {
		if found := merged(source, name, seen); found != nil {
			return found
		}
	}
	return nil
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool  { return n == nil || n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func isEmpty(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

// descend follows a path as a loader does, as far as it exists, and returns the steps left over.
func descend(n *yaml.Node, path []step) (*yaml.Node, []step) {
	for ; n != nil && len(path) > 0; path = path[1:] {
		var next *yaml.Node
		switch s := path[0]; {
		case n.Kind == yaml.MappingNode && !s.isIndex:
			next = merged(n, s.name, nil)
		case n.Kind == yaml.SequenceNode && s.isIndex && s.index < len(n.Content):
			next = n.Content[s.index]
		}
		if next == nil {
			break
		}
		n = follow(next)
	}
	return n, path
}

// ReadYAML returns the text of a scalar or flag. Unlike YAML it follows aliases
// and merges, and takes the last of duplicate keys. A null is not found.
func ReadYAML(src []byte, key string) (value string, found bool, err error) {
	k, err := parseKey(key)
	if err != nil {
		return "", false, err
	}
	text, err := decode(src)
	if err != nil {
		return "", false, err
	}
	d, err := parseYAML(text)
	if err != nil {
		return "", false, err
	}
	n, rest := descend(d.root, k.path)
	if holdsFlag(n, rest, k) {
		flag, err := flagInNode(n, k.flag())
		if flag == nil {
			return "", false, err
		}
		return thaw(*flag), true, nil
	}
	if len(rest) > 0 || isNull(n) {
		return "", false, nil
	}
	if n.Kind != yaml.ScalarNode {
		return "", false, fmt.Errorf("%s: line %d: the value is a list or a map: name one value in it", key, n.Line)
	}
	return n.Value, true, nil
}
