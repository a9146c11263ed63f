//go:build e2e

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

func repair(more ...string) []string {
	return append([]string{"apply", "etcd-repair-certs", "-i", "inventory.hcl"}, more...)
}

// copyCertificates gives every member the first one's certificates and keys, and restarts all, so that there is no
// quorum.
func (w *World) copyCertificates() {
	w.t.Helper()
	n1 := w.Hosts[0]
	for _, name := range []string{"peer.crt", "peer.key", "server.crt", "server.key"} {
		text := w.On(n1, "cat "+etcd.PKIDir+"/"+name)
		for _, h := range w.Cluster.Hosts[1:] {
			w.On(h, fmt.Sprintf("echo %s >%s/%s", lab.Quote(text), etcd.PKIDir, name))
		}
	}
	for _, h := range w.Cluster.Hosts {
		w.On(h, "systemctl kill --signal=KILL etcd; systemctl stop etcd; systemctl reset-failed etcd")
	}
	for _, h := range w.Cluster.Hosts {
		w.On(h, "systemctl start --no-block etcd")
		w.Await(h, "ss -ltn | grep :2380")
	}
}

func (w *World) processes() (all []etcd.Process) {
	w.t.Helper()
	for _, h := range w.Cluster.Hosts {
		process, err := etcd.ProcessOn(w.t.Context(), h)
		must(w.t, err)
		all = append(all, process)
	}
	return all
}

// repairCopies breaks the cluster and repairs it. The very processes that ran must then serve, each with keys of its
// own.
func (w *World) repairCopies(run func()) {
	w.t.Helper()
	w.copyCertificates()
	before := w.processes()
	run()
	keys := map[string]bool{}
	for _, h := range w.Cluster.Hosts {
		w.On(h, etcdctl+"--endpoints "+etcd.URL(h.Public, etcd.ClientPort)+" get health")
		keys[w.On(h, "cat "+etcd.PKIDir+"/peer.key")] = true
		keys[w.On(h, "cat "+etcd.PKIDir+"/server.key")] = true
	}
	same(w.t, "the processes", w.processes(), before)
	same(w.t, "the number of keys", len(keys), 6)
}

func TestLongRepairLeavesAllServingEveryTime(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{})
	for round := 1; round <= 30; round++ {
		w.Stage(fmt.Sprint(round), func(_ *testing.T, w *World) {
			w.repairCopies(func() { w.Migrate(Done, repair("--yes")...) })
		})
	}
	w.CheckWrites()
}

func TestLongRepairIsKilled(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{})
	for _, event := range around("repair", "repair_peer") {
		w.Stage(event, func(_ *testing.T, w *World) {
			w.repairCopies(func() {
				w.KillAt(event, repair()...)
				w.Migrate(Done, "resume", "--yes")
			})
		})
	}
	w.CheckWrites()
}

// enableAuthentication leaves the lab's own client all rights, and the members' certificates only that to read.
func (w *World) enableAuthentication() {
	w.t.Helper()
	script := "set -e; ask() { " + etcdctl + `--endpoints https://127.0.0.1:2379 "$@"; }
ask role add root; ask role add reader; ask role grant-permission reader read health
for user in root operator; do ask user add $user --no-password; ask user grant-role $user root; done
for user in n1 n2 n3; do ask user add $user --no-password; ask user grant-role $user reader; done
ask auth enable`
	w.On(w.Hosts[0], script)
}

// nameRoot gives hosts root's certificate, and names it in the inventory.
func (w *World) nameRoot(hosts ...*lab.Host) {
	w.t.Helper()
	for _, h := range hosts {
		must(w.t, w.Cluster.GiveClient(w.t.Context(), h, "root", "/root/root"))
		h.Vars = map[string]cty.Value{"etcd": cty.ObjectVal(map[string]cty.Value{
			"client_cert": cty.StringVal("/root/root.crt"), "client_key": cty.StringVal("/root/root.key"),
		})}
	}
	must(w.t, w.WriteInventory())
}

func TestRepairAndRights(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{})
	w.Stage("copied certificates", func(_ *testing.T, w *World) {
		w.repairCopies(func() { w.Migrate(Done, repair("--yes")...) })
	})

	w.Stage("root's certificate on one host", func(_ *testing.T, w *World) {
		w.enableAuthentication()
		w.nameRoot(w.Hosts[0])
		w.Migrate(Refused, move("plan")...).Says("on n2 is not root's", "on n3 is not root's")
		w.nameRoot(w.Hosts...)
		w.Migrate(Done, move("plan")...)
	})

	// This comes last, because a move would refuse to restart a member whose CA has changed.
	w.Stage("a CA that ends soon", func(t *testing.T, w *World) {
		end := time.Now().UTC().AddDate(0, 0, 20)
		must(t, w.Cluster.ShortenCA(t.Context(), end))
		must(t, w.Cluster.Replace(t.Context(), w.Hosts[1], "server", func(c *x509.Certificate) {
			c.NotAfter = time.Now().AddDate(0, 0, 10)
		}))
		day := end.Format(time.DateOnly)
		w.Migrate(Done, repair("--yes")...).Says(day+", when its CA ends", day+": "+etcd.PKIDir+"/server.crt on n2")
		w.Migrate(Done, repair()...).Says("No changes.", "Renew the CA")
	})
	w.CheckWrites()
}

