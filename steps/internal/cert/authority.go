package cert

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

func (c *Certificate) signer(host kind.Reader) kind.Reader {
	return host.Other(cmp.Or(c.CAHost, host.Name()))
}

// issuers returns the CAs above chain[0], nearest first, and refuses a certificate that is not from ca_cert.
// If the CA may change, they start with the first one there. That file counts as the signer has it. A signer that has
// only the key leaves it to the certificate's host.
func (c *Certificate) issuers(
	ctx context.Context, host kind.Reader, chain []*x509.Certificate, mayChange bool,
) ([]*x509.Certificate, error) {
	holder := c.signer(host)
	given, err := dial.Certificates(ctx, holder, c.CACert)
	if err != nil && holder.Name() != host.Name() {
		own, ownErr := dial.Certificates(ctx, host, c.CACert)
		if !errors.Is(ownErr, fs.ErrNotExist) {
			holder = host
			given = own
			err = ownErr
		}
	}
	if err != nil {
		return nil, err
	}
	if mayChange {
		if !given[0].IsCA {
			return nil, fmt.Errorf("%s starts with %q, which is no CA. Name the CA's file", c.CACert, given[0].Subject)
		}
		above, _ := pki.Issuers(given[:1], given[1:])
		return slices.Concat(given[:1], slices.DeleteFunc(above, given[0].Equal)), nil
	}
	issuers, found := pki.Issuers(chain, given)
	if !found {
		return nil, fmt.Errorf("it is not from the CA in %s on %s, but from %q. Name that CA. "+
			"To change CAs, have every peer trust both, and set change_ca = true", c.CACert, holder.Name(),
			chain[0].Issuer)
	}
	return issuers, nil
}

// authority returns the one of issuers that signed leaf or, if the CA may change, the first, with its key.
func (c *Certificate) authority(
	ctx context.Context, host kind.Reader, leaf *x509.Certificate, issuers []*x509.Certificate, mayChange bool,
) (pki.Authority, error) {
	if c.CAKey == "" {
		return pki.Authority{}, errors.New("no key of the CA that signed it is known. " +
			"Say where that key is: in the bundled playbooks, with --var ca_key_file=FILE. Or give a sign_command")
	}
	signer := c.signer(host)
	file, err := files.Read(ctx, signer, c.CAKey)
	if err != nil {
		return pki.Authority{}, err
	}
	keys, err := pki.OpenKeys(file.Content, string(c.Passphrase))
	if errors.Is(err, pki.ErrEncrypted) {
		err = fmt.Errorf("%w. Give its passphrase as ca_key_passphrase", err)
	}
	if err != nil {
		return pki.Authority{}, fmt.Errorf("cannot read %s on %s: %w", c.CAKey, signer.Name(), err)
	}
	authority, err := pki.FindAuthority(leaf, issuers, keys)
	if mayChange {
		authority, err = pki.AuthorityOf(issuers[0], keys)
	}
	if err != nil {
		return authority, fmt.Errorf("with %s, and %s on %s: %w", c.CACert, c.CAKey, signer.Name(), err)
	}
	return authority, nil
}
