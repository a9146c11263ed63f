package secret

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/migrate/migrate/engine/kind"
)

// privateText stands for text of a private file.
const privateText = "(private)"

// removesSecret reports whether the file is removed and holds a secret, which its digest would let one guess.
func (s *Set) removesSecret(files []kind.FileChange, name string) bool {
	return slices.ContainsFunc(files, func(file kind.FileChange) bool {
		return file.Remove && (name == file.Old.Path || name == file.Old.Link) && s.SeemsIn(string(file.Old.Content))
	})
}

func (s *Set) difference(d kind.Difference, sensitive bool) kind.Difference {
	d.Subject = s.redact(d.Subject)
	d.Key = s.redact(d.Key)
	switch {
	case d.Key != "":
		return s.keyDiff(d, sensitive)
	case sensitive:
		return kind.Difference{Subject: d.Subject, Unified: Hidden + "\n"}
	}
	return kind.Difference{Subject: d.Subject, Unified: s.textDiff(d)}
}

// keyDiff is the change of a key. Of one in a private file it has only what the playbook gave.
func (s *Set) keyDiff(d kind.Difference, sensitive bool) kind.Difference {
	declared := sensitive && (d.After == nil || s.redact(*d.After) != *d.After)
	named := secretKey.MatchString(d.Key) && !measure.MatchString(d.Key)
	show := func(value *string) *string {
		switch {
		case value == nil:
			return nil
		case declared || (named && !IsHarmless(*value)):
			return new(Hidden)
		}
		return new(s.mask(*value))
	}
	if !d.Private {
		d.Before = show(d.Before)
		d.After = show(d.After)
		return d
	}
	shown := kind.Difference{Subject: d.Subject, Key: d.Key}
	if d.Before != nil {
		shown.Before = new(privateText)
	}
	switch {
	case d.After == nil:
	case d.Given == "" && *d.After != "":
		shown.After = new(privateText)
	default:
		shown.After = show(&d.Given)
	}
	return shown
}

// textDiff is the change of a text as it may be shown.
func (s *Set) textDiff(d kind.Difference) string {
	before, after := d.Texts()
	if d.Private && (before != "" || after != d.Given) {
		return s.privateDiff(before, after, d.Given)
	}
	return s.unified(before, after)
}

func isBinary(text string) bool {
	return !utf8.ValidString(text) || strings.ContainsRune(text, 0)
}

// unified is a diff of two texts. Private keys go first, because a hunk may hold only the middle of one.
func (s *Set) unified(before, after string) string {
	if isBinary(before + after) {
		return fmt.Sprintf("(binary, %d bytes before and %d after)\n", len(before), len(after))
	}
	diff := udiff.Unified("", "", withoutKeys(before), withoutKeys(after))
	if _, hunks, found := strings.Cut(diff, "@@"); found {
		return s.mask("@@" + hunks)
	}
	if before != after {
		return HiddenKey + "\n"
	}
	return ""
}

// privateDiff says where a private text changes. Of its lines it shows only new ones that are also in given.
func (s *Set) privateDiff(before, after, given string) string {
	if isBinary(before + after) {
		return "(binary and private)\n"
	}
	diff, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), 0)
	if err != nil {
		return privateText + "\n"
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
				added.WriteString(privateLines("+", unshown) + "+" + shown + "\n")
				unshown = 0
			} else {
				unshown++
			}
		}
		fmt.Fprintf(&text, "@@ line %d @@\n", hunk.FromLine)
		text.WriteString(privateLines("-", removed) + added.String() + privateLines("+", unshown))
	}
	return s.mask(text.String())
}

// givenLines returns a function that says how much of a line comes from given.
func givenLines(given string) func(line string) (shown string, ok bool) {
	own := map[string]bool{}
	for line := range strings.Lines(kind.PrivateKey.ReplaceAllLiteralString(given, "")) {
		own[strings.TrimRight(line, "\r\n")] = true
	}
	return func(line string) (string, bool) {
		line = strings.TrimRight(line, "\r\n")
		if own[line] {
			return line, true
		}
		return "…" + given + "…", own[given] && strings.Contains(line, given)
	}
}

func privateLines(sign string, count int) string {
	switch count {
	case 0:
		return ""
	case 1:
		return sign + "(1 private line)\n"
	}
	return fmt.Sprintf("%s(%d private lines)\n", sign, count)
}
