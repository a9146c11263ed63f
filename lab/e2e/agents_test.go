//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/rke2"
)

// embedded is a fake cluster on its public addresses, with one agent and a client that writes to its etcd.
type embedded struct {
	*World
	cluster *rke2.Cluster
	servers []*lab.Host
	agent   *lab.Host
}

// setupEmbedded gives the first server its node-ip in its config, and the others theirs as a flag.
func setupEmbedded(t *testing.T, d rke2.Distribution, servers int) embedded {
	t.Helper()
	w := embedded{World: &World{Operator: Boot(t, servers+1)}}
	w.servers, w.agent = w.Hosts[:servers], w.Hosts[servers]
	nodes := make([]rke2.Node, servers)
	for i, h := range w.servers {
		nodes[i] = rke2.Node{Host: h, Address: h.Public}
	}
	nodes[0].Files = map[string]string{"config.yaml": "node-ip: " + w.servers[0].Public.String() + "\n"}
	var err error
	w.cluster, err = rke2.Start(t.Context(), w.Lab, d, nodes...)
	must(t, err)
	must(t, w.cluster.Join(t.Context(), w.agent, w.servers[0].Public.String()))
	client, err := w.cluster.EtcdClient()
	must(t, err)
	w.Cluster, err = etcd.Observe(w.Lab, w.servers, client)
	must(t, err)
	w.startWriter()
	return w
}

func (w embedded) api(path, body string) (answer string) {
	w.t.Helper()
	must(w.t, lab.Wait(w.t.Context(), path, func(ctx context.Context) (err error) {
		answer, err = w.cluster.API(ctx, w.servers[0].Public, path, body)
		return err
	}))
	return answer
}

func (w embedded) members() []etcd.Member {
	w.t.Helper()
	members, err := w.Cluster.Members(w.t.Context())
	must(w.t, err)
	return members
}

func (w embedded) settings() (all []string) {
	for _, h := range w.Hosts {
		all = append(all, w.On(h, "find /etc/rancher /usr/local/lib/systemd -type f -exec sha256sum {} + | sort"))
	}
	return all
}

// checkMoved requires the same members on the private addresses.
func (w embedded) checkMoved(was []etcd.Member) {
	w.t.Helper()
	for i, now := range w.members() {
		h := w.servers[i]
		same(w.t, "the member of "+h.Name, now.String(), etcd.Member{
			Name:       was[i].Name,
			ID:         was[i].ID,
			PeerURLs:   movedTo(h.Private, was[i].PeerURLs),
			ClientURLs: movedTo(h.Private, was[i].ClientURLs),
		}.String())
		w.On(h, "! ss -Hltn | grep -F "+h.Public.String()+":23")
	}
}

// checkNodeIPAloneHangs shows why a server cannot simply be given another address, and puts it right again.
func (w embedded) checkNodeIPAloneHangs() {
	h, unit := w.servers[0], w.cluster.Unit("server")
	edit := "sed -i s/%s/%s/ " + w.cluster.ConfigDir() + "/config.yaml && systemctl restart --no-block " + unit
	w.On(h, fmt.Sprintf(edit, h.Public, h.Private))
	w.Await(w.servers[1], `journalctl -u `+unit+` -u pod-etcd | grep 'does not match any of DNSNames'`)
	same(w.t, "its unit", w.On(h, "systemctl is-active "+unit+"; true"), "activating")
	w.diagnose(HasChanges, "unexamined "+h.Name, "not-serving "+h.Name)
	w.On(h, fmt.Sprintf(edit, h.Private, h.Public))
	w.Await(h, "systemctl is-active "+unit)
}

func TestK3sMoves(t *testing.T)      { testEmbeddedEtcdMoves(t, rke2.K3s) }
func TestLongRKE2Moves(t *testing.T) { testEmbeddedEtcdMoves(t, rke2.RKE2) }

