// Package cert holds the kinds that reissue certificates and check those that are served.
package cert

import (
	"cmp"
	"context"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Certificate is the step that issues a certificate, or reissues one with other names, usages, dates, key or CA.
// It is signed on the controller, and its own key is read only if Key is given.
type Certificate struct {
	Path       string      `arg:"path,required" doc:"Path of the certificate."`
	CACert     string      `arg:"ca_cert,required" doc:"Path of the CA certificate. A certificate from a different CA is refused, unless change_ca is set."`
	CAKey      string      `arg:"ca_key" doc:"Path of the CA's private key."`
	CAHost     string      `arg:"ca_host" doc:"Host that has ca_cert and ca_key, or local. By default, the step's host."`
	AddSANs    []pki.SAN   `arg:"add_sans" doc:"DNS names and IP addresses (SANs) that the certificate must have."`
	RemoveSANs []pki.SAN   `arg:"remove_sans" doc:"DNS names and IP addresses (SANs) that the certificate must not have."`
	AddUsages  []pki.Usage `arg:"add_usages" doc:"Extended key usages that the certificate must have: server_auth or client_auth."`

	Passphrase kind.Credential `arg:"ca_key_passphrase" doc:"Passphrase of the CA's private key, if the key is encrypted."`
	Command    string          `arg:"sign_command" doc:"Script that signs instead of ca_key. It runs on the controller, reads a signing request from standard input, and prints the certificate and any chain as PEM. A plan does not run it."`

	RenewWithin wait.Duration `arg:"renew_within" doc:"Renewal period: a certificate that expires within this time is renewed. It keeps its lifetime or, if that is too short, gets this time plus a year. It never outlasts its CA."`
	Key         string        `arg:"key" doc:"Path of the private key that the certificate must match. If the file does not exist, a key is generated on the controller and written there."`
	ReplaceKey  string        `arg:"replace_key_id" doc:"ID of a key to replace with a new one, if the key file contains it."`
	Like        Model         `arg:"like" doc:"Certificate to start from if path does not exist yet: an object with host, path, owner and key_owner. The new one has the same lifetime, counted from now, but never outlasts its CA."`

	ChangeCA      bool          `arg:"change_ca" doc:"Whether to sign with the first CA in ca_cert, whichever CA signed the certificate before."`
	CommonName    string        `arg:"common_name" doc:"Common name (CN) of the subject. If this and key are set, a missing certificate is issued."`
	Organizations []string      `arg:"organizations" doc:"Organizations (O) of the subject."`
	ValidFor      wait.Duration `arg:"valid_for" doc:"Lifetime of a new certificate."`
	KeyType       string        `arg:"key_type" words:"ecdsa rsa ed25519" doc:"Key type for a new certificate."`
	Owner         string        `arg:"owner" doc:"Owner of new files, as USER or USER:GROUP."`

	warnings []string
	signed   *sync.Map // the edits that Command has signed
}

// CertificateKind defines the step "certificate".
func CertificateKind() kind.Kind {
	return kind.Kind{
		Name:  "certificate",
		Step:  &Certificate{ValidFor: wait.Duration(365 * day), KeyType: "ecdsa", signed: new(sync.Map)},
		Scope: kind.Files,
		Summary: "Issues or reissues a certificate. By default, a reissue keeps the key, subject, dates and " +
			"extensions. The certificate is signed on the controller, with the CA's key or by your own command.",
		Example: `step "certificate" "name" {
  hosts    = group.app
  path     = "/etc/app/tls.crt"
  ca_cert  = "/etc/app/ca.crt"
  ca_key   = "/etc/app/ca.key"
  ca_host  = group.app[0].name
  add_sans = ["app.example.test", host.address]
}
`,
	}
}

var _ kind.Applier = (*Certificate)(nil)

// Model is a certificate on another host.
type Model struct {
	Host string `json:"host"`
	Path string `json:"path"`
	// The owners of the two new files, as chown takes them.
	Owner    string `json:"owner"`
	KeyOwner string `json:"key_owner"`
}

// Plan implements kind.Step.
func (c *Certificate) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	c.warnings = nil
	change, err := files.Plan(ctx, req, func() ([]files.Edit, error) { return c.reissue(ctx, req) })
	change.Summary = strings.Replace(change.Summary, "edit ", "reissue ", 2)
	change.Warnings = append(change.Warnings, c.warnings...)
	return change, err
}