func TestLongMoveAndJoinWithAuthentication(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{})
	w.enableAuthentication()
	original := w.State()
	w.nameRoot(w.Hosts[0])
	w.Migrate(Refused, agreed(move("apply")...)...).Says("on n2 is not root's")
	w.Migrate(Refused, agreed(join()...)...).Says("a joiner needs root's certificate")
	must(t, w.Cluster.GiveClient(t.Context(), joiner, "root", "/root/root"))
	w.Migrate(Refused, agreed(join()...)...).Says("on n2 is not root's")
	w.CheckUntouched(original)

	w.nameRoot(w.Cluster.Hosts...)
	w.Migrate(Done, agreed(move("apply")...)...)
	w.CheckMoved(original, private)
	w.Migrate(Done, agreed(join()...)...)
	w.checkMembers("n1", "n2", "n3", "n4")
	w.Migrate(Done, "rollback", "--yes")
	w.checkMembers("n1", "n2", "n3")
	w.CheckWrites()
}

func TestEveryAddressIsAccountedFor(t *testing.T) {
	w, joiner := setupJoin(t, Etcd37, etcd.Config{Members: 1})
	w.Writer.Stop()
	n1 := w.Hosts[0]
	listenAt := func(setting string, urls ...string) {
		w.On(n1, fmt.Sprintf("sed -i /^%[1]s=/d %[2]s; echo '%[1]s=%[3]s' >>%[2]s", setting, etcd.EnvironmentFile,
			strings.Join(urls, ",")))
	}
	metrics := func(address netip.Addr) string { return "http://" + netip.AddrPortFrom(address, 2381).String() }
	listenAt("ETCD_LISTEN_METRICS_URLS", metrics(n1.Private), metrics(n1.Private6))
	must(t, w.Cluster.Restart(t.Context(), n1))

	w.Stage("a joiner has none of its model's", func(t *testing.T, w *World) {
		w.Migrate(Done, agreed(join("--var", "member_timeout=1m")...)...)
		w.On(joiner, "busybox wget -qO- "+metrics(joiner.Private)+"/health")
		settings := w.On(joiner, "grep -v INITIAL_CLUSTER= "+etcd.EnvironmentFile)
		for _, name := range []string{"server.crt", "peer.crt"} {
			block, _ := pem.Decode([]byte(w.On(joiner, "cat "+etcd.PKIDir+"/"+name)))
			leaf, err := x509.ParseCertificate(block.Bytes)
			must(t, err)
			settings += fmt.Sprintln("\n"+name, leaf.IPAddresses)
		}
		for _, address := range n1.Addresses() {
			if strings.Contains(settings, address.String()) {
				t.Errorf("the joiner's settings have %s:\n%s", address, settings)
			}
		}
		w.Migrate(Done, "rollback", "--yes")
	})

	w.Stage("a move sees short connections, and leaves IPv6 alone", func(t *testing.T, w *World) {
		listenAt("ETCD_LISTEN_CLIENT_URLS", "https://[::]:2379")
		listenAt("ETCD_LISTEN_METRICS_URLS", metrics(n1.Public), metrics(n1.Private6))
		must(t, w.Cluster.Restart(t.Context(), n1))
		w.Migrate(Paused,
			move("apply", "--yes", "--approve", "outage", "--var", "watch_clients=3s", "--var", "firewall=true")...).
			Says("Still connected to a public address: none", "a watch of 3s")

		must(t, w.Cluster.GiveClient(t.Context(), joiner, "client", "/root/client"))
		client := "etcdctl --insecure-skip-tls-verify --cert /root/client.crt --key /root/client.key --endpoints " +
			etcd.URL(n1.Public, etcd.ClientPort)
		w.On(joiner,
			"systemd-run --unit client --on-active=1ms --on-unit-inactive=200ms --timer-property=AccuracySec=1ms "+
				"--property=StartLimitIntervalSec=0 "+client+" get a")
		w.Migrate(Paused, "resume", "--yes").Says("Still connected to a public address: " + joiner.Private.String())
		w.On(joiner, "systemctl stop client.timer")

		w.Migrate(Done, agreed("resume")...)
		sockets, err := etcd.SocketsOn(t.Context(), n1)
		must(t, err)
		want := []netip.AddrPort{
			netip.AddrPortFrom(n1.Private, etcd.ClientPort), netip.AddrPortFrom(n1.Private, etcd.PeerPort),
			netip.AddrPortFrom(n1.Private, 2381), netip.AddrPortFrom(n1.Private6, 2381),
			netip.AddrPortFrom(n1.Private6, etcd.ClientPort),
			netip.MustParseAddrPort("127.0.0.1:2379"), netip.MustParseAddrPort("[::1]:2379"),
		}
		slices.SortFunc(want, netip.AddrPort.Compare)
		same(t, "the listeners", sockets.Listening, want)
	})

	w.Stage("a firewall whose rules are gone is not done", func(_ *testing.T, w *World) {
		w.Write("wall.hcl", `step "firewall" "wall" {
  via   = "n1"
  table = "wall"
  rules = "chain input {\n type filter hook input priority 0;\n tcp dport 9 counter drop\n}"
}`)
		for _, damage := range []string{"nft flush table inet migrate_wall", "systemctl disable migrate_wall"} {
			w.Migrate(Done, "apply", "wall.hcl", "-i", "inventory.hcl", "--yes")
			w.Migrate(Done, "plan", "wall.hcl", "-i", "inventory.hcl", "--detailed-exitcode")
			w.On(n1, damage)
			w.Migrate(HasChanges, "plan", "wall.hcl", "-i", "inventory.hcl", "--detailed-exitcode")
		}
	})
}
