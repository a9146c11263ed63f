package report

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

var update = flag.Bool("update", false, "rewrite the short plans in testdata")

func short(t *testing.T, format Format, planned *engine.Plan) string {
	t.Helper()
	var out strings.Builder
	if err := Plan(&out, format, Short, planned); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// eachRecorded visits the plans of etcd-private-ips that TestLongPlansAreShort has recorded on real clusters.
func eachRecorded(t *testing.T, visit func(t *testing.T, stem string, planned *engine.Plan)) {
	for _, name := range []string{"systemd-3", "systemd-5", "kubeadm-3", "kubeadm-5"} {
		t.Run(name, func(t *testing.T) {
			var planned engine.Plan
			text, err := os.ReadFile("testdata/" + name + ".json")
			if err == nil {
				err = json.Unmarshal(text, &planned)
			}
			if err != nil {
				t.Fatal(err)
			}
			visit(t, "testdata/"+name, &planned)
		})
	}
}

func TestShortPlansOfAMove(t *testing.T) {
	eachRecorded(t, func(t *testing.T, stem string, planned *engine.Plan) {
		got := short(t, Text, planned)
		if *update {
			_ = os.WriteFile(stem+".txt", []byte(got), 0o644) // reading it back tells
		}
		want, _ := os.ReadFile(stem + ".txt") // a missing one differs
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("if this is meant, run the test with -update:\n%s", diff)
		}
		if lines, most := strings.Count(got, "\n"), 120+2*(len(planned.Hosts)-3); lines > most {
			t.Errorf("it has %d lines, and may have %d", lines, most)
		}
	})
}

// A reading is what a reviewer learns from a short plan about one step on one host.
type reading struct{ block, host string }

var (
	stepLine    = regexp.MustCompile(`^( *)[~?] (\S+?)(?:\[".*"\])?(?: on ([^:]+))?: `)
	explanation = regexp.MustCompile(`^ *(<\w+>) is (.*)$`)
	ofHosts     = regexp.MustCompile(`(\S+) of (each other host|each host|n\d(?:, n\d\b)*)`)
	every       = regexp.MustCompile(`every ([^\s;]+)`)
)

// read does as a reviewer would: it fills the placeholders in, for each host of each step. It shares no code with what
// has written them.
func read(text string, hosts []plan.Target) map[reading]string {
	values := map[string][]string{} // by host, as a Replacer takes them
	for _, h := range hosts {
		values[h.Name] = []string{"<host>", h.Name, "<address>", h.Address}
	}
	lines := strings.Split(text, "\n")
	for _, line := range lines {
		if found := explanation.FindStringSubmatch(line); found != nil {
			for pair := range strings.SplitSeq(found[2], ", ") {
				value, host, _ := strings.Cut(pair, " on ")
				values[host] = append(values[host], found[1], value)
			}
		}
	}
	fill := func(text, host string) string { return strings.NewReplacer(values[host]...).Replace(text) }
	learnt := map[reading]string{}
	var current, sharing []reading
	indent := 0
	for _, line := range lines {
		if found := stepLine.FindStringSubmatch(line); found != nil {
			current, indent = nil, len(found[1])
			for host := range strings.SplitSeq(found[3], ", ") {
				current = append(current, reading{found[2], host})
			}
			sharing = append(sharing, current...)
		} else if strings.HasSuffix(line, "make this change:") {
			current = sharing
		} else if !strings.HasPrefix(line, strings.Repeat(" ", indent+2)) {
			current, sharing = nil, nil
		}
		line = every.ReplaceAllString(line, "$1 of each host")
		for _, at := range current {
			learnt[at] += fill(ofHosts.ReplaceAllStringFunc(line, func(list string) (items string) {
				found := ofHosts.FindStringSubmatch(list)
				for _, h := range hosts {
					others := found[2] == "each other host" && h.Name != at.host
					if found[2] == "each host" || others || strings.Contains(found[2], h.Name) {
						items += fill(found[1], h.Name) + " "
					}
				}
				return items
			}), at.host) + "\n"
		}
	}
	return learnt
}

// told lists what must be said of a change: each key, and each value or item that only one side has.
func told(item plan.Item) []string {
	all := doc.Split(item.Summary)
	for _, d := range item.Diff {
		before, after := d.Texts()
		items := func(text string) []string {
			return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(",\n[] ", r) })
		}
		all = slices.Concat(all, []string{d.Key}, doc.Split(d.Unified))
		for _, one := range slices.Concat(items(before), items(after)) {
			if slices.Contains(items(before), one) != slices.Contains(items(after), one) {
				all = append(all, one)
			}
		}
	}
	return all
}

func TestTheShortFormLacksNoChangeRestartOrWarning(t *testing.T) {
	eachRecorded(t, func(t *testing.T, _ string, planned *engine.Plan) {
		last := slices.IndexFunc(planned.Items, func(item plan.Item) bool { return item.Disrupts })
		planned.Items[last].Warnings = []string{"a planted warning"}
		text := short(t, Text, planned)
		learnt := read(text, planned.Hosts)
		opening, _, _ := strings.Cut(text, "\nDigest")
		header := strings.Join(strings.Fields(opening), " ")
		for _, item := range filter(planned.Items, changes) {
			said := learnt[reading{item.Block, item.Host}]
			for _, phrase := range told(item) {
				if !strings.Contains(said, phrase) {
					t.Errorf("of %s on %s it does not say %q, but:\n%s", item.Block, item.Host, phrase, said)
				}
			}
			if item.Disrupts && !strings.Contains(said, "[disrupts]") {
				t.Errorf("it does not say that %s disrupts %s", item.Block, item.Host)
			}
		}
		summary := PlanJSON(planned).Summary
		for _, warning := range summary.Warnings {
			if !strings.Contains(header, warning.Host+": "+warning.Summary) {
				t.Errorf("its opening lacks the warning %v", warning)
			}
		}
		for _, restart := range summary.Restarts {
			if !regexp.MustCompile(fmt.Sprintf(`Phase %d: (\S+ )+on %s`, restart.Phase, turns(restart.Order))).
				MatchString(header) {
				t.Errorf("its opening lacks the restart %v", restart)
			}
		}
	})
}

