package etcd

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Rotation is the data on what it takes to replace the CAs that have signed the members' certificates.
type Rotation struct {
	MemberOverrides
	Folders  map[string][]string `arg:"folders" doc:"Additional directories with certificates of etcd's clients, by host."`
	KeyFile  string              `arg:"ca_key_file" doc:"Path of the old CA's private key on the controller."`
	Given    map[string]string   `arg:"new_cas" doc:"Paths of the new CA certificates on the controller, under the keys client and, if peers have their own CA, peer. If empty, new CAs are to be generated."`
	OtherCAs string              `arg:"other_cas" words:"ask keep remove" doc:"What to do with a CA that the members trust but that signed none of their certificates. With ask, such a CA is an error."`
	Again    bool                `arg:"again" doc:"Whether to replace a CA even if a rotation created it within the last day."`

	Authorities map[string]*Succession   `out:"authorities" doc:"CAs to replace, under the keys client and peer. A CA that is used for both is under client."`
	Hosts       map[string]*RotatingHost `out:"hosts" doc:"Files and ports that the rotation affects, by host."`
	Others      map[string]string        `out:"others" doc:"Subjects of the other CAs that the members trust, by fingerprint."`
	Searched    map[string][]string      `out:"searched" doc:"Value that folders had when this data was read."`
	Left        []string                 `out:"left" doc:"Certificates from the old CAs that have expired or have no key. They are not reissued."`

	members []*memberStatus
}

// A Succession is an old CA and the one that takes its place.
type Succession struct {
	Old          string   `json:"old"` // its subject
	Fingerprints []string `json:"fingerprints"`
	Keys         []OldKey `json:"keys"`

	Name    string `json:"name"` // the common name of one that is to be made
	Subject string `json:"subject"`
	KeyType string `json:"key_type"`
	Host    string `json:"host"` // which has the next two
	Cert    string `json:"cert"`
	Key     string `json:"key"`

	chain []*x509.Certificate // the old CAs above the members' certificates, nearest first
}

// An OldKey is a file with the key of an old CA.
type OldKey struct {
	Host string `json:"host"`
	Path string `json:"path"`
	Kept string `json:"kept"` // its name after the rotation

	encrypted bool
}

// RotationKind defines the data "etcd_rotation".
func RotationKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_rotation",
		Data: &Rotation{OtherCAs: "ask"},
		Summary: "Finds the CAs that signed the members' certificates, and every file that belongs to those CAs in " +
			"the directories of the members and the API servers.",
		Example: `data "etcd_rotation" "rotation" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}
`,
	}
}

const clientRole, peerRole, otherRole = "client", "peer", "other"

