// Package etcd holds the kinds that observe and change an etcd cluster. They
// speak gRPC through SSH, so a host needs no etcdctl.
package etcd

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/kind"
)

// Member is one member as it was found. The data kind yields it, and the other kinds take it.
type Member struct {
	Host      string `json:"host" out:"host" doc:"Name of the member's host."`
	Name      string `json:"name" out:"name" doc:"Name of the member in the cluster."`
	ID        string `json:"id" out:"id" doc:"Member ID, in hex as etcdctl prints it."`
	ClusterID string `json:"cluster_id" out:"cluster_id" doc:"Cluster ID, in hex as etcdctl prints it."`
	Unit      string `json:"unit" out:"unit" doc:"Service that runs the member, in the form that a service step takes."`
	Address   string `json:"address" out:"address" doc:"Fixed address at which the member's host reaches it. If empty, the address is read from the process."`
	PeerURL   string `json:"peer_url" out:"peer_url" doc:"Peer URL of a member that has not joined yet, and so has no ID."`
	Revision  int64  `json:"revision" out:"revision,volatile" doc:"Revision at the time of discovery. The member must never fall below it."`

	ListenPeerURLs   []string `json:"listen_peer_urls" out:"listen_peer_urls" doc:"URLs on which the member listens for peers."`
	ListenClientURLs []string `json:"listen_client_urls" out:"listen_client_urls" doc:"URLs on which the member listens for clients."`
	ListenPeerURL    string   `json:"listen_peer_url" out:"listen_peer_url" doc:"First peer listener that is not on loopback, or else the first on loopback."`
	ListenClientURL  string   `json:"listen_client_url" out:"listen_client_url" doc:"First client listener that is not on loopback, or else the first on loopback."`

	Settings map[string]string `json:"settings" out:"settings" doc:"Settings that contain addresses, by flag name."`
	Sources  map[string]Source `json:"sources" out:"sources" doc:"Where each address setting is set, by flag name."`

	CertFile   string `json:"cert_file" out:"cert_file" doc:"Path of the certificate that the member serves to clients."`
	ClientCert string `json:"client_cert" out:"client_cert" doc:"Path of the client certificate that migrate presents to the client port."`
	ClientKey  string `json:"client_key" out:"client_key" doc:"Path of the client certificate's private key."`

	PeerCertFile       string `json:"peer_cert_file" out:"peer_cert_file" doc:"Path of the certificate that the member serves to peers."`
	PeerClientCertFile string `json:"peer_client_cert_file" out:"peer_client_cert_file" doc:"Path of the client certificate that the member presents to its peers."`
	PeerClientKeyFile  string `json:"peer_client_key_file" out:"peer_client_key_file" doc:"Path of the peer client certificate's private key."`
	PeerTrustedCAFile  string `json:"peer_trusted_ca_file" out:"peer_trusted_ca_file" doc:"Path of the CA certificate that the member verifies its peers with."`

	Proxy             map[string]string `json:"proxy,omitempty" out:"proxy" doc:"The member's proxy environment variables, without the proxy URLs, for an unproxied check."`
	Fragile           string            `json:"fragile,omitempty" out:"fragile" doc:"Reason why a restart would not bring the member back as it is now, or empty. If set, steps refuse to edit its settings."`
	KeepsCertificates bool              `json:"keeps_certificates,omitempty" out:"keeps_certificates" doc:"Whether this etcd version needs a restart to serve a new certificate."`

	Login
}

// automaticPeerTLS reports whether the member has made up its peer certificate. Such peers verify nothing.
func (m Member) automaticPeerTLS() bool {
	return m.PeerCertFile == "" && strings.HasPrefix(m.ListenPeerURL, "https:")
}

// sideSettings are the lists of listeners that a member may have beside those for peers and clients.
func sideSettings() []string { return []string{"listen-metrics-urls", "listen-client-http-urls"} }

func (m Member) sideListeners() (urls []string) {
	for _, setting := range sideSettings() {
		urls = append(urls, splitList(m.Settings[setting])...)
	}
	return urls
}

// Cluster is the argument that names every member, by host. The kinds that have it share their Routes.
type Cluster struct {
	Members map[string]Member `arg:"members,required" doc:"All members, by host: a whole etcd_member block, or the members of an etcd_join block."`
	*Routes

	mayBeFull bool // the alarm NOSPACE is no fault
}

func (c Cluster) hosts() []string {
	return slices.Sorted(maps.Keys(c.Members))
}

// present is the members whose hosts are not lost. The others are down, and still count toward the quorum.
func (c Cluster) present(from kind.Reader) Cluster {
	members := maps.Clone(c.Members)
	maps.DeleteFunc(members, func(host string, _ Member) bool { return from.Other(host).Lost() })
	c.Members = members
	return c
}

func (c Cluster) quorum() int {
	return len(c.Members)/2 + 1
}

// subject returns the member on the host that a block is repeated for.
func (c Cluster) subject(req kind.Request) (Member, error) {
	m, ok := c.Members[req.Subject]
	if !ok {
		return m, kind.Permanent(fmt.Errorf("this block must be repeated for hosts that are among the members: %s",
			strings.Join(c.hosts(), ", ")))
	}
	return m, nil
}

// each asks about every member at once, and returns the errors by host.
func (c Cluster) each(ask func(Member) error) errorsByHost {
	hosts := c.hosts()
	errs := make([]error, len(hosts))
	var group sync.WaitGroup
	for i, host := range hosts {
		group.Go(func() { errs[i] = ask(c.Members[host]) })
	}
	group.Wait()
	found := errorsByHost{}
	for i, err := range errs {
		if err != nil {
			found[hosts[i]] = err
		}
	}
	return found
}

// errorsByHost is what is wrong with members, by host.
type errorsByHost map[string]error

func (f errorsByHost) err() error {
	var all []error
	for _, host := range slices.Sorted(maps.Keys(f)) {
		all = append(all, fmt.Errorf("%s: %w", host, f[host]))
	}
	return errors.Join(all...)
}

func hexID(id uint64) string {
	return strconv.FormatUint(id, 16)
}

// endpoint is an http or https URL of etcd's.
type endpoint struct {
	secure  bool
	address netip.AddrPort // with no valid Addr if the URL has a name
}

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// parseEndpoint fails for a Unix socket, and for what is no URL.
func parseEndpoint(text string) (endpoint, bool) {
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return endpoint{}, false
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	address, _ := netip.ParseAddr(parsed.Hostname())
	if parsed.Hostname() == "localhost" {
		address = localhost
	}
	return endpoint{parsed.Scheme == "https", netip.AddrPortFrom(address.Unmap(), uint16(port))}, err == nil
}

func endpoints(urls []string) (all []endpoint) {
	for _, text := range urls {
		if e, ok := parseEndpoint(text); ok {
			all = append(all, e)
		}
	}
	return all
}

func ports(urls []string) (all []uint16) {
	for _, e := range endpoints(urls) {
		all = append(all, e.address.Port())
	}
	return all
}

// isLocalhost is narrower than IsLoopback: other loopback addresses can be a host's identity.
func isLocalhost(address netip.Addr) bool {
	return address == localhost || address == netip.IPv6Loopback()
}

// dialable is an address at which a listener can be reached from its own host.
func dialable(listener netip.AddrPort) string {
	if listener.Addr().IsUnspecified() {
		return net.JoinHostPort(localhost.String(), strconv.Itoa(int(listener.Port())))
	}
	return listener.String()
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
