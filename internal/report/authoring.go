package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

type validationValue struct {
	envelope
	Valid    bool            `json:"valid"`
	Problems engine.Problems `json:"problems"`
}

// Validation writes what was found in a playbook, and whether that counts as valid.
func Validation(w io.Writer, format Format, playbook string, found engine.Problems, valid bool) error {
	warnings := len(slices.DeleteFunc(slices.Clone(found), func(p engine.Problem) bool { return !p.Warning }))
	verdict := doc.Code(playbook).Words(" is valid.")
	if len(found) > 0 {
		verdict = doc.Code(playbook).Words(fmt.Sprintf(" has %s and %s.", doc.Count(len(found)-warnings, "error"),
			doc.Count(warnings, "warning")))
	}
	value := validationValue{envelope{FormatVersion, "validation"}, valid, append(engine.Problems{}, found...)}
	return write(w, format, doc.Document{Body: append(problems(found), verdict)}, value)
}

// Notice prints an event that the user of the console should see: a warning, a wait or a traced command.
func Notice(w io.Writer, event engine.Event) {
	lead := map[engine.EventType]string{
		engine.EventWarning: "warning: ",
		engine.EventWait:    "waiting: ",
		engine.EventCommand: "$ ",
	}[event.Type]
	if lead != "" {
		at := event.Host
		if event.Block != "" {
			at = Instance(event.Place) + prefixed(" on ", event.Host)
		}
		_, _ = fmt.Fprintln(w, Printable(at+": "+lead+event.Message)) // as in tell
	}
}

// Rehearsal prints the faults that a rehearsal has found, and its verdict if it came to an end.
func Rehearsal(w io.Writer, r *engine.Rehearsal) {
	blocks := problems(r.Faults)
	switch {
	case r.Failed():
		blocks = append(blocks, doc.Words("The rehearsal found "+doc.Count(len(r.Faults), "fault")+"."))
	case r.Status.State == engine.Paused && question(r.Status).Irreversible:
		blocks = append(blocks, doc.Words("The rehearsal stopped before ").Code(question(r.Status).Name).
			Words(", which has turned out to be irreversible. Roll it back."))
	case r.Status.State == engine.Paused:
		blocks = append(blocks,
			doc.Words("The rehearsal did not get to its end. Roll it back, and rehearse again with ").
				Code("--approve "+question(r.Status).Name).Words("."))
	case r.Status.State != engine.RolledBack:
		blocks = append(blocks, doc.Words("The rehearsal did not get to its end."))
	case len(r.Faults) > 0:
		blocks = append(blocks, doc.Words("The rehearsal found no sure fault. "+
			"See for yourself whether what is left behind accounts for the differences above."))
	case len(r.Status.LeftBehind) > 0:
		blocks = append(blocks, doc.Words("The rehearsal passed. After the apply the plan was empty, "+
			"and after the rollback it was as at first, less what is left behind."))
	default:
		blocks = append(blocks, doc.Words("The rehearsal passed. After the apply the plan was empty, "+
			"and after the rollback it was as at first."))
	}
	if r.StoppedBefore != "" {
		blocks = append(blocks, doc.Words("Not rehearsed, because it cannot be undone: ").Code(r.StoppedBefore).
			Words(" and all that follows."))
	}
	_, _ = io.WriteString(w, "\n") // as in tell
	tell(w, blocks...)
}
