package progress

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// patience is how long a write waits for its reader.
const patience = 2 * time.Second

// spool is a writer that a reader cannot hold up. A write normally returns once
// it is delivered. After one has outlasted patience, the rest are kept in
// memory, in order, until the reader has caught up.
type spool struct {
	to io.Writer

	mu      sync.Mutex
	backlog []byte
	drained chan struct{} // closed when the backlog has been delivered; nil if there is none
	stalled bool
	err     error // once set, everything is discarded
}

func (s *spool) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	s.backlog = append(s.backlog, text...)
	if s.drained == nil {
		s.drained = make(chan struct{})
		go s.deliver()
	}
	if drained := s.drained; !s.stalled {
		s.mu.Unlock()
		select {
		case <-drained:
		case <-time.After(patience):
		}
		s.mu.Lock()
		s.stalled = s.drained == drained
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(text), nil
}

func (s *spool) deliver() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.backlog) > 0 && s.err == nil {
		text := bytes.NewReader(s.backlog)
		s.backlog = nil
		s.mu.Unlock()
		_, err := text.WriteTo(s.to)
		s.mu.Lock()
		s.err = err
	}
	close(s.drained)
	s.backlog = nil
	s.drained = nil
	s.stalled = false
}

func (s *spool) isStalled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stalled
}

// flush waits for the reader to catch up. Once hurry is closed, it waits only with patience.
func (s *spool) flush(hurry <-chan struct{}) {
	s.mu.Lock()
	drained := s.drained
	s.mu.Unlock()
	if drained == nil {
		return
	}
	select {
	case <-drained:
	case <-hurry:
		select {
		case <-drained:
		case <-time.After(patience):
		}
	}
}
