package cert

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// TLS is the check on the certificate that an address serves.
type TLS struct {
	dial.Identity
	Address  dial.Address `arg:"address,required" doc:"HOST:PORT."`
	Names    []pki.SAN    `arg:"names" doc:"The served certificate must be valid for each. By default, the name that is dialled."`
	CertFile string       `arg:"cert_file" doc:"The served certificate must be the very one in this file. It then needs no default name, and no trusted root."`

	AsksFor []string `arg:"asks_for" doc:"The subjects of CAs that the server must name when it asks for a client's certificate."`
	Refuses string   `arg:"refuses" doc:"A client's certificate and any chain, as PEM text, that the server must not trust. Its key is not needed."`
}

// TLSKind defines the check "tls".
func TLSKind() kind.Kind {
	return kind.Kind{
		Name:    "tls",
		Check:   &TLS{},
		Summary: "Holds when the served certificate is trusted and valid for the names, or is the one in a file.",
		Example: `check "tls" "served" {
  hosts   = group.app
  address = "127.0.0.1:8443"
  ca_cert = "/etc/app/ca.crt"
  names   = ["app.example.test"]
}
`,
	}
}

// Check implements kind.Check.
func (t *TLS) Check(ctx context.Context, req kind.Request) error {
	config, err := t.Config(ctx, req.Host)
	if err != nil {
		return err
	}
	dialled, _, _ := net.SplitHostPort(string(t.Address))
	config.ServerName = cmp.Or(t.ServerName, dialled)
	if err := errors.Join(t.checkAskedFor(ctx, req.Host, config), t.checkRefusal(ctx, req.Host, config)); err != nil {
		return err
	}
	chain, err := dial.Served(ctx, req.Host, string(t.Address), config)
	if err != nil {
		return err
	}
	leaf := chain[0]

	var names []string
	for _, name := range t.Names {
		names = append(names, name.String())
	}
	if t.CertFile != "" {
		want, err := dial.Certificates(ctx, req.Host, t.CertFile)
		if err != nil {
			return err
		}
		if !leaf.Equal(want[0]) {
			return fmt.Errorf("%s serves the certificate with serial %x, but %s has serial %x", t.Address,
				leaf.SerialNumber, t.CertFile, want[0].SerialNumber)
		}
	} else if len(names) == 0 && !t.Insecure {
		names = []string{config.ServerName}
	}
	for _, name := range names {
		if leaf.VerifyHostname(name) != nil {
			return fmt.Errorf("the certificate that %s serves is not valid for %s, only for: %s", t.Address, name,
				strings.Join(pki.SANs(leaf), ", "))
		}
	}
	if t.Insecure || (t.CertFile != "" && t.CACert == "") {
		return nil
	}
	if _, err := leaf.Verify(x509.VerifyOptions{
		Roots:         config.RootCAs,
		Intermediates: dial.Pool(chain[1:]),
	}); err != nil {
		return fmt.Errorf("the certificate that %s serves is not trusted: %w", t.Address, err)
	}
	return nil
}
