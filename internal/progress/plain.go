package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	heartbeat      = 15 * time.Second // the longest that a log goes without news
	heartbeatLines = 5                // the most tasks, and watches, that a heartbeat names
)

// plain is the view for a log. Each line starts with the time in UTC, so no line is a host's alone.
type plain struct {
	last time.Time // of the last news
}

func (p *plain) show(b *board, entries []entry, now time.Time) string {
	if len(entries) == 0 && !b.ended && now.Sub(p.last) >= heartbeat {
		entries = pulse(b, now)
	}
	return p.lines(entries, now)
}

func (p *plain) lines(entries []entry, now time.Time) string {
	var out strings.Builder
	for _, e := range entries {
		if e.tone != aside {
			p.last = now
		}
		lead := " "
		if e.tone == title {
			lead = " == "
		}
		for _, line := range textLines(e.text) {
			out.WriteString(strings.TrimRight(now.UTC().Format(time.RFC3339)+lead+line, " ") + "\n")
			lead = "     "
		}
	}
	return out.String()
}

func (p *plain) clear() string { return "" }

// pulse says what is taking the time.
func pulse(b *board, now time.Time) []entry {
	var tasks, watches []string
	for _, t := range b.busy() {
		state := "still at work after " + span(now.Sub(t.since))
		if now.Sub(t.since) < time.Second {
			state = "at work"
		}
		switch {
		case t.reason != "":
			state = "still waiting after " + span(now.Sub(t.since)) + ": " + t.reason
		case t.change != "":
			state += ": " + t.change
		}
		tasks = append(tasks, place(t.Place)+": "+state)
	}
	if len(tasks) == 0 {
		tasks = []string{b.doing() + " (" + span(now.Sub(b.since)) + " so far)"}
	}
	for _, w := range b.failing() {
		watches = append(watches, place(w.Place)+": after "+span(now.Sub(w.since))+", still "+w.state)
	}
	var entries []entry
	for _, text := range slices.Concat(firstFew(tasks), firstFew(watches)) {
		entries = append(entries, entry{text: oneLine(text)})
	}
	return entries
}

func firstFew(lines []string) []string {
	if len(lines) <= heartbeatLines {
		return lines
	}
	return append(lines[:heartbeatLines], fmt.Sprintf("and %d more", len(lines)-heartbeatLines))
}