func (c *Certificate) reissue(ctx context.Context, req kind.Request) (edits []files.Edit, err error) {
	o, err := c.order(ctx, req.Host)
	switch {
	case o == nil:
		return nil, err
	case c.Command != "":
		edits, err = c.signByCommand(ctx, req, *o)
	default:
		edits, err = c.signByKey(ctx, req.Host, *o)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reissue %s: %w", c.Path, err)
	}
	return edits, nil
}

// order returns nil if the certificate is as it must be.
func (c *Certificate) order(ctx context.Context, host kind.Reader) (*order, error) {
	changes := pki.Changes{AddSANs: c.AddSANs, RemoveSANs: c.RemoveSANs, AddUsages: c.AddUsages}
	changes.Subject = pkix.Name{CommonName: c.CommonName, Organization: c.Organizations}
	if err := changes.Validate(); err != nil {
		return nil, kind.Permanent(err)
	}
	if c.RenewWithin > 0 {
		changes.ValidUntil = time.Now().Add(time.Duration(c.RenewWithin))
	}
	file, err := host.ReadFile(ctx, c.Path)
	if err != nil {
		return nil, err
	}
	write := files.Edit{Old: file}
	model, err := c.model(ctx, host, file)
	if err != nil {
		return nil, err
	}
	if !file.Exists {
		write.Mode = &model.Mode
		write.Owner = cmp.Or(c.Like.Owner, c.Owner)
	}
	isNew := !file.Exists && c.Like.Host == ""
	changes.Afresh = !file.Exists && !isNew // its model may be about to end
	chain, err := pki.Certificates(model.Content)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", c.Path, err)
	}
	issuers, err := c.issuers(ctx, host, chain, isNew || c.ChangeCA)
	if err != nil {
		return nil, fmt.Errorf("cannot reissue %s: %w", c.Path, err)
	}
	// A command may sign with a CA below the one that is named.
	_, isBelow := pki.Issuers(chain, issuers[:min(1, len(issuers))])
	if isNew || (c.ChangeCA && (c.Command == "" || !isBelow)) {
		changes.Issuers = issuers
	}
	changes.Limit = pki.FirstEnd(issuers)
	getsDates := c.RenewWithin > 0 || changes.Afresh || changes.Issuers != nil
	if getsDates && !changes.Limit.IsZero() && changes.Limit.Before(time.Now()) {
		return nil, fmt.Errorf("cannot renew %s: its CA ended on %s, so nobody would accept it. Renew the CA first",
			c.Path, date(changes.Limit))
	}
	var edits []files.Edit
	changes.Key, edits, err = c.key(ctx, host, chain[0], isNew)
	if err != nil || (file.Exists && !changes.Needed(chain[0])) {
		return nil, err
	}
	return &order{model.Content, chain[0], changes, issuers, isNew, edits, write}, nil
}

func (c *Certificate) signByKey(ctx context.Context, host kind.Reader, o order) ([]files.Edit, error) {
	authority, err := c.authority(ctx, host, o.old, o.issuers, o.changes.Issuers != nil)
	if err != nil {
		return nil, err
	}
	o.write.Content, err = pki.Reissue(o.model, o.changes, authority)
	if err != nil {
		return nil, err
	}
	reissued, err := pki.Certificates(o.write.Content)
	if err != nil {
		return nil, err
	}
	o.write.Keys = c.describeOrder(o, reissued[0])
	return append(o.key, o.write), nil
}

// model returns the file that the certificate starts from.
func (c *Certificate) model(ctx context.Context, host kind.Reader, file kind.File) (model kind.File, err error) {
	switch {
	case file.Exists:
		return file, nil
	case c.Like.Host == "" && c.CommonName == "":
		return file, fmt.Errorf("cannot read %s on %s: %w. To issue a new certificate, give a common_name and a key",
			c.Path, host.Name(), fs.ErrNotExist)
	case c.Key == "":
		return file, kind.Permanent(errors.New("for a new certificate, give the key's file too"))
	case c.Like.Host != "":
		return files.Read(ctx, host.Other(c.Like.Host), cmp.Or(c.Like.Path, c.Path))
	}
	model.Mode = 0o644
	model.Content, err = pki.Blank(time.Duration(c.ValidFor), c.AddUsages, c.KeyType)
	return model, err
}
