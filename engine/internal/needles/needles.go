// Package needles finds any of many texts in another, however they are quoted or encoded there.
// Adding a text and searching both take time in proportion to the length of their argument.
package needles

import (
	"cmp"
	"slices"
	"strings"
)

// Set is the texts to look for. The zero value is empty. It is not safe for concurrent use.
type Set struct {
	exact    index
	unquoted index // see unquote
}

// Span is a part of a text, by its offsets.
type Span struct{ From, To int }

// shortestLoose is the length from which a text is unlikely to turn up by chance once quotes are ignored, or base64 is
// decoded.
const shortestLoose = 4

// Add adds a text that is not empty.
func (s *Set) Add(text string) {
	s.exact.add(text)
	plain := strings.IndexFunc(text, func(r rune) bool { return !isBase64(r) }) < 0
	if bare, _ := unquote(text); !plain && len(bare) >= shortestLoose {
		s.unquoted.add(bare)
	}
}

// Len counts the texts.
func (s *Set) Len() int { return len(s.exact.all) }

// Find returns where the texts stand, in no order, and perhaps overlapping. It leaves out those shorter than shortest.
func (s *Set) Find(text string, shortest int) []Span {
	if s.Len() == 0 {
		return nil
	}
	found := s.spelled(text, shortest)
	for _, run := range base64Runs(text) {
		holds := func(decoded string) bool { return len(s.spelled(decoded, max(shortest, shortestLoose))) > 0 }
		if slices.ContainsFunc(run.decodings(), holds) {
			found = append(found, run.lines...)
		}
	}
	return found
}

func (s *Set) spelled(text string, shortest int) []Span {
	found := s.exact.find(text, shortest)
	if len(s.unquoted.all) == 0 {
		return found
	}
	bare, sources := unquote(text)
	for _, span := range s.unquoted.find(bare, shortest) {
		if sources != nil {
			span = Span{sources[span.From].From, sources[span.To-1].To}
		}
		found = append(found, span)
	}
	return found
}

// Replace puts one replacement in the place of each group of spans that overlap.
func Replace(text string, spans []Span, replacement string) string {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var result strings.Builder
	done := 0
	for _, span := range spans {
		if span.From >= done {
			result.WriteString(text[done:span.From])
			result.WriteString(replacement)
		}
		done = max(done, span.To)
	}
	return result.String() + text[done:]
}

// index holds texts by their start. The starts have a few fixed lengths, so a search tries only those at each offset.
type index struct {
	all     map[string]bool
	lengths map[string][]int // of the texts that have a start
	starts  []int            // the lengths of starts that are in use
	first   [256]bool
}

func (x *index) add(text string) {
	if x.all == nil {
		x.all = map[string]bool{}
		x.lengths = map[string][]int{}
	}
	start := text
	for _, length := range []int{6, 64} {
		if len(text) >= length {
			start = text[:length]
		}
	}
	x.all[text] = true
	x.first[text[0]] = true
	if !slices.Contains(x.lengths[start], len(text)) {
		x.lengths[start] = append(x.lengths[start], len(text))
	}
	if !slices.Contains(x.starts, len(start)) {
		x.starts = append(x.starts, len(start))
	}
}

func (x *index) find(text string, shortest int) (found []Span) {
	for i := range len(text) {
		if !x.first[text[i]] {
			continue
		}
		for _, start := range x.starts {
			if i+start > len(text) {
				continue
			}
			for _, length := range x.lengths[text[i:i+start]] {
				if length >= shortest && i+length <= len(text) && x.all[text[i:i+length]] {
					found = append(found, Span{i, i + length})
				}
			}
		}
	}
	return found
}
