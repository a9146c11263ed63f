package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
)

// An Authority is a CA that can sign.
type Authority struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// The two ways in which FindAuthority fails, for errors.Is.
var (
	ErrNoIssuer    = errors.New("no CA certificate given signed this certificate")
	ErrKeyMismatch = errors.New("the CA key does not match")
)

// FindAuthority returns the candidate that signed leaf, with its key.
func FindAuthority(leaf *x509.Certificate, candidates []*x509.Certificate, keys []crypto.Signer) (Authority, error) {
	i := slices.IndexFunc(candidates, func(ca *x509.Certificate) bool { return signed(ca, leaf) })
	if i < 0 {
		return Authority{}, fmt.Errorf("%w: use the certificate of its issuer, %q", ErrNoIssuer, leaf.Issuer)
	}
	key := keyOf(candidates[i], keys)
	if key == nil {
		return Authority{}, fmt.Errorf("%w %q, which signed this certificate: use that CA's key", ErrKeyMismatch,
			candidates[i].Subject)
	}
	return Authority{candidates[i], key}, nil
}

// signed avoids CheckSignatureFrom, which would not recognise the issuer of an
// old SHA-1 certificate.
func signed(ca, cert *x509.Certificate) bool {
	return ca.Subject.String() == cert.Issuer.String() &&
		ca.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}

// Reissue replaces the first certificate in a PEM file with one that has the
// changes and a new serial number, and is otherwise the same. Only SHA-1 is not
// kept, because Go programs refuse it. All other bytes of the file survive, and
// a file that needs no change is returned as it is.
func Reissue(file []byte, c Changes, ca Authority) ([]byte, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	found, err := certificateBlocks(file)
	if err != nil {
		return nil, err
	}
	leaf := found[0]
	old, err := leaf.certificate()
	if err != nil {
		return nil, err
	}
	if !c.Needed(old) {
		return file, nil
	}
	_, err = FindAuthority(old, []*x509.Certificate{ca.Certificate}, []crypto.Signer{ca.Key})
	if err != nil && !c.issuerNeeded(old) {
		return nil, err
	}
	exts, err := c.extensions(old)
	if err != nil {
		return nil, err
	}
	want := c.identity(*old)
	cert, err := ca.sign(want, exts)
	if err != nil {
		return nil, fmt.Errorf("signing the certificate: %w", err)
	}
	if c.Needed(cert) || !sameIdentity(want, cert) || !slices.EqualFunc(exts, cert.Extensions, sameExtension) ||
		!signed(ca.Certificate, cert) {
		return nil, errors.New("the certificate cannot be reissued without changing more than was asked: " +
			"replace it with the tool that made it")
	}
	if err := ca.permits(*cert, c.missingUsages(old)); err != nil {
		return nil, err
	}
	if c.issuerNeeded(old) {
		return Replace(file, cert, c.Issuers)
	}
	return Replace(file, cert, nil)
}

// Replace puts a certificate in place of the first of a file's. If issuers are given, those that are no root replace
// the others.
func Replace(file []byte, cert *x509.Certificate, issuers []*x509.Certificate) ([]byte, error) {
	found, err := certificateBlocks(file)
	if err != nil {
		return nil, err
	}
	leaf := found[0]
	text := pem.EncodeToMemory(&pem.Block{Type: leaf.Type, Bytes: cert.Raw})
	if len(issuers) > 0 {
		file = without(file, found[1:])
		for _, ca := range issuers {
			if !signed(ca, ca) {
				text = append(text, Encode(ca)...)
			}
		}
	}
	text = endedAs(file[leaf.start:leaf.end], bytes.TrimSpace(text))
	return slices.Concat(file[:leaf.start], text, file[leaf.end:]), nil
}

// sign gives crypto/x509 nothing from which it would derive an extension of
// its own, so that the certificate has exactly exts, in their order.
func (ca Authority) sign(old *x509.Certificate, exts []pkix.Extension) (*x509.Certificate, error) {
	template := &x509.Certificate{ // with no serial number, a random one is drawn
		RawSubject:      old.RawSubject,
		NotBefore:       old.NotBefore,
		NotAfter:        old.NotAfter,
		ExtraExtensions: exts,
	}
	if alg := old.SignatureAlgorithm; alg != x509.SHA1WithRSA && alg != x509.ECDSAWithSHA1 {
		template.SignatureAlgorithm = alg
	}
	der, err := x509.CreateCertificate(rand.Reader, template, &x509.Certificate{RawSubject: old.RawIssuer},
		old.PublicKey, ca.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// permits checks the CA's own constraints on names and usages. Other faults of
// the chain, such as expiry, are not made worse by reissuing.
func (ca Authority) permits(cert x509.Certificate, added []Usage) error {
	cert.UnhandledCriticalExtensions = nil
	opts := x509.VerifyOptions{Roots: x509.NewCertPool(), CurrentTime: cert.NotBefore}
	opts.Roots.AddCert(ca.Certificate)
	if ca.Certificate.NotBefore.After(cert.NotBefore) {
		opts.CurrentTime = ca.Certificate.NotBefore
	}
	opts.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageAny}
	_, err := cert.Verify(opts)
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	if ok &&
		invalid.Reason == x509.CANotAuthorizedForThisName {
		return fmt.Errorf("the name constraints of %q forbid the result (%s): choose a name that they permit",
			ca.Certificate.Subject, invalid.Detail)
	}
	for _, usage := range added {
		if !Allows(ca.Certificate, usage) {
			return fmt.Errorf("the CA %q does not allow %s, so peers would refuse it: "+
				"issue a certificate from a CA that does", ca.Certificate.Subject, usage)
		}
	}
	return nil
}

func sameIdentity(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubject, b.RawSubject) && bytes.Equal(a.RawIssuer, b.RawIssuer) &&
		KeyID(a.PublicKey) == KeyID(b.PublicKey) &&
		a.NotBefore.Equal(b.NotBefore) && a.NotAfter.Equal(b.NotAfter)
}

func sameExtension(a, b pkix.Extension) bool {
	return a.Id.Equal(b.Id) && a.Critical == b.Critical && bytes.Equal(a.Value, b.Value)
}
