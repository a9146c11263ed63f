package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Encode returns a certificate as PEM.
func Encode(cert *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})
}

// Fingerprint is the SHA-256 of a certificate, in hex.
func Fingerprint(cert *x509.Certificate) string {
	return fmt.Sprintf("%x", sha256.Sum256(cert.Raw))
}

// EditBundle appends to a PEM file those of add that it lacks, and takes out those with a fingerprint in remove. It
// keeps all other bytes, and returns what it has added and removed. Certificates that Go cannot read are left alone.
func EditBundle(file []byte, add []*x509.Certificate, remove []string) (
	edited []byte, added, removed []*x509.Certificate, err error,
) {
	found, err := blocks(file, "CERTIFICATE")
	if err != nil {
		return nil, nil, nil, err
	}
	var going []block
	staying := map[string]bool{}
	for _, b := range found {
		cert, err := b.certificate()
		if err != nil {
			cert = &x509.Certificate{Raw: b.Bytes}
		}
		if slices.Contains(remove, Fingerprint(cert)) {
			going = append(going, b)
			removed = append(removed, cert)
		} else {
			staying[Fingerprint(cert)] = true
		}
	}
	edited = without(file, going)
	for _, cert := range add {
		switch {
		case slices.Contains(remove, Fingerprint(cert)):
			return nil, nil, nil, fmt.Errorf("%q is both added and removed: drop it from one list", cert.Subject)
		case staying[Fingerprint(cert)]:
			continue
		case len(bytes.TrimPrefix(edited, []byte("\uFEFF"))) > 0 && !bytes.HasSuffix(edited, []byte("\n")):
			edited = append(edited, endedAs(file, []byte("\n"))...)
		}
		edited = append(edited, endedAs(file, Encode(cert))...)
		staying[Fingerprint(cert)] = true
		added = append(added, cert)
	}
	if len(staying) == 0 && len(removed) > 0 {
		return nil, nil, nil, errors.New("no certificate would be left, so nobody would be trusted: " +
			"add the new CA first")
	}
	return edited, added, removed, nil
}

// without returns a copy of a file less some of its blocks, each with the end of its last line.
func without(file []byte, going []block) []byte {
	file = slices.Clone(file)
	for _, b := range slices.Backward(going) {
		rest := strings.TrimPrefix(strings.TrimPrefix(string(file[b.end:]), "\r"), "\n")
		file = append(file[:b.start], rest...)
	}
	return file
}

// endedAs gives the lines of text the endings that a model has.
func endedAs(model, text []byte) []byte {
	if bytes.Contains(model, []byte("\r\n")) {
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text
}
