package ansible

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/document"
)

var (
	jinja     = regexp.MustCompile(`\{[{%#]`)
	reference = regexp.MustCompile(`\{\{\s*([A-Za-z_]\w*)\s*\}\}`)

	// ErrVaulted is wrapped by the error for a value that is encrypted, or refers to one that is.
	ErrVaulted = errors.New("is encrypted with Ansible Vault")
	errJinja   = errors.New("holds Jinja other than a plain {{ name }}")
	errLarge   = errors.New("grows too large when its Jinja is filled in")
	errDeep    = fmt.Errorf("holds Jinja that goes through more than %d variables", maxNesting)
)

// Filled is a variable with its references filled in.
type Filled struct {
	Value cty.Value
	Uses  []string // the variables that it refers to, directly or not
	Err   error    // why there is no Value, worded to follow the variable's name

	size  int // with all that was filled in
	depth int // of the longest chain of references
}

// Fill resolves the only Jinja that needs no Ansible: {{ name }}, for another variable of
// the host, inventory_hostname, inventory_hostname_short or, if dir is given, inventory_dir.
func (h Host) Fill(dir string) map[string]*Filled {
	short, _, _ := strings.Cut(h.Name, ".")
	f := &filler{Host: h, done: map[string]*Filled{}, builtin: map[string]string{"inventory_hostname": h.Name, "inventory_hostname_short": short, "inventory_dir": dir}}
	for _, name := range slices.Sorted(maps.Keys(h.Vars)) {
		f.variable(name)
	}
	return f.done
}

type filler struct {
	Host
	open    int // how many references are being followed
	builtin map[string]string
	done    map[string]*Filled
}

func (f *filler) variable(name string) *Filled {
	if known := f.done[name]; known != nil {
		return known
	}
	f.done[name] = &Filled{Err: errors.New("holds Jinja that refers to itself")}
	filled := &Filled{Value: f.Vars[name].Value, size: f.Vars[name].size}
	if !isPlain(filled.Value) {
		filled.Value, filled.Err = cty.Transform(filled.Value, func(_ cty.Path, part cty.Value) (cty.Value, error) {
			part, marks := part.Unmark()
			switch {
			case marks.Has(document.Vaulted):
				return part, ErrVaulted
			case marks.Has(document.Unsafe) || part.Type() != cty.String:
				return part, nil
			}
			return f.template(part.AsString(), filled)
		})
	}
	f.done[name] = filled
	return filled
}

func isPlain(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.IsMarked() || (part.Type() == cty.String && jinja.MatchString(part.AsString())) {
			return false
		}
	}
	return true
}

// template keeps the type of a variable whose reference is the whole text.
func (f *filler) template(text string, into *Filled) (cty.Value, error) {
	if jinja.MatchString(reference.ReplaceAllString(text, " ")) {
		return cty.NilVal, errJinja
	}
	var out strings.Builder
	end := 0
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		value, err := f.lookUp(text[at[2]:at[3]], into)
		if err != nil || at[1]-at[0] == len(text) {
			return value, err
		}
		word, ok := Text(value)
		if !ok {
			return cty.NilVal, errors.New("holds Jinja that puts a list, a map, a fraction or a boolean into text")
		}
		out.WriteString(text[end:at[0]] + word)
		end = at[1]
	}
	return cty.StringVal(out.String() + text[end:]), nil
}

func (f *filler) lookUp(name string, into *Filled) (cty.Value, error) {
	const largest = 100_000
	if text := f.builtin[name]; text != "" {
		return cty.StringVal(text), nil
	}
	if _, set := f.Vars[name]; !set {
		return cty.NilVal, fmt.Errorf("holds Jinja that needs %s, which the inventory does not set", name)
	}
	if f.open >= maxNesting {
		return cty.NilVal, errDeep
	}
	f.open++
	other := f.variable(name)
	f.open--
	if into.depth = max(into.depth, other.depth+1); into.depth > maxNesting {
		return cty.NilVal, errDeep
	}
	into.Uses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(into.Uses, other.Uses, []string{name}))))
	if into.size += other.size; other.Err == nil && (into.size > largest || f.values.add(other.size+len(into.Uses), f.At) != nil) {
		return cty.NilVal, errLarge
	}
	return other.Value, other.Err
}

// Text returns a string, or a whole number as one.
func Text(value cty.Value) (string, bool) {
	switch {
	case value.IsNull():
	case value.Type() == cty.String:
		return value.AsString(), true
	case value.Type() == cty.Number && value.AsBigFloat().IsInt():
		return value.AsBigFloat().Text('f', 0), true
	}
	return "", false
}