func TestAnOutlierStandsOut(t *testing.T) {
	planned := fleetPlan(500, func(host int) string {
		if host == 250 {
			return "+listen 10.0.1.0:4001 id=250\n"
		}
		return fmt.Sprintf("+listen 10.0.%d.%d:2379 id=%d\n", host/250, host%250, host)
	})
	text := short(t, Text, planned)
	wantCounts(t, text, map[string]int{
		"+listen <address>:2379 id=<A>":          1,
		"and another on each of 493 more":        1,
		"on n250: write /etc/motd [DIFFERS]":     1,
		"+listen 10.0.1.0:4001 id=250":           1,
		"Hosts that differ   n250: in step.motd": 1,
	})
	if lines := strings.Count(text, "\n"); lines > 40 {
		t.Errorf("it has %d lines", lines)
	}
	markdown := short(t, Markdown, planned)
	if len(markdown) > doc.MarkdownLimit || !strings.Contains(markdown, "4001") {
		t.Errorf("the Markdown has %d bytes:\n%.3000s", len(markdown), markdown)
	}
}

func TestAHostWithAnothersAddressIsTheOddOne(t *testing.T) {
	copied := func(host int) string { return fmt.Sprintf("+bind 10.0.0.%d\n", []int{1, 2, 2, 4, 5}[host-1]) }
	wantCounts(t, short(t, Text, fleetPlan(5, copied)), map[string]int{"differ   n3: in": 1, "+bind <address>": 1})
	wantCounts(t, short(t, Text, fleetPlan(3, copied)), map[string]int{"among themselves": 1, "DIFFERS": 0})
}

func TestOwnPathsHideNoOddDiff(t *testing.T) {
	planned := fleetPlan(3, func(host int) string { return fmt.Sprintf("+port %d\n", 2379+host/3) })
	for i, name := range []string{"etcd.env", "etcd.yml", "etcd.service"} {
		planned.Items[i].Summary = "edit " + name
	}
	wantCounts(t, short(t, Text, planned), map[string]int{"n3: in step.motd\n": 1, "edit etcd.service [DIFFERS]": 1})
}

func TestAnOddRollbackStandsOut(t *testing.T) {
	planned := fleetPlan(3, func(int) string { return "+hello\n" })
	for _, item := range planned.Items {
		item.Undo = true
		item.Diff = nil
		item.Summary = "run: rm motd"
		planned.Rollback = append(planned.Rollback, item)
	}
	wantCounts(t, short(t, Text, planned), map[string]int{"rm motd": 0})
	planned.Rollback[1].Summary += " passwd"
	wantCounts(t, short(t, Text, planned), map[string]int{"n2: in step.motd (its rollback)": 1, "rm motd passwd": 1})
}

func TestSubtleOutliersStandOut(t *testing.T) {
	for name, c := range map[string]struct{ before, usual, odd string }{
		"the place in a list": {"1.1.1.1,8.8.8.8", "1.1.1.1,8.8.8.8,9.9.9.9", "9.9.9.9,1.1.1.1,8.8.8.8"},
		"a public address":    {"none", "10.77.0.HOST", "203.0.113.9"},
		"another network":     {"none", "10.77.HOST.5", "10.88.0.9"},
		"a NUL":               {"none", "a 1", "a \x00"},
	} {
		planned := fleetPlan(13, func(int) string { return "" })
		for i := range planned.Items {
			after := strings.ReplaceAll(c.usual, "HOST", strconv.Itoa(i))
			planned.Items[i].Diff = []engine.Difference{{Key: "k", Before: &c.before, After: &after}}
		}
		planned.Items[12].Diff[0].After = &c.odd
		text := short(t, Text, planned)
		if !strings.Contains(text, "differ   n13: in step.motd") {
			t.Errorf("%s is hidden:\n%s", name, text)
		}
	}
}

func TestSpaceAtTheEndOfALineShows(t *testing.T) {
	planned := fleetPlan(3, func(host int) string { return "+port 1" + strings.Repeat(" ", host/3) + "\n" })
	wantCounts(t, short(t, Text, planned), map[string]int{"+port 1 (end of line)\n": 1, "+port 1\n": 1})
}

func TestErrorsAreMergedOnlyIfTheCauseIsTheSame(t *testing.T) {
	var all engine.Problems
	for i, status := range []int{401, 503, 401} {
		all = append(all, engine.Problem{
			Place:   engine.Place{Block: "check.up", Host: fmt.Sprint("n", i+1)},
			Summary: fmt.Sprintf("10.0.0.%d:80 answered with status %d", i+1, status),
		})
	}
	var out strings.Builder
	Error(&out, Short, all)
	wantCounts(t, out.String(), map[string]int{"Error": 2, "on n1, n3: 10.0.0.1:80 answered": 1, "503": 1})
}
