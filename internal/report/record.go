package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// Record writes the report of a run, for the change ticket. flags is added to each command that the JSON suggests.
func Record(w io.Writer, format Format, report *engine.Report, flags string) error {
	r := record{report, summarizeRecord(report)}
	return write(w, format, r.document(), recordValue{
		envelope{FormatVersion, "report"},
		r.summary,
		StatusJSON(report.Status, flags),
		report,
	})
}

type record struct {
	*engine.Report
	summary recordSummary
}

type recordSummary struct {
	Changes     int      `json:"changes"`
	Undone      int      `json:"undone"`
	Unfinished  int      `json:"unfinished"`
	Disruptions int      `json:"disruptions"`
	Hosts       []string `json:"hosts"`
	// Watches are added up over the sessions. Those in Unwatched left no figures.
	Watches   []engine.WatchReport `json:"watches"`
	Unwatched []int                `json:"unwatched_sessions"`
}

func summarizeRecord(report *engine.Report) recordSummary {
	s := recordSummary{
		Hosts:     distinct(report.Actions, func(a engine.Action) string { return a.Host }),
		Watches:   []engine.WatchReport{},
		Unwatched: []int{},
	}
	for _, action := range report.Actions {
		switch {
		case action.Ended.IsZero():
			s.Unfinished++
		case action.Direction == engine.Rollback:
			s.Undone++
		default:
			s.Changes++
		}
		s.Disruptions += len(action.AlsoDisrupts)
		if action.Disrupts {
			s.Disruptions++
		}
	}
	var seen []engine.WatchReport
	for i, session := range report.Sessions {
		seen = append(seen, session.Watches...)
		if unended(session) {
			s.Unwatched = append(s.Unwatched, i+1)
		}
	}
	for _, same := range groupBy(seen, func(w engine.WatchReport) engine.Place { return w.Place }) {
		total := engine.WatchReport{Place: same[0].Place}
		for _, w := range same {
			total.Probes += w.Probes
			total.Failures += w.Failures
			total.LongestGap = max(total.LongestGap, w.LongestGap)
		}
		s.Watches = append(s.Watches, total)
	}
	return s
}

func unended(s engine.Session) bool {
	return s.State == engine.Interrupted || s.State == engine.Running
}

func (r record) document() doc.Document {
	d := doc.Document{Summary: []doc.Block{
		doc.Heading{Level: 1, Text: "Report of run " + r.Status.Run},
		doc.Words("The run " + standing(r.Status) + ". Times are in UTC."),
		r.facts(),
	}}
	d.Body = append(unfinished(r.Status), stranded(r.Status.Stranded), snapshots(r.Status.Snapshots),
		doc.Heading{Level: 2, Text: "Sessions"}, r.sessions())
	d.Body = slices.Concat(d.Body, section("Approvals", nil, r.approvals()), section("Lost hosts", nil, r.losses()))
	d.Body = slices.Concat(d.Body, section("Checks that were skipped", nil, effects("", r.Skipped)), r.timelines())
	for i := range r.Sessions {
		d.Body = append(d.Body, r.session(i+1)...)
	}
	d.Body = append(d.Body, section("Outputs", nil, outputs(r.Status.Outputs))...)
	return d
}

func (r record) facts() doc.Facts {
	s := r.summary
	totals := fmt.Sprintf("%d made, %d undone", s.Changes, s.Undone)
	if s.Unfinished > 0 {
		totals += fmt.Sprintf(", %d begun and not seen to be done", s.Unfinished)
	}
	var gaps []doc.Line
	for _, watch := range s.Watches {
		gaps = append(gaps, gap(watch))
	}
	for _, n := range s.Unwatched {
		gaps = append(gaps, doc.Words(fmt.Sprintf("Session %d has no end on record, and so no gaps.", n)))
	}
	if len(gaps) > 0 && len(r.Sessions) > 1 {
		gaps = append(gaps, doc.Words("Nothing was probed between sessions."))
	}
	var reasons []doc.Line
	for i, session := range r.Sessions {
		if session.Reason != "" {
			reasons = append(reasons, doc.Words(fmt.Sprintf("%d %s: %s", i+1, r.command(i+1), session.Reason)))
		}
	}
	return append(statusFacts(r.Status),
		fact("Reasons", reasons...),
		fact("Hosts", doc.Words(hostList(s.Hosts))),
		fact("Changes", doc.Words(totals+", with "+doc.Count(s.Disruptions, "disruption")+".")),
		fact("Approvals", orElse(doc.Lines(hostList(distinct(r.Approvals, func(a engine.Approval) string {
			return a.Block + " by " + a.Operator
		}))), "None.")...),
		fact("Watches", orElse(gaps, "None.")...),
		fact("Left behind", orElse(effectLines(r.Status.LeftBehind), "Nothing.")...),
	)
}

