// Package verbatim keeps text from being changed unnoticed on its way through expressions.
//
// A cty string is always UTF-8 in Unicode's composed form, NFC. Other text is changed to fit, and there is no way to
// turn that off. So such text is refused: at once where a user wrote it, and otherwise where a changed character of
// it is about to be used.
package verbatim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/unicode/norm"
)

// Summary is that of every diagnostic about such text.
const Summary = "Text would be changed"

// The causes, worded to follow the name of the text. None quotes it, because it may be a secret.
var (
	ErrNotUTF8 = errors.New("is not UTF-8, and an expression would replace some of its bytes. " +
		"Convert it to UTF-8, or " + keepBytes)
	ErrNotNFC = errors.New("is not in Unicode's composed form (NFC), as with a decomposed accent, " +
		"and an expression would change its bytes. " +
		"Convert it to NFC, or " + keepBytes)
)

const keepBytes = "keep the bytes by handing them over in base64 and having a command decode them"

// Check returns the reason why expressions cannot carry a text as it is, or nil.
func Check(text string) error {
	switch {
	case !utf8.ValidString(text):
		return ErrNotUTF8
	case norm.NFC.String(text) != text:
		return ErrNotNFC
	case text != "" && !norm.NFC.PropertiesString(text).BoundaryBefore(): // it would merge with what is put before it
		return ErrNotNFC
	}
	return nil
}

// Changes holds, for each character that stands in for others in an expression, the reason.
type Changes map[rune]error

// MayChange is false, and quickly so, for a text of which no part can be changed.
func MayChange(text string) bool {
	return !utf8.ValidString(text) || norm.NFC.QuickSpanString(text) < len(text)
}

// In returns the changes that a text undergoes when it becomes a value.
func In(text string) Changes {
	if !MayChange(text) {
		return nil
	}
	changes := Changes{}
	if !utf8.ValidString(text) {
		changes[utf8.RuneError] = ErrNotUTF8
	}
	for text != "" {
		end := max(1, norm.NFC.NextBoundaryInString(text, true))
		if composed := norm.NFC.String(text[:end]); composed != text[:end] {
			for _, r := range composed {
				if r >= utf8.RuneSelf || len(composed) == 1 {
					changes[r] = ErrNotNFC
				}
			}
		}
		text = text[end:]
	}
	return changes
}

// InJSON is [In] for the strings of a JSON text. An escaped U+FFFD is taken for what Go writes for an invalid byte.
func InJSON(encoded []byte) Changes {
	if !bytes.Contains(encoded, []byte(`\u`)) {
		return In(string(encoded))
	}
	// Without the genuine replacement characters, any that is decoded stands for something lost.
	decoder := json.NewDecoder(bytes.NewReader(bytes.ReplaceAll(encoded, []byte(string(utf8.RuneError)), nil)))
	decoder.UseNumber()
	var texts strings.Builder
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, ok := token.(string); ok {
			texts.WriteString(text + "\n")
		}
	}
	return In(strings.ReplaceAll(texts.String(), string(utf8.RuneError), "\xff"))
}

// Ledger remembers the changes to the texts that some expressions have read. A nil Ledger lets everything pass.
type Ledger map[rune]error

// Note records the changes to the text that origin names.
func (l Ledger) Note(origin string, changes Changes) {
	if l == nil {
		return
	}
	for r, cause := range changes {
		if l[r] == nil {
			l[r] = fmt.Errorf("this uses text from %s, which %w", origin, cause)
		}
	}
}

// Check returns an error if a value holds a character that stands in for others.
func (l Ledger) Check(value cty.Value) error {
	if len(l) == 0 {
		return nil
	}
	value, _ = value.UnmarkDeep()
	var texts strings.Builder
	for _, part := range cty.DeepValues(value) {
		switch ty := part.Type(); {
		case !part.IsKnown() || part.IsNull():
		case ty == cty.String:
			texts.WriteString(part.AsString())
		case ty.IsMapType() || ty.IsObjectType():
			for key := range part.Elements() {
				texts.WriteString(key.AsString())
			}
		}
	}
	return l.CheckText(texts.String())
}

// CheckText is [Ledger.Check] for a string.
func (l Ledger) CheckText(text string) error {
	if len(l) == 0 {
		return nil
	}
	for _, r := range text {
		if l[r] != nil {
			return l[r]
		}
	}
	return nil
}
