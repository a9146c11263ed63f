package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

const hidden, hiddenKey = "(sensitive)", "(private key)"

var (
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(-----END [A-Z0-9 ]*PRIVATE KEY-----|\z)`)
	secretName = `(?i:passw(?:or)?d|passphrase|(?:\b|_)(?:pass|pwd)\b|secret|token|credential|(?:api|access|private|encryption)[_.-]?key|key[_.-]?data)`
	secretKey  = regexp.MustCompile(secretName)
	// secretValue finds what follows a secret-looking name, up to the next flag or the end of the line.
	secretValue = regexp.MustCompile(`(?m)(` + secretName + `[\w.-]*["']?[ \t]*[=: \t][ \t]*)([^\n]+?)([ \t]+--\pL[\w.-]*|$)`)
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+(@)`)
	placeholder = regexp.MustCompile(`\$\{[^}]*\}`)
	// harmless is a value that is a switch, a count or a time, whatever its name.
	harmless = regexp.MustCompile(`^["']?(?i:yes|no|true|false|on|off|null|\d{1,3}|\d+(ms|[smhd]))["']?,?\s*$`)
)

// secrets remembers every sensitive value that a run has seen, and removes them
// from all that leaves the engine.
type secrets struct {
	mu    sync.Mutex
	known []string // longest first
}

// learn remembers the marked parts of a value.
func (s *secrets) learn(value cty.Value) {
	marked, _ := texts(value)
	for _, text := range marked {
		s.add(text)
	}
}

// texts returns the strings and numbers in a value.
func texts(value cty.Value) (marked, others []string) {
	plain, marks := value.UnmarkDeepWithPaths()
	for path, part := range cty.DeepValues(plain) {
		list := &others
		if slices.ContainsFunc(marks, func(m cty.PathValueMarks) bool { return path.HasPrefix(m.Path) }) {
			list = &marked
		}
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.String:
			*list = append(*list, part.AsString())
		case part.Type() == cty.Number:
			*list = append(*list, part.AsBigFloat().Text('f', -1))
		}
	}
	return marked, others
}

func (s *secrets) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.known)
}

// unmistakable is the length from which a secret is unlikely to stand in a text by chance.
const unmistakable = 6

// add also takes each line of some length, because a diff or a log shows lines apart.
func (s *secrets) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	parts := []string{strings.TrimSpace(text)}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= unmistakable {
			parts = append(parts, line)
		}
	}
	for _, part := range spellings(parts) {
		i, found := slices.BinarySearchFunc(s.known, part, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		if part != "" && !found {
			s.known = slices.Insert(s.known, i, part)
		}
	}
}

// spellings adds to texts what they look like between the quotes of a shell, YAML, JSON
// or Go, and in base64, hex or a URL.
func spellings(texts []string) []string {
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	all := slices.Clone(texts)
	for _, text := range texts {
		encoded, _ := json.Marshal(text) // a string always has a JSON form
		all = append(all, inner(string(encoded)), inner(strconv.Quote(text)), strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", "''"))
		if len(text) >= unmistakable {
			all = slices.Concat(all, inBase64(text), inBase64(text+"\n"), []string{hex.EncodeToString([]byte(text)), url.QueryEscape(text), url.PathEscape(text)})
		}
	}
	return all
}

// inBase64 also gives the lines into which base64 and openssl wrap it.
func inBase64(text string) []string {
	encoded := base64.RawStdEncoding.EncodeToString([]byte(text))
	all := []string{encoded}
	for _, width := range []int{76, 64} {
		for line := range slices.Chunk([]byte(encoded), width) {
			if len(line) >= unmistakable {
				all = append(all, string(line))
			}
		}
	}
	return all
}

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var pairs []string
	for _, secret := range s.known {
		if strings.Contains(text, secret) {
			pairs = append(pairs, secret, hidden)
		}
	}
	return strings.NewReplacer(pairs...).Replace(privateKey.ReplaceAllLiteralString(text, hiddenKey))
}

func (s *secrets) within(text string) bool {
	return s.redact(text) != text
}

// longWithin is within for the secrets that cannot be there by chance.
func (s *secrets) longWithin(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.known, func(secret string) bool { return len(secret) >= unmistakable && strings.Contains(text, secret) })
}

// heldBy reports whether a text in value is a secret or a private key, or plainly contains one.
func (s *secrets) heldBy(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.Type() != cty.String || part.IsNull() {
			continue
		}
		if text := strings.TrimSpace(part.AsString()); s.redact(text) == hidden || s.longWithin(text) || privateKey.MatchString(text) {
			return true
		}
	}
	return false
}

// mayBeIn reports whether a file holds a secret, or seems to. A value that a template has yet to fill in is none.
func (s *secrets) mayBeIn(content []byte) bool {
	text := hcltext.NewFile("", content).Text
	literal := placeholder.ReplaceAllString(text, "0")
	return s.heldBy(cty.StringVal(text)) || s.mask(literal) != s.redact(literal)
}

// clean returns a change as it may be shown and journalled. If the step's
// arguments are sensitive, what they replace is taken to be so too.
func (s *secrets) clean(c Change, sensitive bool) Change {
	c.Summary, c.Reversal, c.Leaves, c.Files = s.redact(c.Summary), s.redact(c.Reversal), s.redact(c.Leaves), nil
	c.Diff, c.Warnings = slices.Clone(c.Diff), slices.Clone(c.Warnings)
	for i, warning := range c.Warnings {
		c.Warnings[i] = s.redact(warning)
	}
	for i, d := range c.Diff {
		d.Subject, d.Key = s.redact(d.Subject), s.redact(d.Key)
		declared := sensitive && (d.After == nil || s.within(*d.After))
		conceal := func(value *string) bool {
			return declared || (secretKey.MatchString(d.Key) && !harmless.MatchString(textOf(value)))
		}
		switch {
		case d.Key != "":
			d.Before, d.After = s.cleanValue(d.Before, conceal(d.Before)), s.cleanValue(d.After, conceal(d.After))
		case sensitive:
			d = Difference{Subject: d.Subject, Unified: hidden + "\n"}
		default:
			d = Difference{Subject: d.Subject, Unified: s.unified(textOf(d.Before), textOf(d.After))}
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
		if value := text[from:to]; harmless.MatchString(value) {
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