func testEmbeddedEtcdMoves(t *testing.T, d rke2.Distribution) {
	w := setupEmbedded(t, d, 3)
	w.checkNodeIPAloneHangs()
	members, settings := w.members(), w.settings()
	w.Migrate(Refused, move("plan", "--var", "firewall=true")...).Says("Leave firewall out")

	w.Migrate(Refused, move("plan")...).Says("Add these to the group nodes")
	w.agent.Groups = []string{"agents"}
	must(t, w.WriteInventory())
	w.Migrate(Done, "plan", "add-tls-san", "-i", "inventory.hcl", "--var", `names=["a.test"]`,
		"--var", "max_gap=47s").Says("more than 47s")

	const server = "module.nodes.module.server.step."
	killAtEach(w.World, move("apply"), "done "+server+"config n1", "done "+server+"register n2")
	w.Migrate(Done, "resume", "--yes").Says("https://10.77.0.11:2379,https://10.77.0.12:2379")
	w.checkMoved(members)
	w.Migrate(Done, move("apply")...).Says("No changes.")
	w.diagnose(Done)

	w.KillAt("done "+server+"register n2", "rollback")
	w.Migrate(Done, "resume", "--yes")
	same(t, "the members", w.members(), members)
	same(t, "the settings", w.settings(), settings)
	w.CheckWrites()
}

func TestLongNodeAddressUnderK3s(t *testing.T) {
	w := setupEmbedded(t, rke2.K3s, 1)
	server := w.servers[0]
	members, settings := w.members(), w.settings()
	w.agent.Groups = []string{"nodes"}
	must(t, w.WriteInventory())
	w.diagnose(Done)

	w.CheckDurations(moveNodes(), "node_timeout", "preflight_timeout", "soak")
	w.Migrate(Done, moveNodes()...).Says("flannel-iface")
	w.On(w.agent, "cd /etc/rancher/k3s/config.yaml.d && grep 'node-ip.*10.77.0.12' * && ! grep external *")
	w.Migrate(Done, moveNodes()...).Says("No changes.")
	w.Migrate(Done, "rollback", "--yes", "--state-dir", "nodes")
	same(t, "the settings", w.settings(), settings)

	const service = "/api/v1/namespaces/default/services/web"
	w.api(service, "{apiVersion: v1, kind: Service, metadata: {name: web}, "+
		"spec: {type: LoadBalancer, ports: [{port: 80}]}}")
	w.api(service+"/status", "{apiVersion: v1, kind: Service, metadata: {name: web}, "+
		"status: {loadBalancer: {ingress: [{ip: 203.0.113.12}]}}}")
	w.Migrate(Refused, moveNodes()...).Says("node-external-ip", "Add these to the group nodes")
	server.Groups = append(server.Groups, "nodes")
	must(t, w.WriteInventory())

	const proxy = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-proxy}, " +
		"data: {config.conf: '{mode: nftables, nodePortAddresses: %s}'}}"
	w.api("/api/v1/namespaces/kube-system/configmaps/kube-proxy", fmt.Sprintf(proxy, "null"))
	w.Migrate(Refused, moveNodes()...).Says("would close on the public ones: default/web")
	w.api("/api/v1/namespaces/kube-system/configmaps/kube-proxy", fmt.Sprintf(proxy, "[0.0.0.0/0]"))

	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: out}, " +
		"spec: {egress: [{to: [{ipBlock: %s}]}]}}"
	const policies = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies/"
	w.api(policies+"out", fmt.Sprintf(policy, "{cidr: 0.0.0.0/0, except: [10.0.0.0/8]}"))
	w.Migrate(Refused, moveNodes()...).Says("would cut their pods off from it: default/out")
	w.api(policies+"out", fmt.Sprintf(policy, "{cidr: 203.0.113.0/24}}]}, "+
		"{ports: [{protocol: UDP}], to: [{ipBlock: {cidr: 10.0.0.0/8}"))
	w.Migrate(Refused, moveNodes()...).Says("would cut their pods off from it: default/out")
	w.api(policies+"out", strings.Replace(fmt.Sprintf(policy, "{cidr: 0.0.0.0/0, except: [10.0.0.0/8]}"),
		"{to:", "{ports: [{port: 443}], to:", 1))

	w.Migrate(Done, moveNodes()...)
	w.checkMoved(members)
	for _, h := range w.Hosts {
		want := fmt.Sprintf(`[{"type":"InternalIP","address":"%s"},{"type":"ExternalIP","address":"%s"}]`,
			h.Private, h.Public)
		if node := w.api("/api/v1/nodes/"+h.Name, ""); !strings.Contains(node, want) {
			t.Errorf("the Node should have %s: %s", want, node)
		}
	}
	w.On(server, "pgrep -f 'advertise-address=10.77.0.1[1]'")
	w.Migrate(Done, moveNodes()...).Says("No changes.")
	w.Migrate(Done, "rollback", "--yes", "--state-dir", "nodes")
	same(t, "the members", w.members(), members)
	same(t, "the settings", w.settings(), settings)
	w.CheckWrites()
}
