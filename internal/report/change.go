package report

import (
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// change is what a step will do or has done to one host.
type change struct {
	engine.Place
	mark, summary        string
	tags, warnings, diff []string
}

// look is the same for changes that differ only in their host.
func (c change) look() string {
	c.Host = ""
	return fmt.Sprintf("%q", c)
}

// changeEntries shows identical changes once, with all their hosts.
func changeEntries(changes []change) []doc.Entry {
	var entries []doc.Entry
	for _, same := range groupBy(changes, change.look) {
		entries = append(entries, changeEntry(same))
	}
	return entries
}

func changeEntry(same []change) doc.Entry {
	c := same[0]
	c.Host = hostList(distinct(same, func(c change) string { return c.Host }))
	if strings.ContainsRune(c.Key, '/') && strings.Contains(c.summary, c.Key) {
		c.Key = "" // a path need not be said twice
	}
	entry := doc.Entry{Mark: c.mark, Line: place(c.Place), Tags: c.tags, Diff: c.diff}
	// What follows a verb and a colon is a command or a message, whose exact form matters.
	switch verb, exact, found := strings.Cut(c.summary, ": "); {
	case found && !strings.Contains(c.summary, "\n"):
		entry.Line = entry.Line.Words(": " + verb + ": ").Code(exact)
	case found && !strings.Contains(verb, "\n"):
		entry.Line = entry.Line.Words(": " + verb + ":")
		entry.Verbatim = doc.Split(exact)
	default:
		first, rest, _ := strings.Cut(c.summary, "\n")
		entry.Line = entry.Line.Words(prefixed(": ", first))
		entry.Verbatim = doc.Split(rest)
	}
	for _, warning := range c.warnings {
		entry.Notes = append(entry.Notes, doc.Lines("Warning: "+warning)...)
	}
	return entry
}

func effects(title string, all []engine.Effect) doc.List {
	changes := make([]change, len(all))
	for i, effect := range all {
		changes[i] = change{Place: effect.Place, summary: effect.Summary}
	}
	return doc.List{Title: title, Entries: changeEntries(changes)}
}

// effectLines is effects for a fact.
func effectLines(all []engine.Effect) []doc.Line {
	var lines []doc.Line
	for _, entry := range effects("", all).Entries {
		lines = append(lines, entry.Line)
		for _, line := range entry.Verbatim {
			lines = append(lines, doc.Code("  "+line))
		}
	}
	return lines
}
