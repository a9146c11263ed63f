package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

// shortening is a plan on its way to its short form, which has every change, restart and warning.
// It leaves out the checks that pass, the variables with their defaults, and the steps of the rollback.
type shortening struct {
	review
	*placeholders
	diffs       map[engine.Place]hostText // of the block at hand, from before it has made any placeholder
	differences []engine.Place            // the blocks that differ, each with the hosts that stand out
}

// shortDocument takes the body of the full form, which Markdown folds.
func (r review) shortDocument(full []doc.Block) doc.Document {
	s := &shortening{review: r, placeholders: newPlaceholders(r.Hosts)}
	var body []doc.Block
	for i, p := range r.phases {
		body = append(body, doc.List{Title: s.phaseTitle(i), Entries: s.entries(p)})
	}
	if r.Run == "" {
		shown := outputs(r.Outputs)
		shown.Title = "Outputs"
		body = append(body, shown)
	}
	body = slices.Concat(body, r.commands(), []doc.Block{
		doc.Words("~ will change. ? may change. ↻ hosts take turns. <host> and <address> are each host's own."),
		doc.Fold{
			Title:   "Every host, check and step of the rollback",
			Blocks:  full,
			Instead: doc.Words("For every host, check and step of the rollback, add ").Code("--full").Words("."),
		},
	})
	facts := append(r.facts(), fact("Hosts that differ", s.differing()...), fact("Checks", r.checkCounts()))
	return doc.Document{Summary: append(r.opening(), slices.Concat(facts, r.shortInputs())), Body: body}
}

func (s *shortening) phaseTitle(i int) string {
	title := s.title(i)
	if c := s.phases[i].checkpoint; c != nil && c.Description != "" && s.Direction == engine.Forward {
		title += ", up to checkpoint " + c.Name
	}
	return title
}

func (r review) shortInputs() doc.Facts {
	var hosts doc.Line
	for i, host := range r.Hosts[:min(len(r.Hosts), 2*few)] {
		if i > 0 {
			hosts = hosts.Words(", ")
		}
		hosts = hosts.Words(host.Name + " (").Code(host.Address).Words(")")
	}
	if more := len(r.Hosts) - 2*few; more > 0 {
		hosts = hosts.Words(fmt.Sprintf(" and %d more", more))
	}
	r.Plan = new(*r.Plan)
	r.Variables = filter(r.Variables, func(variable engine.Output) bool { return !variable.Default })
	facts := r.inputs()
	facts[0] = fact("Hosts", hosts)
	return facts
}

func (r review) checkCounts() doc.Line {
	count := func(outlook plan.Outlook) int {
		checks := filter(r.Items, func(i plan.Item) bool { return i.Family == familyCheck && i.Outlook == outlook })
		return len(distinct(checks, func(i plan.Item) string { return i.Block }))
	}
	passed, later := count(plan.Holds), count(plan.Later)
	if passed+later == 0 {
		return nil
	}
	return doc.Words(fmt.Sprintf("%d passed for this plan, and %d left for the run.", passed, later))
}

func (s *shortening) differing() (lines []doc.Line) {
	for _, same := range groupBy(s.differences, func(at engine.Place) string { return at.Host }) {
		blocks := distinct(same, func(at engine.Place) string { return at.Block })
		lines = append(lines, doc.Words(same[0].Host+": in "+strings.Join(blocks, ", ")))
	}
	if len(s.Hosts) > 1 {
		return orElse(lines, "None.")
	}
	return lines
}

func (s *shortening) entries(p phase) (all []doc.Entry) {
	for _, part := range p.parts {
		var entries []doc.Entry
		for _, b := range part.blocks {
			entries = append(entries, s.blockEntries(b)...)
		}
		if len(part.batches) > 0 && len(entries) > 0 {
			entries = []doc.Entry{part.rollingEntry(entries)}
		}
		all = append(all, entries...)
	}
	if c := p.checkpoint; c != nil && s.Direction == engine.Forward && (c.Asks || c.Irreversible) {
		all = append(all, checkpointEntry(*c))
	}
	return all
}

func (s *shortening) blockEntries(b block) []doc.Entry {
	if b[0].Family != familyStep {
		return block(filter(b, func(i plan.Item) bool {
			return i.Outlook == plan.Fails || i.Outlook == plan.Skipped
		})).checkEntries()
	}
	variants := s.variantsOf(b)
	odd := s.noteDifferences(b, variants)
	var entries []doc.Entry
	for _, v := range variants {
		entries = append(entries, s.variantEntries(v, odd)...)
	}
	if description := unwrapped(b[0].Description); description != "" && !b[0].Undo {
		return []doc.Entry{{Line: doc.Words(description), Children: entries}}
	}
	return entries
}

// A variant is the items of a block that make the same change, in groups that say it alike, as of the same file.
type variant [][]plan.Item

