package doc

import "fmt"

// Fold is detail that Markdown shows after a click. Text has a line in its place, and so has Markdown that must be
// shortened.
type Fold struct {
	Title   string
	Blocks  []Block
	Instead Line
}

func (f Fold) text(w *textWriter) { f.Instead.text(w) }

func (f Fold) markdown(w *markdownWriter) {
	if w.allowed.noFolds {
		f.Instead.markdown(w)
		return
	}
	fmt.Fprintf(&w.Builder, "<details><summary>%s</summary>\n\n", w.inline(Words(f.Title)))
	parts, _ := render(f.Blocks, w.allowed, cuts{})
	for _, part := range parts {
		w.WriteString(part + "\n")
	}
	w.WriteString("</details>\n")
}
