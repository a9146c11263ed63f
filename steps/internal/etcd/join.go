package etcd

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/cert"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Join is the data that works out how hosts can join a cluster. Each is modelled on one of its members.
type Join struct {
	MemberOverrides
	Joining map[string]netip.Addr `arg:"joining,required" doc:"IP address of each joining member, by host."`

	Members   map[string]Member        `out:"members,volatile" doc:"Members of the cluster after the join, by host."`
	IDs       map[string]string        `out:"ids" doc:"IDs of the current members, by host."`
	Dead      []string                 `out:"dead" doc:"Lost hosts that have a member. They appear in members, but not in ids."`
	Model     string                   `out:"model" doc:"Host of the member that joining members are copied from."`
	Opening   map[string][]string      `out:"opening" doc:"URLs that the model member needs first, by setting, if it is the only member and is registered only on loopback."`
	Installer string                   `out:"installer" doc:"Installer that set up the model member."`
	Hosts     map[string]JoinCandidate `out:"hosts" doc:"URLs and certificates of each host, including hosts that have left the cluster."`
}

// JoinKind defines the data "etcd_join".
func JoinKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_join",
		Data:    &Join{},
		Summary: "Works out what a cluster will look like after new hosts have joined it.",
		Example: joinExample,
	}
}

const joinExample = `data "etcd_join" "join" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
  joining   = { for h in group.joining : h.name => h.vars.private_ip }
}
`

// JoinCandidate is what a join needs to know of one host.
type JoinCandidate struct {
	Name      string   `json:"name"`
	Unit      string   `json:"unit"`
	DataDir   string   `json:"data_dir"`
	PeerURL   string   `json:"peer_url"`
	PeerURLs  []string `json:"peer_urls"` // that one, and any others
	ClientURL string   `json:"client_url"`
	ReachedAt []string `json:"reached_at"` // all its client URLs
	// Renames holds a joiner's names for the model's files that are named after their host.
	Renames map[string]string `json:"renames"`
	// Certificates are those to reissue or, for a joiner, to make. By path.
	Certificates map[string]Repair `json:"certificates"`
}

// Read implements kind.Data.
func (j *Join) Read(ctx context.Context, req kind.Request) error {
	all := j.survey(ctx, req.Host)
	if err := unexaminedErrors(all); err != nil {
		return err
	}
	j.Members = map[string]Member{}
	j.IDs = map[string]string{}
	j.Hosts = map[string]JoinCandidate{}
	var present []*memberStatus
	for _, m := range all {
		if _, joins := j.Joining[m.Host]; joins {
			return fmt.Errorf("%s is both a member and joining. Take it out of one group", m.Host)
		}
		j.Hosts[m.Host] = JoinCandidate{
			Name:      m.Name,
			Unit:      m.Unit,
			DataDir:   m.in.path("data-dir"),
			PeerURL:   cmp.Or(m.PeerURLs...),
			PeerURLs:  m.PeerURLs,
			ClientURL: securest(m.ClientURLs),
			ReachedAt: slices.Concat(m.ClientURLs, m.ListenClientURLs), Certificates: map[string]Repair{},
		}
		if m.in.stopped == nil && !m.registered {
			return fmt.Errorf("the etcd that runs on %s is not a member of the others' cluster. "+
				"Check the host's address in the inventory", m.Host)
		}
		if m.registered {
			if err := cmp.Or(m.in.stopped, m.noAnswer); err != nil {
				return fmt.Errorf("the member on %s is unwell: %w. migrate doctor says more. "+
					"To remove it as dead, put it in the group leaving, and add --lost %[1]s", m.Host, err)
			}
			present = append(present, m)
			j.Members[m.Host] = m.Member
			j.IDs[m.Host] = m.ID
		}
	}
	if len(present) == 0 {
		return errors.New("no host in the group etcd is a running member. " +
			"If all were replaced, put their successors in that group")
	}
	model := present[0]
	j.Model = model.Host
	j.Installer = model.Installer
	if model.in.path("data-dir") == "" || model.in.value("wal-dir") != "" {
		return fmt.Errorf("a joiner is set up as %s is, which needs data-dir to be set there, and wal-dir not to be. "+
			"Set it up so, or join by hand with: etcdctl member add --learner", model.Host)
	}
	if err := j.findDead(ctx, req.Host, all, model); err != nil {
		return err
	}
	if err := j.open(ctx, model); err != nil {
		return err
	}
	for _, host := range slices.Sorted(maps.Keys(j.Joining)) {
		if err := j.plan(ctx, req.Host.Other(host), model, present); err != nil {
			return fmt.Errorf("%s: %w", host, err)
		}
	}
	return nil
}

