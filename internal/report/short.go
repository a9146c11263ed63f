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
// It leaves out the checks that pass, the variables with their defaults, the steps of the rollback, and the text of
// read-only commands that have not run.
type shortening struct {
	review
	*placeholders
	differences []outlier
}

// An outlier is some hosts that stand out in a block.
type outlier struct{ hosts, block, how string }

// shortDocument takes the body of the full form, which Markdown folds.
func (r review) shortDocument(full []doc.Block) doc.Document {
	s := &shortening{review: r, placeholders: newPlaceholders(r.Hosts)}
	var body []doc.Block
	for i, p := range r.phases {
		body = append(body, doc.List{Title: s.phaseTitle(i), Entries: s.entries(p)})
	}
	body = append(body, doc.List{Title: "Where the rollback differs between hosts", Entries: s.unlikeUndoing()})
	if r.Run == "" {
		shown := outputs(r.Outputs)
		shown.Title = "Outputs"
		body = append(body, shown)
	}
	later := distinct(r.LaterCommands, func(c plan.ReadOnlyCommand) string { return c.Block })
	r.Plan = new(*r.Plan)
	r.LaterCommands = nil
	r.Variables = filter(r.Variables, func(variable engine.Output) bool { return !variable.Default })
	r.brief = true
	body = slices.Concat(body, r.commands(), []doc.Block{
		doc.Fold{
			Title:   "Every host, check and step of the rollback",
			Blocks:  full,
			Instead: doc.Words("For every host, check and step of the rollback, add ").Code("--full").Words("."),
		},
	})
	facts := append(r.facts(), fact("Hosts that differ", s.differing()...), fact("Checks", r.checkCounts()),
		fact("Later commands", doc.Lines(prefixed("Trusted to be read-only, in ", strings.Join(later, ", ")))...))
	legend := fact("Legend", doc.Words("~ will change, ? may, ↻ in turns; <host> and <address> are each host's own"))
	facts = slices.Concat(facts, r.shortInputs(), doc.Facts{legend})
	return doc.Document{Summary: append(r.opening(), facts), Body: body}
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
	facts := r.inputs()
	facts[0] = fact("Hosts", hosts)
	return facts
}

func (r review) checkCounts() doc.Line {
	checks := filter(r.Items, func(i plan.Item) bool { return i.Family == familyCheck })
	var passed, failed, later int
	for _, b := range groupBy(checks, func(i plan.Item) string { return i.Block }) {
		has := set(distinct(b, func(i plan.Item) string { return string(i.Outlook) }))
		switch {
		case has[string(plan.Fails)]:
			failed++
		case has[string(plan.Later)]:
			later++
		case has[string(plan.Holds)]:
			passed++
		}
	}
	if passed+failed+later == 0 {
		return nil
	}
	if failed > 0 {
		return doc.Words(fmt.Sprintf("%d failed (✗), %d passed, and %d left for the run.", failed, passed, later))
	}
	return doc.Words(fmt.Sprintf("%d passed for this plan, and %d left for the run.", passed, later))
}

