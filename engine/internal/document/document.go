// Package document reads YAML and JSON into one tree, which keeps order and lines.
// Its messages never quote a value, because that may be a secret.
package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Mark is what Ansible's tags say of a string.
type Mark string

// The marks.
const (
	Vaulted Mark = "vaulted" // encrypted
	Unsafe  Mark = "unsafe"  // never a template
)

// These keep a few lines of aliases or brackets from filling the memory.
const (
	MaxDepth = 500
	maxSize  = 5_000_000
)

// Node is a map, a list or a scalar. A nil Node is null.
type Node struct {
	At      hcl.Range
	Value   cty.Value
	Text    string  // of a scalar, as written
	Entries []Entry // of a map
	Items   []*Node // of a list

	size, depth int // with aliases followed
}

// Entry is a key of a map, and its value.
type Entry struct {
	Key string
	At  hcl.Range
	*Node
}

// Null returns a node that holds nothing.
func Null(at hcl.Range) *Node { return &Node{At: at, Value: cty.NullVal(cty.DynamicPseudoType)} }

// IsNull reports whether the node is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Value.IsNull() }

// IsMap reports whether the node has Entries, if only none.
func (n *Node) IsMap() bool { return n != nil && n.Value.Type().IsObjectType() }

// IsList reports whether the node has Items, if only none.
func (n *Node) IsList() bool { return n != nil && n.Value.Type().IsTupleType() }

// IsScalar reports whether the node has a Text.
func (n *Node) IsScalar() bool { return !n.IsNull() && n.Value.Type().IsPrimitiveType() }

// Get returns the value of a key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	if i := slices.IndexFunc(n.Entries, func(e Entry) bool { return e.Key == key }); i >= 0 {
		return n.Entries[i].Node
	}
	return nil
}

// Line is the place of a line, counted from 1.
func Line(file string, line int) hcl.Range {
	at := hcl.Pos{Line: line}
	return hcl.Range{Filename: file, Start: at, End: at}
}

// Parse reads a file. An empty one gives nil.
func Parse(file hcltext.File) (*Node, hcl.Diagnostics) {
	if diags := file.Unicode(); diags != nil {
		return nil, diags
	}
	if !strings.HasPrefix(strings.TrimSpace(file.Text), "{") {
		return parseYAML(file)
	}
	root, diags := parseJSON(file)
	if diags == nil {
		return root, nil
	}
	if root, notYAML := parseYAML(file); notYAML == nil {
		return root, nil
	}
	return nil, diags
}

// newMap gives a repeated key its first place and its last value.
func newMap(at hcl.Range, entries []Entry) (*Node, hcl.Diagnostics) {
	n := &Node{At: at}
	places, values := map[string]int{}, map[string]cty.Value{}
	for _, entry := range entries {
		if i, repeated := places[entry.Key]; repeated {
			n.Entries[i] = entry
		} else {
			places[entry.Key] = len(n.Entries)
			n.Entries = append(n.Entries, entry)
		}
		values[entry.Key] = entry.Value
		n.grow(entry.Node)
	}
	n.Value = cty.ObjectVal(values)
	return n, n.withinLimits()
}

func newList(at hcl.Range, items []*Node) (*Node, hcl.Diagnostics) {
	n := &Node{At: at, Items: items}
	values := make([]cty.Value, len(items))
	for i, item := range items {
		values[i] = item.Value
		n.grow(item)
	}
	n.Value = cty.TupleVal(values)
	return n, n.withinLimits()
}

func (n *Node) grow(child *Node) {
	n.size += child.size + 1
	n.depth = max(n.depth, child.depth+1)
}

func (n *Node) withinLimits() hcl.Diagnostics {
	if n.size > maxSize || n.depth > MaxDepth {
		return tooLarge(n.At)
	}
	return nil
}

const beyondLimits = "Value too large"

// Inspect refuses text that is too large or too deep for another parser to be given. Other faults it leaves to that
// one. It returns how the strings that escapes spell in it would be changed.
func Inspect(text string) (verbatim.Changes, error) {
	file := hcltext.File{Text: text}
	root, diags := parseJSON(file)
	if diags != nil && diags[0].Summary != beyondLimits {
		root, diags = parseYAML(file)
	}
	switch {
	case diags != nil && diags[0].Summary == beyondLimits:
		return nil, errors.New(strings.TrimSuffix(diags[0].Detail, "."))
	case !strings.Contains(text, `\`):
		return nil, nil
	case json.Valid([]byte(text)):
		return verbatim.InJSON([]byte(text)), nil
	}
	changes := verbatim.Changes{}
	root.addChanges(changes)
	return changes, nil
}

func (n *Node) addChanges(changes verbatim.Changes) {
	if n == nil {
		return
	}
	maps.Copy(changes, verbatim.In(n.Text))
	for _, entry := range n.Entries {
		maps.Copy(changes, verbatim.In(entry.Key))
		entry.addChanges(changes)
	}
	for _, item := range n.Items {
		item.addChanges(changes)
	}
}

func tooLarge(at hcl.Range) hcl.Diagnostics {
	return hcltext.Error(at, beyondLimits, fmt.Sprintf("With its aliases followed, this has more than %d parts or %d "+
		"levels. Flatten it, and look for an alias inside its own anchor.", maxSize, MaxDepth))
}
