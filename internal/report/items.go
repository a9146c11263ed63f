package report

import (
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

// sign is a mark before an item or a tag after it, and its line in the legend.
type sign struct {
	text, meaning string
	applies       func(plan.Item) bool
}

// An item has the first mark that applies.
var marks = []sign{
	{
		"■", "checkpoint: a safe place to stop. A later failure rolls back to it", func(i plan.Item) bool {
			return i.Family == familyCheckpoint
		},
	},
	{
		"↻", "rolling: hosts take turns. Gates are checks that must hold before and after each turn",
		func(i plan.Item) bool {
			return i.Family == familyRolling
		},
	},
	{"~", "will change", func(i plan.Item) bool { return i.Outlook == plan.WillChange }},
	{"?", "may change: only the run itself can tell", func(i plan.Item) bool { return i.Outlook == plan.MayChange }},
	{"✓", "checked for this plan, and holds", func(i plan.Item) bool { return i.Outlook == plan.Holds }},
	{"✗", "checked for this plan, and is not so", func(i plan.Item) bool { return i.Outlook == plan.Fails }},
	{"–", "a check that is skipped", func(i plan.Item) bool { return i.Outlook == plan.Skipped }},
	{
		"○", "left for the run itself to check or do", func(i plan.Item) bool {
			return i.Outlook == plan.Later && i.Family != familyWatch
		},
	},
}

// A tag with no meaning explains itself.
var tags = []sign{
	{"may change", "", func(i plan.Item) bool { return i.Outlook == plan.MayChange }},
	{"provisional", "an earlier step may alter this diff", func(i plan.Item) bool { return i.Provisional }},
	{
		"temporary", "undone again when its block or phase ends", func(i plan.Item) bool {
			return i.Temporary && !i.Undo
		},
	},
	{"ends the temporary step", "", func(i plan.Item) bool { return i.Temporary && i.Undo }},
	{"disrupts", "interrupts a service on that host", func(i plan.Item) bool { return i.Disrupts }},
	{"stays after a rollback", "", func(i plan.Item) bool { return i.Keep }},
	{"IRREVERSIBLE", "", func(i plan.Item) bool { return i.Irreversible }},
	{"asks first", "", func(i plan.Item) bool { return i.Asks && i.Family == familyStep }},
	{"does not hold, and is not required", "", func(i plan.Item) bool { return i.Outlook == plan.Fails }},
}

func markOf(item plan.Item) string {
	for _, mark := range marks {
		if mark.applies(item) {
			return mark.text
		}
	}
	return ""
}

func tagsOf(item plan.Item) (all []string) {
	for _, tag := range tags {
		if tag.applies(item) {
			all = append(all, tag.text)
		}
	}
	return all
}

// legend explains the signs that this plan uses.
func (r review) legend() doc.List {
	items := slices.Concat(r.Items, r.Rollback)
	items = filter(items, func(i plan.Item) bool {
		return i.Outlook != plan.NoChange && (i.Family != familyCheckpoint || r.Direction == engine.Forward)
	})
	list, used := doc.List{Title: "Legend"}, set(distinct(items, markOf))
	for _, mark := range marks {
		if used[mark.text] {
			list.Entries = append(list.Entries, doc.Entry{Mark: mark.text, Line: doc.Words(mark.meaning)})
		}
	}
	for _, tag := range tags {
		if tag.meaning != "" && slices.ContainsFunc(items, tag.applies) {
			list.Entries = append(list.Entries, doc.Entry{Line: doc.Words(tag.text + ": " + tag.meaning)})
		}
	}
	return list
}

func (p phase) entries() (all []doc.Entry) {
	for _, part := range p.parts {
		var entries []doc.Entry
		for _, b := range part.blocks {
			entries = append(entries, b.entries()...)
		}
		if len(part.batches) > 0 {
			entries = []doc.Entry{part.rollingEntry(entries)}
		}
		all = append(all, entries...)
	}
	return all
}

func (p part) rollingEntry(steps []doc.Entry) doc.Entry {
	first, order := p.batches[0], p.order()
	entry := doc.Entry{Mark: markOf(first), Notes: doc.Lines(unwrapped(first.Description)), Children: steps}
	entry.Line = doc.Code(first.Block).Words(": " + turns(order) + ", with " + gates(first.Gates))
	if first.Soak > 0 {
		entry.Line = entry.Line.Words(fmt.Sprintf(", and a soak of %s between turns", first.Soak))
	}
	if len(order) <= few {
		return entry
	}
	// The line is abridged, so the whole order follows it.
	size := len(order[0])
	uneven := slices.ContainsFunc(order[:len(order)-1], func(batch []string) bool {
		return len(batch) != len(order[0])
	})
	if !uneven && len(order[len(order)-1]) <= size {
		entry.Notes = append(entry.Notes,
			doc.Words(fmt.Sprintf("Order, %d at a time: %s", size, hostList(slices.Concat(order...)))))
		return entry
	}
	for i, batch := range order {
		entry.Verbatim = append(entry.Verbatim, fmt.Sprintf("turn %d: %s", i+1, hostList(batch)))
	}
	return entry
}

func (b block) entries() []doc.Entry {
	if b[0].Family != familyStep {
		return b.checkEntries()
	}
	all := make([]change, len(b))
	for i, item := range b {
		all[i] = change{
			item.Place, markOf(item), item.Summary, tagsOf(item), warningsOf(item), diffLines(item.Diff, item.Summary),
		}
	}
	entries := changeEntries(all)
	if description := unwrapped(b[0].Description); description != "" && !b[0].Undo {
		return []doc.Entry{{Line: doc.Words(description), Children: entries}}
	}
	return entries
}

func warningsOf(item plan.Item) []string {
	if item.Undo && item.Irreversible {
		const final = "once this has run, a rollback cannot undo this phase or any before it"
		return append(slices.Clone(item.Warnings), final)
	}
	return item.Warnings
}

// checkEntries has a line for each outlook. Only a check that fails is worth naming its keys.
func (b block) checkEntries() (entries []doc.Entry) {
	key := func(item plan.Item) engine.Place {
		if item.Outlook == plan.Fails {
			return engine.Place{Block: item.Block, Key: item.Key}
		}
		return engine.Place{Block: item.Block}
	}
	for _, same := range groupBy(b, func(item plan.Item) string { return markOf(item) + Instance(key(item)) }) {
		at := key(same[0])
		at.Host = hostList(distinct(same, hostOf))
		line := place(at)
		if description := unwrapped(same[0].Description); description != "" {
			line = doc.Words(description + " (").Add(line).Words(")")
		}
		if same[0].Outlook == plan.Skipped {
			line = line.Words(": skipped, because " + same[0].Summary)
		}
		entries = append(entries, doc.Entry{Mark: markOf(same[0]), Line: line, Tags: tagsOf(same[0])})
	}
	return entries
}

func checkpointEntry(item plan.Item) doc.Entry {
	entry := doc.Entry{Mark: markOf(item), Line: doc.Words("checkpoint " + item.Name)}
	if item.Irreversible {
		entry.Tags = []string{"point of no return"}
	}
	if item.Asks {
		entry.Tags = append(entry.Tags, "asks for approval")
		entry.Notes = doc.Lines(item.Summary)
	}
	return entry
}
