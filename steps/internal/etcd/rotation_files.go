package etcd

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/cert"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// A RotatingHost is what a rotation changes and checks on one host.
type RotatingHost struct {
	Bundles      map[string]Trusted `json:"bundles"`      // by the CA's role and the path
	Certificates map[string]Issued  `json:"certificates"` // by path
	Ports        map[string]Port    `json:"ports"`        // of its member, under client and peer
	// Whether one of the bundles is read by the member, or by the API server, which then has to restart.
	MemberReads bool `json:"member_reads"`
	APIReads    bool `json:"api_reads"`
	// Sharers are the units of any other etcd that reads the member's bundles.
	Sharers []string `json:"sharers"`
}

// Trusted is a file that has an old CA.
type Trusted struct {
	Role string `json:"role"`
	Path string `json:"path"`
}

// Issued is a certificate from an old CA.
type Issued struct {
	Role string `json:"role"`
	Key  string `json:"key"`
	// KeyID is empty if the key cannot be replaced, because its file has a certificate too, or another needs it.
	KeyID string `json:"key_id"`
}

// A Port is one on which a member speaks TLS.
type Port struct {
	Address    string   `json:"address"`
	CertFile   string   `json:"cert_file"`
	ClientCert string   `json:"client_cert"`
	ClientKey  string   `json:"client_key"`
	NewCAs     []string `json:"new_cas"`    // the subjects of those whose clients it is to take
	OldClient  string   `json:"old_client"` // ClientCert before the rotation, as PEM, if it is to be refused after
}

// named is the files that a host's programs are known to read.
type named struct {
	keys        map[string]string // by certificate
	member, api []string          // bundles
	kubernetes  []string          // the API server's own CA and certificate
	caKeys      []string
	folders     []string
	given       []string // the folders that the user has named
}

// search finds a host's files of the old CAs.
func (r *Rotation) search(ctx context.Context, host kind.Reader) error {
	h := &RotatingHost{Bundles: map[string]Trusted{}, Certificates: map[string]Issued{}, Ports: map[string]Port{}}
	r.Hosts[host.Name()] = h
	if len(r.Authorities) == 0 && r.OtherCAs != "remove" {
		return nil
	}
	n := named{keys: map[string]string{}, given: r.Folders[host.Name()]}
	at := slices.IndexFunc(r.members, func(m *memberStatus) bool { return m.Host == host.Name() })
	if at >= 0 {
		n.addMember(r.members[at])
	}
	n.addCAKeys(r.members, host.Name())
	if err := n.addAPIServer(ctx, host); err != nil {
		return err
	}
	if err := r.refuseShared(ctx, host, n.kubernetes); err != nil {
		return err
	}
	names, err := n.candidates(ctx, host)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := r.judge(ctx, host, name, n); err != nil {
			return err
		}
	}
	for _, name := range n.caKeys {
		for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
			if _, err := r.Authorities[role].learnKey(ctx, host, name, string(r.Passphrase)); err != nil {
				return err
			}
		}
	}
	h.keepSharedKeys()
	if at < 0 {
		return nil
	}
	h.Sharers, err = r.members[at].sharers(ctx, host, n.member)
	return cmp.Or(err, r.learnPorts(ctx, r.members[at]))
}

// keepSharedKeys leaves a key that two certificates need, because only one pair can change at one moment.
func (h *RotatingHost) keepSharedKeys() {
	users := map[string]int{}
	for _, c := range h.Certificates {
		users[c.Key]++
	}
	for name, c := range h.Certificates {
		if users[c.Key] > 1 || c.Key == name {
			c.KeyID = ""
			h.Certificates[name] = c
		}
	}
}

func (n *named) addMember(m *memberStatus) {
	for file, c := range m.Certificates {
		n.keys[file] = c.Key
		n.folders = append(n.folders, path.Dir(c.CACert))
	}
	n.keys[m.ClientCert] = m.ClientKey
	n.keys[m.in.path("client-cert-file")] = m.in.path("client-key-file")
	n.member = m.trustFiles()
}