func (s *shortening) variantsOf(b block) (variants []variant) {
	b = slices.Clone(b)
	if b[0].Temporary && len(distinct(b, markOf)) > 1 { // which host it finds work on is a matter of the moment
		for i := range b {
			b[i].Outlook = plan.MayChange
		}
	}
	s.diffs = map[engine.Place]hostText{}
	for _, item := range b {
		lines := diffLinesBy(item.Diff, item.Summary, func(d engine.Difference) []string {
			return s.shortDifference(d, item.Host)
		})
		s.diffs[item.Place] = newHostText(item.Host, strings.Join(lines, "\n"))
	}
	for _, same := range groupBy(b, func(i plan.Item) string { return markOf(i) + strings.Join(shortTags(i), ",") }) {
		for _, group := range alike(same, s.diffText, s.isHost) {
			variants = append(variants, alike(group, headText, s.isHost))
		}
	}
	return variants
}

// shortTags leaves out what the mark says, and that a diff follows from earlier steps.
func shortTags(item plan.Item) []string {
	item.Provisional = false
	item.Outlook = plan.WillChange
	return tagsOf(item)
}

func headText(item plan.Item) hostText { return newHostText(item.Host, item.Key+"\x00"+item.Summary) }

func (s *shortening) diffText(item plan.Item) hostText { return s.diffs[item.Place] }

// shortDifference has of a list only what is added and removed.
func (s *shortening) shortDifference(d engine.Difference, host string) []string {
	const widest = 100
	before, after := listItems(value(d.Before)), listItems(value(d.After))
	if d.Before == nil && len(after) > 1 {
		return []string{"+ " + d.Key + ": " + s.list(after, host)}
	}
	if listDifference(before, after) == nil {
		line := "! " + d.Key + ": " + value(d.Before) + " -> " + value(d.After)
		if d.Key != "" && d.Before != nil && d.After != nil && len(line) <= widest && !strings.Contains(line, "\n") {
			return []string{line}
		}
		return difference(d)
	}
	added := s.list(filter(after, func(item string) bool { return !slices.Contains(before, item) }), host)
	removed := s.list(filter(before, func(item string) bool { return !slices.Contains(after, item) }), host)
	parts := []string{prefixed("remove ", removed), prefixed("add ", added)}
	parts = filter(parts, func(part string) bool { return part != "" })
	if line := "! " + d.Key + ": " + strings.Join(parts, "; "); len(line) <= widest || len(parts) == 1 {
		return []string{line}
	}
	return []string{"! " + d.Key + ": " + parts[0], "!   and " + parts[1]}
}

// noteDifferences returns the hosts on which a block does something else than on most.
func (s *shortening) noteDifferences(b block, variants []variant) (odd map[string]bool) {
	does := map[string]string{}
	for i, group := range slices.Concat(variants...) {
		for _, item := range group {
			does[item.Host] += fmt.Sprint(i, " ")
		}
	}
	hosts := distinct(filter(s.Items, func(item plan.Item) bool { return item.Block == b[0].Block }), hostOf)
	camps := groupBy(hosts, func(host string) string { return does[host] })
	if len(camps) < 2 || b[0].Temporary {
		return nil
	}
	largest := slices.MaxFunc(camps, func(a, b []string) int { return len(a) - len(b) })
	if 2*len(largest) <= len(hosts) {
		all := hostList(hosts) + ", among themselves"
		s.differences = append(s.differences, engine.Place{Block: b[0].Block, Host: all})
		return nil
	}
	usual := set(largest)
	hosts = filter(hosts, func(host string) bool { return !usual[host] })
	at := engine.Place{Block: b[0].Block, Host: hostList(hosts)}
	if !slices.ContainsFunc(hosts, func(host string) bool { return does[host] != "" }) {
		at.Block += " (nothing to do)"
	}
	s.differences = append(s.differences, at)
	return set(hosts)
}

// variantEntries has a line for each way to say the change, and its diff once, after the last.
func (s *shortening) variantEntries(groups variant, odd map[string]bool) (entries []doc.Entry) {
	for _, group := range groups {
		head, notes := s.mergeItems(group, headText)
		c := change{Place: group[0].Place, mark: markOf(group[0]), tags: shortTags(group[0])}
		c.Host = hostList(distinct(group, hostOf))
		c.Key, c.summary, _ = strings.Cut(head, "\x00")
		if strings.Contains(c.summary, c.Key) {
			c.Key = ""
		}
		if !slices.ContainsFunc(group, func(item plan.Item) bool { return !odd[item.Host] }) {
			c.tags = append(c.tags, "DIFFERS")
		}
		entry := changeEntry([]change{c})
		entry.Notes = notes
		entries = append(entries, entry)
	}
	diff, notes := s.mergeItems(slices.Concat(groups...), s.diffText)
	last := &entries[len(entries)-1]
	last.Notes = append(last.Notes, notes...)
	last.Diff = doc.Split(diff)
	if len(groups) > 1 && diff != "" {
		last.Notes = append(last.Notes, doc.Words(fmt.Sprintf("The last %d lines have the same change:", len(groups))))
	}
	return entries
}

func (s *shortening) mergeItems(items []plan.Item, textOf func(plan.Item) hostText) (string, []doc.Line) {
	texts := make([]hostText, len(items))
	for i, item := range items {
		texts[i] = textOf(item)
	}
	merged, explanations := s.merge(texts)
	return merged, doc.Lines(strings.Join(explanations, "\n"))
}
