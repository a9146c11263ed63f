package sshconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sh "github.com/migrate/migrate/internal/shell"
)

func TestLocal(t *testing.T) {
	testRunner(t, func(t *testing.T) (runner, string) {
		dir := t.TempDir()
		return Local{Dir: dir}, dir
	})
}

// testRunner checks what Local and every shell of a Conn have in common.
func testRunner(t *testing.T, start func(*testing.T) (r runner, dir string)) {
	for name, test := range map[string]func(*testing.T, runner, string){
		"results":            testResults,
		"signals":            testSignals,
		"bad commands":       testBadCommands,
		"binary data":        testBinaryData,
		"own process":        testOwnProcess,
		"nothing in argv":    testNothingInArgv,
		"background process": testBackgroundProcess,
		"concurrent":         testConcurrent,
		"timeout":            testTimeout,
		"cancel":             testCancel,
		"done before":        testDoneBefore,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, dir := start(t)
			test(t, r, dir)
			works(t, r)
		})
	}
}

func testResults(t *testing.T, r runner, _ string) {
	const awkward = "it's \"$HOME\" `x` \\n %s \x01\x7f\x81\xff é\n\n"
	long := strings.Repeat(awkward, 8<<10)
	distant, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for _, c := range []struct {
		Command
		stdout, stderr string
		exit           int
	}{
		{},
		{Command{Script: "printf out; printf err >&2; exit 3"}, "out", "err", 3},
		{Command{Script: `printf '\n\n'; printf ' a\\\n\n\303' >&2 # comment`}, "\n\n", " a\\\n\n\xc3", 0},
		{Command{Script: "echo $# ${_m_script-}; cat"}, "0\n", "", 0},
		{Command{Script: "cat", Stdin: []byte("-v")}, "-v", "", 0},
		{Command{Script: "true", Stdin: make([]byte, 256<<10)}, "", "", 0},
		{Command{Script: "set -e; false; echo went on"}, "", "", 1},
		{Command{Script: "exec >&- 2>&-; exit 255"}, "", "", 255},
		{Command{Script: "printf %s " + sh.Quote(awkward)}, awkward, "", 0},
		{Command{Script: `sh -c 'printf %s "$A_1"'`, Env: map[string]string{"A_1": awkward}}, awkward, "", 0},
		{Command{Script: "printf %s " + sh.Quote(long) + "; cat", Stdin: []byte("in")}, long + "in", "", 0},
	} {
		for _, ctx := range []context.Context{t.Context(), distant} {
			got, err := r.Run(ctx, c.Command)
			check(t, err)
			if string(got.Stdout) != c.stdout || string(got.Stderr) != c.stderr || got.Exit != c.exit {
				t.Errorf("%.80q: got stdout %.80q, stderr %.80q, exit %d", c.Script, got.Stdout, got.Stderr, got.Exit)
			}
		}
	}
}

func testSignals(t *testing.T, r runner, _ string) {
	distant, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for script, exit := range map[string]int{"kill -KILL $$": 137, "kill -TERM 0": 143, "yes | true": 0} {
		for _, ctx := range []context.Context{t.Context(), distant} {
			got, err := r.Run(ctx, Command{Script: script})
			if err != nil || got.Exit != exit || len(got.Stdout)+len(got.Stderr) > 0 {
				t.Errorf("%s: got %+v, %v", script, got, err)
			}
		}
	}
}

func testBadCommands(t *testing.T, r runner, _ string) {
	for _, script := range []string{"if", "echo 'open", "}", "$(", "no-such-program"} {
		got, err := r.Run(t.Context(), Command{Script: script})
		if err != nil || got.Exit == 0 || len(got.Stderr) == 0 {
			t.Errorf("%s: got %+v, %v", script, got, err)
		}
	}
	for phrase, command := range map[string]Command{
		"script holds a NUL": {Script: "a\x00"},
		"A holds a NUL":      {Env: map[string]string{"A": "\x00"}},
		`"a;b" cannot name`:  {Env: map[string]string{"a;b": ""}},
		`"1a" cannot name`:   {Env: map[string]string{"1a": ""}},
		`"" cannot name`:     {Env: map[string]string{"": ""}},
	} {
		_, err := r.Run(t.Context(), command)
		wantError(t, err, nil, phrase)
	}
}

