package cert

import (
	"context"
	"crypto"
	"crypto/x509"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// An order is a certificate that is due to be signed.
type order struct {
	model   []byte // the file that it starts from
	old     *x509.Certificate
	changes pki.Changes
	issuers []*x509.Certificate
	isNew   bool

	key   []files.Edit // if that is new
	write files.Edit   // of the certificate, yet to get its content
}

// signByCommand returns the edits of an order that sign_command signs. A plan gets a draft in its place.
func (c *Certificate) signByCommand(ctx context.Context, req kind.Request, o order) ([]files.Edit, error) {
	// A step is planned several times before its work, and the CA is to be asked once.
	id := strings.Join([]string{req.Run, req.ID, o.write.Old.Digest()}, " ")
	if o.key == nil {
		id += pki.KeyID(o.changes.Key)
	}
	if known, ok := c.signed.Load(id); ok && !req.Planning {
		return known.([]files.Edit), nil
	}
	draft, err := pki.Draft(o.old, o.changes)
	if err != nil {
		return nil, err
	}
	keys, err := c.ownKeys(ctx, req.Host, o)
	if err != nil {
		return nil, err
	}
	request, err := pki.Request(draft, keys)
	if err != nil {
		return nil, err
	}
	chain := []*x509.Certificate{draft}
	if !req.Planning {
		chain, err = c.submit(ctx, req.Host, o, draft, request)
		if err != nil {
			return nil, err
		}
	}
	issuers := o.changes.Issuers
	if len(chain) > 1 {
		issuers = chain[1:]
	}
	o.write.Content, err = pki.Replace(o.model, chain[0], issuers)
	if err != nil {
		return nil, err
	}
	o.write.Keys = slices.DeleteFunc(c.describeOrder(o, draft), func(key edit.Change) bool { return key.Key == endKey })
	o.write.Keys = append(o.write.Keys, edit.Change{Key: "signed by", After: &c.Command})
	c.warnings = nil // they are about the dates, which the signer chooses
	edits := slices.Concat(o.key, []files.Edit{o.write})
	if !req.Planning {
		c.signed.Store(id, edits)
	}
	return edits, nil
}

// submit runs the command on the controller, and checks what it prints.
func (c *Certificate) submit(
	ctx context.Context, host kind.Reader, o order, draft *x509.Certificate, request []byte,
) ([]*x509.Certificate, error) {
	if len(o.issuers) == 0 {
		return nil, fmt.Errorf("%s has no CA to check the answer of sign_command against", c.CACert)
	}
	output, err := host.Other("local").Query(ctx, kind.Command{
		Script:   "set -e; " + c.Command,
		Authored: c.Command,
		Stdin:    request,
		Env: map[string]string{
			"CERT_HOST":   host.Name(),
			"CERT_PATH":   c.Path,
			"CERT_CN":     draft.Subject.CommonName,
			"CERT_SANS":   strings.Join(pki.SANs(draft), ","),
			"CERT_USAGES": strings.Join(pki.Usages(draft), ","),
			"CERT_CA":     o.issuers[0].Subject.CommonName,
		},
	})
	if err != nil {
		return nil, kind.Permanent(fmt.Errorf("sign_command failed: %w", err))
	}
	chain, err := pki.Certificates([]byte(output))
	if err != nil {
		return nil, kind.Permanent(fmt.Errorf("sign_command must print the certificate as PEM: %w", err))
	}
	if err := o.changes.Accept(chain, draft, o.issuers); err != nil {
		return nil, kind.Permanent(fmt.Errorf("what sign_command has printed will not do: %w. "+
			"Correct the command, or the signer's profile", err))
	}
	return chain, nil
}

// ownKeys returns keys among which is that of the certificate, if it can be found.
func (c *Certificate) ownKeys(ctx context.Context, host kind.Reader, o order) ([]crypto.Signer, error) {
	if o.key != nil {
		return pki.Keys(o.key[0].Content)
	}
	name := c.Key
	if name == "" {
		found, err := KeyBeside(ctx, host, c.Path, o.old)
		if found == "" {
			return nil, err
		}
		name = found
	}
	file, err := files.Read(ctx, host, name)
	if err != nil {
		return nil, err
	}
	return pki.Keys(file.Content)
}

// KeyBeside returns the file that has a certificate's key under one of the usual names, or nothing.
func KeyBeside(ctx context.Context, host kind.Reader, name string, certificate *x509.Certificate) (string, error) {
	stem := strings.TrimSuffix(name, path.Ext(name))
	for _, guess := range []string{stem + ".key", stem + "-key.pem", stem + ".key.pem", stem + "_key.pem", name} {
		file, err := host.ReadFile(ctx, guess)
		if err != nil {
			return "", err
		}
		keys, _ := pki.Keys(file.Content) // a guess that cannot be read is a wrong guess
		if _, err := pki.AuthorityOf(certificate, keys); err == nil {
			return guess, nil
		}
	}
	return "", nil
}
