package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"math/big"
	"slices"
	"time"
)

// KeyLike returns what NewKey takes for "ecdsa", "rsa" or "ed25519".
func KeyLike(sort string) crypto.PublicKey {
	switch sort {
	case "rsa":
		return &rsa.PublicKey{N: big.NewInt(1)}
	case "ed25519":
		return ed25519.PublicKey{}
	}
	return &ecdsa.PublicKey{Curve: elliptic.P256()}
}

// clockSlack lets a host whose clock is behind accept a new certificate.
const clockSlack = 5 * time.Minute

func validFor(term time.Duration) *x509.Certificate {
	now := time.Now().Truncate(time.Second)
	return &x509.Certificate{NotBefore: now.Add(-clockSlack), NotAfter: now.Add(term), BasicConstraintsValid: true}
}

// Blank returns, as PEM, a certificate with no name that nobody trusts. To [Reissue] it is to issue a new one.
func Blank(term time.Duration, usages []Usage, keySort string) ([]byte, error) {
	template := validFor(term)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	if keySort == "rsa" {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	if len(usages) == 0 {
		usages = []Usage{ServerAuth, ClientAuth}
	}
	for _, usage := range usages {
		template.ExtKeyUsage = append(template.ExtKeyUsage, usage.extKeyUsage())
	}
	key, _, err := NewKey(KeyLike("ed25519"))
	if err != nil {
		return nil, err
	}
	return selfSigned(template, key)
}

// NewAuthority returns, as PEM, the certificate of a root CA for a key.
func NewAuthority(name string, term time.Duration, key crypto.Signer) ([]byte, error) {
	template := validFor(term)
	template.Subject.CommonName = name
	template.IsCA = true
	template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature
	return selfSigned(template, key)
}

func selfSigned(template *x509.Certificate, key crypto.Signer) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return Encode(&x509.Certificate{Raw: der}), err
}

// AuthorityOf returns a CA with the one of keys that is its own.
func AuthorityOf(ca *x509.Certificate, keys []crypto.Signer) (Authority, error) {
	key := keyOf(ca, keys)
	if key == nil {
		return Authority{}, fmt.Errorf("%w %q: use that CA's key", ErrKeyMismatch, ca.Subject)
	}
	return Authority{ca, key}, nil
}

// withIssuer replaces the extensions that speak of a certificate's CA.
func withIssuer(exts []pkix.Extension, ca *x509.Certificate) []pkix.Extension {
	authorityKey := asn1.ObjectIdentifier{2, 5, 29, 35}
	issuerName := asn1.ObjectIdentifier{2, 5, 29, 18}
	revocationLists := asn1.ObjectIdentifier{2, 5, 29, 31}
	authorityAccess := asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 1}
	ofIssuer := []asn1.ObjectIdentifier{authorityKey, issuerName, revocationLists, authorityAccess}
	exts = slices.DeleteFunc(exts, func(e pkix.Extension) bool { return slices.ContainsFunc(ofIssuer, e.Id.Equal) })
	if len(ca.SubjectKeyId) == 0 {
		return exts
	}
	value, _ := asn1.Marshal(struct { // bytes can always be
		ID []byte `asn1:"optional,tag:0"`
	}{ca.SubjectKeyId})
	return append(exts, pkix.Extension{Id: authorityKey, Value: value})
}
