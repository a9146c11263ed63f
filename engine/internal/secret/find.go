package secret

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/needles"
	"github.com/migrate/migrate/engine/kind"
)

// redact replaces private keys, and every secret of the set.
func (s *Set) redact(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	text = withoutKeys(text)
	return needles.Replace(text, append(s.declared.Find(text, 0), s.private.Find(text, 0)...), Hidden)
}

func withoutKeys(text string) string {
	if !strings.Contains(text, "PRIVATE KEY") {
		return text
	}
	return kind.PrivateKey.ReplaceAllLiteralString(text, HiddenKey)
}

// mask is redact for text from a file, which may hold secrets that nobody declared.
func (s *Set) mask(text string) string {
	var masked strings.Builder
	text = urlPassword.ReplaceAllString(s.redact(text), "${1}"+Hidden+"${2}")
	for {
		found := secretValue.FindStringSubmatchIndex(text)
		if found == nil {
			return masked.String() + text
		}
		name := text[found[2]:found[3]]
		from := found[4]
		to := found[5]
		if IsHarmless(text[from:to]) || measure.MatchString(name) {
			masked.WriteString(text[:to])
		} else {
			masked.WriteString(text[:from] + Hidden)
		}
		text = text[to:] // the next flag may be a secret too
	}
}

// ForDigest takes the declared secrets out of a text before it is hashed, because a digest lets one test a guess.
// It leaves what is only private, which a later plan may find changed.
func (s *Set) ForDigest(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	text = withoutKeys(text)
	return needles.Replace(text, s.declared.Find(text, 0), Hidden)
}

// HasDeclared reports whether a text holds a private key or a declared secret.
func (s *Set) HasDeclared(text string) bool {
	return s.hasDeclared(text, 0)
}

func (s *Set) hasDeclared(text string, shortest int) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.declared.Find(text, shortest)) > 0 || kind.PrivateKey.MatchString(text)
}

// HasPrivate reports whether a text holds a private value.
func (s *Set) HasPrivate(text string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.private.Find(text, 0)) > 0
}

// HeldBy reports whether a text in value is a secret or a private key, or plainly contains one.
func (s *Set) HeldBy(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.Type() != cty.String || part.IsNull() {
			continue
		}
		text := strings.TrimSpace(part.AsString())
		if s.hasDeclared(text, min(len(text), Unmistakable)) {
			return true
		}
	}
	return false
}

// SeemsIn reports whether a text holds a secret, or something that looks like one.
func (s *Set) SeemsIn(text string) bool {
	return s.mask(text) != text
}

// MayBeInFile is SeemsIn for a file of the playbook. A value that a template has yet to fill in is no secret.
func (s *Set) MayBeInFile(content []byte) bool {
	text := hcltext.NewFile("", content).Text
	literal := placeholder.ReplaceAllString(text, "0")
	return s.HeldBy(cty.StringVal(text)) || s.mask(literal) != s.redact(literal)
}

// WorthHiding reports whether any part of a private text may be a secret.
func (s *Set) WorthHiding(text string) bool {
	return slices.ContainsFunc(partsOf(text), func(part string) bool { return !s.isPlain(part) })
}

// isPlain reports whether a private text is short, public anyway, or only addresses, versions, switches and small
// numbers.
func (s *Set) isPlain(text string) bool {
	unusual := func(word string) bool { return !versionNumber.MatchString(word) && CouldBe(cty.StringVal(word)) }
	return len(text) < Unmistakable ||
		!slices.ContainsFunc(strings.Fields(text), unusual) ||
		strings.Contains(s.public, text)
}
