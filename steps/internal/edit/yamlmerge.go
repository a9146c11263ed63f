package edit

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// inherited returns the value that the map at p gets through << for the first step of a path that is left over, or nil.
func inherited(p place, rest []step) *yaml.Node {
	if len(rest) == 0 || rest[0].isIndex || p.node == nil || p.node.Kind != yaml.MappingNode {
		return nil
	}
	return merged(p.node, rest[0].name, nil)
}

// override gives the map at p a key of its own in place of one that is merged, and makes the change there.
// What is merged stays as it is, because other maps may share it.
func (d *document) override(p place, rest []step, o op) (string, error) {
	value := inherited(p, rest)
	name := stringNode(rest[0].name)
	switch {
	case len(rest) == 1 && o.verb == unset:
		return "", fmt.Errorf("line %d: the map gets this key through a merge (<<), which cannot leave one out: "+
			"write the merged keys out first",
			p.node.Line)
	case len(rest) == 1 && o.verb == set:
		return d.push(p, name, jsonNode(o.value))
	}
	own, err := d.duplicate(follow(value))
	if err != nil {
		return "", err
	}
	text, err := d.push(p, name, own)
	if err != nil {
		return "", err
	}
	return yamlFormat{}.apply(text, o)
}

// duplicate copies a value for another place, without its anchors.
func (d *document) duplicate(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		other := search(d.root, func(other *yaml.Node) bool { return other.Anchor == n.Value && other != n.Alias })
		if other != nil {
			return nil, fmt.Errorf("lines %d and %d have the same anchor, so a copy of its alias may mean the other: "+
				"rename one",
				n.Alias.Line, other.Line)
		}
	}
	twin := *n
	twin.Anchor, twin.Content = "", nil
	for _, child := range n.Content {
		child, err := d.duplicate(child)
		if err != nil {
			return nil, err
		}
		twin.Content = append(twin.Content, child)
	}
	return &twin, nil
}
