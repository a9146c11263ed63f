//go:build e2e

package e2e

import (
	"testing"

	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/rke2"
)

func TestNodeAddressUnderRancher(t *testing.T) {
	o, ctx := Boot(t, 3), t.Context()
	server := o.Hosts[0]
	agent := o.Hosts[1]
	rke := o.Hosts[2]
	agent.Groups = []string{"nodes"}
	rke.Groups = []string{"nodes"}
	cluster, err := rke2.Start(ctx, o.Lab, rke2.RKE2, rke2.Node{Host: server})
	must(t, err)
	must(t, cluster.Join(ctx, agent, server.Private.String()))
	must(t, rke.WriteFile(ctx, etcd.RKEDir+"/kubecfg-kube-node.yaml", nil, 0o600))
	o.diagnose(Done)

	o.Migrate(Done, moveNodes()...).Says("- address: 203.0.113.13 internal_address: 10.77.0.13")
	o.On(agent, "grep 'node-ip.*10.77.0.12' /etc/rancher/rke2/config.yaml.d/*")
	o.Migrate(Done, moveNodes()...).Says("No changes.")
	o.Migrate(Done, "rollback", "--yes", "--state-dir", "nodes")
	o.On(agent, "test ! -e /etc/rancher/rke2/config.yaml.d")

	server.Groups = []string{"nodes"}
	must(t, o.WriteInventory())
	o.Migrate(Refused, "plan", "node-internal-ip", "-i", "inventory.hcl", "--var", "private_cidr=203.0.113.0/24").
		Says("A server with embedded etcd")
}
