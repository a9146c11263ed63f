package budget

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// payForResult knows the functions whose work or result can be far larger than their arguments, and refuses
// before one runs. Any other is paid for by the size of its arguments and, afterwards, of its result.
func (b *Budget) payForResult(function string, args []cty.Value) {
	switch function {
	case "setproduct":
		b.payForProduct(args)
	case "setunion", "setintersection", "setsubtract": // each set is folded into a copy of the result so far
		b.spend(times(len(args), 10*b.sizeOf(cty.TupleVal(args))))
	case "distinct":
		b.payForHashing(args[0])
	case "concat":
		b.payForConcat(args)
	case "range":
		b.spend(1000)
	case "indent":
		b.expectText(times(count(args[0]), 1+strings.Count(text(args[1]), "\n")))
	case "join":
		b.expectText(times(len(text(args[0])), totalLength(args[1:])))
	case "split":
		b.expect(strings.Count(text(args[1]), text(args[0])))
	case "format":
		b.payForFormat(text(args[0]), args[1:], false)
	case "formatlist":
		b.payForFormat(text(args[0]), args[1:], true)
	case "replace":
		b.payForReplace(text(args[0]), text(args[1]), text(args[2]))
	case "regex":
		b.payForPattern(text(args[0]), text(args[1]))
	case "regexall":
		matches, groups := b.payForMatches(text(args[0]), text(args[1]))
		b.expect(times(len(matches), 1+groups))
	case "length", "substr", "title", "upper", "lower": // they go through text by character
		b.spend(len(text(args[0])) / 8)
	case "trim":
		b.spend(times(len(text(args[0])), len(text(args[1]))) / (10 * bytesPerValue))
	case "urlencode", "shellquote", "jsonencode", "yamlencode":
		const copies = 3 // an encoder's buffer grows, and is then copied
		b.expectText(copies * encodedLength(args[0], 0, function == "yamlencode"))
	case "jsondecode", "yamldecode", "csvdecode":
		b.payForDecoding(text(args[0]))
	case "file", "fileexists", "templatefile":
		b.spend(100)
	case "parseint":
		b.checkNumeral(text(args[0]))
	case "cidrhost", "cidrsubnet":
		b.checkNumerals(cty.TupleVal(args[1:]))
	case "sum":
		b.checkNumerals(args[0])
	}
}

// checkNumerals checks a value, or the elements of one, that a function reads as numbers.
func (b *Budget) checkNumerals(value cty.Value) {
	value, _ = value.Unmark()
	if !isSequence(value) {
		b.payForConversion(value, cty.Number)
		return
	}
	for _, element := range value.Elements() {
		b.payForConversion(element, cty.Number)
	}
}

// expect pays for a result that is yet to be made.
func (b *Budget) expect(values int) {
	b.fit(values)
	b.spend(values)
}

func (b *Budget) expectText(bytes int) { b.expect(textSize(bytes)) }

// text returns what a function would take for a string, or "".
func text(value cty.Value) string {
	value = primitive(value, cty.String)
	if value.IsNull() {
		return ""
	}
	return value.AsString()
}

// count returns what a function would take for a count, or 0.
func count(value cty.Value) int {
	value = primitive(value, cty.Number)
	if value.IsNull() {
		return 0
	}
	n, _ := value.AsBigFloat().Int64()
	return times(int(max(n, 0)), 1)
}

// primitive is null unless the value is known and converts.
func primitive(value cty.Value, ty cty.Type) cty.Value {
	value, _ = value.Unmark()
	if !value.Type().IsPrimitiveType() || !value.IsKnown() {
		return cty.NullVal(ty)
	}
	value, err := convert.Convert(value, ty)
	if err != nil {
		return cty.NullVal(ty)
	}
	return value
}

func length(value cty.Value) int {
	value, _ = value.Unmark()
	if isSequence(value) {
		return value.LengthInt()
	}
	return 0
}

func totalLength(lists []cty.Value) (total int) {
	for _, list := range lists {
		total += length(list)
	}
	return total
}

