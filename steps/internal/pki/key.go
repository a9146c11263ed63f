package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
)

// primeFieldDER is the encoded OID with which explicit curve parameters name
// their field (RFC 3279, section 2.3.5).
const primeFieldDER = "\x06\x07\x2a\x86\x48\xce\x3d\x01\x01"

// parseKey goes by content rather than by the block's label, which some tools
// get wrong. It drops the parsers' errors, since they can describe key bytes.
func parseKey(b *pem.Block) (crypto.Signer, error) {
	if key, err := x509.ParsePKCS8PrivateKey(b.Bytes); err == nil {
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	if key, err := x509.ParsePKCS1PrivateKey(b.Bytes); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(b.Bytes); err == nil {
		return key, nil
	}
	if scalar, params, ok := explicitKey(b.Bytes); ok {
		return params.key(scalar)
	}
	return nil, fmt.Errorf("the %s block is damaged or of an unsupported type: use an RSA, "+
		"Ed25519 or NIST curve key in PKCS#1, PKCS#8 or SEC1 form", b.Type)
}

// curveParameters spell out a curve instead of naming it (SEC 1, section C.2).
type curveParameters struct {
	Version int
	Field   struct {
		Type  asn1.ObjectIdentifier
		Prime asn1.RawValue
	}
	Curve struct{ A, B []byte }
	Base  []byte
	Order *big.Int
}

// explicitKey takes apart a SEC1 or PKCS#8 key with explicit curve parameters,
// which crypto/x509 rejects.
func explicitKey(der []byte) (scalar []byte, params curveParameters, ok bool) {
	var pkcs8 struct {
		Version   int
		Algorithm pkix.AlgorithmIdentifier
		Key       []byte
	}
	var sec1 struct {
		Version    int
		Scalar     []byte
		Parameters asn1.RawValue `asn1:"optional,explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(der, &pkcs8); err == nil {
		der = pkcs8.Key
	}
	if _, err := asn1.Unmarshal(der, &sec1); err != nil {
		return nil, params, false
	}
	encoded := sec1.Parameters.Bytes
	if len(encoded) == 0 {
		encoded = pkcs8.Algorithm.Parameters.FullBytes
	}
	_, err := asn1.Unmarshal(encoded, &params)
	return sec1.Scalar, params, err == nil
}

func (p curveParameters) key(scalar []byte) (crypto.Signer, error) {
	for _, curve := range []elliptic.Curve{elliptic.P224(), elliptic.P256(), elliptic.P384(), elliptic.P521()} {
		if !p.describe(curve.Params()) {
			continue
		}
		size := (curve.Params().BitSize + 7) / 8
		scalar = bytes.TrimLeft(scalar, "\x00")
		padded := append(make([]byte, max(0, size-len(scalar))), scalar...)
		key, err := ecdsa.ParseRawPrivateKey(curve, padded)
		if err != nil {
			return nil, errors.New("the EC private key is damaged: restore the file from a good copy")
		}
		return key, nil
	}
	return nil, errors.New("the key has explicit curve parameters that are not those of a NIST curve: " +
		"use a key on P-256, P-384 or P-521")
}

func (p curveParameters) describe(c *elliptic.CurveParams) bool {
	is := func(b []byte, n *big.Int) bool { return new(big.Int).SetBytes(b).Cmp(n) == 0 }
	size := (c.BitSize + 7) / 8
	x := c.Gx.FillBytes(make([]byte, size))
	y := c.Gy.FillBytes(make([]byte, size))
	uncompressed := append(append([]byte{4}, x...), y...)
	compressed := append([]byte{2 + y[size-1]&1}, x...)
	return is(p.Field.Prime.Bytes, c.P) && p.Order.Cmp(c.N) == 0 &&
		is(p.Curve.A, new(big.Int).Sub(c.P, big.NewInt(3))) && is(p.Curve.B, c.B) &&
		(bytes.Equal(p.Base, uncompressed) || bytes.Equal(p.Base, compressed))
}
