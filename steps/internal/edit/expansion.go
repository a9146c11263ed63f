package edit

import "strings"

// An expansion such as $HOME or %i is not the same as text that looks like it.
// Decoded values therefore hold expansions frozen, with their ASCII moved into
// a private-use range that files may not contain. Code that looks inside a
// value for words, flags or items then sees neither quotes nor separators in an
// expansion, and never takes it for the text that was asked for.
const frozenBase = 0x10FF00

func freeze(s string) string {
	return strings.Map(func(r rune) rune {
		if r < 0x80 {
			return r + frozenBase
		}
		return r
	}, s)
}

// thaw spells the expansions in s as the file does.
func thaw(s string) string {
	if !hasExpansion(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if isFrozen(r) {
			return r - frozenBase
		}
		return r
	}, s)
}

func isFrozen(r rune) bool { return r >= frozenBase && r < frozenBase+0x80 }

func hasExpansion(s string) bool { return strings.ContainsFunc(s, isFrozen) }

// mayExpandTo reports whether the expansions in s could make it text.
func mayExpandTo(s, text string) bool {
	first := strings.IndexFunc(s, isFrozen)
	last := strings.LastIndexFunc(s, isFrozen)
	return first >= 0 && strings.HasPrefix(text, s[:first]) && strings.HasSuffix(text, s[last+len(freeze("$")):])
}