// Read implements kind.Data.
func (r *Rotation) Read(ctx context.Context, req kind.Request) error {
	r.Authorities = map[string]*Succession{}
	r.Hosts = map[string]*RotatingHost{}
	r.members = r.survey(ctx, req.Host)
	if err := unexaminedErrors(r.members); err != nil {
		return err
	}
	for _, m := range r.members {
		if err := r.learnAuthorities(ctx, m); err != nil {
			return fmt.Errorf("%s: %w", m.Host, err)
		}
	}
	if len(r.Authorities) == 0 {
		return kind.Permanent(errors.New("no member has a certificate from a CA, so there is none to rotate"))
	}
	all := slices.Collect(maps.Values(r.Authorities))
	if err := cmp.Or(r.chooseSuccessors(ctx, req), r.learnOthers(ctx, all)); err != nil {
		return kind.Permanent(err)
	}
	if r.KeyFile != "" {
		if err := r.learnKeyFile(ctx, req); err != nil {
			return err
		}
	}
	r.Searched = r.Folders
	hosts := slices.Concat(slices.Collect(maps.Keys(r.Overrides)), slices.Collect(maps.Keys(r.Folders)), r.CAHosts)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if err := r.search(ctx, req.Host.Other(name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return r.placeSuccessors()
}

// learnAuthorities takes in the CAs of a member's certificates.
func (r *Rotation) learnAuthorities(ctx context.Context, m *memberStatus) error {
	if m.KeepsCertificates {
		return kind.Permanent(fmt.Errorf("etcd %s does not read its certificates again. Upgrade it first", m.Version))
	}
	trusted, err := m.trustedCAs(ctx)
	if err != nil {
		return err
	}
	for _, file := range without([]string{m.CertFile, m.PeerCertFile, m.PeerClientCertFile}, []string{""}) {
		chain, err := dial.Certificates(ctx, m.host, file)
		if err != nil {
			return err
		}
		given, err := dial.Certificates(ctx, m.host, m.Certificates[file].CACert)
		if err != nil {
			return err
		}
		issuers, _ := pki.Issuers(chain, slices.Concat(given, trusted))
		role := peerRole
		if file == m.CertFile || m.CertFile == "" {
			role = clientRole
		}
		known := r.roleOf(issuers[:min(1, len(issuers))])
		switch {
		case len(issuers) == 0 || issuers[0].Equal(chain[0]):
			return kind.Permanent(fmt.Errorf("the CA of %s is not on the host. %s", file, overrideHint("ca_cert")))
		case known == "" && r.Authorities[role] != nil:
			return kind.Permanent(fmt.Errorf("%s is from %q, and the other members' are from %q. If a rotation is "+
				"half done, resume it or roll it back", file, issuers[0].Subject, r.Authorities[role].Old))
		case known == "":
			known = role
			r.Authorities[role] = &Succession{Old: issuers[0].Subject.String()}
		}
		r.Authorities[known].include(issuers)
	}
	return nil
}

func (m *memberStatus) trustFiles() []string {
	return without([]string{m.in.path("trusted-ca-file"), m.PeerTrustedCAFile}, []string{""})
}

func (m *memberStatus) trustedCAs(ctx context.Context) (all []*x509.Certificate, err error) {
	for _, file := range m.trustFiles() {
		bundle, err := dial.Certificates(ctx, m.host, file)
		if err != nil {
			return nil, err
		}
		all = append(all, bundle...)
	}
	return all, nil
}

// learnOthers finds the CAs that no rotation would take out, such as the old one of a rotation that was abandoned.
func (r *Rotation) learnOthers(ctx context.Context, own []*Succession) error {
	r.Others = map[string]string{}
	for _, m := range r.members {
		trusted, err := m.trustedCAs(ctx)
		if err != nil {
			return err
		}
		for _, ca := range trusted {
			isOld := func(s *Succession) bool { return s.has(ca) }
			if !slices.ContainsFunc(own, isOld) {
				r.Others[pki.Fingerprint(ca)] = ca.Subject.String()
			}
		}
	}
	if len(r.Others) > 0 && r.OtherCAs == "ask" {
		return fmt.Errorf("the members also trust %s, which has signed none of their certificates. Its clients would "+
			"stay valid. Decide, with --var other_cas=keep or --var other_cas=remove",
			strings.Join(slices.Sorted(maps.Values(r.Others)), " and "))
	}
	return nil
}

func (s *Succession) include(cas []*x509.Certificate) {
	for _, ca := range cas {
		if !slices.ContainsFunc(s.chain, ca.Equal) {
			s.chain = append(s.chain, ca)
			s.Fingerprints = append(s.Fingerprints, pki.Fingerprint(ca))
		}
	}
}

// has goes by the key, because a CA that was renewed with its key vouches for the same certificates.
func (s *Succession) has(ca *x509.Certificate) bool {
	return slices.ContainsFunc(s.chain, func(old *x509.Certificate) bool {
		return pki.KeyID(old.PublicKey) == pki.KeyID(ca.PublicKey)
	})
}

// signs reports whether a CA is the one that has signed the members' certificates, and not one above that.
func (s *Succession) signs(ca *x509.Certificate) bool {
	return pki.KeyID(s.chain[0].PublicKey) == pki.KeyID(ca.PublicKey)
}

// roleOf returns the role of the old CA that is among some, or nothing. A root that others share does not count.
func (r *Rotation) roleOf(cas []*x509.Certificate) string {
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		if slices.ContainsFunc(cas, r.Authorities[role].signs) {
			return role
		}
	}
	return ""
}

var generation = regexp.MustCompile(`^(.*)-generation-(\d+)$`)

// chooseSuccessors names each new CA, and drops the CAs that are new already.
func (r *Rotation) chooseSuccessors(ctx context.Context, req kind.Request) error {
	if len(r.Given) > 0 && !sameSet(slices.Collect(maps.Keys(r.Given)), slices.Collect(maps.Keys(r.Authorities))) {
		return errors.New("bring a new CA for each that the members have: new_ca_cert, and new_peer_ca_cert " +
			"only if their peers have a CA of their own")
	}
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		s := r.Authorities[role]
		var isNew bool
		var err error
		if r.Given[role] == "" {
			isNew = s.nameSuccessor() && !r.Again
		} else {
			isNew, err = s.take(ctx, req.Host.Other("local"), inFolder(req, r.Given[role]))
		}
		if err != nil {
			return err
		}
		if isNew {
			delete(r.Authorities, role)
		}
	}
	return nil
}

