package etcd

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
	"github.com/migrate/migrate/steps/internal/system"
)

// A memberStatus is a member as far as it can be known when it may be stopped, or have no quorum.
type memberStatus struct {
	Discovery
	in        *installation
	host      kind.Reader
	addresses []string
	leaves    map[string]*x509.Certificate // by path
	listening sockets

	unexamined error // nothing above is known
	noAnswer   error // it runs, and does not say who it is
	memberList []*etcdapi.Member
	status     etcdapi.Status // zero unless it has answered
	paused     string         // the ID of its process, if doctor has found that to be so
	registered bool           // PeerURLs and ClientURLs come from the cluster, and not from its settings
}

// MemberOverrides is the argument of the kinds that need no quorum: the members' overrides, by host.
type MemberOverrides struct {
	Overrides  map[string]Override `arg:"overrides,required" doc:"Overrides for each member, as in etcd_member, by host. The keys select the hosts to examine."`
	CAHosts    []string            `arg:"ca_hosts" doc:"Other hosts to search for the CA's private key."`
	Passphrase kind.Credential     `arg:"ca_key_passphrase" doc:"Passphrase of the CA's private key, if the key is encrypted."`
	Login
}

// lost lists the members' hosts that are.
func (o MemberOverrides) lost(from kind.Reader) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Overrides)), func(host string) bool {
		return !from.Other(host).Lost()
	})
}

// survey returns the members in the order of their hosts' names, less those on lost hosts.
func (o MemberOverrides) survey(ctx context.Context, from kind.Reader) []*memberStatus {
	var all []*memberStatus
	var group errgroup.Group
	for _, host := range without(slices.Sorted(maps.Keys(o.Overrides)), o.lost(from)) {
		m := &memberStatus{
			Discovery: Discovery{
				Override:   o.Overrides[host],
				CAHosts:    o.CAHosts,
				Passphrase: o.Passphrase,
				Member:     Member{Host: host, Login: o.Login},
			},
			host: from.Other(host),
		}
		all = append(all, m)
		group.Go(func() error {
			m.unexamined = m.examine(ctx)
			return nil
		})
	}
	_ = group.Wait() // each has its own error

	var cluster string
	var listed []*etcdapi.Member
	for _, m := range all {
		if listed == nil {
			cluster = m.ClusterID
			listed = m.memberList
		}
	}
	for _, m := range examined(all) {
		m.place(cluster, listed)
	}
	return all
}

func examined(all []*memberStatus) []*memberStatus {
	return slices.DeleteFunc(slices.Clone(all), func(m *memberStatus) bool { return m.unexamined != nil })
}

func (m *memberStatus) examine(ctx context.Context) (err error) {
	m.in, err = inspectInstallation(ctx, m.host, m.Override)
	if err != nil {
		return err
	}
	m.Unit, m.Name = m.in.Name, cmp.Or(m.in.value("name"), "default")
	own := system.Addresses{}
	if err := cmp.Or(m.readSettings(ctx, m.host, m.in), m.readTLS(ctx, m.host, m.in),
		m.readInstaller(ctx, m.host, m.in), own.Read(ctx, kind.Request{Host: m.host})); err != nil {
		return err
	}
	m.addresses = own.IPs
	m.leaves = map[string]*x509.Certificate{}
	for _, path := range []string{m.CertFile, m.PeerCertFile, m.PeerClientCertFile} {
		if path != "" && m.leaves[path] == nil {
			chain, err := dial.Certificates(ctx, m.host, path)
			if err != nil {
				return err
			}
			m.leaves[path] = chain[0]
		}
	}
	if m.in.stopped != nil {
		return nil
	}
	m.listening, err = m.sockets(ctx, m.host)
	if err != nil {
		m.in.stopped = err // just now
		return nil
	}
	m.noAnswer = m.readIdentity(ctx, m.host, m.in)
	if m.noAnswer == nil {
		m.noAnswer = new(Routes).with(ctx, m.host, m.Member, dial.Timeout, m.ask)
	}
	return nil
}

func (m *memberStatus) ask(ctx context.Context, c client) error {
	status, err := c.Status(ctx)
	if err != nil {
		return failure("asking for its status", err)
	}
	m.ID = hexID(status.Header.MemberID)
	m.ClusterID = hexID(status.Header.ClusterID)
	m.Version = status.Version
	m.KeepsCertificates = releaseOf(status.Version).keepsCertificates()
	m.status = status
	if list, err := c.Members(ctx); err == nil { // a learner does not tell
		m.memberList = list
	}
	return nil
}

// place finds the URLs by which the others know the member.
func (m *memberStatus) place(cluster string, all []*etcdapi.Member) {
	m.PeerURLs = splitList(m.Settings["initial-advertise-peer-urls"])
	m.ClientURLs = splitList(m.Settings["advertise-client-urls"])
	for _, listed := range all {
		if (hexID(listed.ID) == m.ID && m.ClusterID == cluster) || (m.ID == "" && listed.Name == m.Name) {
			m.ID = hexID(listed.ID)
			m.PeerURLs = listed.PeerURLs
			m.ClientURLs = listed.ClientURLs
			m.registered = true
		}
	}
}

func hostOf(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// has reports whether a name in a certificate is this member's host.
func (m *memberStatus) has(name string) bool {
	if address, err := netip.ParseAddr(name); (err == nil && isLocalhost(address)) || name == "localhost" {
		return false
	}
	names := slices.Concat(m.addresses, []string{m.Name, m.Host})
	for _, text := range slices.Concat(m.PeerURLs, m.ClientURLs) {
		names = append(names, hostOf(text))
	}
	return slices.ContainsFunc(names, func(own string) bool { return strings.EqualFold(own, name) })
}

// keyOf returns the key file that goes with one of the member's certificates.
func unexaminedErrors(all []*memberStatus) error {
	found := errorsByHost{}
	for _, m := range all {
		if m.unexamined != nil {
			found[m.Host] = fmt.Errorf("cannot be examined: %w", m.unexamined)
		}
	}
	return found.err()
}
