package budget

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// To find one type for the elements of a tuple, cty compares each with every other. This many comparisons make a step.
const pairsPerStep = 10

// Convertible pays for converting a value to a type. It returns the value to convert, which converts to the same
// result.
func (b *Budget) Convertible(value cty.Value, to cty.Type, at hcl.Range) (cty.Value, hcl.Diagnostics) {
	if failure := b.within(at, func() { value = b.convertible(value, to) }); failure != nil {
		return cty.DynamicVal, failure
	}
	return value, nil
}

func (b *Budget) convertible(value cty.Value, to cty.Type) cty.Value {
	value = asList(value, to)
	b.payForConversion(value, to)
	return value
}

// asList spares cty its comparisons for the usual tuple, whose elements are all strings or all numbers.
func asList(value cty.Value, to cty.Type) cty.Value {
	if !value.Type().IsTupleType() || !value.IsKnown() || value.IsNull() || (!to.IsListType() && !to.IsSetType()) {
		return value
	}
	types := value.Type().TupleElementTypes()
	if len(types) == 0 || !types[0].IsPrimitiveType() || slices.ContainsFunc(types, func(ty cty.Type) bool {
		return ty != types[0]
	}) {
		return value
	}
	if want := to.ElementType(); want != types[0] && want != cty.DynamicPseudoType && want != cty.String {
		return value // it may fail, and then the error should name the element
	}
	tuple, marks := value.Unmark()
	return cty.ListVal(tuple.AsValueSlice()).WithMarks(marks)
}

func (b *Budget) payForConversion(value cty.Value, to cty.Type) {
	value, _ = value.Unmark()
	from := value.Type()
	if to == cty.DynamicPseudoType || from.Equals(to) {
		return
	}
	if to.IsCollectionType() && comparesElements(from, to) {
		b.payForUnifying(partsOf(from))
	}
	if !value.IsKnown() || value.IsNull() {
		return
	}
	if from == cty.String && to == cty.Number {
		b.checkNumeral(value.AsString())
	}
	if to.IsPrimitiveType() || !value.CanIterateElements() {
		return
	}
	if to.IsSetType() {
		b.fit(times(b.sizeOf(value), setFactor(value.LengthInt(), !slices.ContainsFunc(partsOf(from), isCompound))))
		b.payForHashing(value)
	}
	index := 0
	for key, element := range value.Elements() {
		switch {
		case to.IsCollectionType():
			b.payForConversion(element, to.ElementType())
		case to.IsTupleType() && index < to.Length():
			b.payForConversion(element, to.TupleElementType(index))
		case to.IsObjectType() && (from.IsObjectType() || from.IsMapType()) && to.HasAttribute(key.AsString()):
			b.payForConversion(element, to.AttributeType(key.AsString()))
		}
		index++
	}
}

// payForHashing pays for comparing the elements that a set cannot tell by their hash, such as numbers whose first ten
// digits agree.
func (b *Budget) payForHashing(list cty.Value) {
	list, _ = list.UnmarkDeep()
	if !isSequence(list) || list.Type().IsSetType() {
		return
	}
	alike := map[int][]cty.Value{}
	for _, element := range list.Elements() {
		hash := element.Hash()
		known := slices.ContainsFunc(alike[hash], func(other cty.Value) bool {
			b.spend(stepsPerCall * b.sizeOf(other))
			return other.RawEquals(element)
		})
		if !known {
			alike[hash] = append(alike[hash], element)
		}
	}
}

func isCompound(ty cty.Type) bool { return !ty.IsPrimitiveType() }

// comparesElements reports whether cty looks for a common type when it makes a collection.
func comparesElements(from, to cty.Type) bool {
	return isCompound(to.ElementType()) || (from.IsTupleType() && to.IsListType())
}

// payForUnifying takes the same way through the types as cty's convert.Unify.
func (b *Budget) payForUnifying(types []cty.Type) {
	b.spend(len(types))
	if len(types) < 2 {
		return
	}
	first := types[0]
	switch {
	case slices.ContainsFunc(types, func(ty cty.Type) bool { return !sameFamily(ty, first) }):
		// Types that differ are also recorded in pairs.
		b.fit(b.held + times(len(types), len(types))/(4*bytesPerValue/8))
		b.spend(times(len(types), len(types)) / pairsPerStep)
		b.payForUnifying(allParts(types))
	case first.IsPrimitiveType() || first == cty.DynamicPseudoType:
		b.spend(times(len(types), len(types)) / 2 / pairsPerStep)
	case first.IsCollectionType() || slices.ContainsFunc(types, func(ty cty.Type) bool {
		return !sameShape(ty, first)
	}):
		b.payForUnifying(allParts(types))
	case first.IsTupleType():
		for i := range first.Length() {
			b.payForUnifying(column(types, func(ty cty.Type) cty.Type { return ty.TupleElementType(i) }))
		}
	case first.IsObjectType():
		for name := range first.AttributeTypes() {
			b.payForUnifying(column(types, func(ty cty.Type) cty.Type { return ty.AttributeType(name) }))
		}
	}
}

func sameFamily(a, b cty.Type) bool {
	switch {
	case a.IsTupleType():
		return b.IsTupleType()
	case a.IsObjectType():
		return b.IsObjectType()
	case a.IsCollectionType():
		return b.IsCollectionType()
	}
	return a == b
}

// sameShape compares two tuples by their length, or two objects by their names.
func sameShape(a, b cty.Type) bool {
	if !a.IsObjectType() {
		return !a.IsTupleType() || a.Length() == b.Length()
	}
	names := b.AttributeTypes()
	for name := range a.AttributeTypes() {
		if _, has := names[name]; !has {
			return false
		}
	}
	return len(names) == len(a.AttributeTypes())
}

func allParts(types []cty.Type) (parts []cty.Type) {
	for _, ty := range types {
		parts = append(parts, partsOf(ty)...)
	}
	return parts
}

func column(types []cty.Type, pick func(cty.Type) cty.Type) []cty.Type {
	picked := make([]cty.Type, len(types))
	for i, ty := range types {
		picked[i] = pick(ty)
	}
	return picked
}
