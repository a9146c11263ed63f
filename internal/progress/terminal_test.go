package progress

import (
	"io"
	"testing"

	"github.com/creack/pty"
)

func TestWhatCountsAsAWindow(t *testing.T) {
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tty.Close() }()
	for name, want := range map[string]bool{"xterm": true, "dumb": false, "": false} {
		t.Setenv("TERM", name)
		if (windowOf(tty) != nil) != want {
			t.Errorf("with TERM=%s, a window: want %t", name, want)
		}
	}

	t.Setenv("TERM", "xterm")
	w := windowOf(tty)
	if columns, rows := w.size(); columns != 80 || rows != 24 {
		t.Errorf("a terminal of no size counts as %dx%d", columns, rows)
	}
	if err := pty.Setsize(master, &pty.Winsize{Cols: 40, Rows: 10}); err != nil {
		t.Fatal(err)
	}
	if columns, rows := w.size(); columns != 40 || rows != 10 {
		t.Errorf("after a resize it is %dx%d", columns, rows)
	}

	// A terminal that has gone away gives errors, and blocks nothing.
	c := NewConsole(tty, tty)
	c.FollowOnStdout()
	_ = master.Close()
	if _, err := io.WriteString(c.Stdout(), "text"); err == nil {
		t.Error("the terminal is still there")
	}
	c.Close(nil)
}
