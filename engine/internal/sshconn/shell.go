package sshconn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	sh "github.com/migrate/migrate/internal/shell"
)

// A shell is the long-lived /bin/sh of a host. It runs one program at a time.
type shell struct {
	options        Options
	client         *client
	channel        ssh.Channel
	stdout, stderr *stream
	bash           bool
	library        string    // the one that it has loaded
	alarm          time.Time // when it ends an inline script at the earliest; zero if never

	writing sync.Mutex
	ended   chan struct{} // closed when the session has ended
	exited  bool          // the host sent an exit status; valid once ended is closed
	closed  bool
}

// run sends p and waits for its reply. After ErrLost the shell is closed.
func (s *shell) run(ctx context.Context, p program) (Result, error) {
	deadline, _ := ctx.Deadline()
	r := s.newRequest(p, deadline)

	var result Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = s.exchange(r)
		done <- err
	}()

	interrupted := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case err := <-done:
			if errors.Is(err, ErrLost) || (p.inline && errors.Is(err, ErrTooMuchOutput)) {
				s.close()
			}
			return result, err
		case <-interrupted:
			if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				s.close()
				return Result{}, fmt.Errorf("%w: %w", ErrLost, ctx.Err())
			}
			interrupted = nil
			overdue = time.After(s.options.KillGrace)
		case <-overdue:
			s.close()
			return Result{}, fmt.Errorf("%w: the host did not confirm that it has ended: %w", ErrLost, ctx.Err())
		}
	}
}

// newRequest leaves out what the shell already has.
func (s *shell) newRequest(p program, deadline time.Time) request {
	if !p.inline {
		p = p.standalone()
	}
	r := request{program: p, start: newMarker(), end: newMarker(), deadline: deadline}
	if !deadline.IsZero() {
		r.seconds = secondsUntil(deadline)
	}
	if p.library == s.library {
		r.library = ""
	} else if p.library != "" {
		s.library = p.library
	}
	if p.inline && !p.untimed {
		r.setup = s.setAlarm(deadline)
	}
	return r
}

// setAlarm returns what the shell must do to end inline scripts at a deadline.
// The alarm rings a little late, so that it serves a series of requests.
func (s *shell) setAlarm(deadline time.Time) string {
	slack := min(max(0, time.Until(deadline))/10, s.options.KillGrace/2)
	switch {
	case !s.alarm.Before(deadline) && !s.alarm.After(deadline.Add(slack)) && slack > 0:
		return ""
	case deadline.IsZero():
		s.alarm = time.Time{}
		return "_m_disarm; "
	}
	s.alarm = deadline.Add(slack)
	return "_m_arm " + secondsUntil(s.alarm) + "; "
}

// secondsUntil rounds up, so that the host never acts too early.
func secondsUntil(moment time.Time) string {
	return fmt.Sprintf("%.3f", (max(0, time.Until(moment)) + time.Millisecond).Seconds())
}

func (s *shell) exchange(r request) (Result, error) {
	// Sending must not hold up reading: output left over from an earlier
	// command may be in the way. A failed write shows as a failed read.
	go s.sendRequest(r)

	kill := func() { s.send("_m_kill $$\n") }
	if r.inline {
		kill = func() { go func() { _ = s.channel.Close() }() } // the shell is not listening
	}
	stdout := capture{limit: s.options.MaxOutput, tail: r.tail, onOverflow: kill}
	stderr := capture{limit: s.options.MaxOutput, tail: r.tail, onOverflow: kill}
	var (
		readers errgroup.Group
		trailer string
	)
	readers.Go(func() (err error) {
		trailer, err = r.readReply(s.stdout, &stdout)
		return err
	})
	readers.Go(func() error {
		_, err := r.readReply(s.stderr, &stderr)
		return err
	})
	err := readers.Wait()
	switch overflowed := stdout.overflowed || stderr.overflowed; {
	case err != nil && (!overflowed || !r.inline):
		return Result{}, fmt.Errorf("%w: %s before it replied", ErrLost, s.whyEnded())
	case overflowed:
		return Result{}, tooMuchOutput(s.options.MaxOutput)
	}

	result := Result{Stdout: stdout.bytes(), Stderr: stderr.bytes()}
	if _, err := fmt.Sscan(trailer, &result.Exit); err != nil {
		return Result{}, fmt.Errorf("%w: its reply is garbled", ErrLost)
	}
	// A script that ended by itself just as time ran out has its own outcome.
	if result.Exit == killedStatus && !r.deadline.IsZero() && time.Until(r.deadline) <= 0 {
		return result, fmt.Errorf("%w: %w", ErrTimeout, context.DeadlineExceeded)
	}
	return result, nil
}

