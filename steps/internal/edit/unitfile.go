package edit

import (
	"regexp"
	"strconv"
	"strings"
)

// A continuation is a backslash at the end of a line, with any comment lines
// after it. It reads as one space (systemd.syntax(7)).
const continuation = `\\(?:\n(?:[ \t]*[#;].*(?:\n|$))*|$)`

var (
	continued     = regexp.MustCompile(`^` + continuation)
	unitGap       = regexp.MustCompile(`^(?:[ \t]|` + continuation + `)*`)
	sectionHeader = regexp.MustCompile(`^[ \t]*\[(.*)\][ \t]*\n?$`)
	directiveName = regexp.MustCompile(`^[ \t]*([\w-]+)[ \t]*=`)
	specifier     = regexp.MustCompile(`^%[A-Za-z]`)
	unitVariable  = regexp.MustCompile(`^\$\{[^}\s"']*\}`)
	wordVariable  = regexp.MustCompile(`^\$[^{$]`)
)

// A directive is a setting in a unit file or, with no name, a section header.
type directive struct {
	section, name string
	start, end    int // of its lines
	value         word
}

func (d directive) raw(text string) string { return text[d.value.start:d.value.end] }

func parseUnit(text string) ([]directive, error) {
	var all []directive
	section := ""
	for at := 0; at < len(text); {
		d := directive{start: at, end: lineEnd(text, at)}
		line := text[at:d.end]
		if m := sectionHeader.FindStringSubmatch(line); m != nil {
			section = m[1]
			d.section = section
			all = append(all, d)
		} else if m := directiveName.FindStringSubmatch(line); m != nil {
			start := at + len(m[0])
			d.section = section
			d.name = m[1]
			d.value = unitValue().scan(text, start)
			if d.value.text != "" {
				d.value = unitValue().scan(text, skipUnitGap(text, start))
			}
			d.end = lineEnd(text, skipUnitGap(text, d.value.end))
			all = append(all, d)
		} else if strings.HasPrefix(strings.TrimSpace(line), "[") {
			return nil, errorAt(text, at, "systemd rejects this section header: leave only [Name] on the line")
		}
		at = d.end
	}
	return all, nil
}

func skipUnitGap(text string, at int) int { return at + len(unitGap.FindString(text[at:])) }

// unitValue is a directive's value with its lines joined, and nothing decoded.
func unitValue() dialect {
	return dialect{
		read: func(_ *word, rest string) (string, int) {
			switch gap := skipUnitGap(rest, 0); {
			case gap == len(rest) || rest[gap] == '\n':
				return "", 0
			case gap > 0 && rest[0] == '\\':
				return " ", len(continued.FindString(rest))
			case strings.HasPrefix(rest, `\\`):
				return `\\`, 2
			}
			return character(rest)
		},
		escape: func(text string, _ byte) string { return text },
	}
}

// unitWords are the words of a command line, which expands variables, or of
// Environment, which does not. Both expand specifiers.
func unitWords(variables bool) dialect {
	return dialect{
		read: func(w *word, rest string) (string, int) {
			// A word that starts with $NAME names a variable up to its very end.
			w.committed = w.committed || variables && w.text == "" && wordVariable.MatchString(rest)
			text, size := readUnitWord(w, rest, variables)
			if w.committed {
				text = freeze(text)
			}
			return text, size
		},
		escape: func(text string, quote byte) string {
			if quote != 0 {
				text = strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(backslashed(text, `\`+string(quote)))
			}
			if variables {
				text = strings.ReplaceAll(text, "$", "$$")
			}
			return strings.ReplaceAll(text, "%", "%%")
		},
		unsafe: `\;`,
		gap:    unitGap,
	}
}

func readUnitWord(w *word, rest string, variables bool) (string, int) {
	if size := len(continued.FindString(rest)); size > 0 {
		if w.quote == 0 {
			return "", 0
		}
		return " ", size
	}
	expansion := specifier.FindString(rest)
	if variables && expansion == "" {
		expansion = unitVariable.FindString(rest)
	}
	switch {
	case expansion != "":
		return freeze(expansion), len(expansion)
	case strings.HasPrefix(rest, "%%") || variables && strings.HasPrefix(rest, "$$"):
		return rest[:1], 2
	case rest[0] == '\\':
		return unitEscape(rest)
	}
	return w.ordinary(rest, " \t\n")
}

// unitEscape reads a C-style escape. An unknown one stands for itself.
func unitEscape(rest string) (string, int) {
	switch rest[1] {
	case 's':
		return " ", 2
	case '"', '\'':
		return rest[1:2], 2
	}
	r, multibyte, tail, err := strconv.UnquoteChar(rest, 0)
	switch {
	case err != nil:
		return rest[:2], 2
	case multibyte:
		return string(r), len(rest) - len(tail)
	}
	return string([]byte{byte(r)}), len(rest) - len(tail)
}

// execWords returns the dialect of a command line, where the prefix ":" turns
// variables off.
func execWords(line string) dialect {
	prefix := line[:len(line)-len(strings.TrimLeft(line, `"'`+execPrefixes))]
	return unitWords(!strings.Contains(prefix, ":"))
}

const execPrefixes = "-@+!:"

// Service is what one unit file or drop-in says about its process. Variables
// and specifiers stay as written, while $$ and %% become one character.
type Service struct {
	ExecStart         []string // the last one's words, without prefix characters
	SetsExecStart     bool     // true also if the file only clears it
	Environment       map[string]string
	ResetsEnvironment bool // what earlier files set no longer counts
}

// ReadUnit reads the [Service] section of a unit file or drop-in.
func ReadUnit(src []byte) (Service, error) {
	text, err := decode(src)
	if err != nil {
		return Service{}, err
	}
	all, err := parseUnit(text)
	if err != nil {
		return Service{}, err
	}
	s := Service{Environment: map[string]string{}}
	for _, d := range named(all, "Service", "ExecStart") {
		words, ok := execWords(d.raw(text)).split(d.raw(text))
		if !ok {
			return Service{}, errorAt(text, d.start, unclosedQuote)
		}
		s.ExecStart = nil
		s.SetsExecStart = true
		for i, w := range words {
			if i == 0 {
				w.text = strings.TrimLeft(w.text, execPrefixes)
			}
			s.ExecStart = append(s.ExecStart, thaw(w.text))
		}
	}
	lines := named(all, "Service", "Environment")
	s.ResetsEnvironment = len(sinceReset(lines)) < len(lines)
	vars, err := environment(text, all)
	for _, v := range vars {
		s.Environment[v.name] = thaw(v.value)
	}
	return s, err
}
