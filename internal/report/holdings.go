package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

type holdingsValue struct {
	envelope
	Runs []holdingValue `json:"runs"`
}

type holdingValue struct {
	*engine.Holding
	Status *StatusValue `json:"status,omitempty"`
}

// Holdings writes what runs keep on the hosts, and what pruning them would end.
// flags is added to each command that the JSON suggests.
func Holdings(w io.Writer, format Format, all []*engine.Holding, flags string) error {
	removed, kept := doc.List{Title: "To remove"}, doc.List{Title: "To keep"}
	var saved []engine.Snapshot
	value := holdingsValue{envelope{FormatVersion, "prune"}, []holdingValue{}}
	for _, h := range all {
		run := holdingValue{Holding: h}
		if h.Status != nil {
			saved = append(saved, h.Status.Snapshots...)
			run.Status = new(StatusJSON(h.Status, flags))
		}
		value.Runs = append(value.Runs, run)
		entry := doc.Entry{Line: holdingLine(h)}
		if h.Needed != "" {
			entry.Notes = doc.Lines("It stays, because " + h.Needed + ".")
			kept.Entries = append(kept.Entries, entry)
			continue
		}
		entry.Notes = pruningEnds(h, all)
		removed.Entries = append(removed.Entries, entry)
	}
	blocks := []doc.Block{snapshots(saved), removed, kept}
	if len(removed.Entries) == 0 {
		blocks = append(blocks, doc.Words("There is nothing to prune."))
	}
	return write(w, format, doc.Document{Summary: blocks}, value)
}

func holdingLine(h *engine.Holding) doc.Line {
	line := doc.Code(h.Run)
	if h.Status != nil {
		line = line.Words(" of " + h.Status.Playbook + ", which " + standing(h.Status))
	}
	return line.Words(fmt.Sprintf(": %.1f MiB on %s", float64(h.Bytes)/(1<<20), hostList(h.Hosts)))
}

func pruningEnds(h *engine.Holding, all []*engine.Holding) []doc.Line {
	ends := "No change of it stands, so this ends no rollback."
	switch {
	case h.Status != nil && h.Status.State == engine.Abandoned:
		ends = "It cannot be rolled back anyway, but its backups are the only way back by hand."
	case h.Stands:
		ends = "This ends its rollback."
	}
	notes := doc.Lines(ends)
	staying := filter(h.Before, func(run string) bool {
		return len(filter(all, func(other *engine.Holding) bool { return other.Run == run && other.Needed == "" })) == 0
	})
	if len(staying) > 0 {
		notes = append(notes, doc.Words("A rollback of "+strings.Join(staying, ", ")+" will then need --force."))
	}
	if h.Status == nil {
		return append(notes, doc.Words("No journal of it can be read, so any snapshot of it is not listed."))
	}
	if len(h.Status.Lost) > 0 {
		notes = append(notes, doc.Words("It can then no longer bring "+hostList(h.Status.Lost)+" into line."))
	}
	for _, s := range h.Status.Snapshots {
		notes = append(notes, doc.Words("This removes the snapshot ").Code(s.Path).Words(" on "+s.Host+"."))
	}
	return notes
}
