package doc

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// factWidth is the column at which the prose of a fact wraps. It is fixed, so that the bytes do not depend on the
// terminal.
const factWidth = 100

// Text returns the whole document as plain text.
func (d Document) Text() string {
	var parts []string
	for _, block := range slices.Concat(d.Summary, d.Body) {
		var w textWriter
		block.text(&w)
		if w.Len() > 0 {
			parts = append(parts, w.String())
		}
	}
	return strings.Join(parts, "\n")
}

type textWriter struct {
	strings.Builder
}

func (w *textWriter) line(indent int, text string) {
	w.WriteString(strings.TrimRight(strings.Repeat(" ", indent)+oneLine(text), " ") + "\n")
}

func width(text string) int { return utf8.RuneCountInString(oneLine(text)) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-width(text))) }

func (h Heading) text(w *textWriter) {
	rule := "-"
	if h.Level == 1 {
		rule = "="
	}
	w.line(0, h.Text)
	w.line(0, strings.Repeat(rule, min(width(h.Text), factWidth)))
}

func (l Line) text(w *textWriter) {
	if len(l) > 0 {
		w.line(0, l.String())
	}
}

func (f Facts) text(w *textWriter) {
	column := 0
	for _, fact := range f {
		if len(fact.Lines) > 0 {
			column = max(column, width(fact.Name)+2)
		}
	}
	for _, fact := range f {
		name := fact.Name
		for _, line := range fact.Lines {
			for _, part := range line.wrap(factWidth - column) {
				w.line(0, pad(name, column)+part)
				name = ""
			}
		}
	}
}

// wrap breaks a line between words of prose, and indents what follows a break.
func (l Line) wrap(limit int) []string {
	words := []string{""}
	for _, s := range l {
		parts := []string{s.text}
		if !s.code {
			parts = strings.Split(s.text, " ")
		}
		words[len(words)-1] += parts[0]
		words = append(words, parts[1:]...)
	}
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; width(*last)+1+width(word) <= limit {
			*last += " " + word
		} else {
			lines = append(lines, "  "+word)
		}
	}
	return lines
}

func (t Table) text(w *textWriter) {
	if len(t.Rows) == 0 {
		return
	}
	rows := [][]string{t.Columns}
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell.String()
		}
		rows = append(rows, cells)
	}
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(pad(cell, widths[i]+2))
		}
		w.line(0, line.String())
	}
}

func (l List) text(w *textWriter) {
	indent := 0
	if l.Title != "" && len(l.Entries) > 0 {
		w.line(0, l.Title+":")
		indent = 2
	}
	w.entries(indent, l.Entries)
}

func (w *textWriter) entries(indent int, entries []Entry) {
	for _, e := range entries {
		text := e.Line.String()
		if e.Mark != "" {
			text = e.Mark + " " + text
		}
		for _, tag := range e.Tags {
			text += " [" + tag + "]"
		}
		w.line(indent, text)
		for _, note := range e.Notes {
			w.line(indent+2, note.String())
		}
		for _, line := range slices.Concat(e.Verbatim, e.Diff) {
			w.line(indent+4, line)
		}
		w.entries(indent+2, e.Children)
	}
}
