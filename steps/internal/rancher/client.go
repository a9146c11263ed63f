package rancher

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// client trusts the cluster's CA, and leaves names to its caller. It sends none unless
// it is asked to, because a supervisor may add to its certificate each name that it is sent.
type client struct {
	from   kind.Reader
	config *tls.Config

	serverName, hostHeader string
}

// client dials from a host. On a server it has the administrator's certificate.
func (n Node) client(ctx context.Context, from kind.Reader) (client, error) {
	identity := dial.Identity{CACert: path.Join(n.DataDir, "agent/server-ca.crt"), Insecure: true}
	if n.IsServer {
		identity.CACert = n.tlsFile("server-ca.crt")
		identity.ClientCert = n.tlsFile("client-admin.crt")
		identity.ClientKey = n.tlsFile("client-admin.key")
	}
	config, err := identity.Config(ctx, from.Other(n.Host))
	if err != nil {
		return client{}, err
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{
			Roots:         config.RootCAs,
			Intermediates: dial.Pool(state.PeerCertificates[1:]),
		})
		return err
	}
	return client{from: from, config: config}, nil
}

// get returns the certificate that an address serves and, if there is a path, the body of a good answer.
func (c client) get(ctx context.Context, address, path string) (*x509.Certificate, []byte, error) {
	raw, err := dial.TCP(ctx, c.from, address)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dial.Timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	config := c.config.Clone()
	config.ServerName = c.serverName
	conn := tls.Client(raw, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, nil, fmt.Errorf("no TLS handshake with %s: %w", address, err)
	}
	served := conn.ConnectionState().PeerCertificates[0]
	if path == "" {
		return served, nil, nil
	}
	body, err := request(conn, cmp.Or(c.hostHeader, "localhost"), path)
	if err != nil {
		return served, nil, fmt.Errorf("%s at %s: %w", path, address, err)
	}
	return served, body, nil
}

func request(conn io.ReadWriter, host, path string) ([]byte, error) {
	if _, err := fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: migrate\r\nConnection: close\r\n\r\n",
		path, host); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<20))
	if response.StatusCode != http.StatusOK {
		// A readiness report lists what passes too.
		lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(string(body)), "\n"), func(line string) bool {
			return strings.HasPrefix(line, "[+]")
		})
		return nil, fmt.Errorf("%s: %.300s", response.Status, strings.Join(lines, "; "))
	}
	return body, err
}

// serves is get for a certificate that must be valid for names.
func (c client) serves(ctx context.Context, address, path string, names []pki.SAN) error {
	served, _, err := c.get(ctx, address, path)
	if err != nil {
		return err
	}
	if missing := lacking(served, names); len(missing) > 0 {
		return &staleError{address, missing}
	}
	return nil
}

type staleError struct {
	address string
	missing []pki.SAN
}

func (e *staleError) Error() string {
	return fmt.Sprintf("the certificate that %s serves is not valid for %s", e.address, join(e.missing))
}

func lacking(certificate *x509.Certificate, names []pki.SAN) []pki.SAN {
	return slices.DeleteFunc(slices.Clone(names), func(name pki.SAN) bool {
		return certificate.VerifyHostname(name.String()) == nil
	})
}

func join(names []pki.SAN) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return strings.Join(texts, ", ")
}
