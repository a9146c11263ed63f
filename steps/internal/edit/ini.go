package edit

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// INI edits a file of keys and values. The first name of a key is its section, and the others are joined with dots. A
// lone name comes before all sections, and in a syntax without sections all names are joined. Each may end in
// ["--flag"]. Missing sections are created, and null removes every line that has the key.
func INI(src []byte, syntax INISyntax, e Edits) ([]byte, []Change, error) {
	rules, err := syntax.rules()
	if err != nil {
		return nil, nil, err
	}
	f := iniFormat{rules, rules.markHidesKey && hasMark(src)}
	edited, changes, err := e.run(f, src)
	if err == nil {
		err = f.checkRivals(edited, e)
	}
	if err == nil && f.marked {
		edited, err = sparingMarkedLine(src, edited)
	}
	if err != nil {
		return nil, nil, err
	}
	return edited, changes, nil
}

type iniFormat struct {
	rules  iniRules
	marked bool // the first line is hidden by a byte order mark
}

// An iniTarget is a file as it concerns one key.
type iniTarget struct {
	iniFile
	section, name string
	lines         []iniEntry // that have the key
}

func (f iniFormat) target(text string, k key) (iniTarget, error) {
	names := k.names()
	if slices.Contains(names, "") {
		return iniTarget{}, errors.New(`not a key of an INI file: write section.key, ["a section"].key or key`)
	}
	t := iniTarget{iniFile: parseINI(f.rules, text), name: strings.Join(names, ".")}
	if len(names) > 1 && f.rules.startsWithSection(names) {
		t.section = names[0]
		t.name = strings.Join(names[1:], ".")
	}
	t.lines = t.where(t.is)
	if len(t.lines) == 0 {
		return t, t.checkOtherReadings(names)
	}
	if f.marked && lineStart(text, t.lines[len(t.lines)-1].start) == 0 {
		return t, errBehindMark
	}
	for _, e := range t.lines {
		if e.continued || e.continuation {
			return t, errorAt(text, e.start, "indentation or a backslash may join this line to another, "+
				"and readers differ on that: give the value one line, indented as its neighbours are")
		}
	}
	return t, nil
}

// startsWithSection tells Date.date.timezone from date.timezone, where sections are only headings.
func (r iniRules) startsWithSection(names []string) bool {
	if r.decorative {
		return strings.Contains(names[1], ".") || names[0] == names[1] || strings.Contains(names[0], " ") ||
			strings.ContainsFunc(names[0], unicode.IsUpper)
	}
	return r.header != nil
}

func (t iniTarget) is(e iniEntry) bool {
	return t.scope(e.section) == t.scope(t.section) && t.foldKey(e.name) == t.foldKey(t.name)
}

// checkOtherReadings refuses to take a key for missing if the file may have it in another spelling.
func (t iniTarget) checkOtherReadings(names []string) error {
	if t.header == nil || t.decorative {
		return nil
	}
	for _, h := range t.headers {
		for n := 2; n < len(names); n++ {
			if h.name == strings.Join(names[:n], ".") {
				return errorAt(t.text, h.start, fmt.Sprintf("this section has a dot in its name: write the key as "+
					"[%q][%q], or as [%q][%q]", h.name, strings.Join(names[n:], "."), t.section, t.name))
			}
		}
		if h.name != t.section && strings.EqualFold(h.name, t.section) && t.plain && !t.hasSection() {
			return errorAt(t.text, h.start, "the section is spelled differently here: spell it as the file does")
		}
	}
	for _, e := range t.all {
		dotted := t.section != "" && e.section == "" && strings.Contains(e.name, ".")
		if dotted && (e.name == strings.Join(names, ".") || len(t.headers) == 0) {
			return errorAt(t.text, e.start, fmt.Sprintf("this key has a dot in its name, and no section: "+
				`write yours as [%q], or give the syntax, such as "sysctl"`, strings.Join(names, ".")))
		}
		if t.plain && e.section == t.section && t.resembles(e.name) {
			return errorAt(t.text, e.start, "some readers take this for the same key: spell it as the file does, "+
				"or give the syntax")
		}
	}
	return nil
}

func (t iniTarget) hasSection() bool {
	return slices.ContainsFunc(t.headers, func(h iniHeader) bool { return h.name == t.section })
}

// resembles reports whether a name differs from the target's in ways that some readers ignore. In "Key a=b", some take
// the first word alone for the name.
func (t iniTarget) resembles(name string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(name, "\t", " "), " ")
	return strings.EqualFold(name, t.name) || len(t.headers) == 0 && strings.EqualFold(first, t.name) ||
		t.unknown && foldMySQL(name) == foldMySQL(t.name)
}

// value returns the one that counts, or nil.
func (t iniTarget) value() *string {
	if len(t.lines) == 0 {
		return nil
	}
	return &t.lines[len(t.lines)-1].value
}

func (f iniFormat) get(text string, k key) (*string, error) {
	t, err := f.target(text, k)
	if err != nil {
		return nil, err
	}
	return k.lookIn(argumentWords(), t.value())
}

