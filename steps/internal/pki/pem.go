// Package pki reads PEM files as they occur on real hosts, and reissues a
// certificate with different names or usages. It does no I/O, and its errors
// never quote key material.
package pki

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A block is a PEM block and its place in a file.
type block struct {
	*pem.Block
	start, end int // from the first dash to just past the last
	line       int
}

var (
	beginLine = regexp.MustCompile(`(?m)^\x{FEFF}?(-----BEGIN ([A-Z0-9 ]+)-----)`)

	errNoCertificate = errors.New("no PEM certificate found: check that the path names a certificate, " +
		"not a key or a DER file")
)

// blocks returns the blocks whose type ends in suffix. Unlike pem.Decode it
// does not pass over a damaged one, which would make a CA look like the leaf.
func blocks(file []byte, suffix string) ([]block, error) {
	if bytes.HasPrefix(file, []byte("\xff\xfe")) || bytes.HasPrefix(file, []byte("\xfe\xff")) {
		return nil, errors.New("the file is UTF-16: convert it to UTF-8")
	}
	var found []block
	begins := beginLine.FindAllSubmatchIndex(file, -1)
	for i, m := range begins {
		kind := string(file[m[4]:m[5]])
		if !strings.HasSuffix(kind, suffix) {
			continue
		}
		b := block{start: m[2], line: 1 + bytes.Count(file[:m[2]], []byte("\n"))}
		text := file[b.start:]
		if i+1 < len(begins) {
			text = file[b.start:begins[i+1][0]]
		}
		footer := "-----END " + kind + "-----"
		b.end = b.start + bytes.Index(text, []byte(footer)) + len(footer)
		b.Block, _ = pem.Decode(text)
		if b.Block == nil {
			return nil, fmt.Errorf("line %d: the %s block is damaged or cut short: restore the file from a good copy",
				b.line, kind)
		}
		found = append(found, b)
	}
	return found, nil
}

// Certificates returns every certificate in a PEM file, in order. It is an
// error if there is none.
func Certificates(pem []byte) ([]*x509.Certificate, error) {
	found, err := certificateBlocks(pem)
	if err != nil {
		return nil, err
	}
	certs := make([]*x509.Certificate, len(found))
	for i, b := range found {
		certs[i], err = b.certificate()
		if err != nil {
			return nil, err
		}
	}
	return certs, nil
}

func certificateBlocks(file []byte) ([]block, error) {
	found, err := blocks(file, "CERTIFICATE")
	if err == nil && len(found) == 0 {
		err = errNoCertificate
	}
	return found, err
}

func (b block) certificate() (*x509.Certificate, error) {
	cert, err := x509.ParseCertificate(b.Bytes)
	switch {
	case err == nil:
		return cert, nil
	case bytes.Contains(b.Bytes, []byte(primeFieldDER)):
		return nil, fmt.Errorf("line %d: the certificate has explicit curve parameters, "+
			"which Go programs such as etcd reject: issue it again for a named curve", b.line)
	}
	return nil, fmt.Errorf("line %d: cannot read the certificate: %w", b.line, err)
}

// unwrapped returns the strings of a JSON document, a line each, and any other file as it is.
func unwrapped(file []byte) []byte {
	document := bytes.TrimPrefix(file, []byte("\uFEFF"))
	if !json.Valid(document) {
		return file
	}
	var text []byte
	for decoder := json.NewDecoder(bytes.NewReader(document)); ; {
		token, err := decoder.Token()
		if err != nil {
			return text
		}
		if value, ok := token.(string); ok {
			text = fmt.Appendln(text, value)
		}
	}
}

// Keys returns every private key in a PEM file, or in the strings of a JSON file such as
// RKE's cluster.rkestate, in order. It is an error if there is none, or if one is encrypted.
func Keys(pem []byte) ([]crypto.Signer, error) {
	return OpenKeys(pem, "")
}

// OpenKeys is [Keys] with the passphrase of those that are encrypted.
func OpenKeys(pem []byte, passphrase string) ([]crypto.Signer, error) {
	found, err := blocks(unwrapped(pem), "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errors.New("no PEM private key found: check that the path names a key, " +
			"not a certificate or a DER file")
	}
	keys := make([]crypto.Signer, len(found))
	for i, b := range found {
		keys[i], err = openKey(b.Block, passphrase)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", b.line, err)
		}
	}
	return keys, nil
}

// KeyPair is tls.X509KeyPair for every form that this package reads. The leaf
// is the first certificate, and its key may be any in keyPEM.
func KeyPair(certPEM, keyPEM []byte) (tls.Certificate, error) {
	certs, err := Certificates(certPEM)
	if err != nil {
		return tls.Certificate{}, err
	}
	keys, err := Keys(keyPEM)
	if err != nil {
		return tls.Certificate{}, err
	}
	key := keyOf(certs[0], keys)
	if key == nil {
		return tls.Certificate{}, fmt.Errorf("the key does not match the certificate %q: "+
			"check that both paths belong to one pair", certs[0].Subject)
	}
	pair := tls.Certificate{Leaf: certs[0], PrivateKey: key}
	for _, cert := range certs {
		pair.Certificate = append(pair.Certificate, cert.Raw)
	}
	return pair, nil
}

// keyOf returns the private half of the certificate's key, or nil.
func keyOf(cert *x509.Certificate, keys []crypto.Signer) crypto.Signer {
	for _, key := range keys {
		if public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool }); ok && public.Equal(cert.PublicKey) {
			return key
		}
	}
	return nil
}
