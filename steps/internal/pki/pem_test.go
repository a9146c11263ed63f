package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"strings"
	"testing"
)

func TestKeyPairReadsEveryForm(t *testing.T) {
	ca := newCA("ca", newKey(), x509.Certificate{})
	ec, rsaKey := newKey(), must(rsa.GenerateKey(rand.Reader, 2048))
	p521 := must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader))
	ed := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	sec1 := encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(ec)))
	for name, tt := range map[string]struct {
		key  crypto.Signer
		file string
	}{
		"PKCS#1":              {rsaKey, encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey))},
		"PKCS#8 RSA":          {rsaKey, keyPEM(rsaKey)},
		"PKCS#8 Ed25519":      {ed, keyPEM(ed)},
		"wrong label":         {rsaKey, strings.ReplaceAll(keyPEM(rsaKey), "PRIVATE", "RSA PRIVATE")},
		"SEC1":                {ec, sec1},
		"EC PARAMETERS first": {ec, encode("EC PARAMETERS", []byte("\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07")) + sec1},
		"explicit SEC1":       {ec, explicitPEM(ec, ec.Params().B, false)},
		"explicit PKCS#8":     {p521, explicitPEM(p521, p521.Params().B, true)},
		"several keys":        {ec, keyPEM(rsaKey) + sec1 + keyPEM(ed)},
		"after a certificate": {ec, certPEM(ca.Certificate) + sec1},
		"BOM and CRLF":        {ec, "\uFEFF" + crlf(sec1)},
		"no final newline":    {ec, strings.TrimSpace(sec1)},
	} {
		t.Run(name, func(t *testing.T) {
			leaf := issue(ca, tt.key, x509.Certificate{})
			pair, err := KeyPair([]byte(certPEM(leaf)+certPEM(ca.Certificate)), []byte(tt.file))
			if err != nil {
				t.Fatal(err)
			}
			if !pair.Leaf.Equal(leaf) || len(pair.Certificate) != 2 ||
				keyOf(leaf, []crypto.Signer{pair.PrivateKey.(crypto.Signer)}) == nil {
				t.Error("the pair is not the leaf, its chain and its key")
			}
		})
	}
}

func TestKeyPairErrors(t *testing.T) {
	key := newKey()
	cert := certPEM(newCA("ca", key, x509.Certificate{}).Certificate)
	legacy := pem.EncodeToMemory(&pem.Block{
		Type:    "RSA PRIVATE KEY",
		Bytes:   []byte("secret"),
		Headers: map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00"},
	})
	for name, tt := range map[string]struct{ cert, key, want string }{
		"no certificate":       {keyPEM(key), keyPEM(key), "no PEM certificate"},
		"no key":               {cert, cert, "no PEM private key"},
		"another key":          {cert, keyPEM(newKey()), "does not match"},
		"encrypted PKCS#8":     {cert, encode("ENCRYPTED PRIVATE KEY", []byte("secret")), "is encrypted"},
		"encrypted by headers": {cert, string(legacy), "is encrypted"},
		"foreign curve":        {cert, explicitPEM(key, big.NewInt(7), false), "explicit curve parameters"},
		"explicit certificate": {encode("CERTIFICATE", []byte(primeFieldDER)), "", "explicit curve parameters"},
		"not a key": {
			cert, "\n" + encode("PRIVATE KEY", []byte("secret")), "line 2: the PRIVATE KEY block is damaged",
		},
		"leaf cut short": {cert[:100] + "\n" + cert, keyPEM(key), "line 1: the CERTIFICATE block is damaged"},
		"UTF-16":         {"\xff\xfe-\x00", "", "UTF-16"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := KeyPair([]byte(tt.cert), []byte(tt.key))
			wantError(t, err, tt.want)
			if err != nil && (strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "c2VjcmV0")) {
				t.Errorf("the error quotes the key: %v", err)
			}
		})
	}
}
