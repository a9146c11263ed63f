package etcd

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Move is the data that works out what changes when each member moves to a private address.
type Move struct {
	Members    map[string]MovingMember  `arg:"members,required" doc:"All members, by host: a whole etcd_member block."`
	Addresses  map[string]HostAddresses `arg:"addresses,required" doc:"IP addresses of the members' hosts: a whole addresses block."`
	PrivateIPs map[string]string        `arg:"private_ips,required" doc:"Private address that each member moves to, by host."`
	KeepIPs    map[string][]string      `arg:"keep_ips" doc:"Additional addresses whose listeners stay open, by host."`
	SSH        map[string]string        `arg:"ssh_addresses" doc:"SSH address of each host, by host."`
	CAKeyFile  string                   `arg:"ca_key_file" doc:"Path of a CA's private key on the controller, used if the key was not found for any member."`
	Lost       []string                 `arg:"lost" doc:"Lost hosts. A CA key on one of them is not used."`

	PeerURLs   map[string][]string `out:"peer_urls" doc:"Each member's peer URLs after the move, by host. The private URL is first."`
	ClientURLs map[string][]string `out:"client_urls" doc:"Each member's client URLs after the move, by host. The private URL is first."`
	AllowedIPs []string            `out:"allowed_ips" doc:"Addresses of all members that do not count as public."`
	Hosts      map[string]HostMove `out:"hosts" doc:"Changes on each host. For etcd_settings steps: listen (to add), advertise and close (to set). For certificate steps and tls checks: certificates and tls_ports. For guards and a firewall: public_listeners by setting, opened_listeners, closed_listeners, kept_ips, public_ips and ports."`
}

// MovingMember is what a move needs of a [Discovery].
type MovingMember struct {
	Member
	PeerURLs      []string               `json:"peer_urls"`
	ClientURLs    []string               `json:"client_urls"`
	PeerAddress   string                 `json:"peer_address"`
	ClientAddress string                 `json:"client_address"`
	Certificates  map[string]Certificate `json:"certificates"`
}

// HostAddresses is a result of the data "addresses".
type HostAddresses struct {
	IPs      []string `json:"ips"`
	Loopback []string `json:"loopback"`
}

// HostMove is one member's part of a move.
type HostMove struct {
	// Listen, Advertise and Close are URLs by setting, one map for each restart.
	Listen    map[string][]string `json:"listen"`
	Advertise map[string][]string `json:"advertise"`
	Close     map[string][]string `json:"close"`

	Certificates map[string]Certificate `json:"certificates"` // those that need the private address, by path
	TLSPorts     map[string]TLSPort     `json:"tls_ports"`    // "client" and "peer", if they serve TLS

	PublicListeners map[string][]string `json:"public_listeners"` // by setting
	OpenedListeners []string            `json:"opened_listeners"`
	ClosedListeners []string            `json:"closed_listeners"` // less the wildcards
	KeptIPs         []string            `json:"kept_ips"`         // a listener on any other address is public
	PublicIPs       []string            `json:"public_ips"`
	Ports           []int               `json:"ports"`
}

// TLSPort is arguments for a tls check.
type TLSPort struct {
	Address    string `json:"address"`
	CertFile   string `json:"cert_file"`
	ClientCert string `json:"client_cert"`
	ClientKey  string `json:"client_key"`
}

// MoveKind defines the data "etcd_move".
func MoveKind() kind.Kind {
	return kind.Kind{
		Name:     "etcd_move",
		Computed: &Move{},
		Summary: "Computes the URLs, listeners and certificates needed to move each member to a private address. It " +
			"contacts no host, so it takes neither `hosts` nor `via`.",
		Example: memberExample + `
data "addresses" "own" {
  hosts = group.etcd
}

data "etcd_move" "move" {
  members     = data.member
  addresses   = data.own
  private_ips = { for h in group.etcd : h.name => h.vars.private_ip }
}
`,
	}
}

