package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/kube"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// Ready is the check that a node works, on evidence from after its latest start.
type Ready struct {
	Node   Node      `arg:"node,required" doc:"The node: one result of a rancher_node block."`
	API    *Node     `arg:"api" doc:"Server to query, if the node is an agent."`
	Names  []pki.SAN `arg:"names" doc:"Names that the certificate on each port of a server must be valid for."`
	Server string    `arg:"server" doc:"URL that an agent must have joined through."`
}

// ReadyKind defines the check "rancher_ready".
func ReadyKind() kind.Kind {
	return kind.Kind{
		Name:  "rancher_ready",
		Check: &Ready{},
		Summary: "Passes when the unit is active, and the Node is Ready and has renewed its lease since the unit " +
			"started. A server must also have replaced its pods, and pass `/readyz`.",
		Example: nodeExample + `
check "rancher_ready" "ready" {
  hosts = group.servers
  node  = data.node[host.name]
}
`,
	}
}

func (n Node) active(ctx context.Context, host kind.Reader) error {
	unit, err := systemd.Show(ctx, host, n.Unit)
	if err == nil && !unit.Active() {
		err = fmt.Errorf("%s is %s on %s", n.Unit, unit.ActiveState, n.Host)
	}
	return err
}

// Check implements kind.Check.
func (r *Ready) Check(ctx context.Context, req kind.Request) error {
	n := r.Node
	api := cmp.Or(r.API, &r.Node)
	host := req.Host.Other(r.Node.Host)
	if !api.IsServer {
		return kind.Permanent(fmt.Errorf("%s is an agent, so give a server as api", api.Host))
	}
	if err := n.active(ctx, host); err != nil {
		return err
	}
	started, now, err := n.started(ctx, host)
	if err != nil {
		return err
	}
	c, err := api.client(ctx, host.Other(api.Host))
	if err != nil {
		return err
	}
	if n.IsServer {
		err = r.serves(ctx, host)
	} else if r.Server != "" && !n.NoBalancer {
		err = r.joined(ctx, host)
	}
	if err != nil || n.Name == "" {
		return err
	}
	return n.reports(ctx, c, api.local(api.apiPort()), started, now)
}

func (r *Ready) serves(ctx context.Context, host kind.Reader) error {
	c, err := r.Node.client(ctx, host)
	if err != nil {
		return err
	}
	return r.Node.eachPort(func(port int, path string) error {
		return c.serves(ctx, r.Node.local(port), path, r.Names)
	})
}

// eachPort gives the path that shows each port to work. Only a server has the certificate for /readyz.
func (n Node) eachPort(try func(port int, path string) error) error {
	for _, port := range n.Ports {
		path := ""
		if port == n.apiPort() && n.IsServer {
			path = "/readyz"
		} else if port == n.Ports[0] {
			path = "/ping"
		}
		if err := try(port, path); err != nil {
			return err
		}
	}
	return nil
}

func (r *Ready) joined(ctx context.Context, host kind.Reader) error {
	joined, err := r.Node.joinedThrough(ctx, host)
	if err == nil && !sameServer(joined, r.Server) {
		err = fmt.Errorf("the agent joins through %s, and not %s", joined, r.Server)
	}
	return err
}

// RKE2's pods outlive its unit, and are replaced a little later if the start has reissued their certificates.
// Until then the old ones answer, and the member's real restart is still to come.
const podsScript = `set -e
ticks() { set -- $(sed 's/.*) //' "/proc/$1/stat") && echo "${20}"; }
unit=$(ticks "$pid")
started=$(($(sed -n 's/^btime //p' /proc/stat) + unit / 100))
replaced() {
	[ -e "$2" ] && [ "$(stat -c %Y "$2")" -ge $((started - 1)) ] || return 0
	for comm in $(grep -lx "$1" /proc/[0-9]*/comm 2>/dev/null); do
		pid=${comm#/proc/}
		[ "$(ticks "${pid%/comm}")" -lt "$unit" ] || return 0
	done
	echo "$1 has yet to restart with its new certificate" >&2 && exit 1
}
replaced kube-apiserver "$API"
[ ! -d "$MEMBER" ] || replaced etcd "$ETCD"`

func (n Node) started(ctx context.Context, host kind.Reader) (started, now time.Time, err error) {
	unit := daemon.Named(n.Unit)
	if n.Distribution == rke2 && n.IsServer {
		paths := fmt.Sprintf("API=%s ETCD=%s MEMBER=%s\n", shell.Word(n.apiCertificate()),
			shell.Word(n.tlsFile("etcd/server-client.crt")), shell.Word(n.DataDir+"/server/db/etcd/member"))
		if _, err := daemon.WithProcess(ctx, host, unit, paths+podsScript); err != nil {
			return started, now, err
		}
	}
	return daemon.Started(ctx, host, unit)
}

type condition struct{ Type, Status string }

// reports requires a Node that is Ready, and a lease that the new kubelet has renewed. Ready alone can be stale.
func (n Node) reports(ctx context.Context, c client, api string, started, now time.Time) error {
	var found struct {
		Spec   struct{ RenewTime time.Time }
		Status struct{ Conditions []condition }
	}
	for _, path := range []string{"/api/v1/nodes/", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"} {
		_, body, err := c.get(ctx, api, path+n.Name)
		if err == nil {
			err = json.Unmarshal(body, &found)
		}
		if err != nil {
			return err
		}
	}
	if !slices.Contains(found.Status.Conditions, condition{"Ready", "True"}) {
		return fmt.Errorf("the Node %s is not Ready", n.Name)
	}
	return kube.FreshLease(n.Name, found.Spec.RenewTime, started, now)
}

// Endpoint is the check that a balancer leads to the cluster, on every port and every time.
type Endpoint struct {
	Node    Node           `arg:"node,required" doc:"Node whose CA and ports are used."`
	Address pki.SAN        `arg:"address,required" doc:"DNS name or IP address of the load balancer."`
	Name    *pki.SAN       `arg:"name" doc:"Name that the certificates must be valid for. By default, the value of address."`
	Times   int            `arg:"times" doc:"Number of times in a row that each port must answer."`
	Ports   map[string]int `arg:"ports" doc:"Load balancer port for each port of the node, where the two differ."`
}

// EndpointKind defines the check "rancher_endpoint".
func EndpointKind() kind.Kind {
	return kind.Kind{
		Name:  "rancher_endpoint",
		Check: &Endpoint{Times: 10},
		Summary: "Passes when each of the cluster's ports at the given address serves a trusted certificate, and " +
			"answers. The check sends no SNI.",
		Example: nodeExample + `
check "rancher_endpoint" "balancer" {
  hosts   = group.servers
  node    = data.node[host.name]
  address = "api.example.test"
}
`,
	}
}

// Check implements kind.Check.
func (e *Endpoint) Check(ctx context.Context, req kind.Request) error {
	c, err := e.Node.client(ctx, req.Host)
	names := []pki.SAN{*cmp.Or(e.Name, &e.Address)}
	for i := 0; i < e.Times && err == nil; i++ {
		err = e.Node.eachPort(func(port int, path string) error {
			port = cmp.Or(e.Ports[fmt.Sprint(port)], port)
			return c.serves(ctx, net.JoinHostPort(e.Address.String(), fmt.Sprint(port)), path, names)
		})
	}
	return err
}
