package kube

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Ready is the check that the API is ready, on as many new connections in a row as it takes to meet every server behind
// a balancer.
type Ready struct {
	Access
	Times int `arg:"times" doc:"Number of new connections in a row on which the request must succeed."`
}

// ReadyKind defines the check "kube_ready".
func ReadyKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_ready",
		Check:   &Ready{Times: 1},
		Summary: "Passes when the API server's `/readyz` reports that it is ready.",
		Example: `check "kube_ready" "api" {
  hosts = group.control_plane
}
`,
	}
}

// Check implements kind.Check.
func (r *Ready) Check(ctx context.Context, req kind.Request) error {
	a, err := r.connect(ctx, req.Host)
	for i := 0; i < r.Times && err == nil; i++ {
		err = a.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	}
	return err
}

type node struct {
	Metadata metadata
	Spec     struct{ ProviderID string }
	Status   struct {
		Addresses  []struct{ Type, Address string }
		Conditions []struct{ Type, Status string }
	}
}

func (n node) internalIPs() (all []string) {
	for _, a := range n.Status.Addresses {
		if a.Type == "InternalIP" {
			all = append(all, a.Address)
		}
	}
	return all
}

// Node is the check that a Node has an address, and a lease that its kubelet is renewing.
type Node struct {
	Access
	Name    string     `arg:"name,required" doc:"Name of the Node."`
	Address netip.Addr `arg:"address" doc:"InternalIP that the Node must have."`
	Ready   bool       `arg:"ready" doc:"Whether the Node must be Ready."`
	Unit    string     `arg:"unit" doc:"Service that runs the kubelet, on the host that the block is repeated for. If set, the lease must have been renewed since the service started."`
}

// NodeKind defines the check "kube_node".
func NodeKind() kind.Kind {
	return kind.Kind{
		Name:  "kube_node",
		Check: &Node{},
		Summary: "Passes when a Node has a recently renewed lease and, if requested, has the given address and is " +
			"Ready.",
		Example: `check "kube_node" "moved" {
  hosts   = group.nodes
  via     = group.control_plane[0]
  name    = host.name
  address = host.vars.private_ip
}
`,
	}
}

// Check implements kind.Check.
func (n *Node) Check(ctx context.Context, req kind.Request) error {
	a, err := n.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	found, err := get[node](ctx, a, "/api/v1/nodes/"+n.Name)
	switch {
	case err != nil:
		return err
	case n.Address.IsValid() && !slices.Contains(found.internalIPs(), n.Address.String()):
		return fmt.Errorf("the Node %s lacks the InternalIP %s. It has: %v", n.Name, n.Address, found.Status.Addresses)
	case n.Ready && !slices.Contains(found.Status.Conditions, struct{ Type, Status string }{"Ready", "True"}):
		return fmt.Errorf("the Node %s is not Ready", n.Name)
	}
	started, now := time.Time{}, time.Now()
	if n.Unit != "" {
		started, now, err = daemon.Started(ctx, req.Host.Other(req.Subject), daemon.Named(n.Unit))
		if err != nil {
			return err
		}
	}
	lease, err := get[struct{ Spec struct{ RenewTime time.Time } }](ctx, a,
		"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+n.Name)
	if err != nil {
		return err
	}
	return FreshLease(n.Name, lease.Spec.RenewTime, started, now)
}

// FreshLease requires a lease that a Node's kubelet has renewed lately, and since it started.
// The kubelet stamps it with its own host's clock, so the other times should come from there.
func FreshLease(node string, renewed, started, now time.Time) error {
	const leaseDuration = 40 * time.Second
	if renewed.Before(started) || now.Sub(renewed) > leaseDuration {
		return fmt.Errorf("the kubelet of %s has not renewed its lease since %s", node,
			renewed.UTC().Format(time.RFC3339))
	}
	return nil
}

// Kubelet is the check that the API server reaches a Node's kubelet, as it must for logs and exec.
type Kubelet struct {
	Access
	Name string `arg:"name,required" doc:"Name of the Node."`
}

// KubeletKind defines the check "kube_kubelet".
func KubeletKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_kubelet",
		Check:   &Kubelet{},
		Summary: "Passes when the API server can reach the Node's kubelet, which logs and exec need.",
		Example: `check "kube_kubelet" "reached" {
  hosts = group.nodes
  via   = group.control_plane[0]
  name  = host.name
}
`,
	}
}

// Check implements kind.Check.
func (k *Kubelet) Check(ctx context.Context, req kind.Request) error {
	a, err := k.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	if err := a.Get().AbsPath("/api/v1/nodes", k.Name, "proxy/healthz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server does not reach the kubelet of %s: %w", k.Name, err)
	}
	return nil
}
