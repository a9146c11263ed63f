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
	Path string `arg:"path,required" doc:"The certificate's file."`

	SANs    []string `out:"sans" doc:"Its names and addresses."`
	Usages  []string `out:"usages" doc:"Its extended key usages."`
	Expires string   `out:"expires" doc:"When it ends, in RFC 3339."`

	Subject     string `out:"subject" doc:"Its name."`
	Issuer      string `out:"issuer" doc:"That of its CA."`
	Fingerprint string `out:"sha256" doc:"Its fingerprint, in hex."`
}

// DataKind defines the data "certificate".
func DataKind() kind.Kind {
	return kind.Kind{
		Name:    "certificate",
		Data:    &Data{},
		Scope:   kind.WholeHost,
		Summary: "The first certificate in a file.",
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
