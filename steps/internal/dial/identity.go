package dial

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Identity is the arguments that say whom a TLS client trusts and who it is.
// The paths are on the host that dials.
type Identity struct {
	CACert     string `arg:"ca_cert" doc:"Path of the CA certificate to trust, on the host that connects. By default, the controller's root CAs are trusted."`
	ClientCert string `arg:"client_cert" doc:"Path of the client certificate."`
	ClientKey  string `arg:"client_key" doc:"Path of the client certificate's private key, if it is in a separate file."`
	ServerName string `arg:"server_name" doc:"Server name to request (SNI) and verify."`
	Insecure   bool   `arg:"insecure" doc:"Whether to skip verification of the server's certificate."`
}

// Config reads the files into memory.
func (id Identity) Config(ctx context.Context, host kind.Reader) (*tls.Config, error) {
	config := &tls.Config{ServerName: id.ServerName, InsecureSkipVerify: id.Insecure}
	if id.CACert != "" {
		roots, err := Certificates(ctx, host, id.CACert)
		if err != nil {
			return nil, err
		}
		config.RootCAs = Pool(roots)
	}
	if id.ClientCert == "" {
		return config, nil
	}
	certificate, err := files.Read(ctx, host, id.ClientCert)
	if err != nil {
		return nil, err
	}
	key, err := files.Read(ctx, host, cmp.Or(id.ClientKey, id.ClientCert))
	if err != nil {
		return nil, err
	}
	pair, err := pki.KeyPair(certificate.Content, key.Content)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s with %s: %w", certificate.Path, key.Path, err)
	}
	// Offered whatever the server asks for, so that a refusal is about the certificate and not its absence.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, nil
}

// Certificates reads those in a PEM file. There is at least one.
func Certificates(ctx context.Context, host kind.Reader, path string) ([]*x509.Certificate, error) {
	file, err := files.Read(ctx, host, path)
	if err != nil {
		return nil, err
	}
	certificates, err := pki.Certificates(file.Content)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s on %s: %w", path, host.Name(), err)
	}
	return certificates, nil
}

// Pool holds certificates for x509 to verify with.
func Pool(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// Served returns a server's chain, even if the server goes on to refuse the client. config may be nil.
func Served(
	ctx context.Context, host kind.Reader, address string, config *tls.Config,
) (chain []*x509.Certificate, err error) {
	conn, err := TCP(ctx, host, address)
	if err != nil {
		return nil, err
	}
	if config == nil {
		config = new(tls.Config)
	}
	config.InsecureSkipVerify = true // the caller verifies, and can say more
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain = state.PeerCertificates
		return nil
	}
	client := tls.Client(conn, config)
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if err := client.HandshakeContext(ctx); len(chain) == 0 {
		return nil, fmt.Errorf("no TLS handshake with %s: %w", address, err)
	}
	return chain, nil
}