func testBinaryData(t *testing.T, r runner, _ string) {
	data := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	got, err := r.Run(t.Context(), Command{Script: "cat", Stdin: data})
	check(t, err)
	if !bytes.Equal(got.Stdout, data) {
		t.Errorf("%d bytes came back changed, as %d; stderr %q", len(data), len(got.Stdout), got.Stderr)
	}
}

func testOwnProcess(t *testing.T, r runner, _ string) {
	expect(t, r, `mkdir sub; cd sub; export LEFT=over; [ "$(exec sh -c 'echo $PPID')" = $$ ]`, "")
	expect(t, r, `ls; echo "$LEFT"; wait`, "sub\n\n")
}

func testNothingInArgv(t *testing.T, r runner, dir string) {
	secret := newMarker()
	started := newFifo(t, dir, "started")
	proceed := newFifo(t, dir, "proceed")
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		_, _ = r.Run(t.Context(), Command{
			Script: "echo >started; read x <proceed # " + secret,
			Env:    map[string]string{"SECRET": secret},
			Stdin:  bytes.Repeat([]byte(secret), 8<<10),
		})
	})
	started.receive(t)
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if argv, _ := os.ReadFile(file); bytes.Contains(argv, []byte(secret)) {
			t.Errorf("%s is %.200q", file, argv)
		}
	}
	proceed.signal(t)
}

func testBackgroundProcess(t *testing.T, r runner, dir string) {
	newFifo(t, dir, "proceed")
	newFifo(t, dir, "written")
	expect(t, r, `{ read x <proceed; seq 50000 && seq 50000 >&2; echo $? >written; } & echo first`, "first\n")
	expect(t, r, `echo >proceed; cat written`, "0\n")
}

func testConcurrent(t *testing.T, r runner, _ string) {
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			got, err := r.Run(t.Context(), Command{Script: fmt.Sprint("printf ", i)})
			if err != nil || string(got.Stdout) != strconv.Itoa(i) {
				t.Errorf("call %d got %q, %v", i, got.Stdout, err)
			}
		})
	}
	calls.Wait()
}

// untilStarted calls try with ever longer timeouts, until one has left a slow
// machine enough time to start the script.
func untilStarted(t *testing.T, try func(context.Context) (started bool)) {
	for limit, started := 100*time.Millisecond, false; !started; limit *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		started = try(ctx)
		cancel()
	}
}

func testTimeout(t *testing.T, r runner, dir string) {
	works(t, r)
	held := newFifo(t, dir, "held")
	untilStarted(t, func(ctx context.Context) bool {
		reader := held.openNow(t)
		got, err := r.Run(ctx, Command{Script: `exec 3>held; trap '' TERM
			(sleep 9999 &); sleep 9999 & printf out; printf err >&2; sleep 9999`})
		if err == context.DeadlineExceeded { //nolint:errorlint // a wrapped one means that it was sent
			return false // before it was sent
		}
		wantError(t, err, ErrTimeout)
		awaitWriters(t, reader)
		return string(got.Stdout) == "out" && string(got.Stderr) == "err"
	})
}

func testCancel(t *testing.T, r runner, dir string) {
	started := newFifo(t, dir, "started")
	ctx, cancel := context.WithCancel(t.Context())
	wait := background(ctx, r, "echo >started; sleep 9999")
	started.receive(t)
	cancel()
	_, err := wait()
	wantError(t, err, ErrLost)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("%v does not wrap the context's error", err)
	}
}

func testDoneBefore(t *testing.T, r runner, _ string) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Run(ctx, Command{Script: "touch ran"})
	wantError(t, err, context.Canceled)
	expect(t, r, "ls", "")
}

func TestLocalCapsOutput(t *testing.T) {
	_, err := Local{}.Run(t.Context(), Command{Script: "cat /dev/zero"})
	wantError(t, err, ErrTooMuchOutput)
}
