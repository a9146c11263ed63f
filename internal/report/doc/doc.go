// Package doc is a small model of a document, which it writes as plain text or
// as GitHub's Markdown. Every string in it is taken as text, never as markup or
// as a command to a terminal, so callers escape nothing.
package doc

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Document is what [Document.Text] and [Document.Markdown] write.
type Document struct {
	// Summary comes first, and is the last to be shortened to fit a limit.
	Summary []Block
	Body    []Block
	// Whole tells the reader of a shortened document how to see all of it.
	Whole Line
}

// Block is a [Heading], [Line], [Paragraph], [Listing], [Facts], [Table], [List], [Fold], [Flow],
// [Timeline] or [Key]. An empty one takes no room.
type Block interface {
	text(*textWriter)
	markdown(*markdownWriter)
}

// Heading starts the document, at level 1, or a part of it, at level 2.
type Heading struct {
	Level int
	Text  string
}

// Line is a run of words and code. It stays one line: a newline in it is spelled out.
type Line []span

type span struct {
	text string
	code bool
}

// Words starts a line with prose.
func Words(text string) Line { return Line{}.Words(text) }

// Code starts a line with text whose exact form matters.
func Code(text string) Line { return Line{}.Code(text) }

// Words returns the line with prose added.
func (l Line) Words(text string) Line { return l.Add(Line{{text: text}}) }

// Code returns the line with code added.
func (l Line) Code(text string) Line { return l.Add(Line{{text: text, code: true}}) }

// Add returns the line with another after it. Neighbours of one sort become one span.
func (l Line) Add(more Line) Line {
	l = slices.Clone(l)
	for _, s := range more {
		l = l.push(s)
	}
	return l
}

func (l Line) push(s span) Line {
	switch last := len(l) - 1; {
	case s.text == "":
		return l
	case last >= 0 && l[last].code == s.code:
		l[last].text += s.text
		return l
	}
	return append(l, s)
}

// String returns the line as plain text.
func (l Line) String() string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.text)
	}
	return oneLine(out.String())
}

// Lines is prose with its line breaks kept.
func Lines(text string) []Line {
	var lines []Line
	for _, line := range Split(text) {
		lines = append(lines, Words(line))
	}
	return lines
}

// Split cuts text into lines, without their newlines.
func Split(text string) []string {
	text = strings.TrimRight(text, "\n")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// Facts are named values. One with no lines is left out.
type Facts []Fact

// Fact is one of [Facts].
type Fact struct {
	Name  string
	Lines []Line
}

// Table has as many cells in each row as it has columns.
type Table struct {
	Columns []string
	Rows    [][]Line
}

// List is entries under a title, which is optional.
type List struct {
	Title   string
	Entries []Entry
}

// Entry is one point of a [List]. Its parts appear in the order of the fields, and any may be empty.
type Entry struct {
	Mark     string // a sign that a legend explains
	Line     Line
	Tags     []string // a few words each, which stand out
	Notes    []Line
	Verbatim []string // lines of a script or other text
	Diff     []string // lines, each with its sign in the first column
	Children []Entry
}

// Printable spells out the characters that a terminal would act on or hide, apart from newlines and tabs.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if Unprintable(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Unprintable reports whether [Printable] spells a character out.
func Unprintable(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

func oneLine(text string) string {
	return strings.ReplaceAll(Printable(text), "\n", `\n`)
}

// Count reads "1 host" or "2 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
