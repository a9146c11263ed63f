package edit

import (
	"regexp"
	"slices"
	"strings"
)

// An assignment is a place where an environment file sets a variable.
type assignment struct {
	name     string
	start    int // of the name, or of "export"
	value    word
	exported bool
	alone    bool   // nothing but a comment shares its lines
	doubt    string // why it may not take effect, and what to do
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	systemdName  = regexp.MustCompile(`^[ \t]*([A-Za-z_]\w*)[ \t]*=[ \t]*`)
	shellAssigns = regexp.MustCompile(`^([A-Za-z_]\w*)(\+?)=`)
	endOfLine    = regexp.MustCompile(`^[ \t]*(\n|$)`)
	endOfCommand = regexp.MustCompile(`^[ \t]*;?[ \t]*(#.*)?(\n|$)`)
)

// systemdValue is a value in an EnvironmentFile. Quotes count only until the
// first unquoted character, "#" starts no comment and nothing is expanded.
func systemdValue() dialect {
	return dialect{
		read: func(w *word, rest string) (string, int) {
			switch c := rest[0]; {
			case c == '\\' && w.quote != '\'':
				w.committed = w.quote == 0
				return shellEscape(rest, w.quote)
			case w.quote == 0 && endOfLine.MatchString(rest):
				return "", 0
			case w.quote != 0 || !w.committed && (c == '"' || c == '\''):
				return w.ordinary(rest, "")
			case !w.committed && (c == ' ' || c == '\t'):
				return "", 1
			}
			w.committed = true
			return character(rest)
		},
		escape: escapeShell,
	}
}

const unclosedQuote = "a quote is never closed: fix it by hand"

// parseSystemdEnv passes over other lines, such as exports, as systemd does.
func parseSystemdEnv(text string) ([]assignment, error) {
	var all []assignment
	swallowed := false
	for at := 0; at < len(text); at = lineEnd(text, at) {
		line := text[at:lineEnd(text, at)]
		if m := systemdName.FindStringSubmatch(line); m != nil {
			a := assignment{name: m[1], start: at, value: systemdValue().scan(text, at+len(m[0])), alone: true}
			if a.value.quote != 0 {
				return nil, errorAt(text, at, unclosedQuote)
			}
			if swallowed {
				a.doubt = "the comment above ends in a backslash, so systemd before version 254 ignores this line: " +
					"remove that backslash"
			}
			all = append(all, a)
			at = a.value.end
		}
		swallowed = isComment(line) && strings.HasSuffix(line, "\\\n")
	}
	return all, nil
}

// isComment reports whether systemd takes a line for a comment.
func isComment(line string) bool {
	return strings.IndexAny(strings.TrimLeft(line, " \t"), "#;") == 0
}

// parseShellEnv reads a file that a shell sources. It also reports whether a
// line is of a form that makes sense to systemd only.
func parseShellEnv(text string) (all []assignment, systemdOnly bool, err error) {
	words, ok := shellWords().split(text)
	if !ok {
		return nil, true, errorAt(text, words[len(words)-1].start, unclosedQuote)
	}
	depth := 0
	subshells := 0
	previous := "\n"
	for len(words) > 0 {
		n := slices.IndexFunc(words, func(w word) bool { return w.operator })
		next := "\n"
		if n < 0 {
			n = len(words)
		} else {
			next = words[n].text
		}
		if strings.HasSuffix(next, "<<") {
			return nil, true, errorAt(text, words[n].start,
				"here-documents are not supported: edit this script by line")
		}
		args := words[:n]
		for ; len(args) > 0; args = args[1:] {
			change, keyword := nesting(text[args[0].start:args[0].end])
			depth += change
			if !keyword {
				break
			}
		}
		found, mixed := shellAssignments(text, args)
		for i := range found {
			if depth+subshells > 0 || previous != "\n" && previous != ";" ||
				!slices.Contains([]string{"\n", ";", "&&", "||"}, next) {
				found[i].doubt = "whether the shell keeps this assignment depends on the code around it: " +
					"edit the file by line"
			}
		}
		all = append(all, found...)
		systemdOnly = systemdOnly || mixed || n == 0 && previous == "\n" && next == ";"
		switch next {
		case "(":
			subshells++
		case ")":
			subshells = max(0, subshells-1) // or the end of a case pattern
		}
		// which reach over a line break
		if n > 0 || next != "\n" || !slices.Contains([]string{"&&", "||", "|"}, previous) {
			previous = next
		}
		words = words[min(n+1, len(words)):]
	}
	return all, systemdOnly, nil
}

// nesting says how a shell keyword changes the depth of compound commands.
func nesting(w string) (change int, keyword bool) {
	switch w {
	case "if", "case", "for", "while", "until", "{":
		return 1, true
	case "fi", "esac", "done", "}":
		return -1, true
	}
	return 0, w == "then" || w == "else" || w == "elif" || w == "do"
}

// shellAssignments reads one simple command. It is mixed if it looks like an
// assignment but runs a program, as `A=b c` and `A = b` do.
func shellAssignments(text string, args []word) (found []assignment, mixed bool) {
	if len(args) == 0 {
		return nil, false
	}
	start, first := args[0].start, args[0].text
	declares := first == "export" || first == "readonly"
	if declares || first == "unset" {
		args = args[1:]
	}
	for _, w := range args {
		m := shellAssigns.FindStringSubmatch(text[w.start:w.end])
		switch {
		case first == "unset":
			found = append(found, assignment{
				name:  w.text,
				start: start,
				doubt: "the variable is unset here: remove this line first",
			})
		case m != nil:
			a := assignment{
				name:     m[1],
				start:    start,
				value:    shellValue().scan(text, w.start+len(m[0])),
				exported: first == "export",
			}
			a.alone = len(args) == 1 && opensLine(text, start) && endOfCommand.MatchString(text[w.end:])
			if m[2] != "" {
				a.doubt = "the variable is extended with +=: join its parts by hand first"
			}
			found = append(found, a)
		case !declares:
			for i := range found {
				found[i].doubt = `a shell runs the words after this value as a command: quote the value, ` +
					`or use syntax "systemd"`
			}
			return found, systemdName.MatchString(text[start:])
		}
	}
	return found, false
}
