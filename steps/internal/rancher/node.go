// Package rancher holds the kinds for RKE2 and K3s, which share their code for all that is done here.
package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcd"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/systemd"
)

const rke2, k3s = "rke2", "k3s"

// Node is a server or an agent as it was found. The data kind yields it, and the other kinds take it.
type Node struct {
	Host         string `json:"host" out:"host" doc:"Name of the node's host."`
	Name         string `json:"name" out:"name" doc:"Name of the Node in Kubernetes. Empty if the node has no kubelet."`
	Distribution string `json:"distribution" out:"distribution" doc:"Distribution: rke2 or k3s."`
	IsServer     bool   `json:"is_server" out:"is_server" doc:"Whether the node is a server. False for an agent."`
	Unit         string `json:"unit" out:"unit" doc:"Name of the systemd unit that runs the node."`
	DataDir      string `json:"data_dir" out:"data_dir" doc:"Path of the node's data directory."`
	BindAddress  string `json:"bind_address" out:"bind_address" doc:"Address at which a server is reached from its own host."`
	Ports        []int  `json:"ports" out:"ports" doc:"Ports of the supervisor (first) and the API server (last). In K3s they are usually one port."`
	NoBalancer   bool   `json:"no_balancer,omitempty" out:"no_balancer" doc:"Whether an agent has disable-apiserver-lb set, and so always connects to its server URL."`
}

func (n Node) tlsFile(name string) string { return path.Join(n.DataDir, "server/tls", name) }

// apiCertificate is reissued at a start if it lacks a name. Unlike the supervisor's, it is the server's own.
func (n Node) apiCertificate() string { return n.tlsFile("serving-kube-apiserver.crt") }

func (n Node) supervisorCache() string { return n.tlsFile("dynamic-cert.json") }

func (n Node) apiPort() int { return n.Ports[len(n.Ports)-1] }

func (n Node) local(port int) string { return net.JoinHostPort(n.BindAddress, strconv.Itoa(port)) }

// Discovery is the data that finds the running server or agent of a host.
type Discovery struct {
	WantUnit string `arg:"unit" doc:"Name of the node's systemd unit, if it is not a standard one."`

	Node
	Version          string       `out:"version" doc:"Version of RKE2 or K3s."`
	ConfigFile       string       `out:"config_file" doc:"Path of the main configuration file."`
	Server           string       `out:"server" doc:"URL of the server that the node joins through, if any."`
	ServerIsFlag     bool         `out:"server_is_flag" doc:"Whether the server URL is set by a flag in the unit."`
	NodeIP           string       `out:"node_ip" doc:"Configured value of node-ip."`
	ExternalIP       string       `out:"node_external_ip" doc:"Configured value of node-external-ip."`
	AdvertiseAddress string       `out:"advertise_address" doc:"Configured value of advertise-address."`
	ProxyArgs        string       `out:"proxy_args" doc:"Configured items of kube-proxy-arg, separated by spaces."`
	LongestName      int          `out:"longest_name" doc:"Maximum length of a name that the supervisor's certificate can keep."`
	TLSSANs          []string     `out:"tls_sans" doc:"Configured items of tls-san."`
	Names            []string     `out:"names" doc:"Items of tls-san that are already in the API server's certificate, except wildcards."`
	Static           bool         `out:"static" doc:"Whether the supervisor's certificate is marked as static, so that no name is ever added."`
	Etcd             *etcd.Member `out:"etcd,volatile" doc:"The node's embedded etcd member, for the etcd kinds, or null."`
	EtcdID           string       `out:"etcd_id" doc:"ID of the embedded etcd member."`
	EtcdPeerURLs     []string     `out:"etcd_peer_urls" doc:"Registered peer URLs of the embedded etcd member."`
}

// DiscoveryKind defines the data "rancher_node".
func DiscoveryKind() kind.Kind {
	return kind.Kind{
		Name:    "rancher_node",
		Data:    &Discovery{},
		Scope:   kind.WholeHost,
		Summary: "Discovers the RKE2 or K3s node on a host. The other Rancher kinds take its results.",
		Example: nodeExample,
	}
}

