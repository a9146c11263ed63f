package kube

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Ready is the check that the API is ready, on as many new connections in a row as it takes to meet every server behind a balancer.
type Ready struct {
	Access
	Times int `arg:"times" doc:"How many new connections in a row must get that answer."`
}

// Check implements engine.Check.
func (r *Ready) Check(ctx context.Context, req engine.Request) error {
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
	Name    string     `arg:"name,required" doc:"The Node's name."`
	Address netip.Addr `arg:"address" doc:"An InternalIP that it must have."`
	Ready   bool       `arg:"ready" doc:"Whether it must be Ready."`
	Unit    string     `arg:"unit" doc:"What runs its kubelet, on the host that the block is repeated for. The lease must then be from after its start."`
}

// Check implements engine.Check.
func (n *Node) Check(ctx context.Context, req engine.Request) error {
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
		if started, now, err = daemon.Started(ctx, req.Host.Other(req.Subject), daemon.Named(n.Unit)); err != nil {
			return err
		}
	}
	lease, err := get[struct{ Spec struct{ RenewTime time.Time } }](ctx, a, "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+n.Name)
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
		return fmt.Errorf("the kubelet of %s has not renewed its lease since %s", node, renewed.UTC().Format(time.RFC3339))
	}
	return nil
}

// Kubelet is the check that the API server reaches a Node's kubelet, as it must for logs and exec.
type Kubelet struct {
	Access
	Name string `arg:"name,required" doc:"The Node's name."`
}

// Check implements engine.Check.
func (k *Kubelet) Check(ctx context.Context, req engine.Request) error {
	a, err := k.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	if err := a.Get().AbsPath("/api/v1/nodes", k.Name, "proxy/healthz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("the API server does not reach the kubelet of %s: %w", k.Name, err)
	}
	return nil
}

// Signatures is the check that cluster-info is signed as it now is, with every token that a node could join with.
// The controller manager signs it again after a change.
type Signatures struct{ Access }

const clusterInfo = "/api/v1/namespaces/kube-public/configmaps/cluster-info"

// Check implements engine.Check.
func (s *Signatures) Check(ctx context.Context, req engine.Request) error {
	a, err := s.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	tokens, err := list[struct{ Data map[string][]byte }](ctx, a, "/api/v1/namespaces/kube-system/secrets", "type=bootstrap.kubernetes.io/token")
	if err != nil {
		return err
	}
	info, err := get[configMap](ctx, a, clusterInfo)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		end, err := time.Parse(time.RFC3339, string(token.Data["expiration"]))
		if string(token.Data["usage-bootstrap-signing"]) != "true" || (err == nil && time.Now().After(end)) {
			continue
		}
		id := string(token.Data["token-id"])
		if !signs(info.Data["jws-kubeconfig-"+id], info.Data["kubeconfig"], token.Data["token-secret"]) {
			return fmt.Errorf("cluster-info has no valid signature for the token %s. See that kube-controller-manager runs, with its bootstrapsigner", id)
		}
	}
	return nil
}

// signs verifies a JWS whose payload is detached (RFC 7515, appendix F).
func signs(jws, payload string, key []byte) bool {
	header, signature, _ := strings.Cut(jws, "..")
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(payload))))
	return signature == base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
