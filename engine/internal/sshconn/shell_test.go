package sshconn

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest"
)

// A userland is the shell and the programs of a host.
type userland struct{ sh, path string }

// linkProgram makes program available in dir under name.
func linkProgram(t testing.TB, dir, program, name string) string {
	t.Helper()
	target, err := exec.LookPath(program)
	check(t, err)
	check(t, os.Symlink(target, filepath.Join(dir, name)))
	return filepath.Join(dir, name)
}

func withShell(t testing.TB, program string) userland {
	return userland{sh: linkProgram(t, t.TempDir(), program, "sh"), path: os.Getenv("PATH")}
}

func TestSystemShell(t *testing.T) { testUserland(t, withShell(t, "/bin/sh")) }
func TestBash(t *testing.T)        { testUserland(t, withShell(t, "bash")) }

func TestCoreutilsWithoutSetsid(t *testing.T) {
	dir := t.TempDir()
	for _, program := range []string{"cat", "head", "sleep", "timeout"} {
		linkProgram(t, dir, program, program)
	}
	h, conn := userland{sh: "/bin/sh", path: dir}.start(t)
	testTimeout(t, conn, h.dir)
}

func (u userland) start(t testing.TB) (host, *Conn) {
	h := startHost(t, sshtest.Config{
		Env:         []string{"PATH=" + u.path, "LANG=C.UTF-8", "line=kept", "status=kept"},
		StdoutNoise: "Welcome\nno final newline",
		StderrNoise: "warning\x00: none here either",
	})
	return h, h.connect(t, Options{sh: u.sh, MaxOutput: 4 << 20, KillGrace: time.Hour})
}

func testUserland(t *testing.T, u userland) {
	testRunner(t, func(t *testing.T) (runner, string) {
		h, conn := u.start(t)
		return conn, h.dir
	})
	for name, test := range map[string]func(*testing.T, host, *Conn){
		"environment":             testEnvironment,
		"output cap":              testOutputCap,
		"chatty background":       testChattyBackground,
		"lost connection":         testLostConnection,
		"timeout after loss":      func(t *testing.T, h host, c *Conn) { testTimeoutAfterLoss(t, h, c, c) },
		"timeout spares the rest": testTimeoutSparesEarlierProcesses,
		"cut off":                 testCutOff,
		"timed":                   testTimed,
		"alarm":                   testAlarm,
		"library":                 testLibrary,
		"inline":                  testInline,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, conn := u.start(t)
			works(t, conn)
			test(t, h, conn)
			works(t, conn)
		})
	}
	t.Run("writes no file", func(t *testing.T) {
		limited := u
		limited.sh = writeFile(t, t.TempDir(), "sh", "#!/bin/sh\nulimit -f 0\nexec "+sh.Quote(u.sh)+` "$@"`)
		_, conn := limited.start(t)
		testResults(t, conn, "")
	})
}

func testEnvironment(t *testing.T, _ host, conn *Conn) {
	expect(t, conn,
		`echo $LANG $line $status ${LC_ALL-}; env | grep ^_m_; case :$PATH: in *:/sbin:*) ;; *) exit 1; esac`,
		"C.UTF-8 kept kept\n")
}

func testOutputCap(t *testing.T, _ host, conn *Conn) {
	shell := conn.shell
	shell.options.MaxOutput = 1000
	for _, script := range []string{"yes", "yes >&2", "head -c 1001 /dev/zero"} {
		_, err := conn.Run(t.Context(), Command{Script: script})
		wantError(t, err, ErrTooMuchOutput, "1000 bytes")
	}
	expect(t, conn, "head -c 1000 /dev/zero", strings.Repeat("\x00", 1000))
	if conn.shell != shell {
		t.Error("the shell was replaced")
	}
}

func testChattyBackground(t *testing.T, h host, conn *Conn) {
	proceed := newFifo(t, h.dir, "proceed")
	flooding := newFifo(t, h.dir, "flooding")
	expect(t, conn, "{ read x <proceed; echo early; echo >flooding; exec head -c 50000000 /dev/zero; } &", "")
	proceed.signal(t)
	flooding.receive(t)
	for range 5 {
		works(t, conn)
	}
}

func testLostConnection(t *testing.T, h host, conn *Conn) {
	started := newFifo(t, h.dir, "started")
	proceed := newFifo(t, h.dir, "proceed")
	ended := newFifo(t, h.dir, "ended")
	wait := background(t.Context(), conn,
		"echo ran >>log; echo >started; read x <proceed; seq 50000 && seq 20000 >&2; echo $? >ended")
	started.receive(t)
	h.Drop()
	_, err := wait()
	wantError(t, err, ErrLost, "connection was lost")

	expect(t, conn, "cat log", "ran\n")
	proceed.signal(t)
	if status := ended.receive(t); status != "0\n" {
		t.Errorf("printing after the loss ended with status %q", status)
	}
}

func testTimeoutAfterLoss(t *testing.T, h host, conn *Conn, r runner) {
	held := newFifo(t, h.dir, "held-on")
	untilStarted(t, func(ctx context.Context) bool {
		works(t, conn)
		reader := held.openNow(t)
		started := newFifo(t, t.TempDir(), "started")
		signal, err := os.OpenFile(string(started), os.O_RDWR, 0)
		check(t, err)
		dropped := make(chan bool)
		go func() {
			_, err := signal.Read(make([]byte, 1))
			h.Drop()
			dropped <- err == nil
		}()
		_, err = r.Run(ctx, Command{
			Script: "exec 3>held-on; setsid sleep 9999 & echo >" + sh.Quote(string(started)) + "; wait",
		})
		check(t, signal.Close())
		running := <-dropped
		<-conn.shell.client.ended
		awaitWriters(t, reader)
		return running && errors.Is(err, ErrLost)
	})
}

func testTimeoutSparesEarlierProcesses(t *testing.T, h host, conn *Conn) {
	newFifo(t, h.dir, "proceed")
	newFifo(t, h.dir, "alive")
	expect(t, conn, "{ read x <proceed; echo yes >alive; } &", "")
	testTimeout(t, conn, h.dir)
	expect(t, conn, "echo >proceed; cat alive", "yes\n")
}

func testCutOff(t *testing.T, _ host, conn *Conn) {
	for _, size := range []int{10, 20 << 10} {
		for _, missing := range []int{2, 3, 4, 12, 20, 120} {
			works(t, conn)
			p, err := Command{Script: "touch ran\ntrue\ntrue", Stdin: make([]byte, size)}.compile()
			check(t, err)
			s := conn.shell
			var text strings.Builder
			request{program: p, start: newMarker(), end: newMarker()}.writeFor(s.bash, &text)
			s.send(text.String()[:text.Len()-missing])
			check(t, s.channel.CloseWrite())
			<-s.ended
			expect(t, conn, "ls", "")
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, program := range []string{"/bin/sh", "bash"} {
		b.Run(filepath.Base(program), func(b *testing.B) {
			_, conn := withShell(b, program).start(b)
			ctx, cancel := context.WithTimeout(b.Context(), time.Hour)
			defer cancel()
			for b.Loop() {
				_, err := conn.Run(ctx, Command{Script: "echo hello"})
				check(b, err)
			}
		})
	}
}
