package sshconn

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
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
	go s.send(r.text(s.bash))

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
	setup      string    // commands that come first
}

// text returns the request as one compound command. A shell runs none of that
// until it has read all of it, so a request cut off in transit does nothing.
func (r request) text(bash bool) string {
	var b strings.Builder
	b.WriteString("{ " + withoutComments(r.library) + r.setup)
	feed := ""
	if len(r.stdin) > 0 {
		feed = "_m_feed"
		b.WriteString("_m_feed() { ")
		for chunk := range slices.Chunk(r.stdin, 16<<10) {
			b.WriteString("printf '" + sh.Format(chunk) + "'; ")
		}
		b.WriteString("}; ")
	}
	seconds := ""
	if !r.deadline.IsZero() {
		seconds = secondsUntil(r.deadline)
	}
	function := "_m_run"
	if r.untimed {
		function = "_m_untimed"
	} else if r.inline {
		function = "_m_timed"
	}
	fmt.Fprintf(&b, "%s %s %s '%s' %s %s; }\n", function, r.start, r.end, seconds, sh.Quote(r.script), feed)

	// bash reads a pipe one byte at a time. That is slow, but it also means
	// that head can take over where bash stopped.
	if bash && b.Len() > 8<<10 {
		return fmt.Sprintf("eval \"$(head -c %d)\"\n%s", b.Len(), b.String())
	}
	return b.String()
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