// Compute implements kind.Computed.
func (m *Move) Compute() error {
	m.PeerURLs = map[string][]string{}
	m.ClientURLs = map[string][]string{}
	m.Hosts = map[string]HostMove{}
	var movers []mover
	var initialCluster []string
	for _, host := range slices.Sorted(maps.Keys(m.Members)) {
		v, err := m.moverOf(host)
		if err != nil {
			return err
		}
		movers = append(movers, v)
		m.PeerURLs[host] = v.advertised(peerListeners, v.PeerURLs)
		m.ClientURLs[host] = v.advertised(clientListeners, v.ClientURLs)
		m.AllowedIPs = withNew(m.AllowedIPs, v.keptIPs()...)
		for _, url := range m.PeerURLs[host] {
			initialCluster = append(initialCluster, v.Name+"="+url)
		}
	}
	for _, v := range movers {
		part := v.listenerChanges()
		part.Advertise = m.advertise(v, initialCluster)
		part.Certificates = m.certificates(v)
		part.TLSPorts = v.tlsPorts()
		part.KeptIPs = v.keptIPs()
		part.PublicIPs = v.publicIPs(m.SSH[v.host])
		m.Hosts[v.host] = part
	}
	return nil
}

// advertise leaves out the initial-* settings that the member does without.
func (m *Move) advertise(v mover, initialCluster []string) map[string][]string {
	settings := map[string][]string{"advertise-client-urls": m.ClientURLs[v.host]}
	_, hasURLs := v.Settings["initial-advertise-peer-urls"]
	_, hasCluster := v.Settings["initial-cluster"]
	byDefault := slices.ContainsFunc(v.PeerURLs, func(url string) bool { return hostOf(url) == "localhost" })
	if hasURLs || (hasCluster && byDefault) {
		settings["initial-advertise-peer-urls"] = m.PeerURLs[v.host]
	}
	if hasCluster {
		settings["initial-cluster"] = initialCluster
	}
	return settings
}

// certificates leaves out one with no names. Peers accept that from any address, and would stop if it had a name.
func (m *Move) certificates(v mover) map[string]Certificate {
	all := map[string]Certificate{}
	for path, c := range v.Certificates {
		if len(c.SANs) == 0 {
			continue
		}
		if !m.hasKey(c) {
			c.CAKey, c.CAHost = m.keyOf(c.Issuer)
			c.LockedKey = m.lockedKeyOf(c.Issuer)
		}
		all[path] = c
	}
	return all
}

func (m *Move) hasKey(c Certificate) bool {
	return c.CAKey != "" && !slices.Contains(m.Lost, c.CAHost)
}

// lockedKeyOf returns where any member has found a key that it could not open.
func (m *Move) lockedKeyOf(issuer string) string {
	var found []string
	for _, member := range m.Members {
		for _, c := range member.Certificates {
			if c.Issuer == issuer {
				found = append(found, c.LockedKey)
			}
		}
	}
	return cmp.Or(slices.Sorted(slices.Values(found))...)
}

// keyOf returns where any member has found a CA's key, or else the file on the controller.
func (m *Move) keyOf(issuer string) (path, host string) {
	for _, name := range slices.Sorted(maps.Keys(m.Members)) {
		certificates := m.Members[name].Certificates
		for _, file := range slices.Sorted(maps.Keys(certificates)) {
			if c := certificates[file]; c.Issuer == issuer && m.hasKey(c) {
				return c.CAKey, c.CAHost
			}
		}
	}
	return m.CAKeyFile, "local"
}

// mover is a member with its host's addresses, each in its standard spelling.
type mover struct {
	MovingMember
	HostAddresses
	host        string
	privateIP   string
	otherFamily []string // private addresses of the other IP family, which the move leaves alone
	spared      []string // those, and the ones that the operator keeps
}

