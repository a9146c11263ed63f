// Package schema derives a kind's arguments and outputs from its tagged struct,
// and moves values between that struct and HCL.
package schema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Field is one argument or output.
type Field struct {
	Name        string
	Type        cty.Type
	Required    bool
	Volatile    bool     // an output that changes by itself
	Public      bool     // an output that is never a secret
	Words       []string // the only values allowed, if any
	Doc         string
	CommandLine bool // given as a list, it shows in a process list
	index       []int
	goType      reflect.Type
}

// Spec describes a kind's struct.
type Spec struct {
	Arguments []Field
	Outputs   []Field
	prototype reflect.Value
}

// Of reads the tags of the struct that prototype points to. The prototype's
// field values are the defaults.
func Of(prototype reflect.Value) (*Spec, error) {
	if prototype.Kind() != reflect.Pointer || prototype.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a pointer to a struct", prototype.Type())
	}
	spec := &Spec{prototype: prototype.Elem()}
	for _, field := range reflect.VisibleFields(spec.prototype.Type()) {
		list, tag := &spec.Arguments, field.Tag.Get("arg")
		if out := field.Tag.Get("out"); out != "" {
			list, tag = &spec.Outputs, out
		}
		if tag == "" {
			continue
		}
		ty, err := typeOf(field.Type)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		name, option, _ := strings.Cut(tag, ",")
		*list = append(*list, Field{
			Name:     name,
			Type:     ty,
			Required: option == "required",
			Volatile: option == "volatile",
			Public:   option == "public",
			Words:    strings.Fields(field.Tag.Get("words")), Doc: field.Tag.Get("doc"), index: field.Index,
			CommandLine: field.Tag.Get("argv") != "",
			goType:      field.Type,
		})
	}
	return spec, nil
}

// OutputTypes returns the type of each output, in a map that the caller owns.
func (s *Spec) OutputTypes() map[string]cty.Type {
	types := map[string]cty.Type{}
	for _, field := range s.Outputs {
		types[field.Name] = field.Type.WithoutOptionalAttributesDeep()
	}
	return types
}

// typeOf gives the HCL type whose JSON form decodes into t.
func typeOf(t reflect.Type) (cty.Type, error) {
	switch pointer := reflect.PointerTo(t); {
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return cty.String, nil
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return cty.DynamicPseudoType, nil
	}
	switch t.Kind() {
	case reflect.String:
		return cty.String, nil
	case reflect.Bool:
		return cty.Bool, nil
	case reflect.Int, reflect.Int64, reflect.Float64:
		return cty.Number, nil
	case reflect.Pointer:
		return typeOf(t.Elem())
	case reflect.Struct:
		return objectOf(t)
	case reflect.Slice, reflect.Map:
		element, err := typeOf(t.Elem())
		switch {
		case err != nil || element.HasDynamicTypes():
			// A collection would force its elements to one type, and turn 1 into "1".
			return cty.DynamicPseudoType, err
		case t.Kind() == reflect.Map:
			return cty.Map(element), nil
		}
		return cty.List(element), nil
	}
	return cty.NilType, fmt.Errorf("type %s has no HCL form", t)
}

func objectOf(t reflect.Type) (cty.Type, error) {
	types := map[string]cty.Type{}
	var optional []string
	for _, field := range reflect.VisibleFields(t) {
		tag := strings.Split(field.Tag.Get("json"), ",")
		if tag[0] == "" || tag[0] == "-" {
			continue
		}
		ty, err := typeOf(field.Type)
		if err != nil {
			return cty.NilType, err
		}
		types[tag[0]] = ty
		if slices.Contains(tag[1:], "omitempty") {
			optional = append(optional, tag[0])
		}
	}
	return cty.ObjectWithOptionalAttrs(types, optional), nil
}
