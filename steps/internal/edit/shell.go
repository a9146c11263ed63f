package edit

import (
	"regexp"
	"strings"
)

const shellDelimiters = " \t\n;&|<>()"

var (
	shellGap       = regexp.MustCompile(`^(?:[ \t]|\\\n|#.*)*`)
	shellOperator  = regexp.MustCompile(`^(?:\d*(?:<<|>>|[<>]&?)|&>>?|&&|\|\||[;&|()\n])`)
	shellParameter = regexp.MustCompile("^(?:\\$(?:[A-Za-z_]\\w*|[0-9@*#?$!-])|`(?:[^`\\\\]|\\\\.)*`?)")
	anySpace       = regexp.MustCompile(`^[ \t\n]*`)
)

// shellWords are the words of a POSIX shell script.
func shellWords() dialect {
	return dialect{read: readShell, escape: escapeShell, unsafe: `\$*?[{`, gap: shellGap, operator: shellOperator}
}

// shellValue is the value of an assignment, where patterns are not expanded.
func shellValue() dialect { return dialect{read: readShell, escape: escapeShell, unsafe: `\$`} }

func readShell(w *word, rest string) (string, int) {
	switch {
	case w.quote == '\'':
	case rest[0] == '\\' && len(rest) > 1:
		return shellEscape(rest, w.quote)
	case rest[0] == '$' || rest[0] == '`':
		if size := shellExpansion(rest, w.quote); size > 0 {
			return freeze(rest[:size]), size
		}
	case rest[0] == '~' && w.quote == 0 && (w.text == "" || strings.HasSuffix(w.text, ":")):
		return freeze("~"), 1
	}
	return w.ordinary(rest, shellDelimiters)
}

// shellEscape reads a backslash and the character after it.
func shellEscape(rest string, quote byte) (string, int) {
	text, size := character(rest[1:])
	switch {
	case text == "\n":
		text = ""
	case quote == '"' && !strings.ContainsAny(text, "\"\\$`"):
		text = `\` + text
	}
	return text, 1 + size
}

// shellExpansion returns the size of the expansion that starts s, or 0.
func shellExpansion(s string, quote byte) int {
	if quote == 0 && (strings.HasPrefix(s, `$'`) || strings.HasPrefix(s, `$"`)) {
		return 1 // shells disagree about these
	}
	if !strings.HasPrefix(s, "${") && !strings.HasPrefix(s, "$(") {
		return len(shellParameter.FindString(s))
	}
	closer := byte(')')
	if s[1] == '{' {
		closer = '}'
	}
	for i, depth := 1, 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"', '\'':
			i += 1 + strings.IndexByte(s[i+1:], s[i])
		case s[1]:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}

func escapeShell(text string, quote byte) string {
	if quote == '"' {
		return backslashed(text, "\"\\$`")
	}
	return text
}

// argumentWords are the words of a variable such as DAEMON_ARGS, as systemd
// splits it: a backslash escapes in any quote, and nothing is expanded.
func argumentWords() dialect {
	return dialect{
		read: func(w *word, rest string) (string, int) {
			if rest[0] == '\\' {
				text, size := character(rest[1:])
				return text, 1 + size
			}
			return w.ordinary(rest, " \t\n")
		},
		escape: func(text string, quote byte) string {
			if quote == 0 {
				return text
			}
			return backslashed(text, `\`+string(quote))
		},
		gap: anySpace,
	}
}

// Words splits a string of arguments or a shell script into unquoted words.
// Expansions stay as written, comments and line breaks are dropped, and an
// operator such as ";" or "2>" is a word of its own.
func Words(s string) []string {
	tokens, _ := shellWords().split(strings.ReplaceAll(s, "\r\n", "\n"))
	var words []string
	for _, w := range tokens {
		if !w.operator || w.text != "\n" {
			words = append(words, thaw(w.text))
		}
	}
	return words
}
