package web

import (
	"bytes"
	"encoding/json"
	"slices"
)

func isNull(value json.RawMessage) bool {
	return len(value) == 0 || string(bytes.TrimSpace(value)) == "null"
}

// holds reports whether JSON has a part. An object has a part of its keys, where null also stands for a missing one.
// A list has a part of its items, each of which must be found in another item.
func holds(whole, part json.RawMessage) bool {
	if isNull(part) || isNull(whole) {
		return isNull(part) && isNull(whole)
	}
	if wholeKeys, partKeys, ok := both[map[string]json.RawMessage](whole, part); ok {
		for key, value := range partKeys {
			if !holds(wholeKeys[key], value) {
				return false
			}
		}
		return true
	}
	if wholeItems, partItems, ok := both[[]json.RawMessage](whole, part); ok {
		return holdsItems(wholeItems, partItems)
	}
	return equal[string](whole, part) || equal[float64](whole, part) || equal[bool](whole, part)
}

// holdsItems pairs each item of part with one of whole, and moves earlier pairs aside where that makes room.
func holdsItems(whole, part []json.RawMessage) bool {
	pairedWith := slices.Repeat([]int{-1}, len(whole))
	var pair func(wanted int, tried []bool) bool
	pair = func(wanted int, tried []bool) bool {
		for i, item := range whole {
			if tried[i] || !holds(item, part[wanted]) {
				continue
			}
			tried[i] = true
			if pairedWith[i] < 0 || pair(pairedWith[i], tried) {
				pairedWith[i] = wanted
				return true
			}
		}
		return false
	}
	for wanted := range part {
		if !pair(wanted, make([]bool, len(whole))) {
			return false
		}
	}
	return true
}

func both[T map[string]json.RawMessage | []json.RawMessage | string | float64 | bool](
	a, b json.RawMessage,
) (x, y T, ok bool) {
	ok = json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil
	return x, y, ok
}

func equal[T string | float64 | bool](a, b json.RawMessage) bool {
	x, y, ok := both[T](a, b)
	return ok && x == y
}
