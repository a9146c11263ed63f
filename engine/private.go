package engine

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// removesSecret reports whether the file is removed and holds a secret, which its digest would let one guess.
func (s *secrets) removesSecret(files []FileChange, name string) bool {
	return slices.ContainsFunc(files, func(file FileChange) bool {
		content := string(file.Old.Content)
		return file.Remove && (name == file.Old.Path || name == file.Old.Link) && s.mask(content) != content
	})
}

// withheld stands for text of a private file.
const withheld = "(private)"

// privateKeyed is the change of a key in a private file, with only what the playbook gave.
func (s *secrets) privateKeyed(d Difference, conceal bool) Difference {
	shown := Difference{Subject: d.Subject, Key: d.Key}
	if d.Before != nil {
		shown.Before = new(withheld)
	}
	switch {
	case d.After == nil:
	case d.Given == "" && *d.After != "":
		shown.After = new(withheld)
	default:
		shown.After = s.cleanValue(&d.Given, conceal)
	}
	return shown
}

// diffOf is the change of a text as it may be shown.
func (s *secrets) diffOf(d Difference) string {
	before, after := textOf(d.Before), textOf(d.After)
	if d.Private && (before != "" || after != d.Given) {
		return s.privateDiff(before, after, d.Given)
	}
	return s.unified(before, after)
}

// privateDiff says where a private text changes. Of its lines it shows only new ones that are also in given.
func (s *secrets) privateDiff(before, after, given string) string {
	if both := before + after; !utf8.ValidString(both) || strings.ContainsRune(both, 0) {
		return "(binary and private)\n"
	}
	diff, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), 0)
	if err != nil {
		return withheld + "\n"
	}
	show := givenLines(given)
	var text strings.Builder
	for _, hunk := range diff.Hunks {
		var removed, unshown int
		var added strings.Builder
		for _, line := range hunk.Lines {
			if line.Kind == udiff.Delete {
				removed++
			} else if shown, ok := show(line.Content); ok {
				added.WriteString(withheldLines("+", unshown) + "+" + shown + "\n")
				unshown = 0
			} else {
				unshown++
			}
		}
		fmt.Fprintf(&text, "@@ line %d @@\n", hunk.FromLine)
		text.WriteString(withheldLines("-", removed) + added.String() + withheldLines("+", unshown))
	}
	return s.mask(text.String())
}

// givenLines returns a function that says how much of a line comes from given.
func givenLines(given string) func(line string) (shown string, ok bool) {
	own := map[string]bool{}
	for line := range strings.Lines(privateKey.ReplaceAllLiteralString(given, "")) {
		own[strings.TrimRight(line, "\r\n")] = true
	}
	return func(line string) (string, bool) {
		if line = strings.TrimRight(line, "\r\n"); own[line] {
			return line, true
		}
		return "…" + given + "…", own[given] && strings.Contains(line, given)
	}
}

func withheldLines(sign string, count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return sign + "(1 private line)\n"
	}
	return fmt.Sprintf("%s(%d private lines)\n", sign, count)
}
