package pki

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWhatASignerSendsBackIsChecked(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	newKey := func() crypto.Signer {
		key, _, err := NewKey(KeyLike("ecdsa"))
		check(err)
		return key
	}
	caKey, key := newKey(), newKey()
	text, err := NewAuthority("ca", time.Hour, caKey)
	check(err)
	cas, err := Certificates(text)
	check(err)
	text, err = Blank(time.Hour, nil, "ecdsa")
	check(err)
	blank, err := Certificates(text)
	check(err)
	var name SAN
	check(name.UnmarshalText([]byte("a.test")))
	changes := Changes{
		AddSANs: []SAN{name}, Key: key.Public(), Issuers: cas, Subject: pkix.Name{CommonName: "member"},
		ValidUntil: time.Now().Add(time.Minute),
	}
	draft, err := Draft(blank[0], changes)
	check(err)
	text, err = Request(draft, []crypto.Signer{newKey(), key})
	check(err)
	block, _ := pem.Decode(text)
	request, err := x509.ParseCertificateRequest(block.Bytes)
	check(err)
	check(request.CheckSignature())

	for want, spoil := range map[string]func(*x509.Certificate){
		"<nil>":            func(c *x509.Certificate) { c.DNSNames = append(c.DNSNames, "member") },
		"another key":      func(c *x509.Certificate) { c.PublicKey = newKey().Public() },
		"that of a CA":     func(c *x509.Certificate) { c.IsCA = true },
		"has expired":      func(c *x509.Certificate) { c.NotAfter = c.NotBefore },
		`for "CN=root"`:    func(c *x509.Certificate) { c.Subject.CommonName = "root" },
		"O=system:masters": func(c *x509.Certificate) { c.Subject.Organization = []string{"system:masters"} },
		"the names []":     func(c *x509.Certificate) { c.DNSNames = nil },
		"b.test":           func(c *x509.Certificate) { c.DNSNames = append(c.DNSNames, "b.test") },
		"the usages":       func(c *x509.Certificate) { c.ExtKeyUsage = draft.ExtKeyUsage[:1] },
		"renew_within":     func(c *x509.Certificate) { c.NotAfter = changes.ValidUntil.Add(-time.Second) },
	} {
		template := validFor(time.Hour)
		template.Subject = request.Subject
		template.DNSNames = request.DNSNames
		template.PublicKey = request.PublicKey
		spoil(template)
		der, err := x509.CreateCertificate(rand.Reader, template, cas[0], template.PublicKey, caKey)
		check(err)
		answer, err := x509.ParseCertificate(der)
		check(err)
		if got := fmt.Sprint(changes.Accept([]*x509.Certificate{answer}, draft, cas)); !strings.Contains(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}
