package engine

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// clean returns a change as it may be shown and journalled. If the step's
// arguments are sensitive, what they replace is taken to be so too.
func (s *secrets) clean(c Change, sensitive bool) Change {
	files := c.Files
	c.Summary, c.Reversal, c.Leaves, c.Files = s.redact(c.Summary), s.redact(c.Reversal), s.redact(c.Leaves), nil
	c.Diff, c.Warnings = slices.Clone(c.Diff), slices.Clone(c.Warnings)
	for i, warning := range c.Warnings {
		c.Warnings[i] = s.redact(warning)
	}
	for i, d := range c.Diff {
		d.Private = d.Private || s.removesSecret(files, d.Subject)
		d.Subject, d.Key = s.redact(d.Subject), s.redact(d.Key)
		declared := sensitive && (d.After == nil || s.within(*d.After))
		conceal := func(value *string) bool {
			return declared || (secretKey.MatchString(d.Key) && !measure.MatchString(d.Key) && !harmless.MatchString(textOf(value)))
		}
		switch {
		case d.Key != "" && d.Private:
			d = s.privateKeyed(d, conceal(&d.Given))
		case d.Key != "":
			d.Before, d.After = s.cleanValue(d.Before, conceal(d.Before)), s.cleanValue(d.After, conceal(d.After))
		case sensitive:
			d = Difference{Subject: d.Subject, Unified: hidden + "\n"}
		default:
			d = Difference{Subject: d.Subject, Unified: s.diffOf(d)}
		}
		c.Diff[i] = d
	}
	return c
}

func (s *secrets) cleanValue(value *string, conceal bool) *string {
	switch {
	case value == nil:
		return nil
	case conceal:
		return new(hidden)
	}
	return new(s.mask(*value))
}

// mask is redact for text from a file, which may hold secrets that nobody declared.
func (s *secrets) mask(text string) string {
	var masked strings.Builder
	text = urlPassword.ReplaceAllString(s.redact(text), "${1}"+hidden+"${2}")
	for {
		found := secretValue.FindStringSubmatchIndex(text)
		if found == nil {
			return masked.String() + text
		}
		from, to := found[4], found[5]
		if harmless.MatchString(text[from:to]) || measure.MatchString(text[found[2]:found[3]]) {
			masked.WriteString(text[:to])
		} else {
			masked.WriteString(text[:from] + hidden)
		}
		text = text[to:] // the next flag may be a secret too
	}
}

// unified is a diff of two texts. Private keys go first, because a hunk may hold only the middle of one.
func (s *secrets) unified(before, after string) string {
	if both := before + after; !utf8.ValidString(both) || strings.ContainsRune(both, 0) {
		return fmt.Sprintf("(binary, %d bytes before and %d after)\n", len(before), len(after))
	}
	diff := udiff.Unified("", "", privateKey.ReplaceAllLiteralString(before, hiddenKey), privateKey.ReplaceAllLiteralString(after, hiddenKey))
	if _, hunks, found := strings.Cut(diff, "@@"); found {
		return s.mask("@@" + hunks)
	}
	if before != after {
		return hiddenKey + "\n"
	}
	return ""
}

func textOf(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
