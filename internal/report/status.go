package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// Status writes where a run stands. flags is added to each command that it suggests.
func Status(w io.Writer, format Format, status *engine.Status, flags string) error {
	document := doc.Document{
		Summary: slices.Concat([]doc.Block{
			doc.Heading{Level: 1, Text: "Run " + status.Run},
			statusFacts(status),
		}, verdict(status, flags)),
		Body: slices.Concat(problems(status.Problems), unfinished(status),
			[]doc.Block{
				effects("Changed", status.Changes), effects("Left behind", status.LeftBehind),
				stranded(status.Stranded), snapshots(status.Snapshots),
			}, results(status)),
	}
	if format == Text { // on a terminal, the last lines are the ones that are seen
		document.Summary = document.Summary[:2]
		document.Body = append(document.Body, verdict(status, flags)...)
	}
	return write(w, format, document, StatusJSON(status, flags))
}

// Outcome prints how a session has left its run, and what to type next.
func Outcome(w io.Writer, status *engine.Status, flags string) {
	var blocks []doc.Block
	if status.State != engine.Abandoned {
		blocks = unfinished(status)
	}
	if status.Direction == engine.Rollback || status.State == engine.Reverted {
		blocks = append(blocks, effects("Left behind", status.LeftBehind))
	}
	blocks = append(blocks, stranded(status.Stranded))
	_, _ = io.WriteString(w, "\n") // as in tell
	tell(w, slices.Concat(blocks, results(status), verdict(status, flags))...)
}

// Unfinished prints what abandoning a run would leave.
func Unfinished(w io.Writer, status *engine.Status) {
	blocks := []doc.Block{
		doc.Words(fmt.Sprintf("Abandoning run %s frees %s. It cannot be resumed or rolled back after that.", status.Run,
			hostList(status.Locked))),
	}
	if status.Playbook == "" {
		blocks = append(blocks, doc.Words("Its journal is not here, so what it has left half done is unknown. "+
			"Make sure that it is not running anywhere."))
	}
	blocks = append(blocks, effects("Changes that stay", slices.Concat(status.Changes, status.LeftBehind)))
	tell(w, append(blocks, unfinished(status)...)...)
	_, _ = io.WriteString(w, "\n") // as in tell
}

func statusFacts(status *engine.Status) doc.Facts {
	facts := doc.Facts{
		fact("Playbook", doc.Code(status.Playbook)),
		fact("Plan", doc.Code(status.Plan)),
		fact("Started", doc.Code(moment(status.Started)).Words(" by "+status.Operator)),
		fact("Last active", doc.Code(moment(status.Updated)).Words(" by "+status.Holder)),
		fact("Reason", doc.Lines(status.Reason)...),
		fact("Locked", doc.Words(hostList(status.Locked))),
	}
	if len(status.Lost) > 0 {
		facts = append(facts, fact("Lost", doc.Words(hostList(status.Lost))))
	}
	switch {
	case status.Pruned:
		facts = append(facts, fact("Rollback", doc.Words("Not possible: its backups and snapshots were pruned.")))
	case status.Irreversible && status.PointOfNoReturn != "":
		facts = append(facts,
			fact("Rollback", doc.Words("Goes back no further than "+CheckpointOrStart(status.PointOfNoReturn)+".")))
	case status.Irreversible:
		facts = append(facts, fact("Rollback",
			doc.Words("Not possible: a step that cannot be undone has run, and nothing was changed since.")))
	}
	if status.FromHosts {
		facts = append(facts, fact("Read from", doc.Words("The copies of the journal on the hosts.")))
	}
	if len(status.Silent) > 0 {
		facts = append(facts,
			fact("No answer", doc.Words(hostList(status.Silent)+". The run may have gone further than is shown here.")))
	}
	return facts
}

func unfinished(status *engine.Status) []doc.Block {
	open := doc.List{Title: "Not yet seen to be healthy"}
	for _, at := range status.InProgress {
		open.Entries = append(open.Entries, doc.Entry{Line: doc.Words(at.Host + ", in ").Code(at.Block)})
	}
	return []doc.Block{
		effects("Half done", status.HalfDone), effects("Restarts still owed", status.PendingRestarts), open,
	}
}

func stranded(left []engine.Effect) doc.Block {
	return effects("Left on lost hosts", left)
}

func snapshots(all []engine.Snapshot) doc.List {
	list := doc.List{Title: "Snapshots"}
	for _, s := range all {
		list.Entries = append(list.Entries, doc.Entry{
			Line:  doc.Code(s.Path).Words(" on " + s.Host + ", from ").Code(moment(s.Time)),
			Notes: []doc.Line{doc.Words("To restore it: ").Code(s.Restore)},
		})
	}
	return list
}

func results(status *engine.Status) []doc.Block {
	var gaps doc.List
	for _, watch := range status.Watches {
		gaps.Entries = append(gaps.Entries, doc.Entry{Line: gap(watch)})
	}
	return []doc.Block{outputs(status.Outputs), gaps}
}

func gap(watch engine.WatchReport) doc.Line {
	return place(watch.Place).Words(fmt.Sprintf(": longest gap %s; %d of %s failed.", duration(watch.LongestGap),
		watch.Failures, doc.Count(watch.Probes, "probe")))
}

// verdict says where a run stands, and what to type next.
func verdict(status *engine.Status, flags string) []doc.Block {
	entry := doc.Entry{
		Line:  doc.Words("Run " + status.Run + " " + standing(status) + "."),
		Notes: doc.Lines(question(status).Text),
	}
	if status.FromHosts && status.State == engine.Interrupted {
		entry.Notes = doc.Lines("The hosts cannot tell which. Ask " + status.Holder +
			" first: to resume or roll back from here shuts that controller out.")
	}
	var next doc.Facts
	for _, step := range nextSteps(status, flags) {
		next = append(next, fact(step.Purpose+":", doc.Code(step.Command)))
	}
	return []doc.Block{doc.List{Entries: []doc.Entry{entry}}, next}
}

func standing(status *engine.Status) string {
	during := ""
	if status.Direction == engine.Rollback {
		during = " of a rollback"
	}
	during += prefixed(", after checkpoint ", status.Checkpoint)
	if status.Cause == engine.Fenced {
		return "is no longer this controller's"
	}
	switch status.State {
	case engine.Running:
		return "is under way in another process"
	case engine.Interrupted:
		if status.FromHosts {
			return "is still running elsewhere, or was interrupted in the middle" + during
		}
		return "was interrupted in the middle" + during
	case engine.Stopped:
		return "stopped in the middle" + during
	case engine.Paused:
		return "is paused for approval of " + question(status).Name
	case engine.AtCheckpoint:
		if status.UndoneTo != "" {
			return "is rolled back to " + CheckpointOrStart(status.UndoneTo)
		}
		return "is at checkpoint " + status.Checkpoint
	case engine.Reverted:
		return "failed, and was rolled back to " + CheckpointOrStart(cmp.Or(status.UndoneTo, status.Checkpoint))
	case engine.RolledBack:
		return "is rolled back"
	}
	return "is " + string(status.State)
}
