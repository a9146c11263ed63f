package edit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A LineEdit says that a file must have a line, or must not.
type LineEdit struct {
	Line   string
	Match  *regexp.Regexp // optional; sees one line at a time, without its ending
	Absent bool

	// Line must come before every line that Before matches, or after every one that After does. At most one is set.
	Before, After *regexp.Regexp
	// Earlier and Later are the other lines of a list that goes in that place. The list keeps its order.
	Earlier, Later []string
}

// Line replaces the line that matches with e.Line, or else adds e.Line
// unless it is there. Several different matches are an error, and so is a line
// that is out of place. With e.Absent it removes every line that matches or is
// equal.
func Line(src []byte, e LineEdit) ([]byte, error) {
	switch {
	case e.Line == "" && (!e.Absent || e.Match == nil):
		return nil, errors.New("the line is empty: give its text")
	case strings.Contains(e.Line, "\n"):
		return nil, errors.New("the line has a line break: give one line at a time")
	}
	if err := writable(e.Line); err != nil {
		return nil, err
	}
	text, err := decode(src)
	if err != nil {
		return nil, err
	}
	matches, present := e.find(text)
	if !e.Absent && len(matches) == 0 && !present {
		at, err := e.place(text)
		if err != nil {
			return nil, err
		}
		return sparingMarkedLine(src, encode(src, text, insertLines(text, at, e.Line)))
	}
	if e.concernsMarkedLine(src, text) {
		return nil, errBehindMark
	}
	for _, m := range matches {
		if !e.Absent && m.text != matches[0].text {
			return nil, fmt.Errorf("lines %d and %d both match, and differ: narrow the pattern, or remove one of them",
				lineNumber(text, matches[0].start), lineNumber(text, m.start))
		}
	}
	for i := len(matches) - 1; i >= 0; i-- { // one by one, as each line keeps its own ending
		m := matches[i]
		edited := splice(text, m.start, m.end, e.Line)
		if e.Absent {
			edited = deleteLines(text, m.start, m.end)
		}
		src = encode(src, text, edited)
		text = edited
	}
	if err := e.checkPlace(text); err != nil {
		return nil, err
	}
	return src, nil
}

// concernsMarkedLine reports whether the edit would change, or rely on, a line that starts with a byte order mark.
func (e LineEdit) concernsMarkedLine(src []byte, text string) bool {
	if !hasMark(src) {
		return false
	}
	matches, inFirst := e.find(text[:lineEnd(text, 0)])
	_, inOthers := e.find(text[lineEnd(text, 0):])
	return len(matches) > 0 || inFirst && !inOthers
}

// find returns the lines to replace or remove, and whether e.Line is there.
func (e LineEdit) find(text string) (matches []word, present bool) {
	for at := 0; at < len(text); at = lineEnd(text, at) {
		line := strings.TrimSuffix(text[at:lineEnd(text, at)], "\n")
		equal := e.Line != "" && line == e.Line
		present = present || equal
		if e.Match != nil && e.Match.MatchString(line) || e.Absent && equal {
			matches = append(matches, word{text: line, start: at, end: at + len(line)})
		}
	}
	return matches, present
}

// CheckValue reports the mistakes in the arguments of [Value] that show without a file.
func CheckValue(match *regexp.Regexp, value string) error {
	switch {
	case match == nil || match.NumSubexp() == 0:
		return errors.New("a value needs a match with a group, in round brackets, around the text that it replaces")
	case strings.Contains(value, "\n"):
		return errors.New("the value has a line break: it must stay within its line")
	}
	return writable(value)
}

// Value gives the first group of match a value, in every line that matches. There must be such a line.
func Value(src []byte, match *regexp.Regexp, value string) ([]byte, error) {
	if err := CheckValue(match, value); err != nil {
		return nil, err
	}
	text, err := decode(src)
	if err != nil {
		return nil, err
	}
	matches, _ := LineEdit{Match: match}.find(text)
	if len(matches) == 0 {
		return nil, fmt.Errorf("no line matches %s, so there is no place for the value: "+
			"check the pattern against the file", match)
	}
	if behindMark(src, text, matches[0].start) {
		return nil, errBehindMark
	}
	for _, m := range slices.Backward(matches) {
		at := match.FindStringSubmatchIndex(m.text)[2:4]
		if at[0] < 0 {
			return nil, fmt.Errorf("line %d matches without the first group: make the group compulsory",
				lineNumber(text, m.start))
		}
		if again := match.FindStringSubmatch(splice(m.text, at[0], at[1], value)); again == nil || again[1] != value {
			return nil, fmt.Errorf("in line %d the group would not find the value again, so the step would never be "+
				"done: have it match the new value as well as the old", lineNumber(text, m.start))
		}
		edited := splice(text, m.start+at[0], m.start+at[1], value)
		src = encode(src, text, edited)
		text = edited
	}
	return src, nil
}
