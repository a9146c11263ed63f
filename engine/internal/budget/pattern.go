package budget

import (
	"regexp"
	"regexp/syntax"
	"strings"
)

// A search may try each instruction of a pattern at each byte of the text. This many tries make a step.
const triesPerStep = 50

// payForPattern pays for one search. It returns the pattern's size, or 0 if it is none.
func (b *Budget) payForPattern(pattern, text string) int {
	b.expect(2 * len(pattern))
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	size := instructions(parsed)
	b.expect(times(size, 4+parsed.MaxCap()/8)) // each may have its own list of groups
	b.spend(times(size, len(text)) / triesPerStep)
	return size
}

func instructions(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		return times(size, max(re.Min, re.Max, 1))
	}
	return size
}

// payForMatches pays for finding all matches, and returns their places and the number of groups.
func (b *Budget) payForMatches(pattern, text string) (matches [][]int, groups int) {
	size := b.payForPattern(pattern, text)
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, 0
	}
	// Each search of a pattern such as a*b|a reads to the end of the text, however short its match is.
	// In a short text that cannot add up to much.
	if times(size, times(len(text), len(text)))/triesPerStep > stepsPerLook {
		b.payForSearches(re, size, text)
	}
	matches = re.FindAllStringIndex(text, b.mostValues+1)
	b.expect(len(matches))
	return matches, re.NumSubexp()
}

// payForSearches searches from the end of each match, which is what a search for all does but for ^ and \b.
func (b *Budget) payForSearches(re *regexp.Regexp, size int, text string) {
	for at := 0; at < len(text); {
		reader := strings.NewReader(text[at:])
		match := re.FindReaderIndex(reader)
		read := len(text) - at - reader.Len()
		b.spend(stepsPerCall + times(size, read)/triesPerStep + read/4)
		if match == nil {
			return
		}
		at += max(match[1], 1)
	}
}
