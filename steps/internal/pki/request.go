package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Draft returns a certificate as [Reissue] would make it, but with a signature that nobody accepts.
func Draft(old *x509.Certificate, c Changes) (*x509.Certificate, error) {
	exts, err := c.extensions(old)
	if err != nil {
		return nil, err
	}
	key, _, err := NewKey(KeyLike("ed25519"))
	if err != nil {
		return nil, err
	}
	want := c.identity(*old)
	want.SignatureAlgorithm = x509.UnknownSignatureAlgorithm
	return Authority{Key: key}.sign(want, exts)
}

// Request returns, as PEM, a signing request for a draft's subject, names and usages. One of keys must be the draft's.
func Request(draft *x509.Certificate, keys []crypto.Signer) ([]byte, error) {
	key := keyOf(draft, keys)
	if key == nil {
		return nil, errors.New("a signing request needs the certificate's own key, and that is not beside it. " +
			"Name its file in key")
	}
	keyUsage := asn1.ObjectIdentifier{2, 5, 29, 15}
	names := asn1.ObjectIdentifier{2, 5, 29, 17}
	usages := asn1.ObjectIdentifier{2, 5, 29, 37}
	template := &x509.CertificateRequest{RawSubject: draft.RawSubject}
	for _, ext := range draft.Extensions {
		if slices.ContainsFunc([]asn1.ObjectIdentifier{keyUsage, names, usages}, ext.Id.Equal) {
			template.ExtraExtensions = append(template.ExtraExtensions, ext)
		}
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), err
}

// Accept returns nil if a chain that someone else has signed will do in place of a draft, and is from the first of
// issuers. Its dates are the signer's to choose, as long as the changes are then made.
func (c Changes) Accept(chain []*x509.Certificate, draft *x509.Certificate, issuers []*x509.Certificate) error {
	cert := chain[0]
	options := x509.VerifyOptions{
		Roots:         x509.NewCertPool(),
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Roots.AddCert(issuers[0])
	for _, ca := range chain[1:] {
		options.Intermediates.AddCert(ca)
	}
	_, untrusted := cert.Verify(options)
	lostUsage := slices.IndexFunc([]Usage{ServerAuth, ClientAuth}, func(usage Usage) bool {
		return Allows(draft, usage) && !Allows(cert, usage)
	})
	switch {
	case KeyID(cert.PublicKey) != KeyID(draft.PublicKey):
		return errors.New("it is for another key")
	case cert.IsCA:
		return errors.New("it is that of a CA")
	case untrusted != nil:
		return fmt.Errorf("it is not valid under the CA %q: %w", issuers[0].Subject, untrusted)
	case identityOf(cert) != identityOf(draft) || c.subjectNeeded(cert):
		return fmt.Errorf("it is for %q, not %q", cert.Subject, draft.Subject)
	case !sameNames(cert, draft) || c.sansNeeded(cert):
		return fmt.Errorf("it has the names %q, not %q", SANs(cert), SANs(draft))
	case lostUsage >= 0:
		return fmt.Errorf("it has the usages %q, not %q", Usages(cert), Usages(draft))
	case c.Renews(cert):
		return errors.New("it ends within renew_within. Have it last longer, or shorten that")
	}
	return nil
}

// identityOf is the part of a subject that gives rights in etcd and Kubernetes. Signers often choose the rest.
func identityOf(cert *x509.Certificate) string {
	groups := slices.DeleteFunc(slices.Clone(cert.Subject.Organization), func(group string) bool {
		return !strings.Contains(group, ":")
	})
	slices.Sort(groups)
	return fmt.Sprintf("%q %q", cert.Subject.CommonName, groups)
}

// sameNames lets a signer repeat the common name, as several do.
func sameNames(cert, draft *x509.Certificate) bool {
	has, wanted := SANs(cert), SANs(draft)
	lacks := func(name string) bool { return !slices.Contains(has, name) }
	adds := func(name string) bool { return !slices.Contains(wanted, name) && name != draft.Subject.CommonName }
	return !slices.ContainsFunc(wanted, lacks) && !slices.ContainsFunc(has, adds)
}
