package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Serving is the check that some members run, show the certificates that are on disk, and answer
// clients if enough run for a quorum. It looks at them afresh, so they need not have been well before.
type Serving struct {
	MemberOverrides
	Running []string `arg:"running,required" doc:"Hosts whose members must be serving."`
	Whole   bool     `arg:"whole" doc:"Whether these members must also be voters, and make up one whole cluster."`
}

// ServingKind defines the check "etcd_serving".
func ServingKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_serving",
		Check: &Serving{},
		Summary: "Passes when the given members are running, serve the certificates that are on disk, and answer a " +
			"read if enough members are running for a quorum.",
		Example: repairsExample + `
check "etcd_serving" "serving" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
  running   = keys(data.repairs.running)
}
`,
	}
}

// Check implements kind.Check.
func (s *Serving) Check(ctx context.Context, req kind.Request) error {
	all := s.survey(ctx, req.Host)
	size, running := len(s.Overrides), 0
	for _, m := range examined(all) {
		size = max(size, len(m.memberList))
		if m.in.stopped == nil {
			running++
		}
	}
	found := errorsByHost{}
	for _, m := range all {
		if !slices.Contains(s.Running, m.Host) {
			continue
		}
		if err := m.serving(ctx, running > size/2); err != nil {
			found[m.Host] = err
		} else if s.Whole && (!m.registered || m.status.IsLearner || len(m.memberList) != len(s.Running)) {
			found[m.Host] = fmt.Errorf("it is no voter in a cluster of exactly %s", strings.Join(s.Running, ", "))
		}
	}
	return found.err()
}

func (m *memberStatus) serving(ctx context.Context, hasQuorum bool) error {
	if m.unexamined != nil {
		return m.unexamined
	}
	if m.in.stopped != nil {
		return fmt.Errorf("%w. Its log says why. Start it again", m.in.stopped)
	}
	if err := m.shows(ctx, m.ListenPeerURL, m.PeerAddress, m.PeerCertFile); err != nil {
		return err
	}
	if !hasQuorum {
		return nil // until it has had one, etcd does not answer on its client port
	}
	if err := errors.Join(m.shows(ctx, m.ListenClientURL, m.ClientAddress, m.CertFile), m.answers(ctx)); err != nil {
		return fmt.Errorf("it does not serve clients: %w. migrate doctor says more", err)
	}
	return nil
}

// shows requires that a listener with TLS has the certificate in a file.
func (m *memberStatus) shows(ctx context.Context, url, address, file string) error {
	if !strings.HasPrefix(url, "https:") || file == "" {
		return nil
	}
	chain, err := dial.Served(ctx, m.host, address, nil)
	if err == nil && !chain[0].Equal(m.leaves[file]) {
		return fmt.Errorf("%s does not show the certificate in %s. Restart the member", address, file)
	}
	return err
}

// answers asks for a read, unless the host has no certificate that the client port accepts.
func (m *memberStatus) answers(ctx context.Context) error {
	lacksIdentity := m.CertFile != "" && m.ClientCert == "" && m.in.path("trusted-ca-file") != ""
	if lacksIdentity {
		return nil
	}
	return new(Routes).with(ctx, m.host, m.Member, dial.Timeout, func(ctx context.Context, c client) error {
		status, _ := c.Status(ctx) // with authentication on, only root may be told
		if status.IsLearner {
			return nil
		}
		return c.read(ctx)
	})
}
