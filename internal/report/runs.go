package report

import (
	"io"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// Runs writes a table of runs. flags is added to each command that the JSON suggests.
func Runs(w io.Writer, format Format, runs []*engine.Status, flags string) error {
	table := doc.Table{Columns: []string{"Run", "Playbook", "State", "Checkpoint", "Last active", "By"}}
	unreadable := doc.List{Title: "Unreadable"}
	value := runsValue{envelope{FormatVersion, "runs"}, []StatusValue{}}
	for _, run := range runs {
		value.Runs = append(value.Runs, StatusJSON(run, flags))
		updated := doc.Code(moment(run.Updated))
		if run.State == engine.Unreadable {
			updated = nil
			unreadable.Entries = append(unreadable.Entries, doc.Entry{
				Line:  doc.Code(run.Run),
				Notes: doc.Lines(run.Problems.Error()),
			})
		}
		table.Rows = append(table.Rows, []doc.Line{
			doc.Code(run.Run), doc.Code(run.Playbook), doc.Words(string(run.State)), doc.Words(run.Checkpoint), updated,
			doc.Words(run.Holder),
		})
	}
	document := doc.Document{Body: []doc.Block{table, unreadable}}
	if len(runs) == 0 {
		document.Body = []doc.Block{doc.Words("No runs.")}
	}
	return write(w, format, document, value)
}
