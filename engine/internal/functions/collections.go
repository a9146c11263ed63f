package functions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// length also counts the characters of a string and the attributes of an object.
func length() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType}},
		Type:   function.StaticReturnType(cty.Number),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			switch value := args[0]; {
			case value.Type() == cty.String:
				return stdlib.Strlen(value)
			case value.Type().IsObjectType():
				return cty.NumberIntVal(int64(value.LengthInt())), nil
			default:
				return stdlib.Length(value)
			}
		},
	})
}

// quantifier makes alltrue (all is true) or anytrue.
func quantifier(all bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "list", Type: cty.List(cty.Bool)}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			result := cty.BoolVal(all)
			for _, item := range args[0].AsValueSlice() {
				switch {
				case !item.IsKnown():
					result = cty.UnknownVal(cty.Bool)
				case item.RawEquals(cty.True) != all:
					return cty.BoolVal(!all), nil
				}
			}
			return result, nil
		},
	})
}

// coalesce returns the first value that is neither null nor the empty string.
func coalesce() function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{
			Name:             "values",
			Type:             cty.DynamicPseudoType,
			AllowNull:        true,
			AllowDynamicType: true,
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			for _, value := range args {
				if !value.IsNull() && !value.RawEquals(cty.StringVal("")) {
					return value, nil
				}
			}
			return cty.NilVal, errors.New("every value is null or empty")
		},
	})
}

// lookup differs from cty's in that the default may be null or left out.
func lookup() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{
			{Name: "map", Type: cty.DynamicPseudoType, AllowMarked: true},
			{Name: "key", Type: cty.String},
		},
		VarParam: &function.Parameter{
			Name:             "default",
			Type:             cty.DynamicPseudoType,
			AllowNull:        true,
			AllowUnknown:     true,
			AllowDynamicType: true,
			AllowMarked:      true,
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			collection, marks := args[0].Unmark()
			ty, key := collection.Type(), args[1].AsString()
			if len(args) > 3 || (!ty.IsMapType() && !ty.IsObjectType()) {
				return cty.NilVal, errors.New("give a map, a key, and at most one default")
			}
			value, found := collection.AsValueMap()[key]
			switch {
			case found:
				return value.WithMarks(marks), nil
			case len(args) == 2:
				return cty.NilVal, fmt.Errorf("the map has no key %q, and no default is given", key)
			case ty.IsMapType():
				return convert.Convert(args[2].WithMarks(marks), ty.ElementType())
			}
			return args[2].WithMarks(marks), nil
		},
	})
}

// distinct differs from cty's in that it does not compare each item with every other.
func distinct() function.Function {
	return function.New(&function.Spec{
		Params: stdlib.DistinctFunc.Params(),
		Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
		Impl: func(args []cty.Value, ty cty.Type) (cty.Value, error) {
			switch {
			case !args[0].IsWhollyKnown():
				return cty.UnknownVal(ty), nil
			case args[0].LengthInt() == 0:
				return args[0], nil
			}
			var items []cty.Value
			seen := cty.NewValueSet(ty.ElementType())
			for _, item := range args[0].Elements() {
				if !seen.Has(item) {
					seen.Add(item)
					items = append(items, item)
				}
			}
			return cty.ListVal(items), nil
		},
		RefineResult: (*cty.RefinementBuilder).NotNull,
	})
}

// ofList makes a function whose first parameter is a list, tuple or set with no unknown part.
func ofList(compute func(items, more []cty.Value) (cty.Value, error), more ...function.Parameter) function.Function {
	return function.New(&function.Spec{
		Params: append([]function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}}, more...),
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			switch ty := args[0].Type(); {
			case !ty.IsListType() && !ty.IsTupleType() && !ty.IsSetType():
				return cty.NilVal, function.NewArgErrorf(0, "a list is required")
			case !cty.TupleVal(args).IsWhollyKnown():
				return cty.DynamicVal, nil
			}
			return compute(args[0].AsValueSlice(), args[1:])
		},
	})
}

func index(items, wanted []cty.Value) (cty.Value, error) {
	i := slices.IndexFunc(items, func(item cty.Value) bool { return item.Equals(wanted[0]).True() })
	if i < 0 {
		return cty.NilVal, errors.New("the list does not hold that value")
	}
	return cty.NumberIntVal(int64(i)), nil
}

func one(items, _ []cty.Value) (cty.Value, error) {
	switch len(items) {
	case 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case 1:
		return items[0], nil
	}
	return cty.NilVal, fmt.Errorf("the list has %d items, not one or none", len(items))
}

func sum(items, _ []cty.Value) (cty.Value, error) {
	total := cty.Zero
	for _, item := range items {
		number, err := convert.Convert(item, cty.Number)
		if err != nil || number.IsNull() {
			return cty.NilVal, errors.New("every item must be a number")
		}
		total = total.Add(number)
	}
	return total, nil
}
