package doc

import (
	"fmt"
	"strings"
	"unicode"
)

// Flow is a picture of stages that follow each other. It adds nothing to the words around it, so text omits it.
type Flow []Stage

// Stage is a box of a [Flow].
type Stage struct {
	Title, Detail string
	Look          Look
}

// Look is how much attention a [Stage] asks for.
type Look int

// The looks.
const (
	Calm Look = iota
	Risky
	Question
	Final
)

func (Flow) text(*textWriter) {}

func (f Flow) markdown(w *markdownWriter) {
	const most = 40
	if len(f) == 0 {
		return
	}
	if len(f) > most {
		f = append(f[:most-1:most-1], Stage{Title: fmt.Sprintf("and %d more", len(f)-most+1)})
	}
	lines := []string{
		`%%{init: {"flowchart": {"rankSpacing": 22, "padding": 8, "wrappingWidth": 600}}}%%`, "flowchart TD",
	}
	for i, stage := range f {
		text := "<b>" + label(stage.Title) + "</b>"
		if stage.Detail != "" {
			text += "<br>" + label(stage.Detail)
		}
		shape := [...]string{
			Calm:     `("%s")`,
			Risky:    `("%s"):::risky`,
			Question: `(["%s"]):::question`,
			Final:    `{{"%s"}}:::final`,
		}[stage.Look]
		lines = append(lines, fmt.Sprintf("  s%d"+shape, i, text))
		if i > 0 {
			lines = append(lines, fmt.Sprintf("  s%d --> s%d", i-1, i))
		}
	}
	w.mermaid(append(lines,
		"  classDef risky fill:#fff1c2,stroke:#9a6700,color:#1f2328",
		"  classDef question fill:#ddf4ff,stroke:#0969da,color:#1f2328",
		"  classDef final fill:#ffebe9,stroke:#cf222e,color:#1f2328",
	))
}

func (w *markdownWriter) mermaid(lines []string) {
	if w.allowed.noPictures {
		w.cut.pictures++
		return
	}
	w.fenced("", "mermaid", lines)
}

// label makes short text that Mermaid cannot take for syntax, by writing all but words as entities.
func label(text string) string {
	const most = 80
	runes := []rune(oneLine(text))
	if len(runes) > most {
		runes = append(runes[:most-1], '…')
	}
	var out strings.Builder
	for _, r := range runes {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' || r == ',' {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	// Mermaid finds "direction LR" even between quotes.
	return strings.ReplaceAll(out.String(), "direction ", "direction#32;")
}
