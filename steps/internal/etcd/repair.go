package etcd

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/steps/internal/cert"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Repair is what is wrong with one certificate, as arguments for the certificate step.
type Repair struct {
	Certificate
	ReplaceKey string     `json:"replace_key_id"`
	AddSANs    []string   `json:"add_sans"`
	RemoveSANs []string   `json:"remove_sans"`
	Like       cert.Model `json:"like"`

	findings []diagnosis.Finding
}

// Repairs is the data on the certificates that need one. It needs neither a quorum nor a running etcd.
type Repairs struct {
	MemberOverrides
	RenewWithin wait.Duration `arg:"renew_within" doc:"Renewal period: a certificate that expires within this time needs renewing."`

	Repairs    map[string]map[string]Repair `out:"repairs" doc:"Arguments for certificate steps, by host and then by path."`
	Running    map[string]Member            `out:"running,volatile" doc:"Members that are running, by host."`
	PeerURLs   map[string][]string          `out:"peer_urls" doc:"Peer URLs of each member, by host."`
	Installers []string                     `out:"installers" doc:"Installers that set up the members."`
	EndingCAs  []string                     `out:"ending_cas,volatile" doc:"Description of each CA that expires within renew_within, with its expiry date."`
}

// RepairsKind defines the data "etcd_repairs".
func RepairsKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_repairs",
		Data:    &Repairs{RenewWithin: RenewalMargin},
		Summary: "Finds problems with the members' certificates. Works without a quorum.",
		Example: repairsExample,
	}
}

const repairsExample = `data "etcd_repairs" "repairs" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}
`

// RenewalMargin is how long before its end a certificate is due.
const RenewalMargin = wait.Duration(30 * 24 * time.Hour)

// Read implements kind.Data.
func (r *Repairs) Read(ctx context.Context, req kind.Request) (err error) {
	all := r.survey(ctx, req.Host)
	if err := unexaminedErrors(all); err != nil {
		return err
	}
	r.Repairs = map[string]map[string]Repair{}
	r.Running = map[string]Member{}
	r.PeerURLs = map[string][]string{}
	for _, m := range all {
		if !slices.Contains(r.Installers, m.Installer) {
			r.Installers = append(r.Installers, m.Installer)
		}
		r.PeerURLs[m.Host] = m.PeerURLs
		if m.in.stopped == nil {
			r.Running[m.Host] = m.Member
		}
		r.EndingCAs = append(r.EndingCAs, m.endingCAs(ctx, time.Duration(r.RenewWithin))...)
		r.Repairs[m.Host], err = m.repairs(ctx, all, time.Duration(r.RenewWithin))
		if err != nil {
			return fmt.Errorf("%s: %w", m.Host, err)
		}
	}
	r.EndingCAs = slices.Compact(slices.Sorted(slices.Values(r.EndingCAs)))
	return nil
}

// endingCAs describes the CAs above the member's certificates that end within margin.
func (m *memberStatus) endingCAs(ctx context.Context, margin time.Duration) (all []string) {
	for path, leaf := range m.leaves {
		given, _ := dial.Certificates(ctx, m.host, m.Certificates[path].CACert) // it may be on another host
		issuers, _ := pki.Issuers([]*x509.Certificate{leaf}, given)
		for _, ca := range issuers {
			if time.Until(ca.NotAfter) < margin {
				all = append(all, fmt.Sprintf("%q ends on %s", ca.Subject, ca.NotAfter.UTC().Format(time.DateOnly)))
			}
		}
	}
	return all
}

// inspection is one certificate being judged.
type inspection struct {
	*memberStatus
	Repair
	path   string
	leaf   *x509.Certificate
	others []*memberStatus
}

