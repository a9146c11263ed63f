package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

func load(stem string) (tls.Certificate, error) { return tls.LoadX509KeyPair(stem+".crt", stem+".key") }

// ensure issues a certificate unless there is one with all the names. Names that it has to spare are no reason to.
func (n node) ensure(stem, authority string, subject pkix.Name, names ...string) error {
	if old, err := load(n.path(stem)); err == nil && !slices.ContainsFunc(names, func(name string) bool {
		return old.Leaf.VerifyHostname(name) != nil
	}) {
		return nil
	}
	certificate, key, err := n.issue(authority, subject, names)
	return errors.Join(err, write(n.path(stem+".crt"), certificate), write(n.path(stem+".key"), key))
}

func (n node) issue(authority string, subject pkix.Name, names []string) (certificate, key []byte, err error) {
	ca, err := load(n.path("server/tls/" + authority))
	if err != nil {
		return nil, nil, err
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject: subject, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, ca.Leaf, private.Public(), ca.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	key, err = x509.MarshalECPrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE",
		Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}), err
}