// open gives a member that its cluster knows only on loopback, as by default, the address that faces the first joiner.
func (j *Join) open(ctx context.Context, model *memberStatus) error {
	own := j.Hosts[model.Host]
	registered, _ := parseEndpoint(own.PeerURL)
	if len(j.Joining) == 0 || !isLocalhost(registered.address.Addr()) {
		return nil
	}
	first := j.Joining[slices.Min(slices.Collect(maps.Keys(j.Joining)))]
	address, err := sourceToward(ctx, model.host, atIP(own.PeerURL, first.String()))
	if err != nil {
		return err
	}
	own.PeerURL = atIP(model.ListenPeerURL, address)
	own.PeerURLs = []string{own.PeerURL}
	j.Hosts[model.Host] = own
	missing := missingListeners(model.ListenPeerURLs, model.ListenPeerURLs, own.PeerURLs)
	j.Opening = map[string][]string{peerListeners: missing}
	return nil
}

// findDead adds the lost hosts. If one comes back, its etcd is taken to be set up as the model's is.
func (j *Join) findDead(ctx context.Context, from kind.Reader, all []*memberStatus, model *memberStatus) error {
	j.Dead = []string{}
	lost := j.lost(from)
	listed, _ := listMembers(ctx, []*memberStatus{model})
	dead, _ := placeOnLost(slices.DeleteFunc(unplaced(listed, all), j.isJoiner), lost) // the checks refuse the rest
	for _, host := range lost {
		if _, joins := j.Joining[host]; joins {
			return fmt.Errorf("%s is both lost and joining. Remove it first, and join it in a run of its own", host)
		}
		member, isMember := dead[host]
		if isMember && !member.isNamedAfter(host) && member.listens(ctx, model.host) {
			return fmt.Errorf("the member %s runs, and nothing shows that it is on %s. "+
				"Add its host to the group etcd, or stop it if it is the one to remove", member, host)
		}
		j.Hosts[host] = JoinCandidate{
			Name:         member.Name,
			Unit:         model.Unit,
			DataDir:      model.in.path("data-dir"),
			PeerURL:      cmp.Or(member.PeerURLs...),
			ClientURL:    securest(member.ClientURLs),
			ReachedAt:    slices.DeleteFunc(append([]string{}, member.ClientURLs...), j.leadsToJoiner),
			Certificates: map[string]Repair{},
		}
		if isMember {
			j.Dead = append(j.Dead, host)
			j.Members[host] = Member{Host: host, Name: member.Name, ID: hexID(member.ID), ClusterID: model.ClusterID}
		}
	}
	return nil
}

// isJoiner tells a joiner from a dead member whose address it has. One that has never run has no name.
func (j *Join) isJoiner(member listedMember) bool {
	named := member.Name == "" || slices.ContainsFunc(slices.Collect(maps.Keys(j.Joining)), member.isNamedAfter)
	return named && slices.ContainsFunc(member.PeerURLs, j.leadsToJoiner)
}

func (j *Join) leadsToJoiner(url string) bool {
	e, _ := parseEndpoint(url)
	return slices.Contains(slices.Collect(maps.Values(j.Joining)), e.address.Addr())
}

func (j *Join) isDead(id uint64) bool {
	return slices.ContainsFunc(j.Dead, func(host string) bool { return j.Members[host].ID == hexID(id) })
}

// movedTo returns TCP listeners at another address. Those on loopback stay there.
func movedTo(address netip.Addr, listeners []string) (moved []string) {
	for _, listener := range listeners {
		switch e, isTCP := parseEndpoint(listener); {
		case isLocalhost(e.address.Addr()):
			moved = withNew(moved, listener)
		case isTCP:
			moved = withNew(moved, atIP(listener, address.String()))
		}
	}
	return moved
}

