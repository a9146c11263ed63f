package engine

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/needles"
	"github.com/migrate/migrate/engine/internal/playbook"
)

const hidden, hiddenKey = "(sensitive)", "(private key)"

var (
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(-----END [A-Z0-9 ]*PRIVATE KEY-----|\z)`)
	secretName = `(?i:passw(?:or)?d|passphrase|(?:\b|_)(?:pass|pwd)\b|secret|token|credential|(?:api|access|private|encryption)[_.-]?key|key[_.-]?data)`
	secretKey  = regexp.MustCompile(secretName)
	// secretValue finds what follows a secret-looking name, up to the next flag or the end of the line.
	secretValue = regexp.MustCompile(`(?m)(` + secretName + `[\w.-]*["']?[ \t]*[=: \t][ \t]*)([^\n]+?)([ \t]+--\pL[\w.-]*|$)`)
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+(@)`)
	// measure is the end of a name for something about a secret, such as token_ttl.
	measure     = regexp.MustCompile(`(?i)[_.-](ttl|timeout|lifetime|duration|expiry|expiration|interval|length|size|count|limit)["']?[ \t=:]*$`)
	placeholder = regexp.MustCompile(`\$\{[^}]*\}`)
	// harmless is a value that is a switch, a count or a time, whatever its name.
	harmless = regexp.MustCompile(`^["']?(?i:yes|no|true|false|on|off|null|\d{1,3}|\d+(ms|[smhd]))["']?,?\s*$`)
)

// secrets remembers every sensitive or private value that a run has seen, and removes them from all that leaves the engine.
type secrets struct {
	mu       sync.RWMutex
	declared needles.Set
	private  needles.Set
	added    map[addition]bool
	// quoted is the text of the private files that have been read, which is hidden only in the output of a failed command.
	// unindexed is what has yet to be added to it.
	quoted    needles.Set
	unindexed map[string]bool
	// public is the text of the playbook and its inputs. What stands there is not private, wherever else it does.
	public string
}

type addition struct {
	text    string
	private bool
}

// learn remembers the marked parts of a value.
func (s *secrets) learn(value cty.Value) {
	eachText(value, nil, func(text string, marks cty.ValueMarks) {
		if marks.Has(playbook.Sensitive) {
			s.add(text)
		} else if marks.Has(playbook.Private) {
			s.addPrivate(text)
		}
	})
}

// eachText visits the strings and numbers in a value, each with its marks and those of what holds it.
func eachText(value cty.Value, outer cty.ValueMarks, visit func(text string, marks cty.ValueMarks)) {
	value, marks := value.Unmark()
	marks = cty.NewValueMarks(marks, outer)
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		visit(value.AsString(), marks)
	case value.Type() == cty.Number:
		visit(value.AsBigFloat().Text('f', -1), marks)
	case value.CanIterateElements():
		for _, element := range value.Elements() {
			eachText(element, marks, visit)
		}
	}
}

func (s *secrets) count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.declared.Len() + s.private.Len()
}

// unmistakable is the length from which a secret is unlikely to stand in a text by chance.
const unmistakable = 6

func (s *secrets) add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNew(addition{text, false}) {
		addSpellings(&s.declared, partsOf(text))
	}
}

// addPrivate takes only the parts that may be a secret. Hiding every word that a command has printed would leave no plan to read.
func (s *secrets) addPrivate(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNew(addition{text, true}) {
		addSpellings(&s.private, s.privateParts(text))
	}
}

// privateParts also has each value that follows a secret-looking name, because a program may print that alone.
func (s *secrets) privateParts(text string) []string {
	parts := partsOf(text)
	for _, found := range secretValue.FindAllStringSubmatch(text, -1) {
		parts = append(parts, strings.Trim(found[2], "\"' \t\r"))
	}
	return slices.DeleteFunc(parts, s.plain)
}

func (s *secrets) sawPrivateFile(content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unindexed == nil {
		s.unindexed = map[string]bool{}
	}
	s.unindexed[string(content)] = true
}

