package cert

import (
	"context"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Data describes the first certificate in a file.
type Data struct {
	Path string `arg:"path,required" doc:"Path of the certificate."`

	SANs    []string `out:"sans" doc:"DNS names and IP addresses (SANs) in the certificate."`
	Usages  []string `out:"usages" doc:"Extended key usages of the certificate."`
	Expires string   `out:"expires" doc:"Expiry time, in RFC 3339 format."`

	Subject     string `out:"subject" doc:"Subject of the certificate."`
	Issuer      string `out:"issuer" doc:"Issuer of the certificate: the subject of its CA."`
	Fingerprint string `out:"sha256" doc:"SHA-256 fingerprint of the certificate, in hex."`
}

// DataKind defines the data "certificate".
func DataKind() kind.Kind {
	return kind.Kind{
		Name:    "certificate",
		Data:    &Data{},
		Scope:   kind.WholeHost,
		Summary: "Reads the first certificate in a file.",
		Example: `data "certificate" "current" {
  hosts = group.app
  path  = "/etc/app/tls.crt"
}
`,
	}
}

// Read implements kind.Data.
func (d *Data) Read(ctx context.Context, req kind.Request) error {
	chain, err := dial.Certificates(ctx, req.Host, d.Path)
	if err == nil {
		d.Subject = chain[0].Subject.String()
		d.Issuer = chain[0].Issuer.String()
		d.Fingerprint = pki.Fingerprint(chain[0])
		d.SANs = pki.SANs(chain[0])
		d.Usages = pki.Usages(chain[0])
		d.Expires = chain[0].NotAfter.UTC().Format(time.RFC3339)
	}
	return err
}
