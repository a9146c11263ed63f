package sshconn

import (
	"bytes"
	"crypto/rand"
	"io"
)

// newMarker returns a delimiter that no output holds by chance.
func newMarker() string { return rand.Text() }

// A stream is output that is cut into parts by markers.
type stream struct {
	source io.Reader
	buffer []byte
	unread []byte // the part of buffer that is read from source and not yet consumed
}

func newStream(source io.Reader) *stream {
	return &stream{source: source, buffer: make([]byte, 4<<10)} // each host has two
}

// copyUntil consumes the stream through marker and gives w, which must not fail,
// all that precedes it. If the stream ends first, w gets all that there was.
func (s *stream) copyUntil(w io.Writer, marker string) error {
	for {
		if before, after, found := bytes.Cut(s.unread, []byte(marker)); found {
			_, _ = w.Write(before)
			s.unread = after
			return nil
		}
		// The tail may be the start of the marker.
		tail := max(0, len(s.unread)-len(marker)+1)
		_, _ = w.Write(s.unread[:tail])
		kept := copy(s.buffer, s.unread[tail:])
		n, err := s.source.Read(s.buffer[kept:])
		s.unread = s.buffer[:kept+n]
		if n == 0 && err != nil {
			_, _ = w.Write(s.unread)
			s.unread = nil
			return err
		}
	}
}

// next consumes one byte.
func (s *stream) next() (byte, error) {
	if len(s.unread) == 0 {
		n, err := io.ReadAtLeast(s.source, s.buffer, 1)
		if err != nil {
			return 0, err
		}
		s.unread = s.buffer[:n]
	}
	b := s.unread[0]
	s.unread = s.unread[1:]
	return b, nil
}

// tailSize is enough output to explain a failure.
const tailSize = 64 << 10

// A capture keeps the first limit bytes written to it, or with tail only the end of those.
type capture struct {
	limit      int
	tail       bool
	onOverflow func() // if set, called once, at the first byte too many
	data       []byte
	seen       int
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	fits := min(len(p), c.limit-c.seen)
	c.data = append(c.data, p[:fits]...)
	c.seen += fits
	if c.tail && len(c.data) > 2*tailSize {
		c.data = append(c.data[:0], c.data[len(c.data)-tailSize:]...)
	}
	if fits < len(p) && !c.overflowed {
		c.overflowed = true
		if c.onOverflow != nil {
			c.onOverflow()
		}
	}
	return len(p), nil
}

// bytes returns what was kept, in whole lines: half a secret could not be recognised and hidden.
func (c *capture) bytes() []byte {
	if !c.tail || len(c.data) == c.seen {
		return c.data
	}
	_, lines, _ := bytes.Cut(c.data, []byte("\n"))
	return append([]byte("(earlier output is left out)\n"), lines...)
}
