package edit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Document picks one document of a YAML file: by fields if it has any, and otherwise by position. Empty documents
// do not count.
type Document struct {
	position int
	fields   []field
}

// A field is a scalar that a document must have.
type field struct {
	path  []step
	value string
}

var errDocument = errors.New(`give the document's position, from 0, or the text, number or bool that some of its ` +
	`keys have, as in { kind = "Service", "metadata.name" = "web" }`)

// UnmarshalJSON implements json.Unmarshaler.
func (d *Document) UnmarshalJSON(data []byte) error {
	*d = Document{}
	n := jsonNode(data)
	if n.Kind == yaml.MappingNode {
		return d.addFields(nil, n)
	}
	position, err := strconv.Atoi(n.Value)
	if err != nil || position < 0 {
		return errDocument
	}
	d.position = position
	return nil
}

func (d *Document) addFields(path []step, n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode && !isNull(n) {
		d.fields = append(d.fields, field{path, n.Value})
		return nil
	}
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
		return errDocument
	}
	for _, entry := range entries(n) {
		k, err := parseKey(entry[0].Value)
		if err != nil {
			return err
		}
		if err := d.addFields(slices.Concat(path, k.path), entry[1]); err != nil {
			return err
		}
	}
	return nil
}

func (d Document) picks(position int, root *yaml.Node) bool {
	if len(d.fields) == 0 {
		return position == d.position
	}
	return !slices.ContainsFunc(d.fields, func(f field) bool {
		n, rest := descend(root, f.path)
		return len(rest) > 0 || isNull(n) || n.Kind != yaml.ScalarNode || n.Value != f.value
	})
}

// YAMLDocument is [YAML] for one document of a file that may have several.
func YAMLDocument(src []byte, d Document, e Edits) ([]byte, []Change, error) {
	return e.run(streamFormat{d}, src)
}

type streamFormat struct{ Document }

// A section is the part of a file that holds one document.
type section struct {
	start, end int
	root       *yaml.Node
}

// alone returns the section's text behind blank lines, so that errors count lines as the file does.
func (s section) alone(text string) (padding, padded string) {
	padding = strings.Repeat("\n", lineNumber(text, s.start)-1)
	return padding, padding + text[s.start:s.end]
}

// documentStart finds a marker with its directives. No scalar can hold a line that starts with the marker.
var documentStart = regexp.MustCompile(`(?m)(?:^%(?:YAML|TAG)[ \t].*\n(?:[ \t]*(?:#.*)?\n)*)*^---(?:[ \t]|$)`)

func splitStream(text string) ([]section, error) {
	starts := []int{0}
	for _, marker := range documentStart.FindAllStringIndex(text, -1) {
		starts = append(starts, marker[0])
	}
	starts = append(starts, len(text))
	var sections []section
	for i, start := range starts[:len(starts)-1] {
		s := section{start: start, end: starts[i+1]}
		if body, marked := strings.CutPrefix(text[s.start:s.end], "---\n"); marked && json.Valid([]byte(body)) {
			s.start = s.end - len(body) // so that it stays JSON
		}
		d, err := parseYAML(text[s.start:s.end])
		if err != nil {
			_, padded := s.alone(text)
			_, located := parseYAML(padded)
			return nil, cmp.Or(located, err)
		}
		s.root = d.root
		if s.root != nil {
			sections = append(sections, s)
		}
	}
	return sections, nil
}

// pick returns the file's documents, and which of them is meant.
func (f streamFormat) pick(text string) ([]section, int, error) {
	sections, err := splitStream(text)
	if err != nil {
		return nil, 0, err
	}
	found := -1
	for i, s := range sections {
		if !f.picks(i, s.root) {
			continue
		}
		if found >= 0 {
			return nil, 0, fmt.Errorf("the documents at lines %d and %d both match: give document more keys, "+
				"or a position", lineNumber(text, sections[found].start), lineNumber(text, s.start))
		}
		found = i
	}
	if found < 0 {
		return nil, 0, fmt.Errorf("no document matches, of %d in the file: check document against it. "+
			"Positions count from 0, and no document is created", len(sections))
	}
	return sections, found, nil
}

func (f streamFormat) get(text string, k key) (*string, error) {
	sections, i, err := f.pick(text)
	if err != nil {
		return nil, err
	}
	_, padded := sections[i].alone(text)
	return yamlFormat{}.get(padded, k)
}

func (f streamFormat) apply(text string, o op) (string, error) {
	sections, i, err := f.pick(text)
	if err != nil {
		return "", err
	}
	s := sections[i]
	padding, padded := s.alone(text)
	changed, err := yamlFormat{}.apply(padded, o)
	if err != nil || changed == padded {
		return text, err
	}
	want, err := parseYAML(changed)
	if err != nil {
		return "", err
	}
	if want.root == nil || !f.picks(i, want.root) {
		return "", errors.New("after this change the document would not be found again: " +
			"pick it by a key that the step leaves alone, and leave a key in it")
	}
	sections[i].root = want.root
	edited := splice(text, s.start, s.end, strings.TrimPrefix(changed, padding))
	return choose([]string{edited}, func(candidate string) bool {
		got, err := splitStream(candidate)
		return err == nil && slices.EqualFunc(got, sections, func(a, b section) bool {
			return canonical(a.root) == canonical(b.root)
		})
	})
}
