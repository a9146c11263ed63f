package main

import (
	"errors"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

const playbook = `
step "file" "release" {
  hosts   = group.app
  path    = "${host.vars.root}/v2"
  content = "two\n"
}

step "symlink" "current" {
  hosts  = group.app
  path   = "${host.vars.root}/current"
  target = "v2"
}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The lab's import path lies under the product's, so the compiler would allow more.
func TestImportsOnlyWhatIsExported(t *testing.T) {
	program, err := build.ImportDir(".", 0)
	must(t, err)
	for _, path := range program.Imports {
		if strings.Contains(path, "/internal") || strings.Contains(path, "/lab") {
			t.Errorf("it imports %s", path)
		}
	}
}

func TestOwnKindIsKilledResumedAndRolledBack(t *testing.T) {
	fake, err := binaries.Lab("lab-fake")
	must(t, err)
	program, err := binaries.Lab("outsider")
	must(t, err)
	l, err := loopback.Start(loopback.Config{Dir: t.TempDir(), Hosts: 1, Fake: fake})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	must(t, os.WriteFile(filepath.Join(l.Dir, "release.hcl"), []byte(playbook), 0o644))
	link, release := l.Hosts[0].Path("current"), l.Hosts[0].Path("v2")
	must(t, os.Symlink("v1", link))

	const killed, succeeded = "signal: killed", "exit status 0"
	for _, session := range []struct {
		args           []string
		ending, target string
		released       bool
	}{
		{
			[]string{"apply", "release.hcl", "-i", "inventory.hcl", "--kill-at", "intent step.current"},
			killed,
			"v1",
			true,
		},
		{[]string{"resume"}, succeeded, "v2", true},
		{[]string{"rollback", "--kill-at", "done step.current n1"}, killed, "v1", true},
		{[]string{"resume"}, succeeded, "v1", false},
	} {
		cmd := l.Command(t.Context(), program, session.args...)
		if output, err := cmd.CombinedOutput(); cmd.ProcessState.String() != session.ending {
			t.Fatalf("%q: want %s, got %v\n%s", session.args, session.ending, err, output)
		}
		if target, err := os.Readlink(link); target != session.target {
			t.Errorf("after %q the link points at %q (%v)", session.args, target, err)
		}
		if _, err := os.Stat(release); errors.Is(err, fs.ErrNotExist) == session.released {
			t.Errorf("after %q, the file: %v", session.args, err)
		}
	}
}
