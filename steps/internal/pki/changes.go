package pki

import (
	"cmp"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Changes say how a certificate should differ.
type Changes struct {
	AddSANs, RemoveSANs []SAN
	AddUsages           []Usage
	Key                 crypto.PublicKey // to certify in place of its own, if set
	ValidUntil          time.Time        // if it ends before this, it starts afresh
	Afresh              bool             // it does so with any other change
	Limit               time.Time        // when its CA ends, which a renewal never passes; zero if unknown
	Subject             pkix.Name        // its CommonName and Organization, where those are set
	// Issuers is the CA that must have signed it, if that may be a new one, and any CAs above that.
	Issuers []*x509.Certificate
}

// Validate refuses changes that no certificate could satisfy.
func (c Changes) Validate() error {
	for _, san := range c.AddSANs {
		if san == (SAN{}) {
			return errors.New("a SAN is empty: give an IP address or a DNS name")
		}
		if slices.Contains(c.RemoveSANs, san) {
			return fmt.Errorf("SAN %q is both added and removed: drop it from one list", san)
		}
	}
	for _, usage := range c.AddUsages {
		if err := usage.UnmarshalText([]byte(usage)); err != nil {
			return err
		}
	}
	return nil
}

// Needed reports whether the certificate has yet to be changed.
func (c Changes) Needed(cert *x509.Certificate) bool {
	return c.sansNeeded(cert) || len(c.missingUsages(cert)) > 0 || c.keyNeeded(cert) || c.Renews(cert) ||
		c.subjectNeeded(cert) || c.issuerNeeded(cert)
}

func (c Changes) subjectNeeded(cert *x509.Certificate) bool {
	return (c.Subject.CommonName != "" && c.Subject.CommonName != cert.Subject.CommonName) ||
		(c.Subject.Organization != nil && !slices.Equal(slices.Sorted(slices.Values(c.Subject.Organization)),
			slices.Sorted(slices.Values(cert.Subject.Organization))))
}

func (c Changes) issuerNeeded(cert *x509.Certificate) bool {
	return len(c.Issuers) > 0 && !signed(c.Issuers[0], cert)
}

// Renews reports whether the certificate is to get new dates.
func (c Changes) Renews(cert *x509.Certificate) bool {
	return cert.NotAfter.Before(c.ValidUntil) && (c.Limit.IsZero() || cert.NotAfter.Before(c.Limit))
}

func (c Changes) keyNeeded(cert *x509.Certificate) bool {
	return c.Key != nil && KeyID(c.Key) != KeyID(cert.PublicKey)
}

// identity returns the certificate with its new key and dates. A renewed one lasts
// as long as it did before or, if it would soon be due again, a year beyond ValidUntil. It ends by Limit.
func (c Changes) identity(cert x509.Certificate) *x509.Certificate {
	const year = 365 * 24 * time.Hour
	if c.subjectNeeded(&cert) {
		cert.Subject.CommonName = cmp.Or(c.Subject.CommonName, cert.Subject.CommonName)
		if c.Subject.Organization != nil {
			cert.Subject.Organization = c.Subject.Organization
		}
		cert.RawSubject, _ = asn1.Marshal(cert.Subject.ToRDNSequence()) // any text can be
	}
	if c.issuerNeeded(&cert) {
		cert.RawIssuer = c.Issuers[0].RawSubject
		cert.SignatureAlgorithm = x509.UnknownSignatureAlgorithm
		if !c.Limit.IsZero() && cert.NotAfter.After(c.Limit) {
			cert.NotAfter = c.Limit
		}
	}
	if c.keyNeeded(&cert) {
		cert.PublicKey = c.Key
	}
	if c.Renews(&cert) || c.Afresh {
		now := time.Now().Truncate(time.Second)
		life := cert.NotAfter.Sub(cert.NotBefore)
		if now.Add(life - year/2).Before(c.ValidUntil) {
			life = time.Until(c.ValidUntil).Truncate(time.Second) + year
		}
		cert.NotBefore = now.Add(-clockSlack)
		cert.NotAfter = now.Add(life)
		if !c.Limit.IsZero() && cert.NotAfter.After(c.Limit) {
			cert.NotAfter = c.Limit
		}
	}
	return &cert
}

func (c Changes) sansNeeded(cert *x509.Certificate) bool {
	return slices.ContainsFunc(c.AddSANs, func(s SAN) bool { return !s.In(cert) }) ||
		slices.ContainsFunc(c.RemoveSANs, func(s SAN) bool { return s.In(cert) })
}

func (c Changes) missingUsages(cert *x509.Certificate) []Usage {
	var missing []Usage
	for _, usage := range c.AddUsages {
		if !Allows(cert, usage) && !slices.Contains(missing, usage) {
			missing = append(missing, usage)
		}
	}
	return missing
}

// extensions returns all the certificate's extensions with the changes made.
func (c Changes) extensions(cert *x509.Certificate) (exts []pkix.Extension, err error) {
	exts = slices.Clone(cert.Extensions)
	if c.keyNeeded(cert) { // the old key's identifier would be wrong, and a leaf needs none
		exts = slices.DeleteFunc(exts, func(e pkix.Extension) bool {
			return e.Id.Equal(asn1.ObjectIdentifier{2, 5, 29, 14})
		})
	}
	if c.issuerNeeded(cert) {
		exts = withIssuer(exts, c.Issuers[0])
	}
	if c.sansNeeded(cert) {
		exts, err = editExtension(exts, asn1.ObjectIdentifier{2, 5, 29, 17}, c.editNames)
		if err != nil {
			return nil, err
		}
	}
	for _, usage := range c.missingUsages(cert) {
		add := func(oids []asn1.ObjectIdentifier) []asn1.ObjectIdentifier { return append(oids, usage.oid()) }
		exts, err = editExtension(exts, asn1.ObjectIdentifier{2, 5, 29, 37}, add)
		if err != nil {
			return nil, err
		}
	}
	return exts, nil
}

// editNames works on raw names, so that those of other types pass through.
func (c Changes) editNames(names []asn1.RawValue) []asn1.RawValue {
	for _, san := range c.RemoveSANs {
		names = slices.DeleteFunc(names, san.is)
	}
	for _, san := range c.AddSANs {
		if !slices.ContainsFunc(names, san.is) {
			names = append(names, san.generalName())
		}
	}
	return names
}

// editExtension edits an extension that holds a sequence. It creates one that
// is missing and drops one left empty, which RFC 5280 forbids.
func editExtension[T any](
	exts []pkix.Extension, id asn1.ObjectIdentifier, edit func([]T) []T,
) (_ []pkix.Extension, err error) {
	var items []T
	i := slices.IndexFunc(exts, func(e pkix.Extension) bool { return e.Id.Equal(id) })
	if i < 0 {
		i = len(exts)
		exts = append(exts, pkix.Extension{Id: id})
	} else if _, err := asn1.Unmarshal(exts[i].Value, &items); err != nil {
		return nil, fmt.Errorf("reading extension %s: %w", id, err)
	}
	items = edit(items)
	if len(items) == 0 {
		return slices.Delete(exts, i, i+1), nil
	}
	exts[i].Value, err = asn1.Marshal(items)
	return exts, err
}
