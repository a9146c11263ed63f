package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A landmark is a line that the line of a [LineEdit] must follow or precede.
type landmark struct {
	start  int // -1 if there is none
	reason string
}

// A gap is the part of a file where a line belongs.
type gap struct {
	above, below landmark
	anchored     bool  // a line matches Before or After
	copies       []int // the starts of the lines that are equal to it
}

// gap does not match the pattern against the lines of the list, or each would move the place of the others.
func (e LineEdit) gap(text string) gap {
	g := gap{above: landmark{start: -1}, below: landmark{start: -1}}
	listed := map[string][]int{}
	for _, line := range slices.Concat(e.Earlier, e.Later, []string{e.Line}) {
		listed[line] = nil
	}
	for at := 0; at < len(text); at = lineEnd(text, at) {
		line := strings.TrimSuffix(text[at:lineEnd(text, at)], "\n")
		switch _, inList := listed[line]; {
		case inList:
			listed[line] = append(listed[line], at)
		case e.After != nil && e.After.MatchString(line):
			g.above = landmark{at, "the last that after matches"}
		case e.Before != nil && g.below.start < 0 && e.Before.MatchString(line):
			g.below = landmark{at, "the first that before matches"}
		}
	}
	g.anchored = g.above.start >= 0 || g.below.start >= 0
	g.copies = listed[e.Line]
	for _, line := range e.Earlier {
		if i := slices.IndexFunc(listed[line], g.holds); i >= 0 && line != e.Line {
			g.above = landmark{listed[line][i], "which is earlier in the for_each"}
		}
	}
	if len(g.copies) > 0 {
		return g // a later line that is out of order is that line's fault
	}
	for _, line := range e.Later {
		if i := slices.IndexFunc(listed[line], g.holds); i >= 0 {
			g.below = landmark{listed[line][i], "which is later in the for_each"}
		}
	}
	return g
}

func (g gap) holds(at int) bool {
	return at > g.above.start && (g.below.start < 0 || at < g.below.start)
}

// place returns where a missing line is inserted.
func (e LineEdit) place(text string) (int, error) {
	pattern := cmp.Or(e.Before, e.After)
	if pattern == nil {
		return len(text), nil
	}
	switch g := e.gap(text); {
	case !g.anchored:
		return 0, fmt.Errorf("no other line matches %s, so there is no place for the line: "+
			"check the pattern against the file", pattern)
	case e.Before != nil:
		return g.below.start, nil
	default:
		return lineEnd(text, g.above.start), nil
	}
}

// checkPlace refuses a line that is only on the wrong side. It may serve something else there, so it is not moved, and
// it may win over a second copy, so none is added.
func (e LineEdit) checkPlace(text string) error {
	if e.Before == nil && e.After == nil {
		return nil
	}
	g := e.gap(text)
	if len(g.copies) == 0 || slices.ContainsFunc(g.copies, g.holds) {
		return nil
	}
	side, other := "after", g.above
	if g.copies[0] > g.above.start {
		side, other = "before", g.below
	}
	return fmt.Errorf("line %d is the line, but it must come %s line %d, %s: move it by hand, or narrow the pattern",
		lineNumber(text, g.copies[0]), side, lineNumber(text, other.start), other.reason)
}