func (n *named) addCAKeys(members []*memberStatus, host string) {
	for _, m := range members {
		for _, file := range slices.Sorted(maps.Keys(m.Certificates)) {
			if c := m.Certificates[file]; c.CAHost == host && c.CAKey != "" {
				n.caKeys = withNew(n.caKeys, c.CAKey)
				n.folders = append(n.folders, path.Dir(c.CAKey))
			}
		}
	}
}

func (n *named) addAPIServer(ctx context.Context, host kind.Reader) error {
	var api APIServer
	if err := api.find(ctx, host); err != nil || len(api.Units) == 0 {
		return err
	}
	if api.Source.File == masterConfig {
		folder := path.Dir(masterConfig)
		n.api = []string{folder + "/master.etcd-ca.crt"}
		n.kubernetes = []string{folder + "/ca.crt"}
		return nil
	}
	in, err := readInstallation(ctx, host, api.Units[0], nil)
	if err != nil {
		return err
	}
	n.keys[in.path("etcd-certfile")] = in.path("etcd-keyfile")
	n.api = []string{in.path("etcd-cafile")}
	n.kubernetes = []string{in.path("client-ca-file"), in.path("tls-cert-file")}
	return nil
}

// refuseShared stops at a CA that is Kubernetes' too, whose every kubelet and pod would need the new one.
func (r *Rotation) refuseShared(ctx context.Context, host kind.Reader, names []string) error {
	for _, name := range without(names, []string{""}) {
		chain, _ := dial.Certificates(ctx, host, name) // what cannot be read is not known to be shared
		if len(chain) > 0 && (r.roleOf(chain) != "" || r.signerOf(chain) != "") {
			return kind.Permanent(fmt.Errorf("etcd shares its CA with Kubernetes, as %s shows, and that takes more "+
				"than this playbook does. Use your installer's rotation, such as: rke cert rotate --rotate-ca", name))
		}
	}
	return nil
}

// candidates lists the files that are named, and then the others in their folders that may hold certificates.
func (n *named) candidates(ctx context.Context, host kind.Reader) ([]string, error) {
	names := without(slices.Concat(slices.Sorted(maps.Keys(n.keys)), n.member, n.api), []string{""})
	folders := slices.Concat(n.folders, n.given)
	for _, name := range names {
		folders = append(folders, path.Dir(name))
	}
	var patterns []string
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		for _, ending := range []string{"crt", "pem", "cert"} {
			patterns = append(patterns, files.Literal(folder)+"/*."+ending)
		}
	}
	others, err := files.Glob(ctx, host, patterns...)
	others = slices.DeleteFunc(others, func(name string) bool {
		return strings.HasSuffix(name, "key.pem") || madeEarlier.MatchString(name)
	})
	return withNew(nil, slices.Concat(names, others)...), err
}

// signerOf returns the role of the old CA that a chain is from, or nothing.
func (r *Rotation) signerOf(chain []*x509.Certificate) string {
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		if _, found := pki.Issuers(chain, r.Authorities[role].chain[:1]); found {
			return role
		}
	}
	return ""
}

// judge takes a file for a certificate, a bundle, or none of the old CAs' business.
func (r *Rotation) judge(ctx context.Context, host kind.Reader, name string, n named) error {
	file, err := host.ReadFile(ctx, name)
	if err != nil {
		return err
	}
	chain, err := pki.Certificates(file.Content)
	if err != nil {
		return nil //nolint:nilerr // a folder holds other things too, and the member's own have been read before
	}
	if chain[0].IsCA {
		return r.judgeBundle(ctx, host, file, chain, n)
	}
	h, role := r.Hosts[host.Name()], r.signerOf(chain)
	if _, known := h.Certificates[file.Path]; known || role == "" {
		return nil
	}
	if slices.Contains(n.member, name) || slices.Contains(n.api, name) {
		return kind.Permanent(fmt.Errorf("%s is both a certificate and the list of trusted CAs. Split it first", name))
	}
	key := n.keys[name]
	if key == "" && chain[0].NotAfter.After(time.Now()) {
		key, err = cert.KeyBeside(ctx, host, name, chain[0])
	}
	if key == "" {
		r.Left = withNew(r.Left, name+" on "+host.Name())
		return err
	}
	keyFile, err := host.ReadFile(ctx, key)
	h.Certificates[file.Path] = Issued{role, keyFile.Path, pki.KeyID(chain[0].PublicKey)}
	return err
}

