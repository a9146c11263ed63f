package pki

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/youmark/pkcs8"
)

// The errors of a key that cannot be decrypted.
var (
	ErrEncrypted  = errors.New("the private key is encrypted")
	ErrPassphrase = errors.New("the passphrase does not open the private key, or its cipher is not supported: " +
		"check the passphrase, or convert the key with `openssl pkcs8 -topk8 -v2 aes-256-cbc`")
)

// openKey is parseKey for a block that may be encrypted, as PKCS#8 or in OpenSSL's older way.
func openKey(b *pem.Block, passphrase string) (crypto.Signer, error) {
	older := strings.Contains(b.Headers["Proc-Type"], "ENCRYPTED")
	switch {
	case !older && b.Type != "ENCRYPTED PRIVATE KEY":
		return parseKey(b)
	case passphrase == "":
		return nil, ErrEncrypted
	case older:
		plain, _ := x509.DecryptPEMBlock(b, []byte(passphrase)) //nolint:staticcheck // such keys exist
		if key, err := parseKey(&pem.Block{Bytes: plain}); err == nil {
			return key, nil
		}
	default:
		key, _ := pkcs8.ParsePKCS8PrivateKey(b.Bytes, []byte(passphrase))
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	return nil, ErrPassphrase
}
