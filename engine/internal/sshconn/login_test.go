package sshconn

import (
	"os"
	"testing"
	"time"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest"
)

// sudoHost has a script in place of sudo, or no sudo if that is empty.
func sudoHost(t *testing.T, script string) host {
	bin := t.TempDir()
	path := bin
	if script != "" {
		writeFile(t, bin, "sudo", "#!/bin/sh\n"+script)
		path += ":" + os.Getenv("PATH")
	}
	h := startHost(t, sshtest.Config{Env: []string{"PATH=" + path}, StdoutNoise: "Welcome"})
	h.config.Sudo = true
	return h
}

func TestSudoRunsOnce(t *testing.T) {
	conn := sudoHost(t, `echo "$*" >>calls; echo 'sudo: unable to resolve host' >&2; shift; exec "$@"`).
		connect(t, Options{})
	works(t, conn)
	expect(t, conn, "cat calls", "-n /bin/sh\n")
}

func TestSudoFailuresAreExplained(t *testing.T) {
	for said, advice := range map[string]string{
		"sudo: a password is required":                    "NOPASSWD",
		"sudo-rs: interactive authentication is required": "NOPASSWD",
		"sudo: sorry, you must have a tty to run sudo":    "!requiretty",
		"ops is not in the sudoers file.":                 "sudo -n /bin/sh",
	} {
		conn := sudoHost(t, "echo "+sh.Quote(said)+" >&2; exit 1").connect(t, Options{})
		wantError(t, tryRun(t, conn), nil, said, advice)
	}
	wantError(t, tryRun(t, sudoHost(t, "").connect(t, Options{})), nil, "sudo is not installed", "not found")
}

func loginShell(t *testing.T, script string) sshtest.Config {
	return sshtest.Config{LoginShell: writeFile(t, t.TempDir(), "login", "#!/bin/sh\n"+script)}
}

func TestLoginShellNeedsNoSyntax(t *testing.T) {
	h := startHost(t, loginShell(t, `exec "$2"`))
	works(t, h.connect(t, Options{}))
}

func TestLoginRefused(t *testing.T) {
	h := startHost(t, loginShell(t, "echo This account is currently not available.; exit 1"))
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, "login shell", "currently not available")
}

func TestLoginHangs(t *testing.T) {
	h := startHost(t, loginShell(t, "exec sleep 9999"))
	conn := h.connect(t, Options{})
	client, err := conn.link.connect(t.Context())
	check(t, err)
	_, err = startShell(t.Context(), client, h.config, Options{ConnectTimeout: time.Millisecond}.withDefaults())
	wantError(t, err, ErrUnreachable, "login script")
}