// judgeBundle takes a root above the old CA for a sign only in a file that is known to be etcd's or a client's.
// Elsewhere it may be there for Kubernetes' own CAs.
func (r *Rotation) judgeBundle(
	ctx context.Context, host kind.Reader, file kind.File, bundle []*x509.Certificate, n named,
) error {
	h := r.Hosts[host.Name()]
	byMember, byAPI := slices.Contains(n.member, file.Asked), slices.Contains(n.api, file.Asked)
	isNamed := byMember || byAPI || slices.ContainsFunc(n.given, func(folder string) bool {
		return path.Clean(folder) == path.Dir(file.Asked)
	})
	note := func(role string) {
		h.Bundles[role+" "+file.Path] = Trusted{role, file.Path}
		h.MemberReads = h.MemberReads || byMember
		h.APIReads = h.APIReads || byAPI
	}
	for _, ca := range bundle {
		if r.OtherCAs == "remove" && r.Others[pki.Fingerprint(ca)] != "" && (byMember || byAPI) {
			note(otherRole)
		}
		for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
			s := r.Authorities[role]
			if s.signs(ca) || (s.has(ca) && isNamed) {
				s.include([]*x509.Certificate{ca})
				note(role)
			}
			if err := s.learnKeyBeside(ctx, host, file.Asked, ca); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Succession) learnKeyBeside(ctx context.Context, host kind.Reader, bundle string, ca *x509.Certificate) error {
	if !s.signs(ca) {
		return nil
	}
	key, err := cert.KeyBeside(ctx, host, bundle, ca)
	if key != "" {
		_, err = s.learnKey(ctx, host, key, "")
	}
	return err
}

func (r *Rotation) learnPorts(ctx context.Context, m *memberStatus) error {
	ports := map[string]Port{
		clientRole: {Address: m.ClientAddress, CertFile: m.CertFile, ClientCert: m.ClientCert, ClientKey: m.ClientKey},
		peerRole: {
			Address: m.PeerAddress, CertFile: m.PeerCertFile,
			ClientCert: m.PeerClientCertFile, ClientKey: m.PeerClientKeyFile,
		},
	}
	trusted := map[string]string{clientRole: m.in.path("trusted-ca-file"), peerRole: m.PeerTrustedCAFile}
	secure := map[string]string{clientRole: m.ListenClientURL, peerRole: m.ListenPeerURL}
	for name, port := range ports {
		if port.CertFile == "" || !strings.HasPrefix(secure[name], "https:") {
			continue
		}
		if trusted[name] != "" {
			if err := r.learnTrust(ctx, m.host, &port, trusted[name]); err != nil {
				return err
			}
		}
		r.Hosts[m.Host].Ports[name] = port
	}
	return nil
}

func (r *Rotation) learnTrust(ctx context.Context, host kind.Reader, port *Port, trusted string) error {
	bundle, err := dial.Certificates(ctx, host, trusted)
	if err != nil {
		return err
	}
	for _, role := range slices.Sorted(maps.Keys(r.Authorities)) {
		if s := r.Authorities[role]; slices.ContainsFunc(bundle, s.has) {
			port.NewCAs = append(port.NewCAs, s.Subject)
		}
	}
	chain, err := dial.Certificates(ctx, host, port.ClientCert)
	if err == nil && r.signerOf(chain) != "" {
		for _, certificate := range slices.Concat(chain, r.Authorities[r.signerOf(chain)].chain) {
			port.OldClient += string(pki.Encode(certificate))
		}
	}
	return err
}
