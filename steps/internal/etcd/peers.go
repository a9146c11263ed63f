package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Peers is the check that every member can open a new connection to every
// other. A healthy cluster does not prove that: old connections hide a wrong
// certificate or a dead URL until the next restart.
type Peers struct {
	Cluster
	URLs map[string][]string `arg:"urls" doc:"Peer URLs to try, by host. By default, the registered peer URLs."`
}

// PeersKind defines the check "etcd_peers".
func PeersKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_peers",
		Check: &Peers{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when every member can open a new connection to every other member, using its own " +
			"certificate.",
		Example: memberExample + `
check "etcd_peers" "peers" {
  via     = "local"
  members = data.member
}
`,
	}
}

// Check implements kind.Check.
func (p *Peers) Check(ctx context.Context, req kind.Request) error {
	urls := p.URLs
	if urls == nil {
		var err error
		urls, err = p.registered(ctx, req.Host)
		if err != nil {
			return err
		}
	}
	return p.probe(ctx, req.Host, urls)
}

func (c Cluster) registered(ctx context.Context, from kind.Reader) (map[string][]string, error) {
	c = c.present(from)
	urls, down := map[string][]string{}, errorsByHost{}
	for _, host := range c.hosts() {
		down[host] = c.with(ctx, from, c.Members[host], dial.Timeout, func(ctx context.Context, client client) error {
			for host, m := range c.Members {
				listed, err := client.listed(ctx, m.ID)
				if err != nil {
					return err
				}
				urls[host] = listed.PeerURLs
			}
			return nil
		})
		if down[host] == nil {
			return urls, nil
		}
	}
	return nil, down.err()
}

// probe asks for each URL from every other member, with that member's own peer
// certificate. A member that is alone asks itself, and lost hosts are left out.
func (c Cluster) probe(ctx context.Context, from kind.Reader, urls map[string][]string) error {
	c = c.present(from)
	return c.each(func(m Member) error {
		config, err := m.peerTLS(ctx, from.Other(m.Host))
		if err != nil {
			return err
		}
		var errs []error
		for _, target := range slices.Sorted(maps.Keys(urls)) {
			if from.Other(target).Lost() || (target == m.Host && len(c.Members) > 1) {
				continue
			}
			if err := m.probeURLs(ctx, from.Other(m.Host), config, urls[target]...); err != nil {
				errs = append(errs, fmt.Errorf("cannot reach its peer %s: %w", target, err))
			}
		}
		return errors.Join(errs...)
	}).err()
}

func (m Member) peerTLS(ctx context.Context, host kind.Reader) (*tls.Config, error) {
	return dial.Identity{
		CACert:     m.PeerTrustedCAFile,
		ClientCert: m.PeerClientCertFile,
		ClientKey:  m.PeerClientKeyFile,
		Insecure:   m.automaticPeerTLS(),
	}.Config(ctx, host)
}

// probePeer is probeURLs for a single peer.
func (m Member) probePeer(ctx context.Context, host kind.Reader, urls ...string) error {
	config, err := m.peerTLS(ctx, host)
	if err != nil {
		return err
	}
	return m.probeURLs(ctx, host, config, urls...)
}

func (m Member) probeURLs(ctx context.Context, host kind.Reader, config *tls.Config, urls ...string) error {
	var errs []error
	for _, url := range urls {
		errs = append(errs, m.probeURL(ctx, host, config, url))
	}
	return errors.Join(errs...)
}

// probeURL must read an answer: a peer that refuses the source address completes the handshake first.
func (m Member) probeURL(ctx context.Context, host kind.Reader, config *tls.Config, url string) error {
	status, _, err := dial.Get(ctx, host, config, strings.TrimSuffix(url, "/")+"/version", nil)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s answered with status %d", url, status)
	}
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		(err != nil && strings.Contains(err.Error(), "server closed idle connection"))
	if !hungUp || m.PeerClientCertFile == "" {
		return err
	}
	chain, readErr := dial.Certificates(ctx, host, m.PeerClientCertFile)
	if readErr != nil {
		return err
	}
	return fmt.Errorf("%s hung up. etcd does that when the address that %s connects from is not in its certificate "+
		"%s, which has: %s",
		url, m.Host, m.PeerClientCertFile, strings.Join(pki.SANs(chain[0]), ", "))
}
