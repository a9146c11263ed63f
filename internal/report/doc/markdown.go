package doc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// foldAbove is how many lines of a diff are shown without a click.
const foldAbove = 16

// markdownWriter writes blocks within an allowance, and counts what that leaves out.
type markdownWriter struct {
	strings.Builder
	allowed allowance
	cut     cuts
}

func (h Heading) markdown(w *markdownWriter) {
	// One level down, because the document is a comment on a page that has a title.
	fmt.Fprintf(&w.Builder, "%s %s\n", strings.Repeat("#", h.Level+1), w.inline(Words(h.Text)))
}

func (l Line) markdown(w *markdownWriter) {
	if text := w.inline(l); text != "" {
		w.WriteString(text + "\n")
	}
}

func (f Facts) markdown(w *markdownWriter) {
	for _, fact := range f {
		if len(fact.Lines) == 0 {
			continue
		}
		if w.Len() == 0 {
			w.WriteString("| | |\n| --- | --- |\n")
		}
		fmt.Fprintf(&w.Builder, "| %s | %s |\n", w.strong(strings.ReplaceAll(fact.Name, "|", "/")),
			w.lines(fact.Lines, w.cell))
	}
}

func (t Table) markdown(w *markdownWriter) {
	if len(t.Rows) == 0 {
		return
	}
	for _, column := range t.Columns {
		w.WriteString("| " + w.cell(Words(column)) + " ")
	}
	w.WriteString("|\n" + strings.Repeat("| --- ", len(t.Columns)) + "|\n")
	rows, rest := shorten(w, t.Rows)
	for _, row := range rows {
		for _, cell := range row {
			w.WriteString("| " + w.cell(cell) + " ")
		}
		w.WriteString("|\n")
	}
	if rest != "" {
		w.WriteString("| " + rest + " |\n")
	}
}

func (l List) markdown(w *markdownWriter) {
	if l.Title != "" && len(l.Entries) > 0 {
		w.WriteString(w.strong(l.Title) + "\n\n")
	}
	w.entries("", l.Entries)
}

func (w *markdownWriter) entries(indent string, all []Entry) {
	entries, rest := shorten(w, all)
	for _, e := range entries {
		text := w.inline(e.Line)
		if e.Mark != "" {
			text = codeSpan(oneLine(e.Mark)) + " " + text
		}
		for _, tag := range e.Tags {
			text += " · " + w.strong(tag)
		}
		if notes := w.lines(e.Notes, w.inline); notes != "" {
			text += "<br>" + notes
		}
		// A bare hyphen would turn the line above it into a heading.
		w.WriteString(indent + "- " + cmp.Or(text, "&nbsp;") + "\n")
		w.excerpt(indent+"  ", "text", e.Verbatim)
		w.excerpt(indent+"  ", "diff", e.Diff)
		w.entries(indent+"  ", e.Children)
	}
	if rest != "" {
		w.WriteString(indent + "- " + rest + "\n")
	}
}

// lines joins lines so that they can stand in one cell or entry.
func (w *markdownWriter) lines(all []Line, write func(Line) string) string {
	lines, rest := shorten(w, all)
	var parts []string
	for _, line := range lines {
		parts = append(parts, write(line))
	}
	return strings.Join(slices.DeleteFunc(append(parts, rest), func(part string) bool { return part == "" }), "<br>")
}

// excerpt writes as much of a diff or a script as is allowed, folded if it is long.
func (w *markdownWriter) excerpt(indent, language string, all []string) {
	var lines []string
	room := w.allowed.excerpt
	for _, line := range all {
		room -= len(line) + 1
		if room < 0 {
			break
		}
		lines = append(lines, oneLine(line))
	}
	if missing := len(all) - len(lines); missing > 0 {
		w.cut.excerpts++
		if w.allowed.excerpt > 0 {
			lines = append(lines, "… "+Count(missing, "line")+" cut")
		}
	}
	switch {
	case len(lines) > foldAbove:
		fmt.Fprintf(&w.Builder, "%s<details><summary>%s</summary>\n\n", indent, Count(len(all), "line"))
		w.fenced(indent, language, lines)
		fmt.Fprintf(&w.Builder, "\n%s</details>\n\n", indent)
	case len(lines) > 0:
		w.fenced(indent, language, lines)
	}
}

func (w *markdownWriter) fenced(indent, language string, lines []string) {
	fence := backticks(strings.Join(lines, "\n"), 3)
	for _, line := range slices.Concat([]string{fence + language}, lines, []string{fence}) {
		w.WriteString(indent + line + "\n")
	}
}
