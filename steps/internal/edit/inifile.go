package edit

import (
	"cmp"
	"slices"
	"strings"
)

// An iniFile is a parsed text. Lines that are neither entries nor headers are passed over.
type iniFile struct {
	iniRules
	text    string
	headers []iniHeader
	all     []iniEntry
}

type iniHeader struct {
	name  string
	start int
}

// An iniEntry is a key with its value.
type iniEntry struct {
	section, name, value string
	start                int // of the name
	valueStart, valueEnd int
	end                  int  // of its last line
	bare                 bool // it has neither delimiter nor value
	// continued says that the value may go on in the next line, and continuation that this may be such a line.
	continued, continuation bool
}

func parseINI(rules iniRules, text string) iniFile {
	f := iniFile{iniRules: rules, text: text}
	section := ""
	parent := -1 // the entry that an indented line would continue
	for at := 0; at < len(text); {
		start := at + len(indentation(text, at))
		line := firstLine(text[start:])
		at = lineEnd(text, start)
		if line == "" || strings.IndexByte(f.comments, line[0]) >= 0 {
			continue
		}
		continuation := f.plain && parent >= 0 && f.goesOn(f.all[parent], start)
		if name, ok := f.headerIn(line); ok {
			section = name
			parent = -1
			f.headers = append(f.headers, iniHeader{name, start})
			continue
		}
		entry, ok := f.entryAt(start)
		if ok {
			entry.section = section
			entry.continuation = continuation
			entry.continued = f.plain && strings.HasSuffix(entry.value, `\`)
			at = entry.end
			f.all = append(f.all, entry)
		}
		if continuation {
			f.all[parent].continued = true
			f.all[parent].end = at
		} else if ok {
			parent = len(f.all) - 1
		}
	}
	return f
}

// goesOn reports whether some readers take the line at start for more of an entry's value.
func (f iniFile) goesOn(e iniEntry, start int) bool {
	afterBackslash := e.end == lineStart(f.text, start) && strings.HasSuffix(f.text[:e.end], "\\\n")
	return afterBackslash || len(indentation(f.text, start)) > len(indentation(f.text, e.start))
}

func (f iniFile) headerIn(line string) (string, bool) {
	if f.header == nil {
		return "", false
	}
	m := f.header.FindStringSubmatch(line)
	if m == nil {
		return "", false
	}
	return m[1], true
}

func (f iniFile) entryAt(start int) (iniEntry, bool) {
	line := firstLine(f.text[start:])
	for _, pattern := range f.entries {
		m := pattern.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		e := iniEntry{name: m[1], start: start, valueStart: start + len(m[1]) + len(m[2])}
		value, size := f.read(f.text[e.valueStart:])
		e.value = value
		e.valueEnd = e.valueStart + size
		e.bare = size == 0 && strings.TrimSpace(m[2]) == ""
		if e.bare {
			e.value = "true"
			e.valueStart = start + len(e.name)
			e.valueEnd = e.valueStart
		}
		e.end = lineEnd(f.text, e.valueEnd)
		return e, true
	}
	return iniEntry{}, false
}

func (f iniFile) spelling(e iniEntry) string { return f.text[e.valueStart:e.valueEnd] }

func (f iniFile) delimiterOf(e iniEntry) string { return f.text[e.start+len(e.name) : e.valueStart] }

// where returns the entries that match.
func (f iniFile) where(matches func(iniEntry) bool) []iniEntry {
	return slices.DeleteFunc(slices.Clone(f.all), func(e iniEntry) bool { return !matches(e) })
}

// scope names the sections that the reader takes for one.
func (r iniRules) scope(section string) string {
	if r.decorative && !phpScope.MatchString(section) {
		return ""
	}
	return r.foldSection(section)
}

// insert adds a line at the end of the last section of a name, which it creates if need be. line is given the
// delimiter that the neighbours use.
func (f iniFile) insert(section string, line func(delimiter string) string) string {
	inSection := func(name string) bool {
		return f.foldSection(name) == f.foldSection(section) || section == "" && f.scope(name) == ""
	}
	neighbours := f.where(func(e iniEntry) bool { return inSection(e.section) && !e.continuation })
	added := line(f.usualDelimiter(neighbours))
	header := -1
	for _, h := range f.headers {
		if inSection(h.name) {
			header = h.start
		}
	}
	switch n := len(neighbours); {
	case n > 0 && neighbours[n-1].start > header:
		return insertLines(f.text, neighbours[n-1].end, indentation(f.text, neighbours[n-1].start)+added)
	case header >= 0:
		return insertLines(f.text, lineEnd(f.text, header), added)
	case section == "" && len(f.headers) > 0:
		return insertLines(f.text, aboveComments(f.text, f.headers[0].start, "#;"), added)
	case section == "":
		return insertLines(f.text, len(f.text), added)
	case f.bareHeaders:
		return insertParagraph(f.text, len(f.text), section+"\n\t"+added)
	}
	return insertParagraph(f.text, len(f.text), "["+section+"]\n"+added)
}

// usualDelimiter is that of the nearest entry, without the space that lines its value up with others.
func (f iniFile) usualDelimiter(neighbours []iniEntry) string {
	for _, e := range slices.Backward(slices.Concat(f.all, neighbours)) {
		if e.valueStart == e.valueEnd || e.continuation {
			continue
		}
		switch delimiter := f.delimiterOf(e); strings.TrimSpace(delimiter) {
		case delimiter:
			return cmp.Or(delimiter, f.delimiter)
		case "":
			if f.plain { // its reader may take no other
				return " "
			}
			return f.delimiter
		case ":":
			return ": "
		}
		return " = "
	}
	return f.delimiter
}