// nameSuccessor also reports whether a rotation has only just made the old CA.
func (s *Succession) nameSuccessor() bool {
	old := s.chain[0]
	stem, number := cmp.Or(old.Subject.CommonName, "etcd-ca"), 1
	parts := generation.FindStringSubmatch(stem)
	if parts != nil {
		stem = parts[1]
		number, _ = strconv.Atoi(parts[2]) // they are digits
	}
	s.Name = fmt.Sprintf("%s-generation-%d", stem, number+1)
	s.Subject = pkix.Name{CommonName: s.Name}.String()
	s.KeyType = strings.ToLower(old.PublicKeyAlgorithm.String())
	return parts != nil && time.Since(old.NotBefore) < 24*time.Hour
}

// take has a CA of the user's succeed, and reports whether it is the members' CA already.
func (s *Succession) take(ctx context.Context, local kind.Reader, file string) (bool, error) {
	given, err := dial.Certificates(ctx, local, file)
	if err != nil {
		return false, err
	}
	s.Host = local.Name()
	s.Cert = file
	s.Subject = given[0].Subject.String()
	_, isAbove := pki.Issuers(s.chain, given)
	switch {
	case len(given) > 1 || !given[0].IsCA:
		return false, fmt.Errorf("%s must hold one CA and nothing else, because the members will trust all that is "+
			"in it. Leave out the CAs above it", file)
	case slices.ContainsFunc(s.chain, given[0].Equal):
		s.chain = s.chain[:slices.IndexFunc(s.chain, given[0].Equal)+1] // one above it has no need to be trusted
		return true, nil
	case isAbove || s.has(given[0]):
		return false, fmt.Errorf("%s has the key of the old CA or of one above it, so the old certificates would "+
			"stay valid. Give a CA with a new key", file)
	}
	return false, nil
}

func (r *Rotation) learnKeyFile(ctx context.Context, req kind.Request) error {
	local, name := req.Host.Other("local"), inFolder(req, r.KeyFile)
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		found, err := r.Authorities[role].learnKey(ctx, local, name, string(r.Passphrase))
		if found || err != nil {
			return err
		}
	}
	if len(r.Authorities) == 0 {
		return nil
	}
	return kind.Permanent(fmt.Errorf("%s does not hold the key of the members' CA. Correct ca_key_file", name))
}

// learnKey notes a file if it has the old CA's key.
func (s *Succession) learnKey(ctx context.Context, host kind.Reader, name, passphrase string) (bool, error) {
	file, err := host.ReadFile(ctx, name)
	if err != nil {
		return false, err
	}
	keys, _ := pki.OpenKeys(file.Content, passphrase) // what cannot be opened is not known to be that key
	if _, err := pki.AuthorityOf(s.chain[0], keys); err != nil {
		return false, nil //nolint:nilerr // it is another key
	}
	if _, err := pki.Certificates(file.Content); err == nil || json.Valid(file.Content) {
		return false, kind.Permanent(fmt.Errorf("%s holds more than the CA's key, and would be replaced as a whole. "+
			"Give the key a file of its own", name))
	}
	_, locked := pki.Keys(file.Content)
	key := OldKey{host.Name(), file.Path, file.Path + ".before-" + s.Fingerprints[0][:8], locked != nil}
	if !slices.Contains(s.Keys, key) {
		s.Keys = append(s.Keys, key)
	}
	return true, nil
}

// madeEarlier matches the copy that an earlier rotation has left of its CA, for the clients outside.
var madeEarlier = regexp.MustCompile(`/new-(client|peer)-ca-[[:xdigit:]]{8}\.crt$`)

// placeSuccessors puts each CA that is to be made beside the key of the old one, so that no other host gets a key.
func (r *Rotation) placeSuccessors() error {
	const bring = "Or bring the new CA, with new_ca_cert and new_ca_key or sign_command"
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		s := r.Authorities[role]
		switch {
		case s.Host != "":
			continue
		case len(s.Keys) == 0:
			return kind.Permanent(fmt.Errorf("a new CA is kept where the old one is, and no host has the key of %q "+
				"in a usual place and unencrypted. Name it, with --var ca_key_file=FILE. %s", s.Old, bring))
		case s.Keys[0].encrypted:
			return kind.Permanent(fmt.Errorf("%s is encrypted, and a key that is made here would not be. "+
				"Decrypt it. %s", s.Keys[0].Path, bring))
		}
		stem := path.Join(path.Dir(s.Keys[0].Path), "new-"+role+"-ca-"+s.Fingerprints[0][:8])
		s.Host = s.Keys[0].Host
		s.Cert = stem + ".crt"
		s.Key = stem + ".key"
	}
	return nil
}