const nodeExample = `data "rancher_node" "node" {
  hosts = group.servers
}
`

// Read implements kind.Data.
func (d *Discovery) Read(ctx context.Context, req kind.Request) error {
	unit, err := findUnit(ctx, req.Host, d.WantUnit)
	if err != nil {
		return err
	}
	d.Host = req.Host.Name()
	d.Unit = unit.Name
	d.Distribution = k3s
	if strings.Contains(unit.Name, rke2) {
		d.Distribution = rke2
	}
	c, err := readConfig(ctx, req.Host, d.Distribution, unit)
	if err != nil {
		return err
	}
	merged, err := c.merge()
	if err != nil {
		return err
	}
	if err := errors.Join(d.readSettings(c, merged), d.readVersion(ctx, req.Host, first(c.Args))); err != nil {
		return err
	}
	d.NodeIP = strings.Join(c.items(merged, "node-ip"), ",")
	d.ExternalIP = strings.Join(c.items(merged, "node-external-ip"), ",")
	d.ProxyArgs = strings.Join(c.items(merged, "kube-proxy-arg"), " ")
	d.AdvertiseAddress = c.value(merged, "advertise-address")
	d.NoBalancer = !d.IsServer && c.isOn(merged, "disable-apiserver-lb")
	kubelet, err := dial.Certificates(ctx, req.Host, path.Join(d.DataDir, "agent/client-kubelet.crt"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && !c.isOn(merged, "disable-agent") {
		d.Name = strings.TrimPrefix(kubelet[0].Subject.CommonName, "system:node:")
	}
	if !d.IsServer {
		return nil
	}
	return d.readServer(ctx, req.Host, !c.isOn(merged, "disable-etcd"))
}

func findUnit(ctx context.Context, host kind.Reader, name string) (systemd.Unit, error) {
	if name == "" {
		output, err := host.Query(ctx, kind.Command{
			Script: `systemctl list-units --plain --no-legend --type=service --state=active,activating ` +
				`rke2-server.service rke2-agent.service 'k3s*'`,
		})
		if err != nil {
			return systemd.Unit{}, fmt.Errorf("cannot ask systemd for its units: %w", err)
		}
		var names []string
		for line := range strings.Lines(output) {
			names = append(names, first(strings.Fields(line)))
		}
		if len(names) != 1 {
			return systemd.Unit{}, fmt.Errorf("one of rke2-server, rke2-agent and k3s* must be running, and %d are. "+
				"Start it, or name it with vars = { rancher_unit = NAME } on the host", len(names))
		}
		name = names[0]
	}
	unit, err := systemd.Show(ctx, host, name)
	if err == nil && unit.Down() {
		err = fmt.Errorf("%s is not running. Start it first", unit.Name)
	}
	return unit, err
}

var release = regexp.MustCompile(`version (v1\.(\d+)\.(\d+)\S*)`)

// readVersion leaves it empty behind a wrapper, which might not know the flag.
func (d *Discovery) readVersion(ctx context.Context, host kind.Reader, program string) error {
	const firstWithDropIns = 21
	d.LongestName = 253
	if path.Base(program) != d.Distribution {
		return nil
	}
	output, err := host.Query(ctx, kind.Command{
		Script: `"$PROGRAM" --version`,
		Env:    map[string]string{"PROGRAM": program},
	})
	if match := release.FindStringSubmatch(output); match != nil {
		d.Version = match[1]
		minor, _ := strconv.Atoi(match[2])
		patch, _ := strconv.Atoi(match[3])
		// Until these, each name is the key of an annotation. They are the first that are known to be past that.
		if patch < map[int]int{21: 13, 22: 9, 23: 6}[minor] {
			d.LongestName = 60
		}
		if minor < firstWithDropIns {
			return fmt.Errorf("%s %s reads no drop-ins. Upgrade it to v1.%d or later first", d.Distribution, d.Version,
				firstWithDropIns)
		}
	}
	return err
}

func (d *Discovery) readSettings(c config, merged settings) error {
	flags, _ := spellings("server")
	d.IsServer = !slices.Contains(c.Args[:min(2, len(c.Args))], "agent")
	d.ConfigFile, d.Server, d.ServerIsFlag = c.main, c.value(merged, "server"), len(c.flag(flags...)) > 0
	d.DataDir = cmp.Or(c.value(merged, "data-dir"), "/var/lib/rancher/"+d.Distribution)
	if d.IsServer && c.isOn(merged, "disable-apiserver") {
		return errors.New("a server with disable-apiserver is not supported, " +
			"and so neither is a cluster whose servers have split roles. Give each server all roles first")
	}
	d.BindAddress = "127.0.0.1"
	if d.IsServer {
		d.TLSSANs = c.items(merged, "tls-san")
	}
	if services, _ := netip.ParsePrefix(first(c.items(merged, "service-cidr"))); services.Addr().Is6() {
		d.BindAddress = "::1"
	}
	if bound, err := netip.ParseAddr(c.value(merged, "bind-address")); err == nil && !bound.IsUnspecified() &&
		d.IsServer {
		d.BindAddress = bound.String()
	}

	api := cmp.Or(c.value(merged, "https-listen-port"), "6443")
	supervisor := c.value(merged, "supervisor-port")
	if server, err := url.Parse(d.Server); err == nil && !d.IsServer {
		api = cmp.Or(server.Port(), "443")
	}
	if d.Distribution == rke2 {
		api, supervisor = "6443", "9345"
	}
	for _, text := range slices.Compact([]string{cmp.Or(supervisor, api), api}) {
		port, err := strconv.Atoi(text)
		d.Ports = append(d.Ports, port)
		if err != nil {
			return fmt.Errorf("its config has %q for a port", text)
		}
	}
	return nil
}

// The cache holds a private key, so it stays on the host.
const serverScript = `
! grep -q '"listener.cattle.io/static" *: *"true"' "$CACHE" 2>/dev/null || echo static
[ ! -d "$DATA/server/db/etcd/member" ] || echo etcd`

func (d *Discovery) readServer(ctx context.Context, host kind.Reader, mayHaveEtcd bool) error {
	own, err := dial.Certificates(ctx, host, d.apiCertificate())
	if err != nil {
		return fmt.Errorf("%w. The login needs sudo = true", err)
	}
	for _, name := range d.TLSSANs {
		// Most releases never let a wildcard into the supervisor's certificate.
		if san, err := pki.ParseSAN(name); err == nil && !strings.HasPrefix(name, "*") &&
			len(lacking(own[0], []pki.SAN{san})) == 0 {
			d.Names = append(d.Names, name)
		}
	}
	found, err := host.Query(ctx, kind.Command{
		Script: serverScript,
		Env:    map[string]string{"CACHE": d.supervisorCache(), "DATA": d.DataDir},
	})
	d.Static = strings.Contains(found, "static")
	if err != nil || !mayHaveEtcd || !strings.Contains(found, "etcd") {
		return err
	}
	d.Etcd = &etcd.Member{
		Host:       d.Host,
		CertFile:   d.tlsFile("etcd/server-client.crt"),
		ClientCert: d.tlsFile("etcd/client.crt"),
		ClientKey:  d.tlsFile("etcd/client.key"),

		PeerCertFile:       d.tlsFile("etcd/peer-server-client.crt"),
		PeerClientCertFile: d.tlsFile("etcd/peer-server-client.crt"),
		PeerClientKeyFile:  d.tlsFile("etcd/peer-server-client.key"),
		PeerTrustedCAFile:  d.tlsFile("etcd/peer-ca.crt"),
	}
	// It has the second where the cluster's Services are IPv6 first.
	for _, d.Etcd.Address = range []string{"127.0.0.1:2379", "[::1]:2379"} {
		d.EtcdPeerURLs, err = d.Etcd.Identify(ctx, host)
		if !errors.Is(err, kind.ErrRefused) {
			break
		}
	}
	d.EtcdID = d.Etcd.ID
	return err
}