func (f iniFormat) apply(text string, o op) (string, error) {
	t, err := f.target(text, o.key)
	if err != nil {
		return "", err
	}
	want, bare, err := t.wanted(o)
	if err != nil {
		return "", err
	}
	n := len(t.lines)
	if n > 1 && want != nil && (!t.lastWins || t.lists != nil && t.lists.MatchString(t.foldKey(t.name))) {
		return "", fmt.Errorf("lines %d and %d both have the key, and the reader may use either or both: "+
			"merge them, or edit the file by line",
			lineNumber(text, t.lines[0].start), lineNumber(text, t.lines[1].start))
	}
	var edited string
	switch {
	case same(t.value(), want):
		return text, nil
	case want == nil:
		n--
		edited = deleteLines(text, t.lines[n].start, t.lines[n].valueEnd)
	default:
		n = max(n, 1)
		edited, err = t.write(*want, bare)
	}
	if err != nil {
		return "", err
	}
	return choose([]string{edited}, func(candidate string) bool {
		got := t
		got.iniFile = parseINI(f.rules, candidate)
		got.lines = got.where(got.is)
		return len(got.lines) == n && (want == nil || same(got.value(), want)) && slices.Equal(got.others(), t.others())
	})
}

// wanted returns what o makes of the value, and whether that is written as the key alone.
func (t iniTarget) wanted(o op) (want *string, bare bool, err error) {
	if o.verb == set && o.key.flag() == "" {
		switch given := string(bytes.TrimSpace(o.value)); {
		case given == "true" && t.yes != "":
			return &t.yes, false, nil
		case given == "false" && t.no != "":
			return &t.no, false, nil
		case given == "true":
			return &given, t.bareTrue, nil
		}
	}
	old := t.value()
	partial := o.verb == add || o.verb == remove || o.key.flag() != ""
	if partial && old != nil {
		last := t.lines[len(t.lines)-1]
		if last.bare {
			return nil, false, errorAt(t.text, last.start, "the key has no value to edit: set the whole value")
		}
		if err := t.checkAgreed(last); err != nil {
			return nil, false, err
		}
	}
	want, err = o.onArguments(argumentWords(), old)
	return want, false, err
}

// disputed finds what some readers take for a comment, a quote or an escape, and others for text.
var disputed = regexp.MustCompile(`[#;"'\\]`)

const giveSyntax = `say which program reads the file with syntax, or set syntax = "plain" if it takes values as written`

func (t iniTarget) checkAgreed(e iniEntry) error {
	if t.unknown && disputed.MatchString(e.value) {
		return errorAt(t.text, e.start, "readers differ on the quote, comment or backslash in this value: "+giveSyntax)
	}
	return nil
}

// write returns the text with a value for the key.
func (t iniTarget) write(value string, bare bool) (string, error) {
	mayBePostgreSQL := len(t.headers) == 0 && t.section == ""
	if t.unknown && (disputed.MatchString(value) || mayBePostgreSQL && !postgresqlBare.MatchString(value)) {
		return "", errors.New("some readers need quotes around the value, and others would keep them: " + giveSyntax)
	}
	var last iniEntry
	if len(t.lines) > 0 {
		last = t.lines[len(t.lines)-1]
	}
	if err := t.checkAgreed(last); err != nil {
		return "", err
	}
	spelling, err := t.spell(value, t.spelling(last))
	if err != nil {
		return "", err
	}
	assignment := func(delimiter string) string {
		if bare {
			return ""
		}
		return trimEnd(delimiter + spelling)
	}
	if len(t.lines) == 0 {
		return t.insert(t.section, func(delimiter string) string { return t.name + assignment(delimiter) }), nil
	}
	delimiter := t.delimiterOf(last)
	switch {
	case last.bare || delimiter == "":
		delimiter = t.usualDelimiter(nil)
	case last.valueStart == last.valueEnd && strings.HasSuffix(delimiter, " ="):
		delimiter += " "
	}
	return splice(t.text, last.start+len(last.name), last.valueEnd, assignment(delimiter)), nil
}

// others lists all that an edit of the key must leave alone.
func (t iniTarget) others() []string {
	var others []string
	for _, e := range t.all {
		if !t.is(e) || e.continued || e.continuation {
			others = append(others, fmt.Sprintf("%q %q %q %t", e.section, e.name, t.spelling(e), e.continuation))
		}
	}
	for _, h := range t.headers {
		if t.foldSection(h.name) != t.foldSection(t.section) {
			others = append(others, h.name)
		}
	}
	return others
}

// checkRivals refuses two edits of what the reader takes for one key, and an edited file in which another name
// switches the same setting. That waits for the end, because the edits may remove the other.
func (f iniFormat) checkRivals(edited []byte, e Edits) error {
	text, err := decode(edited)
	if err != nil {
		return err
	}
	tasks, err := e.tasks()
	if err != nil {
		return err
	}
	seen := map[[3]string]string{}
	for _, task := range tasks {
		t, err := f.target(text, task.key)
		if err != nil {
			return fmt.Errorf("%s: %w", task.key.name, err)
		}
		folded := [3]string{t.scope(t.section), t.foldKey(t.name), task.key.flag()}
		if other, taken := seen[folded]; taken {
			return fmt.Errorf("%s and %s are the same key: spell it one way", other, task.key.name)
		}
		seen[folded] = task.key.name
		if rivals := t.where(t.isRival); len(rivals) > 0 && len(t.lines) > 0 {
			return fmt.Errorf("%s: the section also has %s, which switches the same setting: set that to null too",
				task.key.name, rivals[0].name)
		}
	}
	return nil
}

func (t iniTarget) isRival(e iniEntry) bool {
	if t.negation == nil || t.is(e) || t.scope(e.section) != t.scope(t.section) {
		return false
	}
	setting := func(name string) string { return t.negation.ReplaceAllString(t.foldKey(name), "") }
	return setting(e.name) == setting(t.name)
}
