package cert

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// key returns the key to certify, and the edit that writes it if it is new.
// If a certificate does not go with its key, it is made to fit that.
func (c *Certificate) key(
	ctx context.Context, host kind.Reader, leaf *x509.Certificate, isNew bool,
) (crypto.PublicKey, []files.Edit, error) {
	if c.Key == "" {
		return nil, nil, nil
	}
	old, err := host.ReadFile(ctx, c.Key)
	if err != nil {
		return nil, nil, err
	}
	write := files.Edit{Old: old, Mode: new(uint32(0o600)), Keys: []edit.Change{{Key: "key", After: new("a new one")}}}
	if old.Exists {
		keys, err := pki.Keys(old.Content)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read %s: %w", c.Key, err)
		}
		own := slices.IndexFunc(keys, func(key crypto.Signer) bool {
			return pki.KeyID(key.Public()) == pki.KeyID(leaf.PublicKey)
		})
		if public := keys[max(own, 0)].Public(); pki.KeyID(public) != c.ReplaceKey {
			return public, nil, nil
		}
		write.Mode = nil
		write.Keys[0].Before = &c.ReplaceKey
	} else {
		write.Owner = cmp.Or(c.Like.KeyOwner, c.Owner)
	}
	if _, err := pki.Certificates(old.Content); err == nil {
		return nil, nil, kind.Permanent(
			fmt.Errorf("%s holds both a key and a certificate, so the key cannot be replaced. Split it first", c.Key))
	}
	like := leaf.PublicKey
	if isNew {
		like = pki.KeyLike(c.KeyType)
	}
	key, text, err := pki.NewKey(like)
	if err != nil {
		return nil, nil, err
	}
	write.Content = text
	return key.Public(), []files.Edit{write}, nil
}