func (j *Join) plan(ctx context.Context, host kind.Reader, model *memberStatus, present []*memberStatus) error {
	address, m := j.Joining[host.Name()], model.Member
	m.Host = host.Name()
	m.Name = host.Name()
	m.ID = ""
	m.ClientCert = m.CertFile
	m.ClientKey = model.in.path("key-file")
	renames := map[string]string{}
	rename := func(file string) string {
		dir, name := path.Split(file)
		if own := model.renamed(name, host.Name(), address); own != name {
			renames[name], name = own, own
		}
		return dir + name
	}
	for _, file := range []*string{
		&m.CertFile, &m.ClientCert, &m.ClientKey, &m.PeerCertFile, &m.PeerClientCertFile, &m.PeerClientKeyFile,
	} {
		*file = rename(*file)
	}
	if err := model.inheritRoot(ctx, host, &m); err != nil {
		return err
	}
	if strings.HasSuffix(model.Name, "-"+model.Host) {
		m.Name = strings.TrimSuffix(model.Name, model.Host) + m.Host // as RKE names them
	}
	m.ListenPeerURL = atIP(m.ListenPeerURL, address.String())
	m.ListenClientURL = atIP(m.ListenClientURL, address.String())
	m.PeerURL = m.ListenPeerURL
	m.ListenPeerURLs = []string{m.ListenPeerURL}
	m.ListenClientURLs = movedTo(address, append(slices.Clone(m.ListenClientURLs), m.ListenClientURL))
	for _, listed := range model.memberList {
		if j.isDead(listed.ID) {
			continue
		}
		if slices.Contains(listed.PeerURLs, m.PeerURL) && !listed.IsLearner {
			m.ID = hexID(listed.ID)
			m.Name = listed.Name
			j.IDs[m.Host] = hexID(listed.ID)
		} else if listed.Name == m.Name {
			return fmt.Errorf("the cluster has another member named %s. Give the host another name in the inventory",
				m.Name)
		}
	}
	own := JoinCandidate{
		Name:         m.Name,
		Unit:         m.Unit,
		DataDir:      model.in.path("data-dir"),
		PeerURL:      m.PeerURL,
		PeerURLs:     []string{m.PeerURL},
		ClientURL:    m.ListenClientURL,
		ReachedAt:    m.ListenClientURLs,
		Renames:      renames,
		Certificates: map[string]Repair{},
	}
	j.Members[m.Host] = m
	j.Hosts[m.Host] = own

	sources := []string{address.String()}
	for _, other := range present {
		outward, err := sourceToward(ctx, host, j.Hosts[other.Host].PeerURL)
		inward, inwardErr := sourceToward(ctx, other.host, m.PeerURL)
		if err := errors.Join(err, inwardErr); err != nil {
			return err
		}
		sources = append(sources, outward)
		if file := other.PeerClientCertFile; file != "" && len(pki.SANs(other.leaves[file])) > 0 &&
			other.leaves[file].VerifyHostname(inward) != nil {
			names := slices.Concat(j.Hosts[other.Host].Certificates[file].AddSANs, []string{inward})
			j.Hosts[other.Host].Certificates[file] = Repair{
				Certificate: signer(other.Certificates[file], present),
				AddSANs:     slices.Compact(slices.Sorted(slices.Values(names))),
			}
		}
	}
	if m.ID != "" {
		return nil // it has joined, though perhaps through a bridge, which those certificates would end the need for
	}
	if err := model.fits(ctx, host); err != nil {
		return err
	}
	sources = slices.Compact(slices.Sorted(slices.Values(sources)))
	for file, leaf := range model.leaves {
		owner, err := ownerOf(ctx, model.host, model.Unit, file)
		keyOwner, keyErr := ownerOf(ctx, model.host, model.Unit, model.Certificates[file].Key)
		if err := errors.Join(err, keyErr); err != nil {
			return err
		}
		certificate := signer(model.Certificates[file], present)
		certificate.Key = rename(certificate.Key)
		own.Certificates[rename(file)] = Repair{
			Certificate: certificate,
			Like:        cert.Model{Host: model.Host, Path: file, Owner: owner, KeyOwner: keyOwner},
			AddSANs:     sources,
			RemoveSANs:  without(pki.SANs(leaf), slices.Concat(sources, model.commonNames(leaf, present))),
		}
	}
	return nil
}

