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

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/system"
)

// A patient is a member as far as it can be known when it may be stopped, or have no quorum.
type patient struct {
	Discovery
	in        *installation
	host      *engine.Reader
	addresses []string
	leaves    map[string]*x509.Certificate // by path
	listening sockets

	unexamined error // nothing above is known
	silent     error // it runs, and does not say who it is
	roster     []*pb.Member
	registered bool // PeerURLs and ClientURLs come from the cluster, and not from its settings
}

// Ward is the argument of the kinds that need no quorum: the members' overrides, by host.
type Ward struct {
	Overrides map[string]Override `arg:"overrides,required" doc:"The overrides of each member, as for etcd_member, by host. Its keys say which hosts are looked at."`
	CAHosts   []string            `arg:"ca_hosts" doc:"Other hosts that may have the CA's key."`
}

// survey returns the members in the order of their hosts' names.
func (w Ward) survey(ctx context.Context, from *engine.Reader) []*patient {
	var all []*patient
	var group errgroup.Group
	for _, host := range slices.Sorted(maps.Keys(w.Overrides)) {
		p := &patient{Discovery: Discovery{Override: w.Overrides[host], CAHosts: w.CAHosts, Member: Member{Host: host}}, host: from.Other(host)}
		all = append(all, p)
		group.Go(func() error {
			p.unexamined = p.examine(ctx)
			return nil
		})
	}
	_ = group.Wait() // each has its own error

	var cluster string
	var roster []*pb.Member
	for _, p := range all {
		if roster == nil {
			cluster, roster = p.ClusterID, p.roster
		}
	}
	for _, p := range examined(all) {
		p.place(cluster, roster)
	}
	return all
}

func examined(all []*patient) []*patient {
	return slices.DeleteFunc(slices.Clone(all), func(p *patient) bool { return p.unexamined != nil })
}

func (p *patient) examine(ctx context.Context) (err error) {
	if p.in, err = inspectInstallation(ctx, p.host, p.Override); err != nil {
		return err
	}
	p.Unit, p.Name = p.in.Name, cmp.Or(p.in.value("name"), "default")
	own := system.Addresses{}
	if err := cmp.Or(p.readSettings(ctx, p.host, p.in), p.readTLS(ctx, p.host, p.in), p.readInstaller(ctx, p.host, p.in), own.Read(ctx, engine.Request{Host: p.host})); err != nil {
		return err
	}
	p.addresses, p.leaves = own.IPs, map[string]*x509.Certificate{}
	for _, path := range []string{p.CertFile, p.PeerCertFile, p.PeerClientCertFile} {
		if path != "" && p.leaves[path] == nil {
			chain, err := dial.Certificates(ctx, p.host, path)
			if err != nil {
				return err
			}
			p.leaves[path] = chain[0]
		}
	}
	if p.in.stopped != nil {
		return nil
	}
	if p.listening, err = p.sockets(ctx, p.host); err != nil {
		p.in.stopped = err // just now
		return nil
	}
	if p.silent = p.readIdentity(ctx, p.host, p.in); p.silent == nil {
		p.silent = new(Routes).with(ctx, p.host, p.Member, dial.Patience, p.ask)
	}
	return nil
}

func (p *patient) ask(ctx context.Context, c client) error {
	status, err := c.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return failure("asking for its status", err)
	}
	p.ID, p.ClusterID, p.Version = hexID(status.Header.MemberId), hexID(status.Header.ClusterId), status.Version
	if list, err := c.MemberList(ctx, &pb.MemberListRequest{}); err == nil { // a learner does not tell
		p.roster = list.Members
	}
	return nil
}

// place finds the URLs by which the others know the member.
func (p *patient) place(cluster string, roster []*pb.Member) {
	p.PeerURLs, p.ClientURLs = splitList(p.Settings["initial-advertise-peer-urls"]), splitList(p.Settings["advertise-client-urls"])
	for _, m := range roster {
		if (hexID(m.ID) == p.ID && p.ClusterID == cluster) || (p.ID == "" && m.Name == p.Name) {
			p.ID, p.PeerURLs, p.ClientURLs, p.registered = hexID(m.ID), m.PeerURLs, m.ClientURLs, true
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
func (p *patient) has(name string) bool {
	if address, err := netip.ParseAddr(name); (err == nil && isLocalhost(address)) || name == "localhost" {
		return false
	}
	names := slices.Concat(p.addresses, []string{p.Name, p.Host})
	for _, text := range slices.Concat(p.PeerURLs, p.ClientURLs) {
		names = append(names, hostOf(text))
	}
	return slices.ContainsFunc(names, func(own string) bool { return strings.EqualFold(own, name) })
}

// keyOf returns the key file that goes with one of the member's certificates.
func (p *patient) keyOf(certificate string) string {
	switch certificate {
	case p.CertFile:
		return p.in.path("key-file")
	case p.PeerCertFile:
		return p.in.path("peer-key-file")
	}
	return p.PeerClientKeyFile
}

func unexaminedErrors(all []*patient) error {
	found := faults{}
	for _, p := range all {
		if p.unexamined != nil {
			found[p.Host] = fmt.Errorf("cannot be examined: %w", p.unexamined)
		}
	}
	return found.err()
}
