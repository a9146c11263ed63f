package edit

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A jsonParser makes the tree that the YAML library would. That one refuses ordinary JSON, such as \/ and surrogate
// pairs.
type jsonParser struct {
	decoder              *json.Decoder
	text                 string
	offset, line, column int // of the latest node
}

// parseJSON takes only valid JSON.
func parseJSON(text string) *yaml.Node {
	p := &jsonParser{decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1, column: 1}
	p.decoder.UseNumber()
	return p.node()
}

func (p *jsonParser) node() *yaml.Node {
	p.advance()
	token, _ := p.decoder.Token() // the text is valid
	var n *yaml.Node
	switch token := token.(type) {
	case string:
		n = stringNode(token)
		n.Style = yaml.DoubleQuotedStyle
	case json.Delim:
		n = listNode()
		if token == '{' {
			n = mapNode()
		}
		n.Style = yaml.FlowStyle
	default:
		n = jsonNode(json.RawMessage(p.text[p.offset:p.decoder.InputOffset()]))
	}
	n.Line, n.Column = p.line, p.column
	if n.Kind != yaml.ScalarNode {
		for p.decoder.More() {
			n.Content = append(n.Content, p.node())
		}
		_, _ = p.decoder.Token() // the closing bracket
	}
	return n
}

// advance moves to the start of the next node.
func (p *jsonParser) advance() {
	start := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], " \t\n,:"))
	passed := p.text[p.offset:start]
	if breaks := yamlBreak.FindAllStringIndex(passed, -1); breaks != nil {
		p.line += len(breaks)
		p.column = 1
		passed = passed[breaks[len(breaks)-1][1]:]
	}
	p.offset = start
	p.column += utf8.RuneCountInString(passed)
}
