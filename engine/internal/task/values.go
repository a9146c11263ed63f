package task

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Evaluator sees the results as they are now.
func (v View) Evaluator() *playbook.Evaluator {
	var e *playbook.Evaluator
	e = playbook.NewEvaluator(v.Inputs, func(b *playbook.Block) (cty.Value, error) {
		if v.Fetch != nil && !v.Fetch(b) {
			return cty.UnknownVal(b.ValueType()), nil
		}
		value, err := v.valueOf(b)
		e.NoteChanges(b, v.textChanges(b))
		return value, err
	}, v.Secrets.Learn)
	return e
}

func (v View) textChanges(b *playbook.Block) verbatim.Changes {
	all := verbatim.Changes{}
	for _, r := range v.State.Of(b.Address()).Results {
		maps.Copy(all, r.TextChanges())
	}
	return all
}

// valueOf is what a reference to a block yields: its results by host, then by key.
func (v View) valueOf(b *playbook.Block) (cty.Value, error) {
	ty := b.ResultType()
	byHost := map[string]map[string]cty.Value{}
	for at, r := range v.State.Of(b.Address()).Results {
		if byHost[at.Host] == nil {
			byHost[at.Host] = map[string]cty.Value{}
		}
		if r.Empty {
			continue
		}
		value, err := r.Value(ty)
		if err != nil {
			return cty.NilVal, err
		}
		byHost[at.Host][v.realKey(b, at)] = value
	}

	values := map[string]cty.Value{}
	for host, byKey := range byHost {
		values[host] = byKey[""]
		if b.ForEach != nil {
			values[host] = mapOf(byKey, ty)
		}
	}
	if b.PerHost() {
		return mapOf(values, b.ValueType().ElementType()), nil
	}
	if value, ok := values[""]; ok {
		return value, nil
	}
	return cty.NullVal(b.ValueType()), nil
}

func mapOf(values map[string]cty.Value, element cty.Type) cty.Value {
	if len(values) == 0 {
		return cty.MapValEmpty(element)
	}
	return cty.MapVal(values)
}

// KnownLater stands in a text for a value that a plan does not know.
const KnownLater = "(known during apply)"

// Outputs evaluates those of the playbook.
func (v View) Outputs() ([]state.Output, error) {
	var all []state.Output
	e := v.Evaluator()
	for _, output := range v.Root.Outputs {
		value, diags := e.Output(v.Root, output)
		if diags.HasErrors() {
			return nil, diags
		}
		all = append(all, Show(output.Name, value))
	}
	return all, nil
}

// Show returns a value as text, unless it is marked as sensitive or is not known.
func Show(name string, value cty.Value) state.Output {
	value, marks := value.UnmarkDeep()
	switch {
	case marks.Has(playbook.Sensitive):
		return state.Output{Name: name, Value: secret.Hidden}
	case !value.IsWhollyKnown():
		return state.Output{Name: name, Unknown: true}
	}
	return state.Output{Name: name, Value: Text(value)}
}

// Text is a string as it is, and any other known value as JSON.
func Text(value cty.Value) string {
	if value.Type() == cty.String && !value.IsNull() {
		return value.AsString()
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return value.GoString() // infinity has no JSON
	}
	return string(encoded)
}

// ArgumentsDigest tells whether a block means the same as when it ran. It leaves secrets out.
func (p *Program) ArgumentsDigest(t *Task) string {
	texts := []string{t.Decl.Kind, t.Via}
	for _, name := range slices.Sorted(maps.Keys(t.Arguments)) {
		text := secret.Hidden
		if value := t.Arguments[name]; !value.ContainsMarked() && value.IsWhollyKnown() {
			text = p.Secrets.ForDigest(Text(value))
		}
		texts = append(texts, name, text)
	}
	return digest.Of(texts)
}
