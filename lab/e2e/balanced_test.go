//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/aws"
	"github.com/migrate/migrate/lab/rke2"
)

// balanced is a fake cluster behind a CLB, with one agent.
type balanced struct {
	Operator
	cloud   *aws.Cloud
	cluster *rke2.Cluster
	servers []*lab.Host
	agent   *lab.Host
	spare   *lab.Host // runs the balancers, and is free to join
}

func clbToNLB(command string, more ...string) []string {
	return append([]string{command, "clb-to-nlb", "-i", "inventory.hcl", "--var", "clb=" + aws.Name}, more...)
}

func setupBalanced(t *testing.T, d rke2.Distribution, servers ...rke2.Node) *balanced {
	t.Helper()
	return setupBehind(t, aws.Config{}, d, aws.CLBName, servers...)
}

func setupBehind(
	t *testing.T, config aws.Config, d rke2.Distribution, joinThrough string, servers ...rke2.Node,
) *balanced {
	t.Helper()
	w := &balanced{Operator: Boot(t, len(servers)+2)}
	ctx := t.Context()
	n := len(servers)
	w.servers = w.Hosts[:n]
	w.agent = w.Hosts[n]
	w.spare = w.Hosts[n+1]
	for i := range servers {
		servers[i].Host = w.servers[i]
	}
	var err error
	config.Servers, config.Ports, config.Balancer = w.servers, d.Ports(), w.spare
	w.cloud, err = aws.Start(ctx, w.Lab, config)
	must(t, err)
	t.Cleanup(func() { must(t, w.cloud.Close()) })
	w.Env = w.cloud.Environment()
	w.Names = "hosts"
	w.Write(w.Names, w.On(w.agent, "grep -v "+aws.OwnName+" /etc/hosts")+"\n")
	w.agent.Groups = []string{"agents"}
	w.cluster, err = rke2.Start(ctx, w.Lab, d, servers...)
	must(t, err)
	// A first start's certificate has the names. It is the secret's version in the cache that makes later ones stale.
	for _, h := range w.servers {
		w.Await(h, "grep -q resourceVersion /var/lib/rancher/*/server/tls/dynamic-cert.json")
	}
	must(t, w.cluster.Join(ctx, w.agent, joinThrough))
	return w
}

func (w *balanced) nodes() []*lab.Host { return append(slices.Clone(w.servers), w.agent) }

// each runs a script on every node.
func (w *balanced) each(script string) (outputs []string) {
	w.t.Helper()
	for _, h := range w.nodes() {
		outputs = append(outputs, w.On(h, script))
	}
	return outputs
}

func (w *balanced) files() []string {
	return w.each("find /etc/rancher; find /etc/rancher -type f -exec sha256sum {} +")
}

func (w *balanced) processes() []string {
	return w.each("systemctl show --value --property=InvocationID rke2-server rke2-agent k3s k3s-agent pod-etcd " +
		"pod-kube-apiserver")
}

func (w *balanced) account() aws.State {
	w.t.Helper()
	state, err := w.cloud.State(w.t.Context())
	must(w.t, err)
	return state
}

func (w *balanced) serves(h *lab.Host, port uint16, name string) bool {
	w.t.Helper()
	names, err := w.cluster.Served(w.t.Context(), netip.AddrPortFrom(h.Private, port))
	must(w.t, err)
	return slices.Contains(names, name)
}

// checkServed fails the test unless each port of a server has the names.
func (w *balanced) checkServed(h *lab.Host, names ...string) {
	w.t.Helper()
	for _, port := range w.cluster.Ports() {
		for _, name := range names {
			if !w.serves(h, port, name) {
				w.t.Errorf("port %d of %s lacks %s", port, h.Name, name)
			}
		}
	}
}

// follow starts a client of the DNS record. What it returns fails the test unless both balancers were used, and never
// in vain.
func (w *balanced) follow() (check func()) {
	ports := w.cluster.Ports()
	stop := w.cloud.Client(w.t.Context(), func(ctx context.Context, balancer netip.Addr) error {
		return errors.Join(
			w.cluster.Get(ctx, netip.AddrPortFrom(balancer, ports[0]), aws.OwnName, "/ping"),
			w.cluster.Get(ctx, netip.AddrPortFrom(balancer, ports[len(ports)-1]), aws.OwnName,
				"/api/v1/namespaces/default"),
		)
	})
	return func() {
		w.t.Helper()
		traffic := stop()
		w.t.Logf("%v rounds of new connections, %d failed", traffic.Through, len(traffic.Failures))
		if len(traffic.Through) != 2 || len(traffic.Failures) > 0 {
			w.t.Errorf("the client did not always get through both balancers: %v", errors.Join(traffic.Failures...))
		}
	}
}

// killAfter ends a command with SIGKILL when a call has taken effect, and before its reply.
func (w *balanced) killAfter(action string, args ...string) {
	w.t.Helper()
	ctx, kill := context.WithCancel(w.t.Context())
	defer kill()
	ended := make(chan struct{})
	w.cloud.LoseReply(func(done string) bool {
		if done == action {
			kill()
			<-ended
		}
		return done == action
	})
	defer close(ended)
	w.run(ctx, buildMigrate, killed, args)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
