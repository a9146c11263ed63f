package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/internal/sshtest/typist"
)

// A script test has no terminal for stderr, and so no line editor.
func TestTheConsoleEditsLines(t *testing.T) {
	t.Parallel()
	const up, left = "\x1b[A", "\x1b[D"
	cmd := exec.Command("sh", "-c", `migrate console -i unused,; code=$?; stty -a; exit $code`)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TERM=xterm"}
	screen, err := typist.RunAt(regexp.MustCompile(`\n[>.] \z`), cmd,
		typist.Answer{To: "Type an expression", Keys: "6 * 7\r"},
		typist.Answer{To: "\n42\n", Keys: up + left + "1\r"},
		typist.Answer{To: "\n102\n", Keys: "upper(\r"},
		typist.Answer{To: "\n. ", Keys: "group.all[0].name)\r"},
		typist.Answer{To: "\n\"UNUSED\"\n", Keys: "[1,\r"},
		typist.Answer{To: "\n. ", Keys: "2" + typist.CtrlC},
		typist.Answer{To: "\n> ", Keys: "nothing\r"},
		typist.Answer{To: "There is nothing named", Keys: typist.CtrlD},
	)
	if err != nil || cmd.ProcessState.ExitCode() != exitOK {
		t.Fatalf("%v, %v:\n%s", err, cmd.ProcessState, screen)
	}
	if modes := strings.Fields(screen); !slices.Contains(modes, "echo") || !slices.Contains(modes, "icanon") {
		t.Errorf("the terminal was left in raw mode:\n%s", screen)
	}
}
