package sshconn

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestStreamFindsMarkersAcrossReads(t *testing.T) {
	const marker = "abac"
	rapid.Check(t, func(t *rapid.T) {
		input := []byte(rapid.StringMatching(`(abac|aba|[abc])*`).Draw(t, "input"))
		var reads []io.Reader
		for chunk := range slices.Chunk(input, rapid.IntRange(1, 9).Draw(t, "read size")) {
			reads = append(reads, bytes.NewReader(chunk))
		}
		s := newStream(io.MultiReader(reads...))
		parts := bytes.Split(input, []byte(marker))
		for i, want := range parts {
			var got bytes.Buffer
			err := s.copyUntil(&got, marker)
			if last := i == len(parts)-1; !bytes.Equal(got.Bytes(), want) || last != (err != nil) {
				t.Fatalf("part %d is %q, %v; want %q", i, got.Bytes(), err, want)
			}
		}
	})
}

func TestTailKeepsNoPartOfALine(t *testing.T) {
	const note = "(earlier output is left out)\n"
	long := bytes.Repeat([]byte("secret"), tailSize)
	for end, want := range map[string]string{"": note, "\nlast\n": note + "last\n"} {
		c := capture{limit: defaultMaxOutput, tail: true}
		_, _ = c.Write(append(long, end...))
		if got := string(c.bytes()); got != want {
			t.Errorf("kept %.80q, want %q", got, want)
		}
	}
}
