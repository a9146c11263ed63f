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
