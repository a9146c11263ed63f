// Package progress shows a run as it happens: live on a terminal, as plain
// lines anywhere else, or as a stream of JSON.
package progress

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

// tick is how often a view is asked whether the passing of time has changed it.
const tick = 100 * time.Millisecond

// Console is a program's stdout and stderr. Everything goes through it, so that
// documents, questions and progress take turns, and so that no reader can hold up a run.
// It is safe for concurrent use.
type Console struct {
	stdout, stderr output
	closed         chan struct{}

	mu     sync.Mutex
	board  board
	view   view // nil unless following
	target output
	prompt string // the line on which an answer is being typed
}

type output struct {
	*spool
	window window // or nil
}

// A view turns a board and its entries into the bytes to write.
type view interface {
	// show returns the entries, which stay, and whatever else has changed by now.
	show(b *board, entries []entry, now time.Time) string
	// lines returns only the entries.
	lines(entries []entry, now time.Time) string
	// clear returns what makes way for other output.
	clear() string
}

// NewConsole returns one that shows no progress yet. It must be closed.
func NewConsole(stdout, stderr io.Writer) *Console {
	c := &Console{closed: make(chan struct{})}
	c.stdout = output{&spool{to: stdout}, windowOf(stdout)}
	c.stderr = output{&spool{to: stderr}, windowOf(stderr)}
	if sameFile(stdout, stderr) {
		c.stderr = c.stdout
	}
	return c
}

// Stdout returns the writer for documents.
func (c *Console) Stdout() io.Writer { return passage{c, c.stdout} }

// Stderr returns the writer for errors and notices.
func (c *Console) Stderr() io.Writer { return passage{c, c.stderr} }

type passage struct {
	console *Console
	to      output
}

func (p passage) Write(text []byte) (int, error) {
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	p.console.clear()
	if n, err := p.to.Write(text); !errors.Is(err, syscall.EPIPE) {
		return n, err
	}
	return len(text), nil // the reader has had enough, which is no fault
}

// FollowOnStdout shows progress from now on. Of this and [Console.FollowOnStderr], the first call counts.
func (c *Console) FollowOnStdout() { c.follow(c.stdout) }

// FollowOnStderr is for a command whose stdout is a document.
func (c *Console) FollowOnStderr() { c.follow(c.stderr) }

func (c *Console) follow(target output) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.view != nil {
		return
	}
	now := time.Now()
	c.target = target
	c.board.since = now
	c.view = &plain{last: now}
	// If stdout is a pipe, a pager at its other end may be using the screen.
	if target.window != nil && c.stdout.window != nil {
		c.view = &live{window: target.window, colour: os.Getenv("NO_COLOR") == ""}
	}
	go func() {
		for ticks := time.Tick(tick); ; {
			select {
			case <-ticks:
				c.refresh()
			case <-c.closed:
				return
			}
		}
	}()
}

func (c *Console) refresh() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.view != nil && c.prompt == "" && !c.target.isStalled() {
		c.target.print(c.view.show(&c.board, nil, time.Now()))
	}
}

// Expect tells the console which phases are to come.
func (c *Console) Expect(plan *engine.Plan) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.board.route = routeOf(plan)
}

// Event shows an event. Unless the reader has stalled, its line is written when this returns.
func (c *Console) Event(event engine.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries := c.board.take(event)
	switch {
	case c.view == nil || len(entries) == 0:
	case c.prompt == "":
		c.target.print(c.view.show(&c.board, entries, event.Time))
	case c.target.spool == c.stderr.spool:
		// A watch that fails now bears on the answer, so it cannot wait.
		c.target.print("\n" + c.view.lines(entries, event.Time) + c.prompt)
	default:
		c.target.print(c.view.lines(entries, event.Time))
	}
}

// Ask puts a question on stderr, and keeps progress out of the way while read
// waits for a line. It returns the first that is not empty.
func (c *Console) Ask(question, prompt string, read func() string) string {
	c.mu.Lock()
	c.clear()
	c.prompt = prompt
	c.stderr.print("\n" + report.Printable(strings.TrimSpace(question)) + "\n" + prompt)
	c.mu.Unlock()

	answer := read()
	for answer == "\n" { // most likely pressed while the run was being watched
		c.stderr.print("\r" + prompt)
		answer = read()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompt = ""
	if !strings.HasSuffix(answer, "\n") {
		c.stderr.print("\n")
	}
	return answer
}

// Close takes the live area away, and waits until slow readers have had
// everything. Once hurry is closed, it gives up on those that have stalled.
func (c *Console) Close(hurry <-chan struct{}) {
	c.mu.Lock()
	c.clear()
	c.view = nil
	close(c.closed)
	c.mu.Unlock()
	c.stdout.flush(hurry)
	c.stderr.flush(hurry)
}

func (c *Console) clear() {
	if c.view != nil {
		c.target.print(c.view.clear())
	}
}

// print ignores errors: a reader who has gone away is no reason to stop a run.
func (o output) print(text string) {
	if text != "" {
		_, _ = io.WriteString(o, text)
	}
}
