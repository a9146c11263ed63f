package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

type yamlParser struct {
	file    string
	anchors map[*yaml.Node]*Node // nil while one is being read
}

func parseYAML(file hcltext.File) (*Node, hcl.Diagnostics) {
	decoder := yaml.NewDecoder(strings.NewReader(file.Text + finalNewline(file.Text)))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, hcltext.Error(Line(file.Name, second.Line), "Several YAML documents",
			"A second document starts here. Remove the line of dashes, or what follows it.")
	case !errors.Is(err, io.EOF):
		return nil, invalidYAML(file, err)
	case len(first.Content) == 0:
		return nil, nil
	}
	p := yamlParser{file: file.Name, anchors: map[*yaml.Node]*Node{}}
	return p.node(first.Content[0], false)
}

// finalNewline lets a block of text at the end of a file mean the same with or without one.
func finalNewline(text string) string {
	if strings.HasSuffix(text, "\n") {
		return ""
	}
	return "\n"
}

var (
	yamlError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	tabIndented = regexp.MustCompile(`(?m)^ *\t`)
)

func invalidYAML(file hcltext.File, err error) hcl.Diagnostics {
	line, cause := 0, err.Error()
	if parts := yamlError.FindStringSubmatch(cause); parts != nil {
		line, _ = strconv.Atoi(parts[1]) // 0 stands for none
		cause = parts[2]
	}
	if strings.HasPrefix(cause, "exceeded max depth") {
		return tooLarge(Line(file.Name, line))
	}
	if strings.HasPrefix(cause, "unknown anchor") { // its name may be a password that starts with a star
		cause = "a value starts with * and names no anchor"
	}
	detail := fmt.Sprintf("At or after this line: %s. "+
		"Check the indentation, and put quotes around a value that starts with a sign, such as {{ or *.", cause)
	tab := tabIndented.FindStringIndex(file.Text)
	if tab != nil &&
		(strings.Contains(cause, "tab") || strings.Contains(cause, "cannot start any token")) {
		line = 1 + strings.Count(file.Text[:tab[0]], "\n")
		detail = "This line is indented with a tab, which YAML forbids. Use spaces."
	}
	return hcltext.Error(Line(file.Name, line), "Invalid YAML", detail)
}

func (p yamlParser) node(y *yaml.Node, unsafe bool) (n *Node, diags hcl.Diagnostics) {
	at := Line(p.file, y.Line)
	if y.Kind == yaml.AliasNode {
		n = p.anchors[y.Alias]
		if n == nil {
			return nil, tooLarge(at)
		}
		return n, nil
	}
	if y.Anchor != "" {
		defer func() { p.anchors[y] = n }()
	}
	unsafe = unsafe || y.Tag == "!unsafe"
	if y.Kind == yaml.ScalarNode {
		return scalar(at, y, unsafe)
	}
	items := make([]*Node, len(y.Content))
	for i, child := range y.Content {
		items[i], diags = p.node(child, unsafe)
		if diags != nil {
			return nil, diags
		}
	}
	if y.Kind == yaml.SequenceNode {
		return newList(at, items)
	}
	return mapping(at, y, items)
}

// mapping takes keys and values in turn. Merged entries come first, so that the map's own win.
func mapping(at hcl.Range, y *yaml.Node, items []*Node) (*Node, hcl.Diagnostics) {
	var merged, own []Entry
	for i := 0; i < len(items); i += 2 {
		key, value := items[i], items[i+1]
		switch {
		case key.IsMap() || key.IsList():
			return nil, hcltext.Error(key.At, "Invalid YAML",
				"A key here is a map or a list. Put quotes around what starts with {{ or [.")
		case y.Content[i].Tag != "!!merge":
			own = append(own, Entry{key.Text, key.At, value})
		case value.IsList():
			for _, source := range slices.Backward(value.Items) {
				merged = append(merged, source.Entries...)
			}
		default:
			merged = append(merged, value.Entries...)
		}
	}
	return newMap(at, append(merged, own...))
}

func scalar(at hcl.Range, y *yaml.Node, unsafe bool) (*Node, hcl.Diagnostics) {
	n := &Node{At: at, Text: y.Value, Value: cty.StringVal(y.Value)}
	switch {
	case y.Tag == "!vault" || y.Tag == "!vault-encrypted":
		n.Value = n.Value.Mark(Vaulted)
		return n, nil
	case y.Style == 0 || slices.Contains([]string{"!!int", "!!float", "!!bool", "!!null"}, y.Tag):
		n.Value = plain(y.Value)
	case y.Tag != "!!str" && y.Tag != "!unsafe":
		return nil, hcltext.Error(at, "Unknown YAML tag",
			"Of the values that start with !, only !vault and !unsafe are known. Put quotes around this one.")
	}
	if unsafe && n.Value.Type() == cty.String {
		n.Value = n.Value.Mark(Unsafe)
	}
	return n, nil
}
