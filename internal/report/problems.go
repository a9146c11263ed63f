package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// Error prints each problem in err with its place and source line.
func Error(w io.Writer, err error) {
	all, ok := errors.AsType[engine.Problems](err)
	if !ok {
		all = engine.Problems{{Summary: err.Error()}}
	}
	tell(w, problems(all)...)
}

func problems(all engine.Problems) (blocks []doc.Block) {
	for _, problem := range all {
		heading, rest, _ := strings.Cut(problem.Summary, "\n")
		entry := doc.Entry{Line: doc.Words("Error: "), Notes: doc.Lines(rest), Diff: doc.Split(problem.Diff)}
		if problem.Warning {
			entry.Line = doc.Words("Warning: ")
		}
		if at := place(problem.Place); len(at) > 0 {
			entry.Line = entry.Line.Add(at).Words(": ")
		}
		entry.Line = entry.Line.Words(heading)
		switch {
		case problem.Line > 0:
			entry.Notes = append(entry.Notes, doc.Words(fmt.Sprintf("at %s:%d: ", problem.File, problem.Line)).
				Code(strings.TrimSpace(problem.Source)))
		case problem.File != "":
			entry.Notes = append(entry.Notes, doc.Words("in ").Code(problem.File))
		}
		entry.Notes = append(entry.Notes, doc.Lines(problem.Detail)...)
		blocks = append(blocks, doc.List{Entries: []doc.Entry{entry}})
	}
	return blocks
}