// scrub takes the lines of private files out of a failed command's output. A program that tests its settings quotes them.
func (s *secrets) scrub(err error) {
	exit, ok := errors.AsType[*ExitError](err)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for content := range s.unindexed {
		addSpellings(&s.quoted, s.privateParts(content))
	}
	clear(s.unindexed)
	exit.Stdout = needles.Replace(exit.Stdout, s.quoted.Find(exit.Stdout, 0), hidden)
	exit.Stderr = needles.Replace(exit.Stderr, s.quoted.Find(exit.Stderr, 0), hidden)
}

func (s *secrets) isNew(one addition) bool {
	if s.added == nil {
		s.added = map[addition]bool{}
	}
	known := s.added[one]
	s.added[one] = true
	return !known
}

// worthHiding reports whether any part of a private text may be a secret.
func (s *secrets) worthHiding(text string) bool {
	return slices.ContainsFunc(partsOf(text), func(part string) bool { return !s.plain(part) })
}

var versionNumber = regexp.MustCompile(`^v?\d+(\.\d+)+$`)

// plain reports whether a private text is short, public anyway, or only addresses, versions, switches and small numbers.
func (s *secrets) plain(text string) bool {
	unusual := func(word string) bool { return !versionNumber.MatchString(word) && couldBeSecret(cty.StringVal(word)) }
	return len(text) < unmistakable || !slices.ContainsFunc(strings.Fields(text), unusual) || strings.Contains(s.public, text)
}

// partsOf is a text, and each of its lines of some length, because a diff or a log shows lines apart.
func partsOf(text string) []string {
	parts := []string{strings.TrimSpace(text)}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); len(line) >= unmistakable && line != parts[0] {
			parts = append(parts, line)
		}
	}
	return parts
}

// addSpellings adds texts, and the forms of them that a set does not find by itself.
func addSpellings(set *needles.Set, texts []string) {
	for _, text := range texts {
		if text == "" {
			continue
		}
		encoded, _ := json.Marshal(text) // a string always has a JSON form
		all := []string{text, string(encoded[1 : len(encoded)-1]), strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", "''")}
		if len(text) >= unmistakable {
			all = append(all, hex.EncodeToString([]byte(text)), url.QueryEscape(text), url.PathEscape(text))
			all = slices.Concat(all, wrappedBase64(text), wrappedBase64(text+"\n"))
		}
		for _, spelling := range all {
			set.Add(spelling)
		}
	}
}

// wrappedBase64 gives the lines into which base64 and openssl wrap a long text, because a diff may show one of them alone.
func wrappedBase64(text string) (lines []string) {
	encoded := []byte(base64.RawStdEncoding.EncodeToString([]byte(text)))
	for _, width := range []int{76, 64} {
		for line := range slices.Chunk(encoded, width) {
			if len(line) >= unmistakable && len(encoded) > width {
				lines = append(lines, string(line))
			}
		}
	}
	return lines
}

func (s *secrets) redact(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	text = privateKey.ReplaceAllLiteralString(text, hiddenKey)
	return needles.Replace(text, append(s.declared.Find(text, 0), s.private.Find(text, 0)...), hidden)
}

// redactDeclared leaves what is only private, which a later plan may find changed.
func (s *secrets) redactDeclared(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	text = privateKey.ReplaceAllLiteralString(text, hiddenKey)
	return needles.Replace(text, s.declared.Find(text, 0), hidden)
}

func (s *secrets) within(text string) bool {
	return s.redact(text) != text
}

// declaredWithin is within for the sensitive values of some length, and for private keys.
func (s *secrets) declaredWithin(text string, shortest int) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.declared.Find(text, shortest)) > 0 || privateKey.MatchString(text)
}

func (s *secrets) privateWithin(text string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.private.Find(text, 0)) > 0
}

// heldBy reports whether a text in value is a secret or a private key, or plainly contains one.
func (s *secrets) heldBy(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.Type() != cty.String || part.IsNull() {
			continue
		}
		if text := strings.TrimSpace(part.AsString()); s.declaredWithin(text, min(len(text), unmistakable)) {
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

// seemIn reports whether a text in value would be masked.
func (s *secrets) seemIn(value cty.Value) (found bool) {
	eachText(value, nil, func(text string, _ cty.ValueMarks) { found = found || s.mask(text) != text })
	return found
}
