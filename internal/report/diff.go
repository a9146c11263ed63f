package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// diffLines words the differences of a change. It names their subjects unless the summary has.
func diffLines(diff []engine.Difference, summary string) []string {
	return diffLinesBy(diff, summary, difference)
}

func diffLinesBy(diff []engine.Difference, summary string, linesOf func(engine.Difference) []string) []string {
	var lines []string
	subjects := groupBy(diff, func(d engine.Difference) string { return d.Subject })
	for _, group := range subjects {
		if subject := group[0].Subject; subject != "" && (len(subjects) > 1 || !strings.Contains(summary, subject)) {
			lines = append(lines, "# "+subject)
		}
		for _, d := range group {
			lines = append(lines, linesOf(d)...)
		}
	}
	return lines
}

// trailingSpace matches a line that is added or removed, and ends in space that nobody would see.
var trailingSpace = regexp.MustCompile(`(?m)^([+-].*[ \t])(\r?)$`)

func difference(d engine.Difference) []string {
	const short = 60
	before, after := value(d.Before), value(d.After)
	oneLine := !strings.Contains(before+after, "\n")
	switch {
	case d.Key == "":
		return doc.Split(trailingSpace.ReplaceAllString(d.Unified, "$1(end of line)$2"))
	case oneLine && d.Before == nil:
		return []string{"+ " + d.Key + ": " + after}
	case oneLine && d.After == nil:
		return []string{"- " + d.Key + ": " + before}
	}
	if lines := listDifference(listItems(before), listItems(after)); lines != nil {
		return append([]string{"  " + d.Key + ":"}, lines...)
	}
	if oneLine && len(d.Key+before+after) < short {
		return []string{"! " + d.Key + ": " + before + " -> " + after}
	}
	return slices.Concat([]string{"  " + d.Key + ":"}, signed("-", doc.Split(before)), signed("+", doc.Split(after)))
}

// value quotes what would otherwise be invisible.
func value(text *string) string {
	switch {
	case text == nil:
		return ""
	case *text == "" || strings.TrimSpace(*text) != *text && !strings.Contains(strings.TrimSpace(*text), "\n"):
		return strconv.Quote(*text)
	}
	return *text
}

func signed(sign string, lines []string) []string {
	all := make([]string, len(lines))
	for i, line := range lines {
		all[i] = sign + "   " + line
	}
	return all
}

// listItems splits words that are separated by commas, and maybe in brackets. For anything else it returns nil.
func listItems(text string) []string {
	if strings.HasPrefix(text, `["`) && strings.HasSuffix(text, `"]`) {
		text = text[1 : len(text)-1]
	}
	items := strings.Split(strings.ReplaceAll(text, ", ", ","), ",")
	if slices.ContainsFunc(items, func(item string) bool {
		return item == "" || strings.ContainsAny(item, " \t\n{}")
	}) {
		return nil
	}
	return items
}

// listDifference gives each item a line. It returns nil unless these are lists, and
// what was added and removed is all that tells them apart.
func listDifference(before, after []string) []string {
	if before == nil || after == nil || len(before)+len(after) == 2 || slices.Equal(before, after) {
		return nil
	}
	was, is := set(before), set(after)
	var lines []string
	for len(before)+len(after) > 0 {
		switch {
		case len(before) > 0 && !is[before[0]]:
			lines = append(lines, signed("-", before[:1])...)
			before = before[1:]
		case len(after) > 0 && !was[after[0]]:
			lines = append(lines, signed("+", after[:1])...)
			after = after[1:]
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			lines = append(lines, signed(" ", after[:1])...)
			before = before[1:]
			after = after[1:]
		default:
			return nil
		}
	}
	return lines
}

func set(texts []string) map[string]bool {
	has := make(map[string]bool, len(texts))
	for _, text := range texts {
		has[text] = true
	}
	return has
}