func (s *shell) send(text string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = io.WriteString(s.channel, text)
}

// sendRequest writes small packets unless it has much to send, because a connection keeps buffers for its largest.
func (s *shell) sendRequest(r request) {
	packet := 4 << 10
	if len(r.stdin) > 64<<10 {
		packet = 32 << 10
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	w := bufio.NewWriterSize(packetWriter{s.channel, packet}, packet)
	r.writeFor(s.bash, w)
	_ = w.Flush()
}

// packetWriter writes at most size bytes at a time.
type packetWriter struct {
	to   io.Writer
	size int
}

func (p packetWriter) Write(data []byte) (written int, err error) {
	for packet := range slices.Chunk(data, p.size) {
		n, err := p.to.Write(packet)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (s *shell) whyEnded() string {
	if s.client.silent.Load() {
		return fmt.Sprintf("the host fell silent for %s", s.options.MaxSilence)
	}
	return "the connection was lost"
}

func (s *shell) usable() bool {
	return !s.closed && !isClosed(s.ended) && !isClosed(s.client.ended)
}

// close ends the session and leaves a running command to finish.
func (s *shell) close() {
	s.closed = true
	go func() { _ = s.channel.Close() }() // blocks if the network has stalled
}

// A request asks shell.sh to run a program.
type request struct {
	program
	start, end string    // markers
	deadline   time.Time // zero means none
	seconds    string    // until then
	setup      string    // commands that come first
}

// writeFor writes the request in the way that a shell takes best.
func (r request) writeFor(bash bool, w io.Writer) {
	// bash reads a pipe one byte at a time. That is slow, but it also means
	// that head can take over where bash stopped.
	if bash {
		size := capture{limit: math.MaxInt, tail: true}
		r.write(&size)
		if size.seen > 8<<10 {
			_, _ = fmt.Fprintf(w, "eval \"$(head -c %d)\"\n", size.seen)
		}
	}
	r.write(w)
}

// write gives the request as one compound command. A shell runs none of that
// until it has read all of it, so a request cut off in transit does nothing.
func (r request) write(w io.Writer) {
	_, _ = io.WriteString(w, "{ "+withoutComments(r.library)+r.setup)
	feed := ""
	if len(r.stdin) > 0 {
		feed = "_m_feed"
		_, _ = io.WriteString(w, "_m_feed() { ")
		for chunk := range slices.Chunk(r.stdin, 16<<10) {
			_, _ = io.WriteString(w, "printf '"+sh.Format(chunk)+"'; ")
		}
		_, _ = io.WriteString(w, "}; ")
	}
	function := "_m_run"
	if r.untimed {
		function = "_m_untimed"
	} else if r.inline {
		function = "_m_timed"
	}
	_, _ = fmt.Fprintf(w, "%s %s %s '%s' %s %s; }\n", function, r.start, r.end, r.seconds, sh.Quote(r.script), feed)
}

// readReply copies the script's output from s to w, and returns the line after it.
func (r request) readReply(s *stream, w io.Writer) (trailer string, err error) {
	if err := s.copyUntil(io.Discard, r.start); err != nil {
		return "", err
	}
	if err := s.copyUntil(w, r.end); err != nil {
		return "", err
	}
	line := capture{limit: 64}
	err = s.copyUntil(&line, "\n")
	return string(line.data), err
}
