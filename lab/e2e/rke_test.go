//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

const clusterYML = "# Ours.\r\nnodes:\r\n  - address: 203.0.113.11 # the first\r\n    role: [etcd, controlplane]\r\n" +
	"  - {address: worker.test, hostname_override: n2, role: [worker]}\r\n" +
	"private_registries: [{password: planted-password}]\r\n"

func TestLongNodeAddressUnderRKE(t *testing.T) {
	w, ctx := setup(t, Etcd37, etcd.Config{Members: 1, Layouts: []etcd.Layout{etcd.RKE}}, 1), t.Context()
	first, worker := w.Hosts[0], w.Hosts[1]
	worker.Groups = []string{"nodes"}
	must(t, w.Cluster.StartAPIServer(ctx, first))
	for _, h := range w.Hosts {
		must(t, w.Cluster.StartKubelet(ctx, h, first))
	}
	for _, h := range w.Hosts {
		w.Await(h, "ss -Hltn | grep :10250")
	}
	w.Write("cluster.yml", clusterYML)
	w.Migrate(Refused, moveNodes()...).Says("Run etcd-private-ips first")
	w.Migrate(Done, agreed(move("apply")...)...).Says("Next run node-internal-ip")
	containers := func() (all []string) {
		for _, h := range w.Hosts {
			all = append(all, w.On(h, "docker ps --format '{{.Names}} {{.ID}}' | sort"))
		}
		return all
	}
	before := containers()

	w.Migrate(Refused, append(moveNodes(), "--var", "cluster_yml=other.yml",
		"--var", "admin_kubeconfig=kube_config_cluster.yml")...).Says("Say where RKE's cluster.yml is")
	w.Migrate(Done, append(moveNodes(), "--var", "batch=2")...).
		Says("on n2, n1: recreate docker:kubelet", "move cluster.yml.new over it", "short loss of the quorum")
	same(t, "the copy", w.Read("cluster.yml.new"), strings.NewReplacer(
		"controlplane]\r\n", "controlplane]\r\n    internal_address: 10.77.0.11\r\n",
		"[worker]}", "[worker], internal_address: 10.77.0.12}").Replace(clusterYML))
	same(t, "the original", w.Read("cluster.yml"), clusterYML)
	for _, h := range w.Hosts {
		w.On(h, "docker top kubelet | grep -e --node-ip="+h.Private.String())
	}
	w.On(first, "docker top kube-apiserver | grep -e --advertise-address=10.77.0.11")
	w.Migrate(Done, moveNodes()...).Says("No changes.")

	w.Write("cluster.yml", w.Read("cluster.yml.new"))
	w.Migrate(PartWay, "rollback", "--yes", "--state-dir", "nodes").Says("has the new internal addresses")
	w.Write("cluster.yml", clusterYML)
	w.Migrate(Done, "resume", "--yes", "--state-dir", "nodes")
	same(t, "the containers", containers(), before)
	if strings.Contains(w.printed.String()+w.On(first, "cat /var/lib/migrate/*/journal*"), "planted") {
		t.Error("the password in cluster.yml is in the output or the journal")
	}
	w.CheckWrites()
}

func TestLongLaunchedByRancher(t *testing.T) {
	w, ctx := setup(t, Etcd37, etcd.Config{Members: 2, Layouts: []etcd.Layout{etcd.RKE}}, 0), t.Context()
	for _, h := range w.Hosts {
		must(t, w.Cluster.StartAPIServer(ctx, h))
		must(t, w.Cluster.StartKubelet(ctx, h, h))
		must(t, w.Cluster.MarkAsLaunched(ctx, h))
	}
	for _, h := range w.Hosts {
		w.Await(h, "ss -Hltn | grep :6443")
	}
	original := w.State()
	w.Migrate(Refused, agreed(join()...)...).Says("Rancher has launched it")
	w.Migrate(Paused, move("apply", "--yes")...).Says("node driver")
	resume := []string{"resume", "--yes", "--approve", "nodes.rancher.custom"}
	w.Migrate(Paused, resume...).Says("register n1 again", "--etcd --controlplane", "--internal-address 10.77.0.11")
	w.CheckUntouched(original)

	again := func(h, other *lab.Host) {
		must(t, w.Cluster.Delete(ctx, h, other))
		must(t, w.Cluster.Register(ctx, h, other))
	}
	n1, n2 := w.Hosts[0], w.Hosts[1]
	again(n1, n2)
	w.Migrate(Paused, resume...).Says("register n2 again")
	again(n2, n1)
	w.Migrate(Done, resume...).Says("https://10.77.0.11:2379,https://10.77.0.12:2379")
	w.Migrate(Done, move("apply")...).Says("No changes.")
	w.CheckWrites()
}
