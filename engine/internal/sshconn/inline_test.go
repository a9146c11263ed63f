package sshconn

import (
	"context"
	"strings"
	"testing"
	"time"

	sh "github.com/migrate/migrate/internal/shell"
)

// inlined runs every command inline.
type inlined struct {
	*Conn
	untimed bool
}

func (c inlined) Run(ctx context.Context, command Command) (Result, error) {
	command.Inline = true
	command.Untimed = c.untimed
	return c.Conn.Run(ctx, command)
}

func testTimed(t *testing.T, h host, conn *Conn) {
	r := inlined{conn, false}
	for _, test := range []func(*testing.T, runner, string){testResults, testBadCommands, testBinaryData} {
		test(t, r, "")
	}
	_, err := r.Run(t.Context(), Command{Script: "yes"})
	wantError(t, err, ErrTooMuchOutput)
	works(t, r)
	testTimeout(t, r, h.dir)
	testTimeoutAfterLoss(t, h, conn, r)
}

// An alarm is for the timed script that is running when it rings, and for no other.
func testAlarm(t *testing.T, _ host, conn *Conn) {
	works(t, conn)
	for _, r := range []runner{conn, inlined{conn, true}} {
		spared := newFifo(t, t.TempDir(), "spared")
		proceed := newFifo(t, t.TempDir(), "proceed")
		ring := newFifo(t, t.TempDir(), "ring")
		conn.shell.send("{ read _ <" + sh.Quote(string(ring)) + "; _m_kill '' || echo >" +
			sh.Quote(string(spared)) + "; } >/dev/null &\n")
		wait := background(t.Context(), r, "echo >"+sh.Quote(string(ring))+"; read _ <"+sh.Quote(string(proceed)))
		spared.receive(t)
		proceed.signal(t)
		if got, err := wait(); err != nil || got.Exit != 0 {
			t.Errorf("the alarm has hit another script: %v, %v", got, err)
		}
	}
}

func TestAnAlarmServesASeriesOfRequests(t *testing.T) {
	s := shell{options: Options{}.withDefaults()}
	first := time.Now().Add(time.Hour)
	for _, c := range []struct {
		deadline time.Time
		want     string
	}{
		{first, "_m_arm"},
		{first.Add(time.Second), ""},
		{first.Add(time.Minute), "_m_arm"}, // it would ring too early
		{first, "_m_arm"},                  // or too late
		{time.Time{}, "_m_disarm;"},
		{first, "_m_arm"},
	} {
		if got, _, _ := strings.Cut(s.setAlarm(c.deadline), " "); got != c.want {
			t.Errorf("for %v: got %q, want %q", c.deadline.Sub(first), got, c.want)
		}
	}
}

func testLibrary(t *testing.T, h host, conn *Conn) {
	command := Command{Library: "greet() {\n# A comment.\n\techo hello\n}\n", Script: "greet"}
	for _, r := range []runner{inlined{conn, false}, inlined{conn, true}, conn, Local{}} {
		for range 2 {
			if got, err := r.Run(t.Context(), command); err != nil || string(got.Stdout) != "hello\n" {
				t.Fatalf("%T: got %v, %v", r, got, err)
			}
		}
		h.Drop()
		<-conn.shell.client.ended
		works(t, conn)
	}
}

func testInline(t *testing.T, _ host, conn *Conn) {
	r := inlined{conn, true}
	for _, test := range []func(*testing.T, runner, string){testResults, testBadCommands, testBinaryData} {
		test(t, r, "")
	}
	expect(t, r, "cd /; umask 777; left=over; exit 0", "")
	expect(t, r, `[ "$PWD" != / ] && [ "$(umask)" != 0777 ] && echo "${left-clean}"`, "clean\n")
	for _, script := range []string{"yes", "yes >&2", "head -c 5000000 /dev/zero"} {
		_, err := r.Run(t.Context(), Command{Script: script})
		wantError(t, err, ErrTooMuchOutput)
		works(t, r)
	}
}
