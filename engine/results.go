package engine

import (
	"encoding/json"
	"maps"
	"strconv"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// evaluator sees the walk's results as they are now.
func (w *walk) evaluator() *playbook.Evaluator {
	var e *playbook.Evaluator
	e = playbook.NewEvaluator(w.inputs, func(b *playbook.Block) (cty.Value, error) {
		value, err := w.valueOf(b)
		e.NoteChanges(b, w.changesTo(b))
		return value, err
	}, w.secrets.learn)
	return e
}

// changesTo returns how the text of a block's results differs from that of their values.
func (w *walk) changesTo(b *playbook.Block) verbatim.Changes {
	all := verbatim.Changes{}
	for _, r := range w.state.of(b.Address()).results {
		maps.Copy(all, r.changes())
	}
	return all
}

// valueOf is what a reference to a block yields: its results by host, then by key.
func (w *walk) valueOf(b *playbook.Block) (cty.Value, error) {
	ty := b.ResultType()
	byHost := map[string]map[string]cty.Value{}
	for at, r := range w.state.of(b.Address()).results {
		if byHost[at.host] == nil {
			byHost[at.host] = map[string]cty.Value{}
		}
		if r.Empty {
			continue
		}
		value, err := r.value(ty)
		if err != nil {
			return cty.NilVal, err
		}
		byHost[at.host][w.realKey(b, at)] = value
	}

	values := map[string]cty.Value{}
	for host, byKey := range byHost {
		if values[host] = byKey[""]; b.ForEach != nil {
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

type decodedResult struct {
	value   cty.Value
	changes verbatim.Changes
}

func (r result) changes() verbatim.Changes {
	if r.decoded != nil {
		if known := r.decoded.Load(); known != nil {
			return known.changes
		}
	}
	all := r.Outputs.Changes()
	maps.Copy(all, r.secret.Changes())
	return all
}

func (r result) value(ty cty.Type) (cty.Value, error) {
	if r.decoded == nil {
		return r.decode(ty)
	}
	if known := r.decoded.Load(); known != nil && known.value.Type().Equals(ty) {
		return known.value, nil
	}
	value, err := r.decode(ty)
	if err == nil {
		r.decoded.Store(&decodedResult{value, r.changes()})
	}
	return value, err
}

func (r result) decode(ty cty.Type) (cty.Value, error) {
	if r.unknown && r.hides {
		return cty.UnknownVal(ty).Mark(playbook.Private), nil
	}
	if r.unknown {
		return cty.UnknownVal(ty), nil
	}
	outputs := schema.Outputs{}
	maps.Copy(outputs, r.Outputs)
	maps.Copy(outputs, r.secret)
	outputs["changed"], outputs["ok"] = json.RawMessage(strconv.FormatBool(r.Changed)), json.RawMessage(strconv.FormatBool(r.OK))
	value, err := outputs.Value(ty)
	if err != nil || len(r.secret) == 0 || (r.private && !r.hides) {
		return value, err
	}
	attributes, mark := value.AsValueMap(), playbook.Sensitive
	if r.private {
		mark = playbook.Private
	}
	for name := range r.secret {
		attributes[name] = attributes[name].Mark(mark)
	}
	return cty.ObjectVal(attributes), nil
}

// resultOf reads a task's outputs. They are kept from the journal if the block
// says so, if data was looked up with a secret, if they hold one, or if they are private.
func (w *walk) resultOf(t *task) (*result, error) {
	outputs, err := t.block.Spec.Read(t.Kind)
	if err != nil {
		return nil, err
	}
	value, err := outputs.Value(t.block.ResultType())
	if err != nil {
		return nil, err
	}
	isData := t.block.Family == playbook.Data
	sensitive, private := t.block.Sensitive || (t.Declared && isData), t.isPrivate()
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.String && !part.IsNull() {
			sensitive = sensitive || w.secrets.declaredWithin(part.AsString(), 0)
			private = private || w.secrets.privateWithin(part.AsString())
		}
	}
	public, secret := t.block.Spec.Split(outputs)
	switch {
	case sensitive || (private && !isData):
		return &result{Sensitive: true, Outputs: public, secret: secret}, nil
	case private && !t.block.Public:
		return w.privateResult(t.block, public, secret)
	}
	return &result{Outputs: outputs}, nil
}