// command is what the operator asked of a session, counted from 1.
func (r record) command(n int) string {
	switch s := r.Sessions[n-1]; {
	case s.Direction == "":
		return "abandon"
	case s.Direction == engine.Rollback:
		return "rollback" + prefixed(" to ", s.Checkpoint)
	case n == 1:
		return "apply" + prefixed(" until ", s.Checkpoint)
	default:
		return "resume" + prefixed(" until ", s.Checkpoint)
	}
}

func (r record) sessions() doc.Table {
	table := doc.Table{Columns: []string{"Session", "Operator", "Plan accepted", "Started", "Took", "Outcome"}}
	for i, s := range r.Sessions {
		who := s.Operator + prefixed(", taking over from ", s.TookOver)
		outcome := string(s.State)
		if s.State == engine.Reverted {
			outcome = "failed, and rolled back"
		}
		what := strconv.Itoa(i+1) + " " + r.command(i+1)
		if s.Reloaded {
			what += " (reloaded)"
		}
		if s.Replanned {
			what += " (left the saved plan)"
		}
		table.Rows = append(table.Rows, []doc.Line{
			doc.Words(what), doc.Words(who), doc.Code(s.Plan), doc.Code(moment(s.Started)),
			doc.Words(duration(s.Ended.Sub(s.Started))), doc.Words(outcome),
		})
	}
	return table
}

func (r record) approvals() (list doc.List) {
	for _, a := range r.Approvals {
		list.Entries = append(list.Entries, doc.Entry{
			Line:  doc.Code(a.Block).Words(", approved by " + a.Operator + " at ").Code(moment(a.Time)),
			Notes: doc.Lines(a.Text),
		})
	}
	return list
}

func (r record) losses() (list doc.List) {
	for _, loss := range r.Losses {
		word := "lost"
		if loss.Found {
			word = "found"
		}
		line := doc.Words(loss.Host + " was declared " + word + " by " + loss.Operator + " at ").Code(moment(loss.Time))
		list.Entries = append(list.Entries, doc.Entry{Line: line})
	}
	return list
}

func (r record) actions(session int) []engine.Action {
	return filter(r.Actions, func(a engine.Action) bool { return a.Session == session })
}

func (r record) arrivals(session int) []engine.Arrival {
	return filter(r.Arrivals, func(a engine.Arrival) bool { return a.Session == session })
}

// outlived reports whether an action was still open when its session ended.
func outlived(a engine.Action, s engine.Session) bool {
	return a.Ended.IsZero() || a.Ended.After(s.Ended) || a.Ended.Before(a.Started)
}

// session lists what a session did, in the order in which it began. Identical changes are shown once.
func (r record) session(n int) []doc.Block {
	type timed struct {
		at    time.Time
		entry doc.Entry
	}
	var all []timed
	s := r.Sessions[n-1]
	for _, same := range groupBy(r.actions(n), func(a engine.Action) string { return actionChange(a, s).look() }) {
		var changes []change
		for _, action := range same {
			changes = append(changes, actionChange(action, s))
		}
		all = append(all, timed{same[0].Started, changeEntry(changes)})
	}
	for _, a := range r.arrivals(n) {
		verb := map[engine.Direction]string{engine.Rollback: "back at "}[a.Direction]
		all = append(all, timed{
			a.Time, doc.Entry{Line: doc.Words(cmp.Or(verb, "reached ") + CheckpointOrStart(a.Checkpoint))},
		})
	}
	slices.SortStableFunc(all, func(a, b timed) int { return a.at.Compare(b.at) })
	var done, gaps doc.List
	for _, one := range all {
		one.entry.Mark = clock(one.at)
		done.Entries = append(done.Entries, one.entry)
	}
	for _, watch := range s.Watches {
		gaps.Entries = append(gaps.Entries, doc.Entry{Line: gap(watch)})
	}
	if len(all)+len(s.Problems)+len(s.Watches) == 0 {
		return nil
	}
	heading := doc.Heading{Level: 2, Text: fmt.Sprintf("Session %d: %s by %s", n, r.command(n), s.Operator)}
	gaps.Title = "Watches"
	return slices.Concat([]doc.Block{heading, done}, problems(s.Problems), []doc.Block{gaps})
}

func actionChange(a engine.Action, s engine.Session) change {
	c := change{Place: a.Place, summary: a.Summary, diff: diffLines(a.Diff, a.Summary)}
	if a.Direction == engine.Rollback {
		c.tags = append(c.tags, "undo")
	}
	if a.Disrupts {
		c.tags = append(c.tags, "disrupts")
	}
	for _, name := range a.AlsoDisrupts {
		c.tags = append(c.tags, "also disrupts "+name)
	}
	if a.Ended.IsZero() {
		c.tags = append(c.tags, "not seen to be done")
	} else if outlived(a, s) {
		c.tags = append(c.tags, "seen to be done in a later session")
	}
	return c
}
