package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

// fleetPlan has one step that gives each of so many hosts a diff.
func fleetPlan(hosts int, diff func(host int) string) *engine.Plan {
	planned := &engine.Plan{Digest: "0123456789abcdef0123", Playbook: "p.hcl", Direction: engine.Forward}
	for n := 1; n <= hosts; n++ {
		name := fmt.Sprint("n", n)
		planned.Hosts = append(planned.Hosts, plan.Target{Name: name, Address: fmt.Sprintf("10.0.%d.%d", n/250, n%250)})
		planned.Items = append(planned.Items, plan.Item{
			Place: engine.Place{Block: "step.motd", Host: name}, Family: familyStep, Outlook: plan.WillChange,
			Summary: "write /etc/motd", Diff: []engine.Difference{{Unified: diff(n)}},
		})
	}
	return planned
}

func render(t *testing.T, format Format, planned *engine.Plan) string {
	t.Helper()
	var out strings.Builder
	if err := Plan(&out, format, Full, planned); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantCounts(t *testing.T, text string, counts map[string]int) {
	t.Helper()
	for phrase, want := range counts {
		if got := strings.Count(text, phrase); got != want {
			t.Errorf("%q appears %d times, want %d, in:\n%.3000s", phrase, got, want, text)
		}
	}
}

func TestIdenticalChangesAreShownOnce(t *testing.T) {
	planned := fleetPlan(500, func(host int) string {
		if host == 250 {
			return "+odd\n"
		}
		return "+usual\n"
	})
	for _, format := range []Format{Text, Markdown} {
		wantCounts(t, render(t, format, planned), map[string]int{
			"+usual": 1, "on n1 to n249, n251 to n500:": 1, "+odd": 1, "on n250:": 1, "Cut to fit": 0,
		})
	}
}

func TestLongDiffsAreFolded(t *testing.T) {
	planned := fleetPlan(2, func(host int) string { return strings.Repeat("+line\n", 15+host) })
	wantCounts(t, render(t, Markdown, planned), map[string]int{
		"<details>":                   1,
		"<summary>17 lines</summary>": 1,
		"+line":                       33,
	})
}

func TestMarkdownFitsACommentAndSaysWhatItCut(t *testing.T) {
	for _, c := range []struct {
		hosts, lines int
		cut          string
	}{
		{1, 20000, "all or part of 1 block of diffs"},
		{40, 300, "all or part of 41 blocks of diffs"}, // the addresses are one
		{5000, 1, "rows of lists and tables"},
	} {
		planned := fleetPlan(c.hosts, func(host int) string {
			return strings.Repeat(fmt.Sprintf("+é of host %d\n", host), c.lines)
		})
		text := render(t, Text, planned)
		markdown := render(t, Markdown, planned)
		if len(text) <= doc.MarkdownLimit || len(markdown) > doc.MarkdownLimit {
			t.Errorf("%+v: the text has %d bytes, and the Markdown %d", c, len(text), len(markdown))
		}
		wantCounts(t, text, map[string]int{"+é": c.hosts * c.lines})
		wantCounts(t, markdown, map[string]int{
			c.cut:                1,
			"--format text":      1,
			planned.Digest:       1,
			"Point of no return": 1,
		})
	}
}

func TestHostList(t *testing.T) {
	for want, hosts := range map[string]string{
		"n1, n2, n3":                 "n1 n2 n3",
		"n8 to n14, db":              "n8 n9 n10 n11 n12 n13 n14 db",
		"n14 to n08":                 "n14 n13 n12 n11 n10 n09 n08",
		"n1, n2, n3, n5, n6, n7, n8": "n1 n2 n3 n5 n6 n7 n8",
	} {
		if got := hostList(strings.Fields(hosts)); got != want {
			t.Errorf("%s: got %q, want %q", hosts, got, want)
		}
	}
}

func TestDifference(t *testing.T) {
	for _, c := range []struct {
		before, after *string
		want          []string
	}{
		{nil, new("1"), []string{"+ K: 1"}},
		{new("1"), nil, []string{"- K: 1"}},
		{new("1"), new(""), []string{`! K: 1 -> ""`}},
		{new("a"), new("a "), []string{`! K: a -> "a "`}},
		{new("a,b"), new("b,c"), []string{"  K:", "-   a", "    b", "+   c"}},
		{new("a,b"), new("b,a"), []string{"! K: a,b -> b,a"}},
		{new("a,b"), new("a, b"), []string{"! K: a,b -> a, b"}},
	} {
		got := difference(engine.Difference{
			Key:    "K",
			Before: c.before,
			After:  c.after,
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestRollbackDoesNotClaimThePhaseThatItStopsAt(t *testing.T) {
	planned := fleetPlan(1, func(int) string { return "-new\n" })
	checkpoint := func(name string) []plan.Item {
		return []plan.Item{{Family: familyCheckpoint, Name: name, Description: name}}
	}
	planned.Run = "run"
	planned.Direction = engine.Rollback
	planned.Checkpoint = "kept"
	planned.Items = slices.Concat(checkpoint("undone"), planned.Items, checkpoint("kept"))
	wantCounts(t, render(t, Markdown, planned), map[string]int{"Undo#58; undone": 1, "Undo#58; kept": 0})
}
