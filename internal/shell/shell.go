// Package shell keeps text as text in a POSIX shell.
package shell

import (
	"regexp"
	"strings"
)

// Quote returns text as one word.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plain = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Word is [Quote] for an argument that people will read: it leaves out quotes that are not needed.
func Word(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return Quote(text)
}

// Format returns the format with which printf prints data. It is printable
// ASCII with no single quote, so every shell and locale reads it alike.
func Format(data []byte) string {
	format := make([]byte, 0, len(data)+len(data)/8)
	for i, b := range data {
		switch {
		case b == '\n':
			format = append(format, `\n`...)
		case b == '%', b == '\\':
			format = append(format, b, b)
		case b < ' ', b > '~', b == '\'', b == '-' && i == 0:
			format = append(format, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		default:
			format = append(format, b)
		}
	}
	return string(format)
}
