package report

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// Error prints each problem in err with its place and source line.
func Error(w io.Writer, detail Detail, err error) {
	all, ok := errors.AsType[engine.Problems](err)
	if !ok {
		all = engine.Problems{{Summary: err.Error()}}
	}
	if detail == Short {
		all = byCause(all)
	}
	tell(w, problems(all)...)
}

// addressOrID is what may differ between errors of one cause. A bare number, such as a status, may not.
var addressOrID = regexp.MustCompile(`(?:\d+(?:\.\d+){3}|\[[[:xdigit:]:]+\])(?::\d+)?|[[:xdigit:]]{12,}`)

// byCause makes one problem of those that several hosts, or keys of a for_each, share. It has the first one's words,
// and the others' where those differ.
func byCause(all engine.Problems) (merged engine.Problems) {
	var causes [][]engine.Problem
	for _, same := range groupBy(all, causeOf) {
		if len(groupBy(same, wording)) == 1 {
			causes = append(causes, same)
		} else { // or else nothing would say which key has which words
			causes = append(causes, groupBy(same, keyOf)...)
		}
	}
	for _, same := range causes {
		first := same[0]
		first.Host = hostsOf(same)
		first.Detail = strings.Join(append(doc.Split(first.Detail), variations(same)...), "\n")
		if len(distinct(same, keyOf)) > 1 {
			first.Key = ""
		}
		merged = append(merged, first)
	}
	return merged
}

var unspaced = regexp.MustCompile(`\S+`)

// wording is a problem's text without its key.
func wording(p engine.Problem) string {
	return unspaced.ReplaceAllStringFunc(p.Summary+"\n"+p.Detail, func(f string) string {
		if p.Key != "" && trimmed(f) == p.Key {
			return "<key>"
		}
		return f
	})
}

func causeOf(p engine.Problem) string {
	if p.Host == "" {
		return fmt.Sprint(p)
	}
	masked := word.ReplaceAllStringFunc(addressOrID.ReplaceAllString(wording(p), "<>"), func(w string) string {
		if namesHost(w, p.Host) {
			return "<>"
		}
		return w
	})
	return fmt.Sprintln(p.Warning, p.Block, p.File, p.Line, p.Diff, masked)
}

// variations says how problems of one cause differ.
func variations(same engine.Problems) (notes []string) {
	if byKey := groupBy(same, keyOf); len(byKey) > 1 {
		for _, one := range byKey {
			notes = append(notes, "For "+one[0].Key+" on "+hostsOf(one))
		}
	}
	model := strings.Fields(wording(same[0]))
	for _, other := range groupBy(same, wording)[1:] {
		var own []string
		for i, f := range strings.Fields(wording(other[0])) {
			if f != model[i] && !slices.Contains(own, trimmed(f)) {
				own = append(own, trimmed(f))
			}
		}
		notes = append(notes, "Also on "+hostsOf(other)+", where it reads: "+strings.Join(own, " "))
	}
	if len(notes) > 2*few {
		notes = append(notes[:few], fmt.Sprintf("And %d more. To see each, add --full.", len(notes)-few))
	}
	return notes
}

func keyOf(p engine.Problem) string { return p.Key }

func trimmed(field string) string { return strings.TrimRight(field, ".,;:") }

func hostsOf(same []engine.Problem) string {
	return hostList(distinct(same, func(p engine.Problem) string { return p.Host }))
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
