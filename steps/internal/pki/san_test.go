package pki

import (
	"crypto/x509"
	"encoding/asn1"
	"slices"
	"testing"
)

func TestParseSAN(t *testing.T) {
	for text, want := range map[string]string{
		"API.example.test": "api.example.test", "*.example.test": "*.example.test", "etcd_1": "etcd_1",
		"10.0.0.1": "10.0.0.1", "::ffff:10.0.0.1": "10.0.0.1", "FD00:0::1": "fd00::1",
	} {
		var san SAN
		if err := san.UnmarshalText([]byte(text)); err != nil || san.String() != want {
			t.Errorf("%q gives %q, %v; want %q", text, san, err, want)
		}
	}
	for text, want := range map[string]string{
		"": "empty", "https://api.example.test": "URL", "api.example.test:6443": "port", "[::1]:443": "port",
		"fe80::1%eth0": "zone",
		"10.0.0.256":   "neither",
		"10.0.0.0/8":   "neither",
		"[::1]":        "neither",
		"a.*.test":     "neither",
		"*":            "neither",
		"a b":          "neither",
		"a,b":          "neither",
		"a.test.":      "neither",
		"-a.test":      "neither",
		"é.test":       "neither",
	} {
		_, err := ParseSAN(text)
		wantError(t, err, want)
	}
}

func TestUsages(t *testing.T) {
	for _, tt := range []struct {
		cert   x509.Certificate
		names  []string
		client bool
	}{
		{x509.Certificate{}, nil, true},
		{x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}, []string{"any"}, true},
		{x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}, []string{"server_auth"}, false},
		{
			x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning, x509.ExtKeyUsageClientAuth}},
			[]string{"1.3.6.1.5.5.7.3.3", "client_auth"},
			true,
		},
		{x509.Certificate{UnknownExtKeyUsage: []asn1.ObjectIdentifier{{1, 2, 3}}}, []string{"1.2.3"}, false},
	} {
		if names, client := Usages(&tt.cert), Allows(&tt.cert, ClientAuth); !slices.Equal(names, tt.names) ||
			client != tt.client {
			t.Errorf("usages %q, client %v; want %q, %v", names, client, tt.names, tt.client)
		}
	}
	wantError(t, new(Usage).UnmarshalText([]byte("serverAuth")), `"server_auth"`)
}
