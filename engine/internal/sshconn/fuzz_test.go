package sshconn

import (
	"bytes"
	"strings"
	"testing"

	"github.com/migrate/migrate/internal/sshtest"
)

// FuzzFraming sends any bytes through one real shell and back, as a variable and as input.
func FuzzFraming(f *testing.F) {
	f.Add("it's $HOME `x` \\n %s\n", []byte("-n\x00\xff'\\c%\n\n"), false)
	f.Add("'\\", []byte{}, true)
	f.Add("", []byte{}, false)
	conn := startHost(f, sshtest.Config{}).connect(f, Options{})
	f.Fuzz(func(t *testing.T, text string, input []byte, inline bool) {
		result, err := conn.Run(t.Context(), Command{
			Script: `printf %s "$TEXT"; cat; printf %s "$TEXT" >&2; exit 3`,
			Env:    map[string]string{"TEXT": text},
			Stdin:  input,
			Inline: inline,
		})
		if strings.ContainsRune(text, 0) && err != nil {
			return
		}
		if err != nil || result.Exit != 3 || !bytes.Equal(result.Stdout, append([]byte(text), input...)) ||
			string(result.Stderr) != text {
			t.Fatalf("got %+q, %+q, exit %d, %v", result.Stdout, result.Stderr, result.Exit, err)
		}
	})
}
