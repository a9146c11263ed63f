package progress

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/vt"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
)

// scene is a console that is following a run, on the clock of a synctest bubble.
type scene struct {
	*Console
	t *testing.T
}

func play(t *testing.T, out io.Writer, script func(scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := NewConsole(out, out)
		c.stderr = c.stdout // as for two handles on one terminal
		defer c.Close(nil)
		c.FollowOnStdout()
		script(scene{c, t})
	})
}

// send takes a place as "block host".
func (s scene) send(kind engine.EventType, at, message string) {
	block, host, _ := strings.Cut(at, " ")
	s.Event(engine.Event{
		Type: kind, Time: time.Now(), Run: "R", Place: engine.Place{Block: block, Host: host},
		Message: message, Holds: message == "holds", Changed: kind == engine.EventDone,
	})
}

func (s scene) pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// begin starts a run of two phases.
func (s scene) begin() {
	s.Expect(&engine.Plan{Direction: engine.Forward, Items: []plan.Item{
		step("step.a"), checkpoint("ready", "Get ready"), step("step.b"),
		checkpoint("moved", "Move the app to its new port"),
	}})
	s.send(engine.EventSession, "", "")
}

func (s scene) change(at, summary string) {
	s.send(engine.EventIntent, at, summary)
	s.send(engine.EventStart, at, "")
}

func (s scene) finish(at string) {
	s.send(engine.EventDone, at, "")
	s.send(engine.EventFinish, at, "")
}

func (s scene) wait(at, reason string) {
	s.send(engine.EventStart, at, "")
	s.send(engine.EventWait, at, reason)
}

func (s scene) expect(got, want string) {
	s.t.Helper()
	// The bubble's clock starts at this time.
	got = strings.ReplaceAll(got, time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Local().Format("15:04:"), "00:00:")
	got = strings.Trim(got, "\n")
	want = strings.Trim(want, "\n")
	if got != want {
		s.t.Errorf("got:\n%s\n\nwant:\n%s", got, want)
	}
}

func step(address string) plan.Item {
	return plan.Item{Place: engine.Place{Block: address}, Family: "step", Outlook: plan.WillChange}
}

func checkpoint(name, description string) plan.Item {
	return plan.Item{
		Place:       engine.Place{Block: "checkpoint." + name},
		Family:      "checkpoint",
		Name:        name,
		Description: description,
	}
}

// record keeps what is written to it.
type record struct {
	mu   sync.Mutex
	text strings.Builder
}

func (r *record) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(text)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

// screen is an emulated terminal.
type screen struct {
	raw    record
	behind bool

	mu       sync.Mutex // vt.SafeEmulator leaves some methods unguarded, String among them
	emulator *vt.Emulator
}

func newScreen(columns, rows int) *screen {
	return &screen{emulator: vt.NewEmulator(columns, rows)}
}

func (s *screen) inFront() bool { return !s.behind }

func (s *screen) size() (columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.Width(), s.emulator.Height()
}

// resize also forgets what has scrolled off.
func (s *screen) resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emulator.Resize(columns, rows)
	s.emulator.ClearScrollback()
}

func (s *screen) hasScrolled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emulator.ScrollbackLen() > 0
}

// Write adds carriage returns, as the kernel does.
func (s *screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.raw.Write(text)
	_, err := s.emulator.Write([]byte(strings.ReplaceAll(string(text), "\n", "\r\n")))
	return len(text), err
}

func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var out strings.Builder
	for line := range strings.Lines(s.emulator.String()) {
		out.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return out.String()
}