func (m *memberStatus) repairs(
	ctx context.Context, all []*memberStatus, margin time.Duration,
) (map[string]Repair, error) {
	found := map[string]Repair{}
	others := slices.DeleteFunc(slices.Clone(all), func(other *memberStatus) bool { return other == m })
	for _, path := range slices.Sorted(maps.Keys(m.leaves)) {
		i := inspection{
			memberStatus: m,
			path:         path,
			leaf:         m.leaves[path],
			others:       others,
			Repair:       Repair{Certificate: signer(m.Certificates[path], others)},
		}
		i.judgeUsages()
		i.judgeDates(margin)
		if err := errors.Join(i.judgeKey(ctx), i.judgeNames(ctx)); err != nil {
			return nil, err
		}
		if len(i.findings) > 0 {
			found[path] = i.Repair
		}
	}
	return found, nil
}

// signer borrows the CA's key from another member's host, if this one lacks it.
func signer(own Certificate, others []*memberStatus) Certificate {
	for _, other := range others {
		for _, path := range slices.Sorted(maps.Keys(other.Certificates)) {
			if c := other.Certificates[path]; own.CAKey == "" && c.Issuer == own.Issuer && c.CAKey != "" {
				own.CAKey = c.CAKey
				own.CAHost = c.CAHost
			}
		}
	}
	return own
}

func (i *inspection) find(findingKind string, warning bool, evidence, cause string) {
	i.findings = append(i.findings, diagnosis.Finding{
		Kind:     findingKind,
		Warning:  warning,
		Host:     i.Host,
		Evidence: i.path + " " + evidence,
		Cause:    cause,
	})
}

func (i *inspection) judgeUsages() {
	lacks := func(usage pki.Usage) bool { return !pki.Allows(i.leaf, usage) }
	evidence := "allows only " + strings.Join(pki.Usages(i.leaf), ", ") + "."
	switch {
	case lacks(pki.ClientAuth) && i.path == i.PeerClientCertFile:
		i.find("usage", false, evidence,
			"A member shows this certificate when it connects to a peer, which refuses it without clientAuth.")
	case lacks(pki.ServerAuth) && (i.path == i.CertFile || i.path == i.PeerCertFile):
		i.find("usage", false, evidence, "Nobody accepts a server without serverAuth.")
	case lacks(pki.ClientAuth) && i.path == i.CertFile && i.in.value("client-cert-file") == "":
		i.find("usage", true, evidence, `etcd's JSON gateway shows this certificate to etcd itself, `+
			`which logs "incompatible key usage" and fails /v3/ requests. `+
			"gRPC clients such as Kubernetes are not affected, so if they fail, look for another cause.")
	}
}

func (i *inspection) judgeDates(margin time.Duration) {
	end := i.leaf.NotAfter.UTC().Format(time.DateOnly)
	switch left := time.Until(i.leaf.NotAfter); {
	case left <= 0:
		i.find("expiry", false, "expired on "+end+".", "Open connections outlast it, and no new one is accepted.")
	case left < margin:
		i.find("expiry", true, "expires on "+end+".", "From then on no new connection is accepted.")
	}
}

func (i *inspection) judgeKey(ctx context.Context) error {
	certificate, err := i.host.ReadFile(ctx, i.path)
	key, keyErr := i.host.ReadFile(ctx, i.Key)
	if err := errors.Join(err, keyErr); err != nil {
		return err
	}
	if _, err := pki.KeyPair(certificate.Content, key.Content); err != nil {
		i.find("key-mismatch", false, fmt.Sprintf("does not go with %s: %v.", i.Key, err),
			"etcd reads the pair for each new connection, and will not start with it.")
	}
	return nil
}

func (i *inspection) lacks(name string) bool {
	return name != "" && i.leaf.VerifyHostname(name) != nil && !slices.Contains(i.AddSANs, name)
}

