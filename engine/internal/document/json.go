package document

import (
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// jsonParser exists because the YAML library refuses some JSON, such as surrogate pairs.
type jsonParser struct {
	*json.Decoder
	file         hcltext.File
	offset, line int
}

func parseJSON(file hcltext.File) (*Node, hcl.Diagnostics) {
	p := &jsonParser{Decoder: json.NewDecoder(strings.NewReader(file.Text)), file: file, line: 1}
	p.UseNumber()
	root, diags := p.node(0)
	if diags != nil {
		return nil, diags
	}
	if _, err := p.Token(); !errors.Is(err, io.EOF) {
		return nil, p.invalid()
	}
	return root, nil
}

func (p *jsonParser) here() hcl.Range {
	offset := int(p.InputOffset())
	p.line += strings.Count(p.file.Text[p.offset:offset], "\n")
	p.offset = offset
	return Line(p.file.Name, p.line)
}

func (p *jsonParser) invalid() hcl.Diagnostics {
	return hcltext.Error(p.here(), "Invalid JSON", "The file starts as JSON does, and is not JSON from here on. "+
		"Look for a missing quote or comma, or write it again if it was cut short.")
}

func (p *jsonParser) node(depth int) (*Node, hcl.Diagnostics) {
	token, err := p.Token()
	if err != nil {
		return nil, p.invalid()
	}
	n := Null(p.here())
	switch token := token.(type) {
	case string:
		n.Text = token
		n.Value = cty.StringVal(token)
	case bool:
		n.Text = strconv.FormatBool(token)
		n.Value = cty.BoolVal(token)
	case json.Number:
		n.Text = token.String()
		n.Value = Number(n.Text)
		if n.Value == cty.NilVal {
			n.Value = cty.StringVal(n.Text)
		}
	case json.Delim:
		return p.collection(n.At, token == '{', depth+1)
	}
	return n, nil
}

func (p *jsonParser) collection(at hcl.Range, isMap bool, depth int) (*Node, hcl.Diagnostics) {
	if depth > MaxDepth {
		return nil, tooLarge(at)
	}
	var items []*Node
	for p.More() {
		item, diags := p.node(depth)
		if diags != nil {
			return nil, diags
		}
		items = append(items, item)
	}
	if _, err := p.Token(); err != nil {
		return nil, p.invalid()
	}
	if !isMap {
		return newList(at, items)
	}
	var entries []Entry
	for i := 0; i+1 < len(items); i += 2 {
		entries = append(entries, Entry{items[i].Text, items[i].At, items[i+1]})
	}
	if len(entries) == 1 && entries[0].IsScalar() {
		// These are the tags !vault and !unsafe, as Ansible writes them in JSON.
		if mark, ok := map[string]Mark{"__ansible_vault": Vaulted, "__ansible_unsafe": Unsafe}[entries[0].Key]; ok {
			return &Node{At: at, Text: entries[0].Text, Value: entries[0].Value.Mark(mark)}, nil
		}
	}
	return newMap(at, entries)
}
