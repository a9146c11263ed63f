package budget

import (
	"math/bits"

	"github.com/zclconf/go-cty/cty"
)

const (
	bytesPerValue = 100
	valuesPerMap  = 6 // Go's smallest map has room for eight entries, and cty has a second for the type
)

// stepsPerFraction pays for writing one out in decimal, which cty does even to compare it.
const stepsPerFraction = 80

func textSize(bytes int) int { return 1 + bytes/bytesPerValue }

// sizeOf counts a value as if it shared nothing, which is how it is compared, converted and written.
// It pays for doing so, and refuses a value that is past a limit.
func (b *Budget) sizeOf(value cty.Value) int {
	size := b.sizeAt(value, 0)
	b.fit(size)
	b.spend(size)
	return size
}

func (b *Budget) sizeAt(value cty.Value, depth int) int {
	value, _ = value.Unmark()
	ty := value.Type()
	switch {
	case value == cty.NilVal:
		return 1
	case !value.IsKnown() || value.IsNull():
		return b.typeSize(ty, depth)
	case ty == cty.String:
		return textSize(len(value.AsString()))
	case ty == cty.Number:
		return b.numberSize(value)
	case !value.CanIterateElements() || value.LengthInt() == 0:
		return b.typeSize(ty, depth)
	}
	b.checkDepth(depth)
	size := 1
	add := func(part cty.Value, name string) {
		size += len(name)/bytesPerValue + b.sizeAt(part, depth+1)
		b.fit(size)
	}
	switch {
	case ty.IsObjectType():
		size = valuesPerMap
		for name := range ty.AttributeTypes() { // Elements would sort them
			add(value.GetAttr(name), name)
		}
	case ty.IsMapType():
		size = valuesPerMap
		for key, element := range value.Elements() {
			add(element, key.AsString())
		}
	default:
		for _, element := range value.Elements() {
			add(element, "")
		}
	}
	if ty.IsSetType() {
		return times(size, setFactor(value.LengthInt(), ty.ElementType().IsPrimitiveType()))
	}
	return size
}

// setFactor is how much dearer a set is than a list: cty sorts it each time that it is looked at,
// and spells out both sides of each comparison unless they are primitive.
func setFactor(length int, primitive bool) int {
	if primitive {
		return 1 + bits.Len(uint(length))/2
	}
	return 1 + 4*bits.Len(uint(max(length, 1)-1))
}

// typeSize counts what a null, an unknown or an empty collection stands for.
func (b *Budget) typeSize(ty cty.Type, depth int) int {
	size := 1
	for _, part := range partsOf(ty) {
		b.checkDepth(depth)
		size += b.typeSize(part, depth+1)
		b.fit(size)
	}
	return size
}

func (b *Budget) checkDepth(depth int) {
	if depth >= deepestValue {
		b.exceed("a value here goes past the limit of %d lists and maps within each other. Flatten it", deepestValue)
	}
}

// numberSize refuses a number such as 1e999999999, which is small only until it is written out or added to.
func (b *Budget) numberSize(number cty.Value) int {
	const mostBits = mostDigits * 3322 / 1000
	float := number.AsBigFloat()
	exponent := float.MantExp(nil)
	exponent = max(exponent, -exponent)
	if exponent > mostBits {
		b.tooManyDigits()
	}
	if !float.IsInt() {
		b.spend(stepsPerFraction + exponent/2)
	}
	return 1 + exponent/64
}

// checkNumeral is numberSize for text that is about to be read as a number.
func (b *Budget) checkNumeral(text string) {
	if len(text) > 2*mostDigits {
		b.tooManyDigits()
	}
	if number, err := cty.ParseNumberVal(text); err == nil {
		b.numberSize(number)
	}
}

func (b *Budget) tooManyDigits() {
	b.exceed("a number here goes past the limit of %d digits. Use a smaller one, or keep it as text", mostDigits)
}

// partsOf returns the types directly within a type.
func partsOf(ty cty.Type) []cty.Type {
	switch {
	case ty.IsTupleType():
		return ty.TupleElementTypes()
	case ty.IsCollectionType():
		return []cty.Type{ty.ElementType()}
	case ty.IsObjectType():
		parts := make([]cty.Type, 0, len(ty.AttributeTypes()))
		for _, part := range ty.AttributeTypes() {
			parts = append(parts, part)
		}
		return parts
	}
	return nil
}
