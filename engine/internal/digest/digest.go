// Package digest holds the hashes that journals and saved plans store. None may change its result.
package digest

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// OfBytes is short enough to read out, and long enough that nobody can find a second plan that has it.
func OfBytes(content []byte) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(content))
}

// Of is the digest of a value as JSON, so the order of a struct's fields is part of a format.
func Of[T any](value T) string {
	encoded, _ := json.Marshal(value) // the engine's own types have no value that JSON lacks
	return OfBytes(encoded)
}

// Keyed stands for a text that must not be stored. Without the key, nobody can test a guess against it.
func Keyed(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%.6x", mac.Sum(nil))
}

// Fingerprint tells whether a secret has changed. It is stored where the secret must not be, so it is slow, and so
// short that countless secrets share it.
func Fingerprint(salt string, secret []byte) string {
	const iterations, size = 20_000, 2
	sum, _ := pbkdf2.Key(sha256.New, string(secret), []byte(salt), iterations, size) // fails only for other sizes
	return hex.EncodeToString(sum)
}