func (b *Budget) payForProduct(lists []cty.Value) {
	rows, rowSize := 1, 1
	for _, list := range lists {
		rows = times(rows, length(list))
		rowSize += max(1, b.sizeOf(list)/max(1, length(list)))
	}
	if slices.ContainsFunc(lists, func(list cty.Value) bool { return list.Type().IsSetType() }) {
		rowSize *= setFactor(rows, false)
	}
	b.expect(times(rows, rowSize))
}

func (b *Budget) payForConcat(lists []cty.Value) {
	var types []cty.Type
	for _, list := range lists {
		if !list.Type().IsListType() {
			return // the result is a tuple, and needs no common type
		}
		types = append(types, list.Type())
	}
	b.payForUnifying(types)
}

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(?s:(.))`)

// payForFormat takes each list as a column of the result if byRow.
func (b *Budget) payForFormat(format string, args []cty.Value, byRow bool) {
	rows := 1
	if byRow {
		for _, arg := range args {
			rows = max(rows, length(arg))
		}
	}
	b.expect(strings.Count(format, "%"))
	bytes, next := times(rows, len(format)), 0
	for _, verb := range formatVerb.FindAllStringSubmatch(format, -1) {
		width := verb[1]
		precision := verb[2]
		position := verb[3]
		letter := verb[4]
		if letter == "%" {
			continue
		}
		if position != "" {
			next = digits(position) - 1
		}
		if next < 0 || next >= len(args) {
			break
		}
		arg, repeats := args[next], rows
		next++
		if byRow && length(arg) > 0 {
			repeats = 1
		}
		if strings.ContainsAny(letter, "bdoxXeEfgG") {
			b.checkNumerals(arg)
			bytes += times(rows, digits(precision))
		}
		b.spend(rows * stepsPerCall)
		b.sizeOf(arg)
		bytes += times(rows, digits(width)) + times(repeats, encodedLength(arg, 0, false))
		b.fit(textSize(bytes))
	}
	b.expectText(bytes)
}

// digits reads a count of any length.
func digits(text string) int {
	n, _ := strconv.Atoi(text) // it is 0 for none, and the largest int for too many
	return times(n, 1)
}

// encodedLength is about the most that a value takes when it is written with escapes, and perhaps indented.
func encodedLength(value cty.Value, depth int, indented bool) int {
	value, _ = value.Unmark()
	margin := 8
	if indented {
		margin += 2 * depth
	}
	if !value.IsKnown() || value.IsNull() || !value.CanIterateElements() {
		if value.Type() != cty.String {
			return margin
		}
		return margin + escapedLength(text(value), margin)
	}
	bytes := margin
	for key, element := range value.Elements() {
		if key.Type() == cty.String {
			bytes += escapedLength(text(key), margin)
		}
		bytes += encodedLength(element, depth+1, indented)
	}
	return bytes
}

func escapedLength(text string, margin int) int {
	bytes := len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n':
			bytes += margin
		case c < ' ' || c == '<' || c == '>' || c == '&':
			bytes += 5
		case c < '0' || c == '\\' || c > '~':
			bytes += 2
		}
	}
	return bytes
}

// payForDecoding counts what may start a value. The parsers take several times the room of their result.
func (b *Budget) payForDecoding(text string) {
	values := 0
	for _, start := range []string{",", "\n", "[", "{", "- ", ": "} {
		values += strings.Count(text, start)
	}
	b.fit(values)
	b.spend(10*values + len(text)/4)
	// Reading a number takes the square of its length.
	const digitsPerStep = 400
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		b.spend(times(len(run)/digitsPerStep, len(run)/digitsPerStep))
	}
}

// Template pays for parsing a template, which takes a token for each line and several for each ${ }.
func (b *Budget) Template(source string) error {
	_ = b.within(b.at, func() { // its failure is in cause too
		b.expect(2*strings.Count(source, "\n") + 10*(strings.Count(source, "${")+strings.Count(source, "%{")))
		b.spend(len(source) / 2)
	})
	return b.cause
}

func (b *Budget) payForReplace(text, old, with string) {
	if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
		b.expectText(len(text) + times(strings.Count(text, old), len(with)))
		return
	}
	matches, _ := b.payForMatches(old[1:len(old)-1], text)
	matched := 0
	for _, match := range matches {
		matched += match[1] - match[0]
	}
	b.expectText(len(text) + times(len(matches), len(with)) + times(matched, strings.Count(with, "$")))
}
