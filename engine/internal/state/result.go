package state

import (
	"encoding/json"
	"maps"
	"strconv"
	"sync/atomic"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Result is what one instance of a block exposes to later expressions.
type Result struct {
	Outputs     schema.Outputs `json:"outputs,omitempty"`
	Changed     bool           `json:"changed,omitempty"`
	OK          bool           `json:"ok,omitempty"`
	Skipped     bool           `json:"skipped,omitempty"`
	Empty       bool           `json:"empty,omitempty"`       // stands for a for_each with no keys
	Sensitive   bool           `json:"sensitive,omitempty"`   // the outputs are in Secret
	Fingerprint string         `json:"fingerprint,omitempty"` // of sensitive data
	// Arguments, of a step or a check, is the digest of what it was given, less any secret.
	Arguments string `json:"arguments,omitempty"`
	// Kept names the private value on Via that holds the outputs, which are then in Secret too.
	Kept string `json:"kept,omitempty"`
	Via  string `json:"via,omitempty"`

	Secret  schema.Outputs `json:"-"`
	Private bool           `json:"-"` // the outputs in Secret are private, and not declared to be sensitive
	Hidden  bool           `json:"-"` // and some part of them is worth hiding
	Unknown bool           `json:"-"` // in a plan
	Final   bool           `json:"-"` // the instance need not run again
	Seq     int            `json:"-"` // of a step, the record in which it was seen to be done

	// decoded spares each lookahead the decoding of the outputs. Copies of a stored result share it.
	decoded *atomic.Pointer[decodedResult]
}

type decodedResult struct {
	value   cty.Value
	changes verbatim.Changes
}

// TextChanges returns how the text of the outputs differs from that of their values.
func (r Result) TextChanges() verbatim.Changes {
	if r.decoded != nil {
		if known := r.decoded.Load(); known != nil {
			return known.changes
		}
	}
	all := r.Outputs.Changes()
	maps.Copy(all, r.Secret.Changes())
	return all
}

// Value returns the result as expressions see it, with marks on its secrets.
func (r Result) Value(ty cty.Type) (cty.Value, error) {
	if r.decoded == nil {
		return r.decode(ty)
	}
	if known := r.decoded.Load(); known != nil && known.value.Type().Equals(ty) {
		return known.value, nil
	}
	value, err := r.decode(ty)
	if err == nil {
		r.decoded.Store(&decodedResult{value, r.TextChanges()})
	}
	return value, err
}

func (r Result) decode(ty cty.Type) (cty.Value, error) {
	if r.Unknown && r.Hidden {
		return cty.UnknownVal(ty).Mark(playbook.Private), nil
	}
	if r.Unknown {
		return cty.UnknownVal(ty), nil
	}
	outputs := schema.Outputs{}
	maps.Copy(outputs, r.Outputs)
	maps.Copy(outputs, r.Secret)
	outputs["changed"] = json.RawMessage(strconv.FormatBool(r.Changed))
	outputs["ok"] = json.RawMessage(strconv.FormatBool(r.OK))
	value, err := outputs.Value(ty)
	if err != nil || len(r.Secret) == 0 || (r.Private && !r.Hidden) {
		return value, err
	}
	mark := playbook.Sensitive
	if r.Private {
		mark = playbook.Private
	}
	attributes := value.AsValueMap()
	for name := range r.Secret {
		attributes[name] = attributes[name].Mark(mark)
	}
	return cty.ObjectVal(attributes), nil
}
