package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"
	"time"
)

// Keys and certificates are made afresh, so that the repository holds none.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// newCA returns a self-signed CA with the other fields of template.
func newCA(name string, key crypto.Signer, template x509.Certificate) Authority {
	template.Subject = pkix.Name{CommonName: name}
	template.IsCA = true
	template.BasicConstraintsValid = true
	template.KeyUsage = x509.KeyUsageCertSign
	return Authority{issue(Authority{&template, key}, key, template), key}
}

func issue(ca Authority, key crypto.Signer, template x509.Certificate) *x509.Certificate {
	template.NotBefore = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	template.NotAfter = template.NotBefore.AddDate(80, 0, 0)
	if template.Subject.CommonName == "" {
		template.Subject = pkix.Name{CommonName: "leaf", Organization: []string{"system:masters"}}
	}
	return must(x509.ParseCertificate(
		must(x509.CreateCertificate(rand.Reader, &template, ca.Certificate, key.Public(), ca.Key))))
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func certPEM(cert *x509.Certificate) string { return encode("CERTIFICATE", cert.Raw) }

func keyPEM(key crypto.Signer) string {
	return encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func crlf(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") }

func sans(names ...string) (parsed []SAN) {
	for _, name := range names {
		parsed = append(parsed, must(ParseSAN(name)))
	}
	return parsed
}

// explicitPEM spells out the key's curve, with b as its second coefficient.
func explicitPEM(key *ecdsa.PrivateKey, b *big.Int, pkcs8 bool) string {
	c := key.Params()
	size := (c.BitSize + 7) / 8
	p := curveParameters{Version: 1, Order: c.N}
	p.Field.Type = asn1.ObjectIdentifier{1, 2, 840, 10045, 1, 1}
	p.Field.Prime.FullBytes = must(asn1.Marshal(c.P))
	p.Curve.A = new(big.Int).Sub(c.P, big.NewInt(3)).Bytes()
	p.Curve.B = b.Bytes()
	p.Base = append(append([]byte{4}, c.Gx.FillBytes(make([]byte, size))...), c.Gy.FillBytes(make([]byte, size))...)
	params, scalar := must(asn1.Marshal(p)), must(key.Bytes())
	if pkcs8 {
		algorithm := pkix.AlgorithmIdentifier{
			Algorithm:  asn1.ObjectIdentifier{1, 2, 840, 10045, 2, 1},
			Parameters: asn1.RawValue{FullBytes: params},
		}
		return encode("PRIVATE KEY", must(asn1.Marshal([]any{0, algorithm, must(asn1.Marshal([]any{1, scalar}))})))
	}
	tagged := asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: params}
	return encode("EC PRIVATE KEY", must(asn1.Marshal([]any{1, scalar, tagged})))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}
