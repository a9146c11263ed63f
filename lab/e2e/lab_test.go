//go:build e2e

package e2e

import (
	"context"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

func TestLongLabRunsClusters(t *testing.T) {
	for version, config := range map[Version]etcd.Config{
		Etcd34: {Layouts: []etcd.Layout{etcd.Env, etcd.Args, etcd.YAML}},
		Etcd37: {Layouts: []etcd.Layout{etcd.Args, etcd.Flags, etcd.YAML}, NoLoopback: true, ServerAuthOnly: true},
	} {
		t.Run(string(version), func(t *testing.T) {
			w, ctx := Setup(t, version, config), t.Context()
			members, err := w.Cluster.Members(ctx)
			must(t, err)
			for i, h := range w.Hosts {
				got := overSSH(t, w.Lab, h, "sudo -n etcd --version")
				if !strings.Contains(got,
					"Version: "+string(version)) {
					t.Errorf("%s runs %s", h.Name, got)
				}
				if !slices.Equal(members[i].PeerURLs, []string{etcd.URL(h.Public, etcd.PeerPort)}) {
					t.Errorf("the member list has %v", members[i])
				}
				sockets, err := etcd.SocketsOn(ctx, h)
				must(t, err)
				if !slices.Contains(sockets.Listening, netip.AddrPortFrom(h.Public, etcd.PeerPort)) {
					t.Errorf("%s listens on %v", h.Name, sockets.Listening)
				}
			}

			files, err := w.Cluster.Files(ctx)
			must(t, err)
			if key := files["n2:"+etcd.PKIDir+"/peer.key"]; key.UID == 0 || key.Mode != 0o600 {
				t.Errorf("the peer key has owner %d and mode %v", key.UID, key.Mode)
			}
			must(t, w.Cluster.Restart(ctx, w.Hosts...))
			w.CheckWrites()
		})
	}
}

func TestLabFirewall(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{Members: 1, Wildcard: true})
	ctx := t.Context()
	h := w.Hosts[0]
	// An open port gets all the time it needs, so a slow machine cannot fail the test.
	expect := func(open bool, addresses ...netip.Addr) {
		t.Helper()
		patience := 200 * time.Millisecond
		if open {
			patience = time.Minute
		}
		for _, address := range addresses {
			ctx, cancel := context.WithTimeout(ctx, patience)
			conn, err := w.Dial(ctx, netip.AddrPortFrom(address, etcd.ClientPort).String())
			cancel()
			if err == nil {
				_ = conn.Close()
			}
			if (err == nil) != open {
				t.Errorf("%s: want open = %t, got error %v", address, open, err)
			}
		}
	}

	must(t, h.DropPrivate(ctx))
	expect(true, h.Public)
	expect(false, h.Private, h.Private6)

	must(t, h.OpenFirewall(ctx))
	must(t, h.DropPublic(ctx, etcd.ClientPort))
	expect(true, h.Private, h.Private6)
	expect(false, h.Public)
	must(t, h.OpenFirewall(ctx))
	w.CheckWrites()
}

// overSSH runs a command as the inventory would have it run.
func overSSH(t *testing.T, l *lab.Lab, h *lab.Host, command string) string {
	t.Helper()
	key, err := os.ReadFile(l.Dir + "/id_ed25519")
	must(t, err)
	signer, err := ssh.ParsePrivateKey(key)
	must(t, err)
	known, err := knownhosts.New(l.Dir + "/known_hosts")
	must(t, err)
	conn, err := l.Dial(t.Context(), h.SSH.String())
	must(t, err)
	defer func() { _ = conn.Close() }()

	config := &ssh.ClientConfig{
		User:            l.Login.User,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: known,
	}
	client, channels, requests, err := ssh.NewClientConn(conn, h.SSH.String(), config)
	must(t, err)
	session, err := ssh.NewClient(client, channels, requests).NewSession()
	must(t, err)
	output, err := session.Output(command)
	must(t, err)
	return string(output)
}
