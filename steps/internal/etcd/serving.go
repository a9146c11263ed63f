package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Serving is the check that some members run, show the certificates that are on disk, and answer
// clients if enough run for a quorum. It looks at them afresh, so they need not have been well before.
type Serving struct {
	Ward
	Running []string `arg:"running,required" doc:"The hosts whose members must serve."`
}

// Check implements engine.Check.
func (s *Serving) Check(ctx context.Context, req engine.Request) error {
	all := s.survey(ctx, req.Host)
	size, running := len(all), 0
	for _, p := range examined(all) {
		size = max(size, len(p.roster))
		if p.in.stopped == nil {
			running++
		}
	}
	found := faults{}
	for _, p := range all {
		if !slices.Contains(s.Running, p.Host) {
			continue
		}
		if err := p.serving(ctx, running > size/2); err != nil {
			found[p.Host] = err
		}
	}
	return found.err()
}

func (p *patient) serving(ctx context.Context, hasQuorum bool) error {
	if p.unexamined != nil {
		return p.unexamined
	}
	if p.in.stopped != nil {
		return fmt.Errorf("%w. Its log says why. Start it again", p.in.stopped)
	}
	if err := p.shows(ctx, p.ListenPeerURL, p.PeerAddress, p.PeerCertFile); err != nil {
		return err
	}
	if !hasQuorum {
		return nil // until it has had one, etcd does not answer on its client port
	}
	if err := errors.Join(p.shows(ctx, p.ListenClientURL, p.ClientAddress, p.CertFile), p.answers(ctx)); err != nil {
		return fmt.Errorf("it does not serve clients: %w. migrate doctor says more", err)
	}
	return nil
}

// shows requires that a listener with TLS has the certificate in a file.
func (p *patient) shows(ctx context.Context, url, address, file string) error {
	if !strings.HasPrefix(url, "https:") {
		return nil
	}
	chain, err := dial.Served(ctx, p.host, address, nil)
	if err == nil && !chain[0].Equal(p.leaves[file]) {
		return fmt.Errorf("%s does not show the certificate in %s. Restart the member", address, file)
	}
	return err
}

// answers asks for a read, unless the host has no certificate that the client port accepts.
func (p *patient) answers(ctx context.Context) error {
	lacksIdentity := p.CertFile != "" && p.ClientCert == "" && p.in.path("trusted-ca-file") != ""
	if lacksIdentity {
		return nil
	}
	return new(Routes).with(ctx, p.host, p.Member, dial.Patience, func(ctx context.Context, c client) error {
		status, _ := c.Status(ctx, &pb.StatusRequest{}) // with authentication on, only root may be told
		if status.GetIsLearner() {
			return nil
		}
		return c.read(ctx)
	})
}