// commonNames returns those in one of the member's certificates that are not its own, and so are a joiner's too:
// loopback, wildcards, what etcd requires of its peers and clients, and names that every other member has as well.
func (m *memberStatus) commonNames(leaf *x509.Certificate, present []*memberStatus) []string {
	names := []string{"localhost", "127.0.0.1", "::1"}
	for _, setting := range []string{"peer-cert-allowed-hostname", "client-cert-allowed-hostname"} {
		names = append(names, strings.FieldsFunc(m.in.value(setting), isNoPartOfAName)...)
	}
	for _, name := range leaf.DNSNames {
		shared := len(present) > 1
		for _, other := range present {
			holds := func(leaf *x509.Certificate) bool { return slices.Contains(leaf.DNSNames, name) }
			shared = shared && !other.has(name) && slices.ContainsFunc(slices.Collect(maps.Values(other.leaves)), holds)
		}
		if shared || strings.HasPrefix(name, "*.") {
			names = append(names, name)
		}
	}
	return names
}

// isNoPartOfAName parts the items of a list, as a flag or as JSON has it.
func isNoPartOfAName(r rune) bool { return strings.ContainsRune(`[]", `, r) }

// renamed is a joiner's name for one of the member's files. RKE puts the address in those, and kubespray the host.
func (m *memberStatus) renamed(file, host string, address netip.Addr) string {
	dashed := strings.NewReplacer(".", "-", ":", "-").Replace
	swaps := [][2]string{{m.Host, host}}
	for _, own := range m.addresses {
		swaps = append(swaps, [2]string{dashed(own), dashed(address.String())})
	}
	for _, swap := range swaps {
		file = regexp.MustCompile(`-`+regexp.QuoteMeta(swap[0])+`([-.])`).ReplaceAllString(file, "-"+swap[1]+"${1}")
	}
	return file
}

func sourceToward(ctx context.Context, host kind.Reader, url string) (string, error) {
	targets, err := dial.Resolve(ctx, host, hostOf(url))
	var source netip.Addr
	if err == nil && len(targets) > 0 {
		source, err = dial.Source(ctx, host, targets[0])
	}
	if err == nil && !source.IsValid() {
		err = fmt.Errorf("%s has no route to %s, as ip route get tells. Members need one in both directions",
			host.Name(), url)
	}
	return source.String(), err
}

// fits refuses a joiner that lacks this member's release of etcd, or that runs an etcd of its own.
func (m *memberStatus) fits(ctx context.Context, host kind.Reader) error {
	if _, err := inspectProcess(ctx, host, m.Unit); err == nil {
		return fmt.Errorf("%s is running there, and is no voter of this cluster. See that nothing needs it, "+
			"and stop it", m.Unit)
	}
	if m.in.Container != nil {
		return m.in.Container.Fits(ctx, host)
	}
	if err := m.in.requireNoOverride(ctx, host); err != nil {
		return err
	}
	if m.in.launch != nil {
		return m.in.launch.Fits(ctx, m.host, host, strings.TrimLeft(cmp.Or(m.in.command...), "-@+!:"))
	}
	program, err := inProcess(ctx, m.host, m.Unit, `readlink exe`)
	if err != nil {
		return err
	}
	program = strings.TrimSuffix(strings.TrimSpace(program), " (deleted)")
	version, err := host.Query(ctx, kind.Command{
		Script: `"$PROGRAM" --version`,
		Env:    map[string]string{"PROGRAM": program},
	})
	series := m.Version[:strings.LastIndex(m.Version, ".")+1]
	if err != nil ||
		!strings.Contains(version, "etcd Version: "+series) {
		return errors.Join(fmt.Errorf("install etcd %sx there as %s, as on %s", series, program, m.Host), err)
	}
	return nil
}
