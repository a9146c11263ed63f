package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// drift lists how the hosts, planned afresh, differ from a saved plan. If the
// fresh plan is partial, only what it read and the work that it found are compared.
func (s *session) drift(saved, fresh *proposal, partial bool) error {
	problems := driftedSightings(saved.Seen, fresh.Seen)
	items := saved.Plan.Items
	if partial {
		reached := expectations(fresh.Plan.Items)
		items = slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return reached[item.Place] == nil })
	}
	problems = append(problems, driftedItems(items, fresh.Plan.Items, saved.Setup.isFormat1())...)
	if len(problems) == 0 {
		return nil
	}
	return append(problems, Problem{
		Summary: "the saved plan is stale, so nothing was changed",
		Detail:  "Put back what has changed, or make a new plan and have that reviewed: migrate plan " + s.header.Playbook + " -i INVENTORY --out FILE",
	})
}

func driftedSightings(saved, fresh []sighting) (all Problems) {
	type subject struct {
		Place
		path string
	}
	was := map[subject]map[string]string{}
	for _, one := range saved {
		was[subject{one.Place, one.Path}] = one.Values
	}
	for _, now := range fresh {
		before, seen := was[subject{now.Place, now.Path}]
		if !seen {
			continue
		}
		var detail strings.Builder
		for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now.Values))))) {
			if !now.agrees(before, name) {
				fmt.Fprintf(&detail, "%s was %s, and is now %s\n", name, cmp.Or(before[name], "absent"), cmp.Or(now.Values[name], "absent"))
			}
		}
		if detail.Len() == 0 {
			continue
		}
		all = append(all, Problem{Place: now.Place, Summary: cmp.Or(now.Path, "what it found") + " has changed since the plan was made", Detail: detail.String()})
	}
	return all
}

// driftedItems compares values, and never the sentences that a kind has put them in.
func driftedItems(saved, fresh []Item, format1 bool) (all Problems) {
	was, is := expectations(saved), expectations(fresh)
	for _, item := range slices.Concat(saved, fresh) {
		if before, now := was[item.Place], is[item.Place]; !sameWork(before, now, format1) {
			all = append(all, Problem{
				Place: item.Place, Summary: "this is no longer as planned",
				Detail: "Planned: " + cmp.Or(forecast(before), "nothing\n") + "Now: " + cmp.Or(forecast(now), "nothing\n"),
			})
			delete(was, item.Place)
			delete(is, item.Place)
		}
	}
	return all
}

// expectations holds what a plan says of each step with work, and each check that does not hold.
func expectations(items []Item) map[Place][]Item {
	all := map[Place][]Item{}
	for _, item := range items {
		if item.changes() || item.Outlook == Fails {
			all[item.Place] = append(all[item.Place], item)
		}
	}
	return all
}

// sameWork compares the items of one place in an earlier plan, which may be of format 1, with those in a plan of this release.
func sameWork(before, now []Item, format1 bool) bool {
	return slices.EqualFunc(before, now, func(a, b Item) bool {
		switch {
		case a.Outlook != b.Outlook || a.Disrupts != b.Disrupts || a.Irreversible != b.Irreversible || a.Keep != b.Keep:
			return false
		case a.Outlook != WillChange:
			return true
		case format1 && (b.diffIsNew || masked(a) || masked(b)):
			return true
		}
		return slices.EqualFunc(a.Diff, b.Diff, sameDifference) && (format1 || slices.Equal(a.AlsoDisrupts, b.AlsoDisrupts))
	})
}

// masked reports whether part of an item's diff is hidden. Which part depends on the release.
func masked(item Item) bool {
	text := describeChange("", item.Diff)
	return strings.Contains(text, hidden) || strings.Contains(text, hiddenKey)
}

// sameDifference leaves out the subject, which for a file on the controller depends on the checkout.
func sameDifference(a, b Difference) bool {
	same := func(a, b *string) bool { return (a == nil) == (b == nil) && textOf(a) == textOf(b) }
	return a.Key == b.Key && a.Unified == b.Unified && same(a.Before, b.Before) && same(a.After, b.After)
}

// forecast words the items of one place.
func forecast(items []Item) (text string) {
	for _, item := range items {
		switch item.Outlook {
		case Fails:
			text += "does not hold\n"
		case MayChange:
			text += "may change: " + describeChange(item.Summary, item.Diff)
		default:
			text += describeChange(item.Summary, item.Diff)
		}
		if len(item.AlsoDisrupts) > 0 {
			text += "  and with it " + strings.Join(item.AlsoDisrupts, ", ") + "\n"
		}
	}
	return text
}

func describeChange(summary string, diff []Difference) string {
	text := summary + "\n"
	for _, d := range diff {
		if text += d.Unified; d.Key != "" {
			text += fmt.Sprintf("  %s: %s -> %s\n", d.Key, *cmp.Or(d.Before, new("(absent)")), *cmp.Or(d.After, new("(absent)")))
		}
	}
	return text
}
