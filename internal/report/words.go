package report

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// few is how many hosts a reader takes in at a glance.
const few = 6

// place reads "step.port["a"] on n1".
func place(at engine.Place) doc.Line {
	if at.Block == "" {
		return doc.Words(at.Host)
	}
	return doc.Code(Instance(at)).Words(prefixed(" on ", at.Host))
}

// Instance names a block with its key, if it has one.
func Instance(at engine.Place) string {
	if at.Key == "" {
		return at.Block
	}
	return fmt.Sprintf("%s[%q]", at.Block, at.Key)
}

// prefixed is empty if text is.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// hostList names every host, in order, with long runs of numbered names as "n1 to n500".
func hostList(hosts []string) string {
	var parts []string
	for len(hosts) > 0 {
		n := max(numberedRun(hosts, 1), numberedRun(hosts, -1))
		if n > few {
			parts = append(parts, hosts[0]+" to "+hosts[n-1])
			hosts = hosts[n:]
		} else {
			parts = append(parts, hosts[0])
			hosts = hosts[1:]
		}
	}
	return strings.Join(parts, ", ")
}

// numberedRun counts the names at the start that differ only in a final number, which goes up by step.
func numberedRun(names []string, step int) int {
	stem := strings.TrimRight(names[0], "0123456789")
	digits := names[0][len(stem):]
	first, err := strconv.Atoi(digits)
	if err != nil {
		return 1
	}
	longest := 1
	for _, width := range []int{0, len(digits)} {
		n := 0
		for n < len(names) && names[n] == fmt.Sprintf("%s%0*d", stem, width, first+n*step) {
			n++
		}
		longest = max(longest, n)
	}
	return longest
}

// turns reads "n1, then n2, then n3". More than a few are abridged.
func turns(batches [][]string) string {
	var parts []string
	for _, batch := range batches {
		parts = append(parts, hostList(batch))
	}
	if last := len(parts) - 1; last >= few {
		return fmt.Sprintf("%s, then %s, and so on to %s (%d turns)", parts[0], parts[1], parts[last], len(parts))
	}
	return strings.Join(parts, ", then ")
}

func gates(names []string) string {
	switch last := len(names) - 1; last {
	case -1:
		return "no gate"
	case 0:
		return "the gate " + names[0]
	default:
		return "the gates " + strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

// CheckpointOrStart names where a rollback goes.
func CheckpointOrStart(checkpoint string) string {
	if checkpoint == "" {
		return "the start"
	}
	if stepAddress.MatchString(checkpoint) {
		return "just after " + checkpoint + ", which cannot be undone"
	}
	if rollingAddress.MatchString(checkpoint) {
		return "the start of the open turn in " + checkpoint + ", which then begins anew"
	}
	return "checkpoint " + checkpoint
}

var (
	stepAddress    = regexp.MustCompile(`^(module\..+\.)?step\.[^.]+$`)
	rollingAddress = regexp.MustCompile(`^(module\..+\.)?rolling\.[^.]+$`)
)

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func clock(t time.Time) string { return t.UTC().Format(time.TimeOnly) }

func duration(d time.Duration) string {
	if d >= 10*time.Second {
		return d.Round(time.Second).String()
	}
	return d.Round(time.Millisecond).String()
}

func fact(name string, lines ...doc.Line) doc.Fact {
	return doc.Fact{Name: name, Lines: slices.DeleteFunc(lines, func(line doc.Line) bool { return len(line) == 0 })}
}

// groupBy gathers the values that have the same key, in the order in which the keys first appear.
func groupBy[T any, K comparable](values []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, value := range values {
		k := key(value)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], value)
	}
	return groups
}

// distinct lists the texts that values have, once each and in order, less the empty one.
func distinct[T any](values []T, text func(T) string) []string {
	texts := []string{}
	for _, group := range groupBy(values, text) {
		if one := text(group[0]); one != "" {
			texts = append(texts, one)
		}
	}
	return texts
}

func filter[T any](values []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool { return !keep(value) })
}

func outputs(all []engine.Output) doc.List {
	var list doc.List
	for _, output := range all {
		entry := doc.Entry{Line: assignment(output)}
		if strings.Contains(output.Value, "\n") {
			entry = doc.Entry{Line: doc.Code(output.Name).Words(":"), Verbatim: doc.Split(output.Value)}
		}
		list.Entries = append(list.Entries, entry)
	}
	return list
}

func assignment(output engine.Output) doc.Line {
	switch {
	case output.Unknown:
		return doc.Code(output.Name + " = (known after apply)")
	case output.Value == "":
		return doc.Code(output.Name + ` = ""`)
	}
	return doc.Code(output.Name + " = " + output.Value)
}
