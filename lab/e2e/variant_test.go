//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/lab/etcd"
)

func TestLongWildcardsToIPv6WithTheCAKeyOnTheController(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{
		Layouts:            []etcd.Layout{etcd.Args, etcd.Flags, etcd.YAML},
		Wildcard:           true,
		OperatorHoldsCAKey: true,
	})
	original := w.State()
	apply := []string{
		"apply", "etcd-private-ips", "-i", "inventory.hcl", "--var", "private_cidr=" + w.PrivateCIDR6.String(),
	}

	w.Migrate(Refused, agreed(apply...)...).Says("ca_key_file")
	checkNoRun(t, w)

	w.Migrate(Done, agreed(append(apply, "--var", "ca_key_file=pki/ca.key")...)...)
	w.CheckMoved(original, private6)
	if down := w.Downtimes(); len(down) != 6 {
		t.Errorf("a wildcard needs no restart to listen on both networks: %v", down)
	}
	moved := w.State()
	for _, h := range w.Hosts {
		w.On(h, "cd "+etcd.PKIDir+" && etcdctl --endpoints https://127.0.0.1:2379 --cacert ca.crt --cert server.crt "+
			"--key server.key get health")
	}
	w.Migrate(Done, apply...) // with nothing to sign, it needs no key
	w.CheckUntouched(moved)

	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckKeysStayed()
	w.CheckWrites()
}

func TestLongTwoMembersWithOverrides(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{
		Members:        2,
		Layouts:        []etcd.Layout{etcd.Args, etcd.YAML},
		NoLoopback:     true,
		ServerAuthOnly: true,
	})
	n1, n2 := w.Hosts[0], w.Hosts[1]
	w.On(n1, "mv "+etcd.PKIDir+"/ca.key /root/signer")
	original := w.State()
	apply := []string{"apply", "etcd-private-ips", "-i", "inventory.hcl", "--yes"}
	w.Migrate(Refused, apply...).Says("needs exactly one private address")

	// n1 gets in with its peer certificate, which it finds itself, and n2 with the one that it is given.
	for _, name := range []string{"client.crt", "client.key"} {
		content, err := os.ReadFile(filepath.Join(w.Dir, "pki", name))
		must(t, err)
		must(t, n2.WriteFile(t.Context(), "/root/"+name, content, 0o600))
	}
	text := cty.StringVal
	for i, override := range []map[string]cty.Value{
		{"ca_key": text("/root/signer")},
		{
			"ca_key":      text("/root/signer"),
			"ca_host":     text("n1"),
			"client_cert": text("/root/client.crt"),
			"client_key":  text("/root/client.key"),
		},
	} {
		w.Hosts[i].Vars = map[string]cty.Value{
			"private_ip": text(w.Hosts[i].Private.String()),
			"etcd":       cty.ObjectVal(override),
		}
	}
	must(t, w.WriteInventory())

	w.Migrate(Paused, apply...).Says("With 2 members", "outage")
	w.CheckUntouched(original)
	w.Migrate(Done, "resume", "--yes", "--approve", "outage,cutover")
	w.CheckMoved(original, private)
	for _, h := range w.Hosts {
		// The server certificate is now good for clients too, which etcd's JSON gateway needs.
		w.On(h, "cd "+etcd.PKIDir+" && etcdctl --endpoints "+etcd.URL(h.Private, etcd.ClientPort)+
			" --cacert ca.crt --cert server.crt --key server.key get health")
	}

	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestOneMember(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Members: 1, NoLoopback: true})
	original := w.State()

	w.Migrate(Done, move("plan")...).Says("With 1 member there", "outage")
	w.Migrate(Paused, move("apply", "--yes", "--approve", "cutover")...)
	w.CheckUntouched(original)
	w.Migrate(Done, agreed("resume")...)
	w.CheckMoved(original, private)

	// The way back needs the public address.
	h, moved := w.Hosts[0], w.State()
	w.Write("private.hcl", strings.Replace(w.Read("inventory.hcl"), h.Public.String(), h.Private.String(), 1))
	w.On(h, "ip address del "+h.Public.String()+"/24 dev eth0")
	w.Migrate(PartWay, "rollback", "--yes", "-i", "private.hcl").Says("no longer has this address")
	w.On(h, "ip address add "+h.Public.String()+"/24 dev eth0")
	w.CheckUntouched(moved)

	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.CheckWrites()

	// A member that comes back with no data has its old IDs, and is still not healthy.
	wipe, err := filepath.Abs("testdata/wipe.hcl")
	must(t, err)
	w.Migrate(PartWay, "apply", wipe, "-i", "inventory.hcl", "--yes", "--on-failure", "stop").
		Says("it has lost its data")
}
