package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/report/doc"
)

type diagnosisValue struct {
	envelope
	diagnosis.Diagnosis
}

// Diagnosis writes what doctor has found.
func Diagnosis(w io.Writer, format Format, d diagnosis.Diagnosis) error {
	var state []doc.Block
	for _, m := range d.Members {
		state = append(state, doc.Heading{Level: 2, Text: "Member " + m.Host}, memberFacts(m))
	}
	if len(d.Probes) > 0 {
		state = append(state, doc.Heading{Level: 2, Text: "New connections between peers"}, probeMatrix(d))
	}
	state = append(state, section("Examined", nil, examined(d.Examined))...)
	title := doc.Heading{Level: 1, Text: "Diagnosis"}
	findings := findingBlocks(d.Findings)
	document := doc.Document{Summary: append([]doc.Block{title}, findings...), Body: state}
	if format == Text && len(d.Findings) > 0 { // on a terminal, the last lines are the ones that are seen
		document.Body = append(document.Body, doc.Words("The findings are at the top: "+findingTotals(d.Findings)))
	}
	return write(w, format, document, diagnosisValue{envelope{FormatVersion, "diagnosis"}, d})
}

func examined(all []diagnosis.Examined) (list doc.List) {
	for _, same := range groupBy(all, func(e diagnosis.Examined) string { return e.What }) {
		hosts := hostList(distinct(same, func(e diagnosis.Examined) string { return e.Host }))
		list.Entries = append(list.Entries, doc.Entry{
			Line: doc.Words(cmp.Or(hosts, "The cluster") + ": " + same[0].What + "."),
		})
	}
	return list
}

func memberFacts(m diagnosis.Member) doc.Facts {
	var settings []doc.Line
	for _, name := range slices.Sorted(maps.Keys(m.Settings)) {
		settings = append(settings, doc.Code(name+"="+m.Settings[name]))
	}
	facts := doc.Facts{
		fact("State",
			doc.Words(m.State+prefixed(", as ", m.Name)+prefixed(", ID ", m.ID)+prefixed(", etcd ", m.Version))),
		fact("Flags", settings...),
		fact("Registered", orElse(codeLines(slices.Concat(m.PeerURLs, m.ClientURLs)), "Not known.")...),
		fact("Listens on", orElse(codeLines(m.Listeners), "Nothing.")...),
	}
	for _, c := range m.Certificates {
		served := "not seen to be served"
		if c.ServedSerial == c.Serial {
			served = "served"
		} else if c.ServedSerial != "" {
			served = "but serial " + c.ServedSerial + " is served"
		}
		facts = append(facts, fact(strings.ToUpper(c.Port[:1])+c.Port[1:]+" certificate",
			doc.Code(c.Path),
			doc.Words("for "+cmp.Or(strings.Join(c.SANs, ", "), "no name")+"; "+
				cmp.Or(strings.Join(c.Usages, ", "), "any usage")+"; until "+c.Expires),
			doc.Words("serial "+c.Serial+", "+served)))
	}
	return facts
}

func codeLines(texts []string) (lines []doc.Line) {
	for _, text := range texts {
		lines = append(lines, doc.Code(text))
	}
	return lines
}

func probeMatrix(d diagnosis.Diagnosis) doc.Table {
	table := doc.Table{Columns: []string{"From"}}
	for _, from := range d.Members {
		table.Columns = append(table.Columns, "to "+from.Host)
		row := []doc.Line{doc.Words(from.Host)}
		for _, to := range d.Members {
			switch i := slices.IndexFunc(d.Probes, func(p diagnosis.Probe) bool {
				return p.From == from.Host && p.To == to.Host
			}); {
			case i < 0:
				row = append(row, nil)
			case d.Probes[i].Error == "":
				row = append(row, doc.Words("ok"))
			default:
				row = append(row, doc.Words("FAILS"))
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func findingBlocks(all []diagnosis.Finding) []doc.Block {
	blocks := []doc.Block{doc.Heading{Level: 2, Text: "Findings"}}
	all = slices.SortedStableFunc(slices.Values(all), func(a, b diagnosis.Finding) int { return rank(a) - rank(b) })
	for _, f := range all {
		severity := map[bool]string{false: "Fault", true: "Warning"}[f.Warning]
		blocks = append(blocks, doc.List{Entries: []doc.Entry{{
			Line: doc.Words(fmt.Sprintf("%s on %s: %s", severity, f.Host, f.Kind)),
			Notes: slices.Concat(doc.Lines("Evidence: "+f.Evidence), doc.Lines("Cause: "+f.Cause),
				doc.Lines("Fix"+prefixed(", as root on ", f.CureHost)+":")),
			Verbatim: []string{f.Cure},
		}}})
	}
	if len(all) == 0 {
		return append(blocks, doc.Words("Nothing is wrong in what was examined."))
	}
	return append(blocks, doc.Words(findingTotals(all)))
}

// rank puts the worst first: what can lose data, what stops the whole cluster, the other faults, and the warnings.
// Within a rank, causes come before their symptoms, as they were found. An unfinished run may be the cause of any.
func rank(f diagnosis.Finding) int {
	switch {
	case f.Kind == "unfinished-run":
		return -1
	case f.Warning:
		return 3
	case slices.Contains([]string{"force-new-cluster", "other-cluster", "data-differs"}, f.Kind):
		return 0
	case slices.Contains([]string{"no-quorum", "alarm"}, f.Kind):
		return 1
	}
	return 2
}

func findingTotals(all []diagnosis.Finding) string {
	warnings := len(filter(all, func(f diagnosis.Finding) bool { return f.Warning }))
	return doc.Count(len(all)-warnings, "fault") + " and " + doc.Count(warnings, "warning") + "."
}
