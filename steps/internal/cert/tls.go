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
	Address  dial.Address `arg:"address,required" doc:"Address to connect to, as HOST:PORT."`
	Names    []pki.SAN    `arg:"names" doc:"Names that the served certificate must be valid for. By default, the name that the check connects to."`
	CertFile string       `arg:"cert_file" doc:"Path of the exact certificate that must be served. If set, names has no default, and no trusted root is needed."`

	AsksFor []string `arg:"asks_for" doc:"Subjects of the CAs that the server must list when it asks for a client certificate."`
	Refuses string   `arg:"refuses" doc:"Client certificate, with any chain, that the server must not trust, as PEM text. Its key is not needed."`
}

// TLSKind defines the check "tls".
func TLSKind() kind.Kind {
	return kind.Kind{
		Name:  "tls",
		Check: &TLS{},
		Summary: "Passes when the served certificate is trusted and valid for the names, or is the same as the one " +
			"in `cert_file`.",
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
