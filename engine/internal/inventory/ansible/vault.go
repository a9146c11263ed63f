package ansible

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

const vaultHeader = "$ANSIBLE_VAULT;"

// ErrVaulted is wrapped by the error for a value that cannot be decrypted, or that refers to one.
var ErrVaulted = errors.New("is encrypted with Ansible Vault")

// VaultAdvice is the next step after [ErrVaulted].
const VaultAdvice = "Give the password with --vault-password-file, " +
	"ANSIBLE_VAULT_PASSWORD_FILE or vault_password_file " +
	"in ansible.cfg, " +
	"or with --ask-vault-pass on a terminal."

// IsVaulted reports whether the whole of a file is encrypted.
func IsVaulted(file hcltext.File) bool { return strings.HasPrefix(file.Text, vaultHeader) }

// Decrypt returns a file as it is, or decrypted if it is vaulted. Then the values of its variables are secrets.
func (p *Project) Decrypt(file hcltext.File) (hcltext.File, hcl.Diagnostics) {
	if !IsVaulted(file) {
		return file, nil
	}
	plain, err := p.decrypt(file.Text, true)
	if err != nil {
		return file, hcltext.Error(document.Line(file.Name, 1), "Vaulted inventory",
			fmt.Sprintf("This file %v. %s", err, VaultAdvice))
	}
	p.decrypted[file.Name] = true
	return hcltext.NewFile(file.Name, plain), nil
}

// decrypt tries every password that can be had. Unless the text is needed, it asks only an operator who wants to be
// asked.
func (p *Project) decrypt(text string, needed bool) ([]byte, error) {
	v := p.Vault
	v.mu.Lock()
	defer v.mu.Unlock()
	if plain, known := v.opened[text]; known {
		return plain, nil
	}
	sealed, ok := parseEnvelope(text)
	if !ok {
		return nil, fmt.Errorf("%w, and is damaged or in an unknown format", ErrVaulted)
	}
	cause := errors.New("no vault password was given")
	for password, err := range p.vaultPasswords(cmp.Or(sealed.label, defaultLabel), needed) {
		if err != nil {
			cause = err
			continue
		}
		if plain, ok := sealed.open(password); ok {
			v.remember(text, plain, password)
			return plain, nil
		}
		cause = errors.New("the vault password does not open it")
	}
	return nil, fmt.Errorf("%w, and %w", ErrVaulted, cause)
}

func (v *Vault) remember(text string, plain []byte, password string) {
	if v.opened == nil {
		v.opened = map[string][]byte{}
	}
	v.opened[text] = plain
	if !slices.Contains(v.proven, password) {
		v.proven = append(v.proven, password)
	}
}

// envelope is a text in the vault's formats 1.1 and 1.2.
type envelope struct {
	label                 string
	salt, mac, ciphertext []byte
}

func parseEnvelope(text string) (e envelope, ok bool) {
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if !strings.HasPrefix(header, vaultHeader) || len(fields) < 3 || fields[2] != "AES256" {
		return e, false
	}
	if len(fields) > 3 {
		e.label = fields[3]
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	lines := strings.Split(string(inner), "\n")
	if err != nil || len(lines) != 3 {
		return e, false
	}
	for i, part := range []*[]byte{&e.salt, &e.mac, &e.ciphertext} {
		*part, err = hex.DecodeString(lines[i])
		if err != nil || len(*part) == 0 {
			return e, false
		}
	}
	return e, true
}

// open reports whether the password is the right one.
func (e envelope) open(password string) ([]byte, bool) {
	const iterations, keySize = 10_000, 32
	keys, err := pbkdf2.Key(sha256.New, password, e.salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, false
	}
	mac := hmac.New(sha256.New, keys[keySize:2*keySize])
	mac.Write(e.ciphertext)
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil || !hmac.Equal(mac.Sum(nil), e.mac) {
		return nil, false
	}
	padded := make([]byte, len(e.ciphertext))
	cipher.NewCTR(block, keys[2*keySize:]).XORKeyStream(padded, e.ciphertext)
	padding := padded[len(padded)-1]
	return bytes.CutSuffix(padded, bytes.Repeat([]byte{padding}, int(padding)))
}
