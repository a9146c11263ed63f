package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

type verb int

const (
	set verb = iota
	unset
	add
	remove
)

// An op is the smallest edit: one value or one item of one key.
type op struct {
	key       key
	verb      verb
	value     json.RawMessage // to set
	item      string          // to add or remove
	separator string
	adds      bool // the key has items to add, so a lone YAML scalar is a list of one
}

var errNoSeparator = errors.New(`the value is a string, not a list: give a separator, such as ",", to edit it as one`)

func (e Edits) ops(k key) ([]op, error) {
	var ops []op
	plan := func(v verb, item string) {
		ops = append(ops, op{k, v, e.Set[k.name], item, e.Separator, len(e.Add[k.name]) > 0})
	}
	switch value, ok := e.Set[k.name]; {
	case !ok:
	case !json.Valid(value):
		return nil, errors.New("the value is not valid JSON")
	case string(bytes.TrimSpace(value)) == "null":
		plan(unset, "")
	default:
		plan(set, "")
	}
	for _, item := range e.Add[k.name] {
		if slices.Contains(e.Remove[k.name], item) {
			return nil, errors.New("an item is both added and removed: drop it from one list")
		}
		if !utf8.ValidString(item) {
			return nil, errors.New("an item is not valid UTF-8")
		}
		plan(add, item)
	}
	for _, item := range e.Remove[k.name] {
		plan(remove, item)
	}
	return ops, nil
}

// onValue returns what o makes of a string, where nil means absent.
func (o op) onValue(old *string) (*string, error) {
	switch {
	case o.verb == unset:
		return nil, nil
	case o.verb == set:
		text, err := o.text()
		return &text, err
	case o.separator == "":
		return nil, errNoSeparator
	case !slices.Equal(splitList(o.item, o.separator).items(), []string{o.item}):
		return nil, errors.New("an item is empty, has space around it or holds the separator: " +
			"give each item on its own")
	case o.verb == add && old == nil:
		return &o.item, writable(o.item)
	case o.verb == add:
		return new(splitList(*old, o.separator).with(o.item)), writable(o.item)
	case old == nil:
		return nil, nil
	}
	text, err := splitList(*old, o.separator).without(o.item)
	return &text, err
}

// text returns the value to set as a string.
func (o op) text() (string, error) {
	var items []json.RawMessage
	if json.Unmarshal(o.value, &items) != nil {
		items = []json.RawMessage{o.value}
	} else if o.separator == "" {
		return "", errors.New(`the value must be text: give a separator, such as ",", to join the list`)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		item = bytes.TrimSpace(item)
		switch item[0] {
		case '{', '[', 'n':
			return "", errors.New("the value must be a string, number or bool, or a list of those")
		case '"':
			if err := json.Unmarshal(item, &texts[i]); err != nil {
				return "", err
			}
		default:
			texts[i] = string(item)
		}
	}
	text := strings.Join(texts, o.separator)
	return text, writable(text)
}

// A list is a string seen as items. Space around a separator is not part of
// an item.
type list struct {
	text, separator string
	spans           [][2]int
}

func splitList(text, separator string) list {
	between := `\s+`
	if mark := strings.TrimSpace(separator); mark != "" {
		between = `\s*` + regexp.QuoteMeta(mark) + `\s*|^\s+|\s+$`
	}
	l, start := list{text: text, separator: separator}, 0
	for _, gap := range append(regexp.MustCompile(between).FindAllStringIndex(text, -1), []int{len(text), len(text)}) {
		if gap[0] > start {
			l.spans = append(l.spans, [2]int{start, gap[0]})
		}
		start = gap[1]
	}
	return l
}

func (l list) items() []string {
	items := make([]string, len(l.spans))
	for i, span := range l.spans {
		items[i] = l.text[span[0]:span[1]]
	}
	return items
}

func (l list) with(item string) string {
	n := len(l.spans)
	if n == 0 {
		return item
	}
	if slices.Contains(l.items(), item) {
		return l.text
	}
	gap, end := l.separator, l.spans[n-1][1]
	if n > 1 && gap != " " && l.text[l.spans[n-2][1]:l.spans[n-1][0]] == gap+" " {
		gap += " "
	}
	return splice(l.text, end, end, gap+item)
}

// without drops the first occurrence of item.
func (l list) without(item string) (string, error) {
	switch i := slices.Index(l.items(), item); {
	case i > 0:
		return splice(l.text, l.spans[i-1][1], l.spans[i][1], ""), nil
	case i == 0 && len(l.spans) > 1:
		return splice(l.text, l.spans[0][0], l.spans[1][0], ""), nil
	case i == 0:
		return "", nil
	}
	if slices.ContainsFunc(l.items(), func(held string) bool { return mayExpandTo(held, item) }) {
		return "", errors.New("the item to remove may come from a variable or specifier in the list: " +
			"edit that variable, or set the whole value")
	}
	return l.text, nil
}