func (s *shortening) differing() (lines []doc.Line) {
	for _, same := range groupBy(s.differences, func(o outlier) string { return o.hosts }) {
		blocks := distinct(same, func(o outlier) string { return o.block + o.how })
		lines = append(lines, doc.Words(same[0].hosts+": in "+strings.Join(blocks, ", ")))
	}
	if len(s.Hosts) > 1 {
		var own []string
		for _, known := range s.known[builtInPlaceholders:] {
			own = append(own, known.label)
		}
		return orElse(lines, "None"+prefixed(", but for each host's own ", strings.Join(own, ", "))+".")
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
	hosts := distinct(filter(s.Items, func(item plan.Item) bool { return item.Block == b[0].Block }), hostOf)
	odd := s.noteDifferences(b, hosts, variants)
	var entries []doc.Entry
	for _, v := range variants {
		entries = append(entries, s.variantEntries(v, odd)...)
	}
	if description := unwrapped(b[0].Description); description != "" && !b[0].Undo {
		return []doc.Entry{{Line: doc.Words(description), Children: entries}}
	}
	return entries
}

// unlikeUndoing shows the steps that are done alike on all hosts, but undone differently.
func (s *shortening) unlikeUndoing() (entries []doc.Entry) {
	for _, b := range groupBy(filter(s.Rollback, changes), func(i plan.Item) string { return i.Block }) {
		noted := len(s.differences)
		if slices.ContainsFunc(s.differences, func(d outlier) bool { return d.block == b[0].Block }) {
			continue
		}
		variants := s.variantsOf(b)
		odd := s.noteDifferences(b, distinct(b, hostOf), variants)
		if len(s.differences) == noted {
			continue
		}
		for _, v := range variants {
			entries = append(entries, s.variantEntries(v, odd)...)
		}
	}
	return entries
}

// A variant is the items of a block that make the same change, in groups that say it alike, as of the same file.
type variant struct {
	groups [][]plan.Item
	diffOf func(plan.Item) hostText // from before the block has made any placeholder
}

func (s *shortening) variantsOf(b block) (variants []variant) {
	b = slices.Clone(b)
	if b[0].Temporary && len(distinct(b, markOf)) > 1 { // which host it finds work on is a matter of the moment
		for i := range b {
			b[i].Outlook = plan.MayChange
		}
	}
	diffs := map[engine.Place]hostText{}
	for _, item := range b {
		lines := diffLinesBy(item.Diff, item.Summary, func(d engine.Difference) []string {
			return s.shortDifference(d, item.Host)
		})
		diffs[item.Place] = newHostText(item.Host, strings.Join(lines, "\n"))
	}
	diffOf := func(item plan.Item) hostText { return diffs[item.Place] }
	for _, same := range groupBy(b, func(i plan.Item) string { return markOf(i) + strings.Join(shortTags(i), ",") }) {
		for _, group := range alike(same, diffOf, s.placeholders) {
			variants = append(variants, variant{alike(group, headText, s.placeholders), diffOf})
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

// shortDifference has of a list only what is added and removed.
func (s *shortening) shortDifference(d engine.Difference, host string) []string {
	const widest = 140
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
	was, is := set(before), set(after)
	added := filter(after, func(item string) bool { return !was[item] })
	removed := filter(before, func(item string) bool { return !is[item] })
	kept := filter(before, func(item string) bool { return is[item] })
	add := "add "
	switch {
	case slices.Equal(after, slices.Concat(kept, added)):
	case slices.Equal(after, slices.Concat(added, kept)):
		add = "put first "
	default:
		return []string{"! " + d.Key + ": " + strings.Join(before, ", "), "!   -> " + strings.Join(after, ", ")}
	}
	gone := s.list(removed, host)
	if len(kept) == 0 {
		gone = s.patterns(removed)
	}
	parts := []string{prefixed("remove ", gone), prefixed(add, s.list(added, host))}
	parts = filter(parts, func(part string) bool { return part != "" })
	if line := "! " + d.Key + ": " + strings.Join(parts, "; "); len(line) <= widest || len(parts) == 1 {
		return []string{line}
	}
	return []string{"! " + d.Key + ": " + parts[0], "!   and " + parts[1]}
}

// noteDifferences returns the hosts on which a block does something else than on most. The diffs are compared first,
// so that a path of each host's own does not hide an odd diff.
func (s *shortening) noteDifferences(b block, hosts []string, variants []variant) (odd map[string]bool) {
	if b[0].Temporary {
		hosts = distinct(b, hostOf)
	}
	var byDiff, byWording [][]plan.Item
	for _, v := range variants {
		byDiff = append(byDiff, slices.Concat(v.groups...))
		byWording = append(byWording, v.groups...)
	}
	return set(slices.Concat(s.noteOutliers(b[0], hosts, byDiff), s.noteOutliers(b[0], hosts, byWording)))
}

// noteOutliers returns the hosts that are in other groups than most. If there is no majority, it returns none.
func (s *shortening) noteOutliers(first plan.Item, hosts []string, groups [][]plan.Item) []string {
	does := map[string]string{}
	for i, group := range groups {
		for _, item := range group {
			does[item.Host] += fmt.Sprint(i, " ")
		}
	}
	camps := groupBy(hosts, func(host string) string { return does[host] })
	if len(camps) < 2 {
		return nil
	}
	found := outlier{hosts: hostList(hosts) + ", among themselves", block: first.Block}
	var odd []string
	largest := slices.MaxFunc(camps, func(a, b []string) int { return len(a) - len(b) })
	if 2*len(largest) > len(hosts) {
		usual := set(largest)
		odd = filter(hosts, func(host string) bool { return !usual[host] })
		found.hosts = hostList(odd)
		if !slices.ContainsFunc(odd, func(host string) bool { return does[host] != "" }) {
			found.how = " (nothing to do)"
		}
	}
	if first.Undo && s.Direction == engine.Forward {
		found.how = " (its rollback)"
	}
	s.differences = append(s.differences, found)
	return odd
}

// variantEntries has a line for each way to say the change, and its diff once, after the last.
func (s *shortening) variantEntries(v variant, odd map[string]bool) (entries []doc.Entry) {
	for _, group := range v.groups {
		head, notes := s.mergeItems(group, headText)
		c := change{Place: group[0].Place, mark: markOf(group[0]), tags: shortTags(group[0])}
		c.Host = hostList(distinct(group, hostOf))
		c.Key, c.summary, _ = strings.Cut(head, "\x00")
		if slices.Contains(strings.Fields(c.summary), c.Key) {
			c.Key = ""
		}
		if group[0].Undo {
			c.warnings = warningsOf(group[0])
		}
		if !slices.ContainsFunc(group, func(item plan.Item) bool { return !odd[item.Host] }) {
			c.tags = append(c.tags, "DIFFERS")
		}
		entry := changeEntry([]change{c})
		entry.Notes = notes
		entries = append(entries, entry)
	}
	diff, notes := s.mergeItems(slices.Concat(v.groups...), v.diffOf)
	last := &entries[len(entries)-1]
	last.Notes = append(last.Notes, notes...)
	last.Diff = doc.Split(diff)
	if len(v.groups) > 1 && diff != "" {
		last.Notes = append(last.Notes, doc.Words(fmt.Sprintf("All %d above make this change:", len(v.groups))))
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
