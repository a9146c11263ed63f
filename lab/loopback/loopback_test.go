package loopback_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*lab.Lab, *lab.Host) {
	t.Helper()
	fake, err := binaries.Lab("lab-fake")
	must(t, err)
	l, err := loopback.Start(loopback.Config{Dir: t.TempDir(), Hosts: 2, Fake: fake})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l, l.Hosts[1]
}

// eventually waits until a script succeeds and prints exactly this.
func eventually(t *testing.T, h *lab.Host, script, want string) {
	t.Helper()
	must(t, lab.Wait(t.Context(), script, func(ctx context.Context) error {
		got, err := h.Run(ctx, script)
		if err == nil && got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	}))
}

// An end-to-end test holds real systemd to the same transcript.
func TestSystemctl(t *testing.T) {
	script, err := os.ReadFile("testdata/systemctl.sh")
	must(t, err)
	want, err := os.ReadFile("testdata/systemctl.txt")
	must(t, err)
	_, h := start(t)
	got, err := h.Run(t.Context(), "ROOT=$HOME\n"+string(script))
	must(t, err)
	if got != string(want) {
		t.Error(udiff.Unified("transcript", "fake", string(want), got))
	}
}

func TestServiceLogsAndEndsWithTheLab(t *testing.T) {
	l, h := start(t)
	unit := "[Service]\nExecStart=/bin/sh -c 'seq 3; exec sleep infinity'\n"
	must(t, h.WriteFile(t.Context(), "/etc/systemd/system/app.service", []byte(unit), 0o644))
	pid, err := h.Run(t.Context(), "systemctl start app && systemctl show -p MainPID --value app")
	must(t, err)
	eventually(t, h, "journalctl -u app -n 2 --no-pager -o cat", "2\n3\n")

	must(t, l.Close())
	if _, err := os.Stat("/proc/" + strings.TrimSpace(pid)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the service outlived the lab: %v", err)
	}
}

func TestDropCutsSSHButNotTheCommand(t *testing.T) {
	l, h := start(t)
	signer, err := ssh.ParsePrivateKey(l.Login.Key)
	must(t, err)
	known, err := knownhosts.New(l.Dir + "/known_hosts")
	must(t, err)
	client, err := ssh.Dial("tcp", h.SSH.String(),
		&ssh.ClientConfig{User: l.Login.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: known})
	must(t, err)
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	must(t, err)

	if err := session.Run("lab-drop && ip -o addr show >addresses"); err == nil {
		t.Error("the connection survived")
	}
	eventually(t, h, "tr -s ' ' <addresses | cut -d' ' -f4", fmt.Sprintf("%s/24\n%s/24\n", h.Public, h.Private))
}

func TestFirewallIsRefused(t *testing.T) {
	h := &lab.Host{Name: "n1", Root: t.TempDir()}
	if err := h.DropPrivate(t.Context()); err == nil {
		t.Error("a loopback host took a firewall rule")
	}
}
