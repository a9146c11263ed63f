package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Drift lists how the hosts, planned afresh, differ from the saved plan.
// If the fresh plan is partial, only what it read and the work that it found are compared.
func (s *Saved) Drift(fresh *Draft, partial bool) state.Problems {
	var problems state.Problems
	for _, changed := range CompareReadSets(s.ReadSet, fresh.ReadSet) {
		summary := changed.Subject + " has changed since the plan was made"
		problems = append(problems, state.Problem{Place: changed.Place, Summary: summary, Detail: changed.Detail})
	}
	was, now := Expectations(s.Plan.Items), Expectations(fresh.Items)
	compared := map[state.Place]bool{}
	for _, item := range slices.Concat(s.Plan.Items, fresh.Items) {
		at := item.Place
		if compared[at] || (partial && now[at] == nil) || sameWork(was[at], now[at], s.Setup.IsFormat1()) {
			continue
		}
		compared[at] = true
		detail := "Planned: " + was[at].Describe("nothing") + "Now: " + now[at].Describe("nothing")
		problems = append(problems, state.Problem{Place: at, Summary: "this is no longer as planned", Detail: detail})
	}
	if len(problems) == 0 {
		return nil
	}
	return append(problems, state.Problem{
		Summary: "the saved plan is stale, so nothing was changed",
		Detail: "Put back what has changed, or make a new plan and have that reviewed: " +
			"migrate plan " + s.Plan.Playbook + " -i INVENTORY --out FILE",
	})
}

// Expectation is the items of one place that have work, or do not hold.
type Expectation []Item

// Expectations returns what a plan says of each step with work, and each check that does not hold.
func Expectations(items []Item) map[state.Place]Expectation {
	all := map[state.Place]Expectation{}
	for _, item := range items {
		if item.Changes() || item.Outlook == Fails {
			all[item.Place] = append(all[item.Place], item)
		}
	}
	return all
}

// Equal compares values, and never the sentences that a kind has put them in.
func (e Expectation) Equal(other Expectation) bool {
	return sameWork(e, other, false)
}

// sameWork is Equal where the earlier plan may be of format 1.
func sameWork(earlier, now Expectation, format1 bool) bool {
	return slices.EqualFunc(earlier, now, func(a, b Item) bool {
		switch {
		case a.Outlook != b.Outlook, a.Disrupts != b.Disrupts, a.Irreversible != b.Irreversible, a.Keep != b.Keep:
			return false
		case a.Outlook != WillChange:
			return true
		case format1:
			return b.NewDiffForm || masked(a) || masked(b) || slices.EqualFunc(a.Diff, b.Diff, sameDifference)
		}
		return slices.EqualFunc(a.Diff, b.Diff, sameDifference) && slices.Equal(a.AlsoDisrupts, b.AlsoDisrupts)
	})
}

// masked reports whether part of an item's diff is hidden. Which part depends on the release.
func masked(item Item) bool {
	text := Describe("", item.Diff)
	return strings.Contains(text, "(sensitive)") || strings.Contains(text, "(private key)")
}

// sameDifference leaves out the subject, which for a file on the controller depends on the checkout.
func sameDifference(a, b kind.Difference) bool {
	same := func(a, b *string) bool { return a == b || (a != nil && b != nil && *a == *b) }
	return a.Key == b.Key && a.Unified == b.Unified && same(a.Before, b.Before) && same(a.After, b.After)
}

// Describe words the items, or gives ifEmpty. It ends in a newline.
func (e Expectation) Describe(ifEmpty string) string {
	if len(e) == 0 {
		return ifEmpty + "\n"
	}
	var text strings.Builder
	for _, item := range e {
		switch item.Outlook {
		case Fails:
			text.WriteString("does not hold\n")
		case MayChange:
			text.WriteString("may change: " + Describe(item.Summary, item.Diff))
		default:
			text.WriteString(Describe(item.Summary, item.Diff))
		}
		if len(item.AlsoDisrupts) > 0 {
			text.WriteString("  and with it " + strings.Join(item.AlsoDisrupts, ", ") + "\n")
		}
	}
	return text.String()
}

// Describe words a change whose secrets have been removed. Format 1 has stored digests of this text.
func Describe(summary string, diff []kind.Difference) string {
	var text strings.Builder
	text.WriteString(summary + "\n")
	absent := new("(absent)")
	for _, d := range diff {
		text.WriteString(d.Unified)
		if d.Key != "" {
			fmt.Fprintf(&text, "  %s: %s -> %s\n", d.Key, *cmp.Or(d.Before, absent), *cmp.Or(d.After, absent))
		}
	}
	return text.String()
}
