// Package cert holds the kinds that reissue certificates and check those that are served.
package cert

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Certificate is the step that issues a certificate, or reissues one with other names, usages, dates, key or CA.
// It is signed on the controller, and its own key is read only if Key is given.
type Certificate struct {
	Path       string      `arg:"path,required" doc:"The certificate's file."`
	CACert     string      `arg:"ca_cert,required" doc:"The file with the CA's certificate. A certificate from another CA is refused, unless change_ca is set."`
	CAKey      string      `arg:"ca_key,required" doc:"The file with the CA's key."`
	CAHost     string      `arg:"ca_host" doc:"The host that has those two files, or local. By default the same host."`
	AddSANs    []pki.SAN   `arg:"add_sans" doc:"Names and addresses that it must have."`
	RemoveSANs []pki.SAN   `arg:"remove_sans" doc:"Those that it must not have."`
	AddUsages  []pki.Usage `arg:"add_usages" doc:"server_auth or client_auth."`

	Passphrase kind.Credential `arg:"ca_key_passphrase" doc:"That of the CA's key, if it is encrypted."`

	RenewWithin wait.Duration `arg:"renew_within" doc:"Renews it if it ends that soon. It then lasts as long as before, or a year beyond this if that is too short, and never past its CA."`
	Key         string        `arg:"key" doc:"The file whose key it must certify. If there is none, one is made on the controller and written there."`
	ReplaceKey  string        `arg:"replace_key_id" doc:"The ID of a key that must not stay in that file."`
	Like        Model         `arg:"like" doc:"If there is no certificate yet, it starts as a copy of this one: an object with host, path, owner and key_owner."`

	ChangeCA      bool          `arg:"change_ca" doc:"Has the first CA in ca_cert sign it, whichever has signed it so far."`
	CommonName    string        `arg:"common_name" doc:"That of its subject. With this and key, one that does not exist is issued."`
	Organizations []string      `arg:"organizations" doc:"Those of its subject."`
	ValidFor      wait.Duration `arg:"valid_for" doc:"The term of a new one."`
	KeyType       string        `arg:"key_type" words:"ecdsa rsa ed25519" doc:"Of the key of a new one."`
	Owner         string        `arg:"owner" doc:"USER or USER:GROUP, of new files."`

	warnings []string
}

