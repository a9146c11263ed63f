package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"slices"
	"strings"
	"testing"
)

func reissue(t *testing.T, old *x509.Certificate, c Changes, ca Authority) *x509.Certificate {
	t.Helper()
	file, err := Reissue([]byte(certPEM(old)), c, ca)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := Reissue(file, c, ca); err != nil || !bytes.Equal(again, file) {
		t.Errorf("a second reissue changed the file or failed: %v", err)
	}
	return must(Certificates(file))[0]
}

func TestReissueKeepsEverythingElse(t *testing.T) {
	name := func(tag int, text string) asn1.RawValue {
		return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, IsCompound: tag == 0, Bytes: []byte(text)}
	}
	other, uri, email := name(0, "\x06\x02\x2a\x03\xa0\x03\x0c\x01x"), name(6, "spiffe://test/a"),
		name(1, "ops@example.test")
	extensions := func(usages []asn1.ObjectIdentifier, names ...asn1.RawValue) []pkix.Extension {
		return []pkix.Extension{
			{Id: asn1.ObjectIdentifier{2, 5, 29, 17}, Critical: true, Value: must(asn1.Marshal(names))},
			{Id: asn1.ObjectIdentifier{1, 2, 3, 4}, Critical: true, Value: []byte("\x05\x00")},
			{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Critical: true, Value: must(asn1.Marshal(usages))},
		}
	}
	usages := []asn1.ObjectIdentifier{{1, 2, 9}, ServerAuth.oid()}
	ca, key := newCA("ca", newKey(), x509.Certificate{}), newKey()
	template := x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature, SignatureAlgorithm: x509.ECDSAWithSHA512}
	template.ExtraExtensions = extensions(usages, name(tagIP, "\x0a\x00\x00\x01"), other, name(tagDNS, "OLD.test"), uri,
		name(tagDNS, "Kept.test"), email)
	old := issue(ca, key, template)
	template.ExtraExtensions = extensions(append(usages, ClientAuth.oid()), other, uri, name(tagDNS, "Kept.test"),
		email, name(tagIP, "\x0a\x00\x00\x02"), name(tagDNS, "*.new.test"))
	want := issue(ca, key, template)

	got := reissue(t, old, Changes{
		AddSANs:    sans("10.0.0.2", "kept.test", "*.new.test", "10.0.0.2"),
		RemoveSANs: sans("10.0.0.1", "old.test", "never.test"),
		AddUsages:  []Usage{ClientAuth, ServerAuth, ClientAuth},
	}, ca)
	afterSerial := func(c *x509.Certificate) []byte {
		_, rest, _ := bytes.Cut(c.RawTBSCertificate, c.SerialNumber.Bytes())
		return rest
	}
	if !bytes.Equal(afterSerial(got), afterSerial(want)) || got.SerialNumber.Cmp(old.SerialNumber) == 0 {
		t.Errorf("got  %x\nwant %x, with a new serial", got.RawTBSCertificate, want.RawTBSCertificate)
	}
	if err := got.CheckSignatureFrom(ca.Certificate); err != nil {
		t.Error(err)
	}
}

func TestReissueReplacesOnlyTheLeafBlock(t *testing.T) {
	ca, key := newCA("ca", newKey(), x509.Certificate{}), newKey()
	old := issue(ca, key, x509.Certificate{DNSNames: []string{"a.test"}})
	others := certPEM(ca.Certificate) + certPEM(newCA("unrelated", newKey(), x509.Certificate{}).Certificate)
	for name, layout := range map[string]func(leaf string) string{
		"CAs appended": func(leaf string) string { return leaf + others },
		"text dump": func(leaf string) string {
			return "Certificate:\n    Data:\n        Version: 3 (0x2)\n" + leaf
		},
		"key first":        func(leaf string) string { return keyPEM(key) + leaf },
		"key last":         func(leaf string) string { return leaf + keyPEM(key) },
		"BOM and CRLF":     func(leaf string) string { return "\uFEFF" + crlf(leaf) + others },
		"no final newline": strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			file := must(Reissue([]byte(layout(certPEM(old))), Changes{AddSANs: sans("fd00::1")}, ca))
			leaf := must(Certificates(file))[0]
			if string(file) != layout(certPEM(leaf)) || !slices.Equal(SANs(leaf), []string{"a.test", "fd00::1"}) {
				t.Errorf("names %q in\n%s", SANs(leaf), file)
			}
		})
	}
}

