package edit

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// A word is decoded text that knows how its source spells it. Quoting nests,
// as in a flag in a script in a unit, so each level decodes a word, lets the
// next level change the text, and respells only the part that differs.
type word struct {
	text       string
	start, end int
	pieces     []piece
	quote      byte // open at the end: a fault, once the word is whole
	operator   bool // shell punctuation
	committed  bool // its start decides how the dialect reads the rest
}

// A piece is a character, an escape, an expansion or a quotation mark.
type piece struct {
	text  string
	end   int
	quote byte // open after it
}

// A dialect is a set of quoting rules.
type dialect struct {
	// read decodes the piece of w that starts rest. A size of 0 ends the word.
	read func(w *word, rest string) (text string, size int)
	// escape spells text for the inside of a quote, or of none if that is 0.
	escape func(text string, quote byte) string
	// unsafe lists characters that read takes as text, but which others do not.
	unsafe string
	// gap matches what may come between words, and operator what stands alone.
	gap, operator *regexp.Regexp
}

// scan reads the word that starts at an offset.
func (d dialect) scan(src string, at int) word {
	w := word{start: at, end: at}
	var all strings.Builder
	for w.end < len(src) {
		text, size := d.read(&w, src[w.end:])
		if size == 0 {
			break
		}
		all.WriteString(text)
		w.text = all.String()
		w.end += size
		w.pieces = append(w.pieces, piece{text, w.end, w.quote})
	}
	return w
}

// split reads all the words of src. If a quote is not closed, ok is false and
// the last word has the rest.
func (d dialect) split(src string) (words []word, ok bool) {
	for at := 0; ; at = words[len(words)-1].end {
		at += len(d.gap.FindString(src[at:]))
		if at == len(src) {
			return words, len(words) == 0 || words[len(words)-1].quote == 0
		}
		w := d.scan(src, at)
		if d.operator != nil {
			if text := d.operator.FindString(src[at:]); text != "" {
				w = word{text: text, start: at, end: at + len(text), operator: true}
			}
		}
		if w.end == at {
			return words, false
		}
		words = append(words, w)
	}
}

// ordinary reads a quotation mark or a character that stands for itself.
func (w *word) ordinary(rest, delimiters string) (string, int) {
	switch c := rest[0]; {
	case w.quote == 0 && strings.IndexByte(delimiters, c) >= 0:
		return "", 0
	case w.quote == 0 && (c == '"' || c == '\''):
		w.quote = c
		return "", 1
	case w.quote != 0 && c == w.quote:
		w.quote = 0
		return "", 1
	}
	return character(rest)
}

func character(s string) (string, int) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], size
}

// after returns the offset and the open quote after the first n pieces.
func (w word) after(n int) (int, byte) {
	if n == 0 {
		return w.start, 0
	}
	return w.pieces[n-1].end, w.pieces[n-1].quote
}

// style returns the quote that the word starts with, or 0.
func (w word) style() byte {
	_, quote := w.after(min(1, len(w.pieces)))
	return quote
}

// differ finds the pieces [from, to) that must become middle for w to be want.
func (w word) differ(want string) (from, to int, middle string) {
	middle, to = want, len(w.pieces)
	for ; from < to && strings.HasPrefix(middle, w.pieces[from].text); from++ {
		middle = middle[len(w.pieces[from].text):]
	}
	for from > 0 && w.pieces[from-1].text == "" && w.pieces[from-1].quote == 0 {
		from-- // stay inside the quotes
	}
	for ; from < to && strings.HasSuffix(middle, w.pieces[to-1].text); to-- {
		middle = middle[:len(middle)-len(w.pieces[to-1].text)]
	}
	return from, to, middle
}

// respell returns versions of src in which w may read as want, those closest
// to the original first. The caller must check them.
func (d dialect) respell(src string, w word, want string) []string {
	from, to, middle := w.differ(want)
	if hasExpansion(middle) {
		return nil
	}
	start, opened := w.after(from)
	end, closing := w.after(to)
	within := func(quote byte) string {
		return splice(src, start, end, requote(opened, quote)+d.escape(middle, quote)+requote(quote, closing))
	}
	var candidates []string
	if opened != 0 || d.bare(middle, src[w.start:w.end]) {
		candidates = append(candidates, within(opened))
	}
	if !hasExpansion(want) {
		for _, spelling := range d.spell(want, w.style()) {
			candidates = append(candidates, splice(src, w.start, w.end, spelling))
		}
	}
	return append(candidates, within('"'))
}

// spell returns ways to write a new word, in the given quotes if possible.
func (d dialect) spell(text string, style byte) []string {
	var spellings []string
	for _, quote := range []byte{style, '"'} {
		if quote != 0 || d.bare(text, "") {
			spellings = append(spellings, requote(0, quote)+d.escape(text, quote)+requote(quote, 0))
		}
	}
	return spellings
}

// bare reports whether text needs no quotes in a word that is spelled old. An
// unsafe character is accepted if the word has it unquoted already.
func (d dialect) bare(text, old string) bool {
	if strings.ContainsAny(old, `"'\`) {
		old = ""
	}
	return !strings.ContainsFunc(text, func(r rune) bool {
		return strings.ContainsRune(d.unsafe, r) && !strings.ContainsRune(old, r)
	})
}

// requote closes one quote and opens another.
func requote(from, to byte) string {
	if from == to {
		return ""
	}
	return strings.Trim(string([]byte{from, to}), "\x00")
}

// backslashed puts a backslash before each of the special characters in text.
func backslashed(text, special string) string {
	var b strings.Builder
	for i := range len(text) {
		if strings.IndexByte(special, text[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func texts(words []word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.text
	}
	return all
}