// CertificateKind defines the step "certificate".
func CertificateKind() kind.Kind {
	return kind.Kind{
		Name:  "certificate",
		Step:  &Certificate{ValidFor: wait.Duration(365 * day), KeyType: "ecdsa"},
		Scope: kind.Files,
		Summary: "Issues a certificate, or reissues one, by default with its key, subject, dates and extensions kept. " +
			"It is signed on the controller.",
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
	change, err := files.Plan(ctx, req, func() ([]files.Edit, error) { return c.reissue(ctx, req.Host) })
	change.Summary = strings.Replace(change.Summary, "edit ", "reissue ", 2)
	change.Warnings = append(change.Warnings, c.warnings...)
	return change, err
}

func (c *Certificate) reissue(ctx context.Context, host kind.Reader) ([]files.Edit, error) {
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
	chain, err := pki.Certificates(model.Content)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", c.Path, err)
	}
	issuers, err := c.issuers(ctx, host, chain, isNew || c.ChangeCA)
	if err != nil {
		return nil, fmt.Errorf("cannot reissue %s: %w", c.Path, err)
	}
	if isNew || c.ChangeCA {
		changes.Issuers = issuers
	}
	changes.Limit = pki.FirstEnd(issuers)
	if (c.RenewWithin > 0 || changes.Issuers != nil) && !changes.Limit.IsZero() && changes.Limit.Before(time.Now()) {
		return nil, fmt.Errorf("cannot renew %s: its CA ended on %s, so nobody would accept it. Renew the CA first",
			c.Path, date(changes.Limit))
	}
	var edits []files.Edit
	changes.Key, edits, err = c.key(ctx, host, chain[0], isNew)
	if err != nil || (file.Exists && !changes.Needed(chain[0])) {
		return nil, err
	}
	authority, err := c.authority(ctx, host, chain[0], issuers, changes.Issuers != nil)
	if err != nil {
		return nil, fmt.Errorf("cannot reissue %s: %w", c.Path, err)
	}
	write.Content, err = pki.Reissue(model.Content, changes, authority)
	if err != nil {
		return nil, fmt.Errorf("cannot reissue %s: %w", c.Path, err)
	}
	reissued, err := pki.Certificates(write.Content)
	if err != nil {
		return nil, err
	}
	if isNew {
		write.Keys = c.describeNew(reissued[0], changes)
	} else {
		write.Keys = c.describe(chain[0], reissued[0], changes)
	}
	return append(edits, write), nil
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

func (c *Certificate) describe(old, reissued *x509.Certificate, changes pki.Changes) []edit.Change {
	keys := slices.Concat(
		difference("subject", []string{old.Subject.String()}, []string{reissued.Subject.String()}),
		difference("SANs", pki.SANs(old), pki.SANs(reissued)),
		difference("usages", pki.Usages(old), pki.Usages(reissued)),
	)
	if _, same := pki.Issuers([]*x509.Certificate{old}, changes.Issuers); changes.Issuers != nil && !same {
		keys = append(keys, difference("CA", []string{old.Issuer.String()}, []string{"the one in " + c.CACert})...)
	}
	if !old.NotAfter.Equal(reissued.NotAfter) {
		keys = append(keys, c.renewal(old, reissued, changes)...)
	}
	if id := pki.KeyID(old.PublicKey); id != pki.KeyID(reissued.PublicKey) {
		keys = append(keys, difference("key", []string{id}, []string{"the one in " + c.Key})...)
	}
	return keys
}

func (c *Certificate) describeNew(issued *x509.Certificate, changes pki.Changes) []edit.Change {
	end := days(c.ValidFor) + " from now"
	if issued.NotAfter.Equal(changes.Limit) {
		end = "when its CA ends"
	}
	return []edit.Change{
		{Key: "subject", After: new(issued.Subject.String())},
		{Key: "SANs", After: new(strings.Join(pki.SANs(issued), ", "))},
		{Key: "usages", After: new(strings.Join(pki.Usages(issued), ", "))},
		{Key: "CA", After: new("the one in " + c.CACert)},
		{Key: "valid until", After: &end},
	}
}

const day = 24 * time.Hour

func days(term wait.Duration) string {
	return fmt.Sprintf("%.4g days", float64(term)/float64(day))
}

// renewal describes the new end. One that moves with the clock is in words, so that the same state gives the same plan.
func (c *Certificate) renewal(old, renewed *x509.Certificate, changes pki.Changes) []edit.Change {
	end := "a full term from now"
	term := renewed.NotAfter.Sub(renewed.NotBefore).Round(day)
	oldTerm := old.NotAfter.Sub(old.NotBefore).Round(day)
	switch {
	case renewed.NotAfter.Equal(changes.Limit):
		end = date(changes.Limit) + ", when its CA ends"
		c.warnings = []string{
			fmt.Sprintf("the CA of %s ends on %s, and the certificate cannot last longer. Renew the CA", c.Path,
				date(changes.Limit)),
		}
	case term > oldTerm+day:
		c.warnings = []string{fmt.Sprintf("%s had a term of %d days, and would soon be due again. "+
			"The new one has %d, until %s",
			c.Path, oldTerm/day, term/day, date(renewed.NotAfter))}
	}
	return difference("valid until", []string{date(old.NotAfter)}, []string{end})
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func difference(key string, before, after []string) []edit.Change {
	if slices.Equal(before, after) {
		return nil
	}
	return []edit.Change{{Key: key, Before: new(strings.Join(before, ", ")), After: new(strings.Join(after, ", "))}}
}
