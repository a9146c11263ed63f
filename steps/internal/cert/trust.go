package cert

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// checkAskedFor learns from a handshake which CAs the process has loaded, whatever its files say.
func (t *TLS) checkAskedFor(ctx context.Context, host kind.Reader, config *tls.Config) error {
	if len(t.AsksFor) == 0 {
		return nil
	}
	var named []string
	config = config.Clone()
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		for _, raw := range request.AcceptableCAs {
			var sequence pkix.RDNSequence
			var name pkix.Name
			_, _ = asn1.Unmarshal(raw, &sequence) // a name that cannot be read matches none
			name.FillFromRDNSequence(&sequence)
			named = append(named, name.String())
		}
		return new(tls.Certificate), nil
	}
	if _, err := dial.Served(ctx, host, string(t.Address), config); err != nil {
		return err
	}
	for _, subject := range t.AsksFor {
		if !slices.Contains(named, subject) {
			return fmt.Errorf("%s does not take clients of the CA %q, but those of %q", t.Address, subject, named)
		}
	}
	return nil
}

// checkRefusal must read, because in TLS 1.3 the client's handshake ends before the server has judged it.
func (t *TLS) checkRefusal(ctx context.Context, host kind.Reader, config *tls.Config) error {
	if t.Refuses == "" {
		return nil
	}
	key, err := files.Read(ctx, host, cmp.Or(t.ClientKey, t.ClientCert))
	if err != nil {
		return err
	}
	pair, err := pki.KeyPair([]byte(t.Refuses), key.Content)
	if err != nil {
		return kind.Permanent(fmt.Errorf("cannot use refuses with %s: %w", key.Path, err))
	}
	config = config.Clone()
	config.InsecureSkipVerify = true // the rest of the check is about the server
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	conn, err := dial.TCP(ctx, host, string(t.Address))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, dial.Timeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	client := tls.Client(conn, config)
	err = client.HandshakeContext(ctx)
	if err == nil {
		_, _ = io.WriteString(client, "GET / HTTP/1.0\r\n\r\n") // so that a server which accepts it says something
		_, err = client.Read(make([]byte, 1))
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return nil
	}
	return fmt.Errorf("%s has not refused the certificate of %q from %q", t.Address, pair.Leaf.Subject,
		pair.Leaf.Issuer)
}
