package doc

import "strings"

// Paragraph is a [Line] that wraps in plain text.
type Paragraph Line

func (p Paragraph) text(w *textWriter) {
	if len(p) == 0 {
		return
	}
	for _, line := range Line(p).wrap(factWidth) {
		w.line(0, strings.TrimSpace(line))
	}
}

func (p Paragraph) markdown(w *markdownWriter) { Line(p).markdown(w) }

// Listing is code that stands by itself, and is never shortened.
type Listing struct {
	Language, Code string
}

func (l Listing) text(w *textWriter) {
	for _, line := range Split(l.Code) {
		w.line(4, line)
	}
}

func (l Listing) markdown(w *markdownWriter) {
	if l.Code != "" {
		w.fenced("", l.Language, Split(Printable(l.Code)))
	}
}

// Marked reads prose in which backticks mark code. Its line breaks mean nothing.
func Marked(text string) (line Line) {
	for i, part := range strings.Split(strings.Join(strings.Fields(text), " "), "`") {
		line = line.push(span{text: part, code: i%2 == 1})
	}
	return line
}
