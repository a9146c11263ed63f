package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// A field is the way to a value in an object, such as spec.containers[0].env["name=A"].value.
// In all that follows, a nil value is one that is absent.
type field []segment

// segment is a key of a map, a position in a list, or the item of a list whose key has a value.
type segment struct {
	key, value string
	position   int
	inList     bool
}

func parseField(text string) (f field, err error) {
	traversal, diags := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil, fmt.Errorf(`%q is not the key of a field. Write it as in spec.containers[0].env["name=A"].value`,
			text)
	}
	for _, part := range traversal {
		var s segment
		switch part := part.(type) {
		case hcl.TraverseRoot:
			s.key = part.Name
		case hcl.TraverseAttr:
			s.key = part.Name
		case hcl.TraverseIndex:
			if part.Key.Type() == cty.String {
				s.key, s.value, s.inList = strings.Cut(part.Key.AsString(), "=")
			} else {
				position, _ := part.Key.AsBigFloat().Int64()
				s.position = int(position)
				s.inList = true
			}
		}
		f = append(f, s)
	}
	return f, nil
}

type (
	jsonMap  = map[string]json.RawMessage
	jsonList = []json.RawMessage
)

// as returns the zero value for a value of another sort.
func as[T jsonMap | jsonList](value json.RawMessage) (decoded T) {
	_ = json.Unmarshal(value, &decoded)
	return decoded
}

func encode[T jsonMap | jsonList | string](value T) json.RawMessage {
	encoded, _ := json.Marshal(value) // its parts are valid JSON
	return encoded
}

func absent(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// plain is a string as it is, and any other value as JSON.
func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil || value == nil {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // it is valid
	return compact.String()
}

func equal(a, b json.RawMessage) bool {
	switch {
	case absent(a) || absent(b):
		return absent(a) && absent(b)
	case a[0] == '{' && b[0] == '{':
		return maps.EqualFunc(as[jsonMap](a), as[jsonMap](b), equal)
	case a[0] == '[' && b[0] == '[':
		return slices.EqualFunc(as[jsonList](a), as[jsonList](b), equal)
	}
	return (a[0] == '"') == (b[0] == '"') && plain(a) == plain(b)
}

func (s segment) find(list jsonList) int {
	if s.key != "" {
		return slices.IndexFunc(list, func(item json.RawMessage) bool {
			return plain(as[jsonMap](item)[s.key]) == s.value
		})
	} else if s.position < len(list) {
		return s.position
	}
	return -1
}

func (f field) get(value json.RawMessage) json.RawMessage {
	for _, s := range f {
		if !s.inList {
			value = as[jsonMap](value)[s.key]
		} else if list := as[jsonList](value); s.find(list) >= 0 {
			value = list[s.find(list)]
		} else {
			return nil
		}
	}
	if absent(value) {
		return nil
	}
	return value
}

// depth is how many of the field's segments an object has.
func (f field) depth(object json.RawMessage) int {
	n := len(f)
	for n > 0 && f[:n].get(object) == nil {
		n--
	}
	return n
}

// set returns parent with the field changed, and with whatever was missing on the way to it.
func (f field) set(parent, value json.RawMessage) (json.RawMessage, error) {
	if len(f) == 0 {
		return value, nil
	}
	if absent(value) && f.get(parent) == nil {
		return parent, nil
	}
	s, old := f[0], f[:1].get(parent)
	if opens := map[bool]byte{false: '{', true: '['}[s.inList]; !absent(parent) && parent[0] != opens {
		return nil, fmt.Errorf(`the key does not fit the object, which has %.40s there. `+
			`An item of a list is [0] or ["name=A"]`, parent)
	}
	if old == nil && s.inList {
		if s.key == "" {
			return nil, fmt.Errorf("the list has no item %d", s.position)
		}
		old = encode(jsonMap{s.key: encode(s.value)})
	}
	child, err := f[1:].set(old, value)
	if err != nil {
		return nil, err
	}
	if !s.inList {
		entries := jsonMap{}
		maps.Copy(entries, as[jsonMap](parent))
		entries[s.key] = child
		if absent(child) {
			delete(entries, s.key)
		}
		return encode(entries), nil
	}
	switch list := as[jsonList](parent); {
	case s.find(list) < 0:
		return encode(append(list, child)), nil
	case absent(child):
		return encode(slices.Delete(list, s.find(list), s.find(list)+1)), nil
	default:
		list[s.find(list)] = child
		return encode(list), nil
	}
}

// prune removes what set had to make on the way to the field, from below depth, as far as it is now empty.
func (f field) prune(object json.RawMessage, depth int) json.RawMessage {
	for n := len(f) - 1; n > depth; n-- {
		value, s := f[:n].get(object), f[n-1]
		if string(value) == "{}" || string(value) == "[]" ||
			(s.inList && equal(value, encode(jsonMap{s.key: encode(s.value)}))) {
			object, _ = f[:n].set(object, nil) // it fits, since it was found
		}
	}
	return object
}
