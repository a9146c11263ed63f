// Package secret finds secrets in text, and removes them from what leaves the engine.
//
// Inside the engine, values are whole. They are cleaned once, at the exits, each of which is a method in exits.go.
package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"iter"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/needles"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/kind"
)

// Hidden stands for a secret, and HiddenKey for a private key.
const (
	Hidden    = "(sensitive)"
	HiddenKey = "(private key)"
)

// Unmistakable is the length from which a secret is unlikely to stand in a text by chance.
const Unmistakable = 6

// Set remembers every sensitive or private value that a session has seen. The zero value is empty.
type Set struct {
	mu       sync.RWMutex
	declared needles.Set
	private  needles.Set
	added    map[addition]bool
	// quoted is the text of the private files that have been read, which is hidden only in the output of a failed
	// command. unindexed is what has yet to be added to it.
	quoted    needles.Set
	unindexed map[string]bool
	public    string
}

type addition struct {
	text    string
	private bool
}

// SetPublic takes the text of the playbook and its inputs. What stands there is not private, wherever else it does.
func (s *Set) SetPublic(text string) {
	s.public = text
}

// Scratch returns an empty set with the same public text, for secrets that are soon to be forgotten.
func (s *Set) Scratch() *Set {
	return &Set{public: s.public}
}

// Learn remembers the marked parts of a value.
func (s *Set) Learn(value cty.Value) {
	for text, marks := range Texts(value) {
		if marks.Has(playbook.Sensitive) {
			s.Add(text)
		} else if marks.Has(playbook.Private) {
			s.addPrivate(text)
		}
	}
}

// Texts yields the strings and numbers in a value, each with its marks and those of what holds it.
func Texts(value cty.Value) iter.Seq2[string, cty.ValueMarks] {
	return func(yield func(string, cty.ValueMarks) bool) { yieldTexts(value, nil, yield) }
}

func yieldTexts(value cty.Value, outer cty.ValueMarks, yield func(string, cty.ValueMarks) bool) bool {
	value, marks := value.Unmark()
	marks = cty.NewValueMarks(marks, outer)
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		return yield(value.AsString(), marks)
	case value.Type() == cty.Number:
		return yield(value.AsBigFloat().Text('f', -1), marks)
	case value.CanIterateElements():
		for _, element := range value.Elements() {
			if !yieldTexts(element, marks, yield) {
				return false
			}
		}
	}
	return true
}

// Count grows whenever the set does.
func (s *Set) Count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.declared.Len() + s.private.Len()
}

// Add remembers a text that was declared to be a secret.
func (s *Set) Add(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNew(addition{text, false}) {
		addSpellings(&s.declared, partsOf(text))
	}
}

// addPrivate takes only the parts that may be a secret.
// Hiding every word that a command has printed would leave no plan to read.
func (s *Set) addPrivate(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isNew(addition{text, true}) {
		addSpellings(&s.private, s.privateParts(text))
	}
}

// privateParts also has each value that follows a secret-looking name, because a program may print that alone.
func (s *Set) privateParts(text string) []string {
	parts := partsOf(text)
	for _, found := range secretValue.FindAllStringSubmatch(text, -1) {
		parts = append(parts, strings.Trim(found[2], "\"' \t\r"))
	}
	return slices.DeleteFunc(parts, s.isPlain)
}

// SawPrivateFile remembers a file for [Set.FailedCommand].
func (s *Set) SawPrivateFile(content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unindexed == nil {
		s.unindexed = map[string]bool{}
	}
	s.unindexed[string(content)] = true
}

// FailedCommand takes the lines of private files out of the output in err, because a program that tests its settings
// quotes them. That cannot wait for an exit, where nothing tells such output from other text.
func (s *Set) FailedCommand(err error) {
	exit, ok := errors.AsType[*kind.ExitError](err)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for content := range s.unindexed {
		addSpellings(&s.quoted, s.privateParts(content))
	}
	clear(s.unindexed)
	exit.Stdout = needles.Replace(exit.Stdout, s.quoted.Find(exit.Stdout, 0), Hidden)
	exit.Stderr = needles.Replace(exit.Stderr, s.quoted.Find(exit.Stderr, 0), Hidden)
}

func (s *Set) isNew(one addition) bool {
	if s.added == nil {
		s.added = map[addition]bool{}
	}
	known := s.added[one]
	s.added[one] = true
	return !known
}

// partsOf is a text, and each of its lines of some length, because a diff or a log shows lines apart.
func partsOf(text string) []string {
	parts := []string{strings.TrimSpace(text)}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= Unmistakable && line != parts[0] {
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
		inJSON, _ := json.Marshal(text) // a string always has a JSON form
		all := []string{
			text,
			string(inJSON[1 : len(inJSON)-1]),
			strings.ReplaceAll(text, "'", `'\''`),
			strings.ReplaceAll(text, "'", "''"),
		}
		if len(text) >= Unmistakable {
			all = append(all, hex.EncodeToString([]byte(text)), url.QueryEscape(text), url.PathEscape(text))
			all = slices.Concat(all, wrappedBase64(text), wrappedBase64(text+"\n"))
		}
		for _, spelling := range all {
			set.Add(spelling)
		}
	}
}

// wrappedBase64 gives the lines into which base64 and openssl wrap a long text. A diff may show one of them alone.
func wrappedBase64(text string) []string {
	var lines []string
	encoded := []byte(base64.RawStdEncoding.EncodeToString([]byte(text)))
	for _, width := range []int{76, 64} {
		for line := range slices.Chunk(encoded, width) {
			if len(line) >= Unmistakable && len(encoded) > width {
				lines = append(lines, string(line))
			}
		}
	}
	return lines
}
