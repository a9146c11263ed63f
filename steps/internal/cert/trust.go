package cert

import (
	"context"
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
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

// checkRefusal shows the certificate with another key. A server judges the certificate first, so only one that trusts
// it goes on to complain of the signature. In TLS 1.3 either complaint comes after the client's handshake has ended.
func (t *TLS) checkRefusal(ctx context.Context, host kind.Reader, config *tls.Config) error {
	if t.Refuses == "" {
		return nil
	}
	chain, err := pki.Certificates([]byte(t.Refuses))
	if err != nil {
		return kind.Permanent(fmt.Errorf("cannot read refuses: %w", err))
	}
	pair := tls.Certificate{Leaf: chain[0]}
	for _, certificate := range chain {
		pair.Certificate = append(pair.Certificate, certificate.Raw)
	}
	pair.PrivateKey, _, err = pki.NewKey(chain[0].PublicKey)
	if err != nil {
		return err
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
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" &&
		strings.Contains(alert.Error(), "certificate") {
		return nil
	}
	return fmt.Errorf("%s has not refused the certificate of %q from %q", t.Address, pair.Leaf.Subject,
		pair.Leaf.Issuer)
}