func (i *inspection) judgeNames(ctx context.Context) error {
	var urls []string
	if i.path == i.CertFile {
		urls = i.ClientURLs
	}
	if i.path == i.PeerCertFile {
		urls = slices.Concat(urls, i.PeerURLs)
	}
	for _, url := range urls {
		if strings.HasPrefix(url, "https:") && i.lacks(hostOf(url)) {
			i.AddSANs = append(i.AddSANs, hostOf(url))
		}
	}
	has := "has only " + strings.Join(pki.SANs(i.leaf), ", ")
	if owner := i.copiedFrom(); owner != nil {
		if !i.sharesKeyFile() {
			i.ReplaceKey = pki.KeyID(i.leaf.PublicKey)
		}
		i.RemoveSANs = slices.DeleteFunc(pki.SANs(i.leaf), func(name string) bool {
			return !owner.has(name) || i.has(name)
		})
		i.find("copied-certificate", false, fmt.Sprintf("%s, and the same key as %s.", has, owner.Host),
			fmt.Sprintf("It is a copy of %s's, as some installers make. Each member needs its own addresses, "+
				"and not those of the others.", owner.Host))
	} else if len(i.AddSANs) > 0 {
		i.find("missing-name", false, has+".", "The member is reached as "+strings.Join(i.AddSANs, ", ")+".")
	}
	if i.path != i.PeerClientCertFile || len(pki.SANs(i.leaf))+len(i.AddSANs) == 0 {
		return nil // peers take a certificate with no names from anywhere
	}
	for _, other := range i.others {
		for _, url := range other.PeerURLs {
			source, err := i.refusedSource(ctx, other, url)
			if err != nil {
				return err
			}
			if source != "" {
				i.AddSANs = append(i.AddSANs, source)
				i.find("source-address", false,
					fmt.Sprintf("%s, and the member connects to %s from %s.", has, url, source),
					"A peer hangs up unless the address that a connection comes from is in the certificate. "+
						"What its log says of DNS names is beside the point.")
			}
		}
	}
	return nil
}

// sharesKeyFile reports whether another of the member's certificates has the same key file, and would not go with a new
// key.
func (i *inspection) sharesKeyFile() bool {
	for path := range i.leaves {
		if path != i.path && i.Certificates[path].Key == i.Key {
			return true
		}
	}
	return false
}

// copiedFrom returns the member that a certificate is really for. One that is shared and fits them all is no copy.
func (i *inspection) copiedFrom() *memberStatus {
	if len(i.AddSANs) == 0 || slices.ContainsFunc(pki.SANs(i.leaf), i.has) {
		return nil
	}
	for _, other := range i.others {
		for _, theirs := range other.leaves {
			if pki.KeyID(theirs.PublicKey) == pki.KeyID(i.leaf.PublicKey) &&
				slices.ContainsFunc(pki.SANs(i.leaf), other.has) {
				return other
			}
		}
	}
	return nil
}

// refusedSource returns the address that this member connects to a peer from, if the peer would refuse it.
func (i *inspection) refusedSource(ctx context.Context, peer *memberStatus, url string) (string, error) {
	if !strings.HasPrefix(url, "https:") || peer.in.value("peer-skip-client-san-verification") == "true" ||
		peer.in.value("experimental-peer-skip-client-san-verification") == "true" {
		return "", nil
	}
	targets, err := dial.Resolve(ctx, i.host, hostOf(url))
	if err != nil || len(targets) == 0 {
		return "", err
	}
	source, err := dial.Source(ctx, i.host, targets[0])
	if err != nil || !source.IsValid() || !i.lacks(source.String()) {
		return "", err
	}
	for _, name := range without(i.leaf.DNSNames, i.RemoveSANs) {
		var there []netip.Addr
		there, err = dial.Resolve(ctx, peer.host, name)
		if err != nil || slices.Contains(there, source) {
			return "", err
		}
	}
	// A firewall may rewrite the source, so a connection that works outranks all of this. A dead URL is another fault.
	if peer.in.stopped == nil {
		if err := i.probePeer(ctx, i.host, url); err == nil || errors.Is(err, kind.ErrRefused) {
			return "", nil
		}
	}
	return source.String(), nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(some, one) })
}
