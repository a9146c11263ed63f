package etcd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Certificate says what it takes to reissue one of a member's certificates.
type Certificate struct {
	Issuer string   `json:"issuer"` // the same for all that one CA key signed
	SANs   []string `json:"sans"`
	Key    string   `json:"key"` // the file of its own
	CACert string   `json:"ca_cert"`
	CAKey  string   `json:"ca_key"`  // empty if the host does not have it
	CAHost string   `json:"ca_host"` // where CAKey is
	// LockedKey says where an encrypted key was found that the passphrase, if any, does not open.
	LockedKey string `json:"locked_key,omitempty"`
}

// keySearch is where else to look for a CA's key, and how to open it.
type keySearch struct {
	hosts      []string
	passphrase string
}

// certificates finds the CA of each of the member's certificates.
func (in *installation) certificates(
	ctx context.Context, host kind.Reader, search keySearch,
) (map[string]Certificate, error) {
	all := map[string]Certificate{}
	for _, setting := range []string{"cert-file", "peer-cert-file", "peer-client-cert-file"} {
		file := in.path(setting)
		if _, done := all[file]; done || file == "" {
			continue
		}
		chain, err := dial.Certificates(ctx, host, file)
		if err != nil {
			return nil, err
		}
		given := func(key string) string {
			if strings.HasPrefix(setting, "peer-") {
				return cmp.Or(in.override["peer_"+key], in.override[key])
			}
			return in.override[key]
		}
		found := Certificate{
			SANs:   pki.SANs(chain[0]),
			Key:    in.path(strings.Replace(setting, "cert-", "key-", 1)),
			CACert: given("ca_cert"),
			CAKey:  given("ca_key"),
			CAHost: cmp.Or(given("ca_host"), host.Name()),
		}
		if err := found.complete(ctx, host, search, file, chain[0], in.path("trusted-ca-file"),
			in.path("peer-trusted-ca-file")); err != nil {
			return nil, err
		}
		all[file] = found
	}
	return all, nil
}

// complete looks for what was not given, in the places where installers put it.
// Only a certificate that signed leaf, and a key that matches, will do.
func (c *Certificate) complete(
	ctx context.Context, host kind.Reader, search keySearch, file string, leaf *x509.Certificate, trusted ...string,
) error {
	dir := path.Dir(file)
	candidates, err := existing(ctx, host,
		slices.Concat([]string{c.CACert}, trusted, []string{dir + "/ca.crt", dir + "/ca.pem", file}))
	if err != nil {
		return err
	}
	var issuer *x509.Certificate
	for _, candidate := range candidates {
		bundle, _ := dial.Certificates(ctx, host, candidate) // a guess that cannot be read is a wrong guess
		i := slices.IndexFunc(bundle, func(ca *x509.Certificate) bool {
			return leaf.CheckSignatureFrom(ca) == nil
		})
		if i >= 0 {
			issuer = bundle[i]
			c.CACert = cmp.Or(c.CACert, candidate)
			break
		}
	}
	c.Issuer = fmt.Sprintf("%x", sha256.Sum256(slices.Concat(leaf.RawIssuer, leaf.AuthorityKeyId)))[:16]
	c.CACert = cmp.Or(c.CACert, file)
	if issuer == nil || c.CAKey != "" {
		return nil
	}

	stem := strings.TrimSuffix(c.CACert, path.Ext(c.CACert))
	guesses := []string{stem + ".key", stem + "-key.pem", stem + ".key.pem", stem + "_key.pem"}
	for _, dir := range []string{path.Dir(c.CACert), dir} {
		guesses = append(guesses, dir+"/ca.key", dir+"/ca-key.pem", dir+"/ca/ca.key", dir+"/private/ca.key")
	}
	for _, name := range append([]string{host.Name()}, without(search.hosts, []string{host.Name()})...) {
		// Another host that is down must not keep a member from being looked at.
		err := c.findKey(ctx, host.Other(name), guesses, search.passphrase, leaf, issuer)
		if c.CAKey != "" || (err != nil && name == host.Name()) {
			return err
		}
	}
	return nil
}

// findKey takes the first of paths that holds the issuer's key, if any.
func (c *Certificate) findKey(
	ctx context.Context, host kind.Reader, paths []string, passphrase string, leaf, issuer *x509.Certificate,
) error {
	candidates, err := existing(ctx, host, paths)
	for _, candidate := range candidates {
		file, err := host.ReadFile(ctx, candidate)
		if err != nil {
			return err
		}
		keys, err := pki.OpenKeys(file.Content, passphrase)
		if errors.Is(err, pki.ErrEncrypted) || errors.Is(err, pki.ErrPassphrase) {
			c.LockedKey = cmp.Or(c.LockedKey, candidate+" on "+host.Name())
		}
		if _, err := pki.FindAuthority(leaf, []*x509.Certificate{issuer}, keys); err == nil {
			c.CAKey, c.CAHost = candidate, host.Name()
			return nil
		}
	}
	return err
}

// existing returns those of paths that are readable files.
func existing(ctx context.Context, host kind.Reader, paths []string) ([]string, error) {
	output, err := host.Query(ctx, kind.Command{
		Tidy:   true,
		Script: `while IFS= read -r file; do if [ -f "$file" ] && [ -r "$file" ]; then printf '%s\n' "$file"; fi; done`,
		Stdin:  []byte(strings.Join(paths, "\n") + "\n"),
	})
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}

// clientIdentity picks a certificate on the host that the client port will accept.
func (in *installation) clientIdentity(ctx context.Context, host kind.Reader) (certificate, key string, err error) {
	trusted := in.path("trusted-ca-file")
	if given := in.override["client_cert"]; given != "" || trusted == "" {
		return given, in.override["client_key"], nil
	}
	roots, err := dial.Certificates(ctx, host, trusted)
	if err != nil {
		return "", "", err
	}
	for _, pair := range [][2]string{
		{in.onHost(in.env["ETCDCTL_CERT"]), in.onHost(in.env["ETCDCTL_KEY"])},
		{in.path("cert-file"), in.path("key-file")},
		{in.path("client-cert-file"), in.path("client-key-file")},
		{in.path("peer-cert-file"), in.path("peer-key-file")},
	} {
		if pair[0] == "" {
			continue
		}
		var chain []*x509.Certificate
		chain, err = dial.Certificates(ctx, host, pair[0])
		if err != nil {
			continue
		}
		options := x509.VerifyOptions{
			Roots:         dial.Pool(roots),
			Intermediates: dial.Pool(chain[1:]),
			KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		}
		if _, err = chain[0].Verify(options); err == nil {
			return pair[0], pair[1], nil
		}
	}
	return "", "", fmt.Errorf("the client port will accept none of etcd's own certificates (%w), "+
		"so another is needed. %s, and likewise client_key", err, overrideHint("client_cert"))
}
