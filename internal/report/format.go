// Package report turns plans, statuses, the records of runs, and errors into
// documents: text and Markdown for people, and JSON for programs.
package report

import (
	"io"

	"github.com/migrate/migrate/internal/report/doc"
)

// Format is how a document is written, by the name that --format takes.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
)

// Detail is how much of a plan or an error is written for people. JSON always has all of it.
type Detail bool

// The levels of detail.
const (
	Short Detail = false // what is alike on several hosts stands once
	Full  Detail = true
)

// write writes a document, or for JSON the value, in one write.
func write[T any](w io.Writer, format Format, document doc.Document, value T) (err error) {
	switch format {
	case JSON:
		return WriteJSON(w, value, "  ")
	case Markdown:
		document.Whole = doc.Words("To see all of it, run the same command with ").Code("--format text").Words(".")
		_, err = io.WriteString(w, document.Markdown())
	default:
		_, err = io.WriteString(w, document.Text())
	}
	return err
}

// tell writes text in the course of a run. It ignores errors: a reader who has gone away is no reason to stop.
func tell(w io.Writer, blocks ...doc.Block) {
	_, _ = io.WriteString(w, doc.Document{Body: blocks}.Text())
}

// Printable spells out the characters that a terminal would act on, so that text from a host stays text.
func Printable(text string) string { return doc.Printable(text) }
