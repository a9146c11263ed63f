package engine

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// digestOfBytes is short enough to read out, and long enough that nobody can find a second plan that has it.
func digestOfBytes(content []byte) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(content))
}

func digestOf[T any](value T) string {
	encoded, _ := json.Marshal(value) // the engine's own types have no value that JSON lacks
	return digestOfBytes(encoded)
}

// keyedDigest stands for a text that must not be stored. Without the key, nobody can test a guess against it.
func keyedDigest(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%.6x", mac.Sum(nil))
}

// privateDigest is for a text that a host keeps from its users, where there may be no run yet to hold a key.
// The key is the machine's ID, which is stored nowhere else. A host that has none gets a fingerprint.
func (s *session) privateDigest(host, text string) string {
	if key := s.fleet.links[host].machine; key != "" {
		return "keyed digest " + keyedDigest(key, text)
	}
	return "fingerprint " + fingerprintOf(host, []byte(text))
}