func TestReissueAddsAndDropsTheNamesExtension(t *testing.T) {
	ca := newCA("ca", newKey(), x509.Certificate{})
	bare := issue(ca, newKey(), x509.Certificate{})
	named := reissue(t, bare, Changes{AddSANs: sans("a.test"), AddUsages: []Usage{ClientAuth}}, ca)
	if !slices.Equal(SANs(named), []string{"a.test"}) || Usages(named) != nil {
		t.Errorf("names %q, usages %q; want a.test and no limit on usage", SANs(named), Usages(named))
	}
	got := reissue(t, named, Changes{RemoveSANs: sans("a.test")}, ca)
	if !slices.EqualFunc(got.Extensions,
		bare.Extensions, sameExtension) {
		t.Errorf("extensions %v, want %v", got.Extensions, bare.Extensions)
	}
}

func TestReissueSignatureAlgorithm(t *testing.T) {
	ca := newCA("ca", must(rsa.GenerateKey(rand.Reader, 2048)), x509.Certificate{})
	for old, want := range map[x509.SignatureAlgorithm]x509.SignatureAlgorithm{
		x509.SHA384WithRSAPSS: x509.SHA384WithRSAPSS,
		x509.SHA512WithRSA:    x509.SHA512WithRSA,
		x509.SHA1WithRSA:      x509.SHA256WithRSA,
	} {
		leaf := issue(ca, newKey(), x509.Certificate{SignatureAlgorithm: old})
		if got := reissue(t, leaf, Changes{AddSANs: sans("a.test")}, ca).SignatureAlgorithm; got != want {
			t.Errorf("%v became %v, want %v", old, got, want)
		}
	}
}

func TestReissueRefusals(t *testing.T) {
	serverOnly := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	ca := newCA("ca", newKey(), x509.Certificate{PermittedDNSDomains: []string{"inside.test"}, ExtKeyUsage: serverOnly})
	file := []byte(certPEM(issue(ca, newKey(), x509.Certificate{ExtKeyUsage: serverOnly})))
	for want, c := range map[string]Changes{
		"name constraints":           {AddSANs: sans("outside.test")},
		"does not allow client_auth": {AddUsages: []Usage{ClientAuth}},
		"both added and removed":     {AddSANs: sans("a.test"), RemoveSANs: sans("A.test")},
		"empty":                      {AddSANs: []SAN{{}}},
		"unknown usage":              {AddUsages: []Usage{"email"}},
	} {
		_, err := Reissue(file, c, ca)
		wantError(t, err, want)
	}
	_, err := Reissue(file, Changes{AddSANs: sans("a.inside.test")}, newCA("ca", newKey(), x509.Certificate{}))
	wantError(t, err, "no CA certificate given signed")
}

func TestFindAuthority(t *testing.T) {
	root := newCA("root", newKey(), x509.Certificate{})
	namesake := newCA("issuing", newKey(), x509.Certificate{})
	key := newKey()
	issuing := Authority{
		issue(root, key, x509.Certificate{
			Subject:               pkix.Name{CommonName: "issuing"},
			IsCA:                  true,
			BasicConstraintsValid: true,
		}), key,
	}
	leaf := issue(issuing, newKey(), x509.Certificate{})
	chain := []*x509.Certificate{namesake.Certificate, root.Certificate, issuing.Certificate}
	keys := []crypto.Signer{namesake.Key, root.Key, key}

	if got, err := FindAuthority(leaf, chain, keys); err != nil || got != issuing {
		t.Errorf("did not find the intermediate CA: %v", err)
	}
	if _, err := FindAuthority(leaf, chain[:2], keys); !errors.Is(err, ErrNoIssuer) {
		t.Errorf("without the issuer: %v", err)
	}
	if _, err := FindAuthority(leaf, chain, keys[:2]); !errors.Is(err, ErrKeyMismatch) {
		t.Errorf("without its key: %v", err)
	}
}
