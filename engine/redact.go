package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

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
