package journal

import (
	"bytes"
	"testing"
)

// FuzzParse requires that what is taken from any text is what was written, and that appending to that loses nothing.
func FuzzParse(f *testing.F) {
	whole, _ := framed([][]byte{[]byte("first"), {}, []byte("3 00000000 abc")})
	f.Add(whole)
	f.Add(whole[:len(whole)-3])
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parse("journal", data)
		if text, _ := framed(c.records); !bytes.Equal(text, c.text) || !bytes.HasPrefix(data, text) {
			t.Fatalf("the records %q are not the start of the text", c.records)
		}
		if dropped := data[len(c.text):]; err == nil && bytes.Count(dropped, []byte("\n")) > 1 {
			t.Fatalf("more than a last line was dropped in silence: %q", dropped)
		}
		next, _ := frame(c.sum, []byte("next"))
		if more, err := parse("journal", append(c.text, next...)); err != nil ||
			!same(more.records, append(c.records, []byte("next"))) {
			t.Fatalf("after an append: %q, %v", more.records, err)
		}
	})
}
