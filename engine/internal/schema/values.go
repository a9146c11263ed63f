package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// New returns a pointer to a fresh struct that holds the defaults.
func (s *Spec) New() reflect.Value {
	instance := reflect.New(s.prototype.Type())
	instance.Elem().Set(s.prototype)
	return instance
}

// Default returns what an argument is if it is left out, unless that is nothing.
func (s *Spec) Default(f Field) (cty.Value, bool) {
	field := s.prototype.FieldByIndex(f.index)
	encoded, err := json.Marshal(field.Interface())
	var value ctyjson.SimpleJSONValue
	ok := !field.IsZero() && err == nil && value.UnmarshalJSON(encoded) == nil
	return value.Value, ok
}

// Set stores an unmarked value in the field of instance. Null leaves the
// default, and a value that is not wholly known is only checked for its type.
func (f Field) Set(instance reflect.Value, value cty.Value) error {
	value, err := convert.Convert(value, f.Type)
	switch {
	case err != nil || !value.IsWhollyKnown():
		return err
	case value.IsNull() && f.Required:
		return errors.New("it must not be null")
	case value.IsNull():
		return nil
	case len(f.Words) > 0 && !slices.Contains(f.Words, value.AsString()):
		return fmt.Errorf("it cannot be %q.%s", value.AsString(), hcltext.Suggest(value.AsString(), f.Words))
	case f.Type.IsCollectionType() && f.Type.ElementType() == cty.String &&
		slices.ContainsFunc(value.AsValueSlice(), cty.Value.IsNull):
		return errors.New("it must not hold null")
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return err
	}
	// Decoding into a new value keeps a default map or slice from being shared.
	field := instance.Elem().FieldByIndex(f.index)
	decoded := reflect.New(field.Type())
	if err := json.Unmarshal(encoded, decoded.Interface()); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return fmt.Errorf("it must be %s", describe(mismatch.Type))
		}
		return err
	}
	field.Set(decoded.Elem())
	return nil
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Map, reflect.Struct:
		return "a map"
	case reflect.Slice:
		return "a list"
	}
	return "a " + t.Kind().String()
}

// Outputs holds the JSON form of each output, by name.
type Outputs map[string]json.RawMessage

// Read returns the outputs of instance.
func (s *Spec) Read(instance reflect.Value) (Outputs, error) {
	outputs := Outputs{}
	for _, field := range s.Outputs {
		encoded, err := json.Marshal(instance.Elem().FieldByIndex(field.index).Interface())
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", field.Name, err)
		}
		outputs[field.Name] = encoded
	}
	return outputs, nil
}

// Fill is the reverse of Read. An output that is missing stays as it is.
func (s *Spec) Fill(instance reflect.Value, outputs Outputs) error {
	for _, field := range s.Outputs {
		if encoded, ok := outputs[field.Name]; ok {
			err := json.Unmarshal(encoded,
				instance.Elem().FieldByIndex(field.index).Addr().Interface())
			if err != nil {
				return fmt.Errorf("output %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// Split parts the outputs that are never a secret from the others.
func (s *Spec) Split(outputs Outputs) (public, others Outputs) {
	public = Outputs{}
	others = Outputs{}
	for _, field := range s.Outputs {
		if field.Public {
			public[field.Name] = outputs[field.Name]
		} else {
			others[field.Name] = outputs[field.Name]
		}
	}
	return public, others
}

// Changes returns how [Outputs.Value] changes their text, in a map that the caller owns.
func (o Outputs) Changes() verbatim.Changes {
	all := verbatim.Changes{}
	for _, encoded := range o {
		maps.Copy(all, verbatim.InJSON(encoded))
	}
	return all
}

// Value returns the outputs as an object of type ty. An output that is missing
// is null, and a null list or map is an empty one.
func (o Outputs) Value(ty cty.Type) (cty.Value, error) {
	attributes := map[string]cty.Value{}
	for name, attributeType := range ty.AttributeTypes() {
		attributes[name] = cty.NullVal(attributeType)
		if encoded, ok := o[name]; ok {
			value, err := ctyjson.Unmarshal(encoded, attributeType)
			if err != nil {
				return cty.NilVal, fmt.Errorf("output %s: %w", name, err)
			}
			attributes[name] = value
		}
	}
	return cty.Transform(cty.ObjectVal(attributes), func(_ cty.Path, value cty.Value) (cty.Value, error) {
		switch ty := value.Type(); {
		case value.IsNull() && ty.IsListType():
			return cty.ListValEmpty(ty.ElementType()), nil
		case value.IsNull() && ty.IsMapType():
			return cty.MapValEmpty(ty.ElementType()), nil
		}
		return value, nil
	})
}
