package kube

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Serving is the step that approves the certificate which a kubelet asks for when its address has changed, in either
// direction. It follows the kubelet's restart, and is repeated for that host.
type Serving struct {
	Access
	Name    string     `arg:"name,required" doc:"Name of the Node."`
	Path    string     `arg:"path,required" doc:"Path of the kubelet's serving certificate."`
	Address netip.Addr `arg:"address,required" doc:"IP address that the certificate must have."`

	host    string
	want    []string
	allowed []string
	api     api // kept from one call of Apply to the next
}

// ServingKind defines the step "kube_serving_certificate".
func ServingKind() kind.Kind {
	return kind.Kind{
		Name:     "kube_serving_certificate",
		Step:     &Serving{},
		Scope:    kind.Resource,
		Restarts: true,
		Summary: "Approves a Node's request (CSR) for a serving certificate with the given address, and waits until " +
			"the kubelet has the certificate.",
		Example: `step "kube_serving_certificate" "approve" {
  hosts   = group.nodes
  via     = group.control_plane[0]
  name    = host.name
  path    = "/var/lib/kubelet/pki/kubelet-server-current.pem"
  address = host.vars.private_ip
}
`,
	}
}

var _ kind.Applier = (*Serving)(nil)

// Plan implements kind.Step.
func (s *Serving) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	s.host = req.Subject
	leaf, err := s.certificate(ctx, req.Host)
	first, undoErr := undo.Decode[[]string](req.Prior)
	if err := errors.Join(err, undoErr); err != nil {
		return change, err
	}
	if req.Prior == nil {
		first = pki.SANs(leaf)
	}
	s.want = []string{s.Address.String()}
	if req.Direction == kind.Rollback {
		s.want = first
	}
	s.allowed = slices.Concat(first, []string{s.Address.String(), s.Name})
	change.Pending = s.lacking(leaf) != nil
	change.Summary = "approve the kubelet's request for a serving certificate with its new address"
	change.Reversal = "approve the kubelet's request for a serving certificate with its old address"
	if req.Direction == kind.Rollback {
		change.Summary = change.Reversal
	}
	if change.Pending && req.Prior == nil {
		if err := s.requireApproval(ctx, req.Host); err != nil {
			return change, err
		}
	}
	change.Undo, err = undo.Encode(first)
	return change, err
}

func (s *Serving) requireApproval(ctx context.Context, host kind.Reader) error {
	const group, requests = "certificates.k8s.io", "certificatesigningrequests"
	a, err := s.connect(ctx, host)
	if err != nil {
		return err
	}
	err = a.require(ctx,
		right{Verb: "list", Group: group, Resource: requests},
		right{Verb: "update", Group: group, Resource: requests, Subresource: "approval"})
	if err != nil {
		return err
	}
	// The server takes either of these.
	if a.require(ctx, right{Verb: "approve", Group: group, Resource: "signers", Name: "kubernetes.io/*"}) == nil {
		return nil
	}
	return a.require(ctx, right{
		Verb:     "approve",
		Group:    group,
		Resource: "signers",
		Name:     "kubernetes.io/kubelet-serving",
	})
}

func (s *Serving) certificate(ctx context.Context, from kind.Reader) (*x509.Certificate, error) {
	chain, err := dial.Certificates(ctx, from.Other(s.host), s.Path)
	if err != nil {
		return nil, err
	}
	return chain[0], nil
}

func (s *Serving) lacking(leaf *x509.Certificate) error {
	for _, name := range s.want {
		if leaf.VerifyHostname(name) != nil {
			return fmt.Errorf("the kubelet has no certificate for %s, and has asked for none that has only "+
				"the names %v", name, s.allowed)
		}
	}
	return nil
}

// Apply implements kind.Applier.
func (s *Serving) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if s.api.RESTClient == nil {
		var err error
		s.api, err = s.connect(ctx, host.Reader)
		if err != nil {
			return err
		}
	}
	err := s.obtain(ctx, host.Reader)
	if err != nil && (transient(err) || errors.Is(err, kind.ErrUnknownOutcome)) {
		return kind.TryAgain(err)
	}
	return err
}

// obtain approves the kubelet's request, if it has made one. It fails until the kubelet has the certificate.
func (s *Serving) obtain(ctx context.Context, from kind.Reader) error {
	leaf, err := s.certificate(ctx, from)
	if err != nil || s.lacking(leaf) == nil {
		return err
	}
	if err := s.approve(ctx, s.api); err != nil {
		return err
	}
	return s.lacking(leaf)
}

func (s *Serving) approve(ctx context.Context, a api) error {
	const requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
	all, err := list[json.RawMessage](ctx, a, requests, "spec.signerName=kubernetes.io/kubelet-serving")
	for _, object := range all {
		var request signingRequest
		if json.Unmarshal(object, &request) != nil || !s.accepts(request) {
			continue
		}
		const approval = `[{"type": "Approved", "status": "True", "reason": "Migrate", "message": ` +
			`"The node's address has been changed."}]`
		object, err = (field{{key: "status"}, {key: "conditions"}}).set(object, json.RawMessage(approval))
		if err == nil {
			err = a.replace(ctx, requests+"/"+request.Metadata.Name+"/approval", object)
		}
	}
	return err
}

type signingRequest struct {
	Metadata metadata
	Spec     struct {
		Username string
		Request  []byte
	}
	Status struct{ Conditions jsonList }
}

// accepts takes an open request from the node itself, for no name but those that it had and its new address.
func (s *Serving) accepts(r signingRequest) bool {
	identity := "system:node:" + s.Name
	block, _ := pem.Decode(r.Spec.Request)
	if block == nil || r.Spec.Username != identity || len(r.Status.Conditions) > 0 {
		return false
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil || request.Subject.CommonName != identity {
		return false
	}
	asked := &x509.Certificate{DNSNames: request.DNSNames, IPAddresses: request.IPAddresses}
	return s.lacking(asked) == nil && !slices.ContainsFunc(pki.SANs(asked), func(name string) bool {
		return !slices.Contains(s.allowed, name)
	})
}
