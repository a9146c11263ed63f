package sshtest_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func login(t *testing.T, config sshtest.Config) (*sshtest.Server, *ssh.Session) {
	t.Helper()
	key, _, err := sshtest.NewKey()
	check(t, err)
	config.AuthorizedKeys = []ssh.PublicKey{key.PublicKey()}
	server, err := sshtest.Start(config)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })

	_, _, hostKey, _, _, err := ssh.ParseKnownHosts([]byte(server.KnownHostsLine()))
	check(t, err)
	client, err := ssh.Dial("tcp", server.Addr(), &ssh.ClientConfig{
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: ssh.FixedHostKey(hostKey),
	})
	check(t, err)
	session, err := client.NewSession()
	check(t, err)
	return server, session
}

func TestCommandGetsOnlyTheGivenEnvironment(t *testing.T) {
	t.Setenv("OUTER", "leaked")
	_, session := login(t, sshtest.Config{Env: []string{"INNER=given"}, StdoutNoise: "hello "})
	output, err := session.Output(`printf %s "$INNER$OUTER"; exit 3`)
	exit, ok := errors.AsType[*ssh.ExitError](err)
	if !ok || exit.ExitStatus() != 3 ||
		string(output) != "hello given" {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestCloseEndsOrphans(t *testing.T) {
	dir := t.TempDir()
	check(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o600))
	server, session := login(t, sshtest.Config{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH")}})
	check(t, session.Start(`setsid sh -c 'echo up; exec sleep 9999' >held 2>&1 &`))
	held, err := os.Open(filepath.Join(dir, "held"))
	check(t, err)
	_, err = bufio.NewReader(held).ReadString('\n')
	check(t, err)

	check(t, server.Close())
	_, err = io.ReadAll(held) // ends when the orphan does
	check(t, errors.Join(err, held.Close()))
}
