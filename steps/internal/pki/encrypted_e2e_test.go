//go:build e2e

package pki

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func TestKeysThatOpenSSLHasEncrypted(t *testing.T) {
	key := newKey()
	for _, command := range []string{
		"pkcs8 -topk8", "pkcs8 -topk8 -v2 des3", "pkcs8 -topk8 -scrypt", "ec -aes256", "ec -des3",
	} {
		t.Run(command, func(t *testing.T) {
			openssl := exec.CommandContext(t.Context(), "openssl",
				append(strings.Fields(command), "-passout", "pass:the right one")...)
			openssl.Stdin = strings.NewReader(keyPEM(key))
			locked := []byte(crlf(string(must(openssl.Output()))))
			for passphrase, want := range map[string]error{"": ErrEncrypted, "another": ErrPassphrase} {
				if _, err := OpenKeys(locked, passphrase); !errors.Is(err, want) {
					t.Errorf("with %q: got %v, want %v", passphrase, err, want)
				}
			}
			if opened := must(OpenKeys(locked, "the right one")); !key.Equal(opened[0]) {
				t.Error("it is another key")
			}
		})
	}
}