func (m *Move) moverOf(host string) (mover, error) {
	v := mover{
		MovingMember:  m.Members[host],
		HostAddresses: m.Addresses[host],
		host:          host,
		privateIP:     standardIP(m.PrivateIPs[host]),
	}
	if !slices.Contains(v.IPs, v.privateIP) {
		return v, fmt.Errorf("the private address of %s must be one of its own, and %q is not",
			host, m.PrivateIPs[host])
	}
	v.otherFamily = v.usedIPsOfOtherFamily()
	v.spared = slices.Clone(v.otherFamily)
	for _, text := range m.KeepIPs[host] {
		ip := standardIP(text)
		if ip == "" {
			return v, fmt.Errorf("%q is not an IP address, in the keep_ips of %s", text, host)
		}
		v.spared = append(v.spared, ip)
	}
	return v, nil
}

// usedIPsOfOtherFamily returns the private ones that the member listens on or has in a certificate.
// A move from one family to the other spares none.
func (v mover) usedIPsOfOtherFamily() []string {
	sameFamily := func(host string) bool { return strings.Contains(host, ":") == strings.Contains(v.privateIP, ":") }
	if !slices.ContainsFunc(v.PeerURLs, func(url string) bool { return sameFamily(hostOf(url)) }) {
		return nil
	}
	used := v.names()
	for _, urls := range v.listeners() {
		for _, url := range urls {
			used = append(used, ipOf(url))
		}
	}
	var found []string
	for _, ip := range slices.Sorted(slices.Values(v.IPs)) {
		address, _ := netip.ParseAddr(ip)
		if address.IsPrivate() && !sameFamily(ip) && slices.Contains(used, ip) {
			found = append(found, ip)
		}
	}
	return found
}

// names returns those in the member's certificates.
func (v mover) names() (all []string) {
	for _, c := range v.Certificates {
		all = append(all, c.SANs...)
	}
	return all
}

func (v mover) keptIPs() []string {
	return append([]string{"127.0.0.1", "::1", v.privateIP}, v.spared...)
}

// advertised returns the private listeners of a setting whose ports the old URLs have, or else the first of them,
// and then those of the old ones that stay.
func (v mover) advertised(setting string, old []string) []string {
	private := v.privateListeners(setting, v.outward(v.listeners()[setting]))
	urls := slices.DeleteFunc(slices.Clone(private), func(listener string) bool {
		return !slices.ContainsFunc(old, func(url string) bool { return atIP(url, v.privateIP) == listener })
	})
	if len(urls) == 0 {
		urls = private[:1]
	}
	for _, url := range old {
		if slices.Contains(v.otherFamily, ipOf(url)) {
			urls = append(urls, url)
		}
	}
	return urls
}

// outward returns the listeners that are public, or on the private address already.
func (v mover) outward(listeners []string) []string {
	public := v.publicAmong(listeners)
	return slices.DeleteFunc(slices.Clone(listeners), func(listener string) bool {
		return ipOf(listener) != v.privateIP && !slices.Contains(public, listener)
	})
}

// publicIPs prefers those that SSH or a certificate names, because a node also has the addresses of its pod network,
// and under IPVS those of every Service.
func (v mover) publicIPs(sshAddress string) []string {
	others := without(v.IPs, v.keptIPs())
	slices.Sort(others)
	unnamed := without(others, append(v.names(), sshAddress))
	if named := without(others, unnamed); len(named) > 0 {
		return named
	}
	return others
}

func (v mover) tlsPorts() map[string]TLSPort {
	all := map[string]TLSPort{}
	if strings.HasPrefix(v.ListenClientURL, "https:") {
		all["client"] = TLSPort{v.ClientAddress, v.CertFile, v.ClientCert, v.ClientKey}
	}
	if strings.HasPrefix(v.ListenPeerURL, "https:") && !v.automaticPeerTLS() {
		all["peer"] = TLSPort{v.PeerAddress, v.PeerCertFile, v.PeerClientCertFile, v.PeerClientKeyFile}
	}
	return all
}
