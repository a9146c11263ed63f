// Package rke2 runs the fake for RKE2 or K3s on the private addresses of real hosts. See fake for what is real
// in it.
package rke2

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/internal/conda"
	"github.com/migrate/migrate/lab/internal/pki"
)

// A Distribution is the name that the fake goes by.
type Distribution string

// The distributions.
const (
	RKE2 Distribution = "rke2"
	K3s  Distribution = "k3s"
)

// Ports has the supervisor's first.
func (d Distribution) Ports() []uint16 {
	if d == K3s {
		return []uint16{6443}
	}
	return []uint16{9345, 6443}
}

// URL is what a node joins through.
func (d Distribution) URL(name string) string {
	return fmt.Sprintf("https://%s:%d", name, d.Ports()[0])
}

// ConfigDir holds config.yaml and config.yaml.d.
func (d Distribution) ConfigDir() string { return "/etc/rancher/" + string(d) }

// Unit is that of a role, "server" or "agent".
func (d Distribution) Unit(role string) string {
	return strings.Replace(string(d)+"-"+role, "k3s-server", "k3s", 1)
}

// A Node is a host and how it is set up, beyond its own address.
type Node struct {
	*lab.Host
	Files map[string]string // by their paths in ConfigDir
	Flags string
	// Address is a server's node-ip, by default its private one. It is a flag, unless Files set it.
	Address netip.Addr
}

// A Cluster ends with its lab.
type Cluster struct {
	Distribution
	lab         *lab.Lab
	fake        string
	authorities map[string]*pki.Authority
	admin       *tls.Config
}

// Start installs servers, puts them in the inventory's group "servers", and waits until they are ready.
func Start(ctx context.Context, l *lab.Lab, d Distribution, servers ...Node) (c *Cluster, err error) {
	c = &Cluster{Distribution: d, lab: l, authorities: map[string]*pki.Authority{}}
	for _, name := range []string{"server-ca", "client-ca", "etcd/server-ca", "etcd/peer-ca"} {
		c.authorities[name], err = pki.NewAuthority(name)
		if err != nil {
			return nil, err
		}
	}
	admin, err := c.authorities["client-ca"].Issue(pkix.Name{CommonName: "tester",
		Organization: []string{"system:masters"}}, nil, x509.ExtKeyUsageClientAuth)
	if err != nil {
		return nil, err
	}
	var adminErr, fakeErr error
	c.admin, adminErr = c.authorities["server-ca"].Client(admin)
	c.fake, fakeErr = binaries.Fake()
	etcd, etcdErr := binaries.Lab("etcd")
	kubernetes, err := conda.Kubernetes()
	if err := errors.Join(adminErr, fakeErr, etcdErr, err); err != nil {
		return nil, err
	}

	var members []string
	for i, server := range servers {
		servers[i].Address = cmp.Or(server.Address, server.Private)
		members = append(members, fmt.Sprintf("%s=https://%s:2380", server.Name, servers[i].Address))
		server.Groups = append(server.Groups, "servers")
	}
	var starts errgroup.Group
	for _, server := range servers {
		starts.Go(func() error {
			errs := []error{
				server.Install(ctx, etcd, "/usr/local/bin/etcd"),
				server.Install(ctx, kubernetes+"/bin/kube-apiserver", "/usr/local/bin/kube-apiserver"),
			}
			for name, ca := range c.authorities {
				stem := fmt.Sprintf("/var/lib/rancher/%s/server/tls/%s", d, name)
				errs = append(errs, server.WriteFile(ctx, stem+".crt", ca.Certificate, 0o644),
					server.WriteFile(ctx, stem+".key", ca.Key, 0o600))
			}
			errs = append(errs, server.WriteFile(ctx, fmt.Sprintf("%s/%s.yaml", d.ConfigDir(), d),
				fmt.Appendf(nil, kubeconfig, d), 0o600))
			if err := errors.Join(errs...); err != nil {
				return err
			}
			if !strings.Contains(server.Files["config.yaml"], "node-ip:") {
				server.Flags += fmt.Sprintf(" '--node-ip' '%s'", server.Address)
			}
			server.Flags += " --etcd-arg=initial-cluster=" + strings.Join(members, ",")
			return c.start(ctx, server, "server")
		})
	}
	return c, errors.Join(starts.Wait(), l.WriteInventory())
}

const kubeconfig = `current-context: default
contexts: [{name: default, context: {cluster: default, user: default}}]
clusters: [{name: default, cluster: {server: "https://127.0.0.1:6443", certificate-authority: /var/lib/rancher/%[1]s/server/tls/server-ca.crt}}]
users: [{name: default, user: {client-certificate: /var/lib/rancher/%[1]s/server/tls/client-admin.crt, client-key: /var/lib/rancher/%[1]s/server/tls/client-admin.key}}]
`

// Join makes a host an agent, and fails with its log if it cannot join at the first try. The inventory does not hear of
// it.
func (c *Cluster) Join(ctx context.Context, h *lab.Host, name string) error {
	return c.start(ctx, Node{
		Host:  h,
		Files: map[string]string{"config.yaml": "server: " + c.URL(name) + "\n"},
	}, "agent")
}

// JoinWith is Join for an agent that is set up in another way.
func (c *Cluster) JoinWith(ctx context.Context, n Node) error { return c.start(ctx, n, "agent") }

// EtcdClient returns what a client of the embedded etcd needs.
func (c *Cluster) EtcdClient() (*tls.Config, error) {
	ca := c.authorities["etcd/server-ca"]
	pair, err := ca.Issue(pkix.Name{CommonName: "tester"}, nil, x509.ExtKeyUsageClientAuth)
	if err != nil {
		return nil, err
	}
	return ca.Client(pair)
}

func (c *Cluster) start(ctx context.Context, n Node, role string) error {
	unit := c.Unit(role)
	program := "/usr/local/bin/" + string(c.Distribution)
	errs := []error{n.Install(ctx, c.fake, program),
		n.WriteFile(ctx, "/usr/local/lib/systemd/system/"+unit+".service", fmt.Appendf(nil, `[Service]
Type=notify
EnvironmentFile=-/etc/default/%%N
TimeoutStartSec=3min
TimeoutStopSec=2
ExecStart=%s %s %s
`, program, role, n.Flags), 0o644)}
	for name, content := range n.Files {
		errs = append(errs, n.WriteFile(ctx, c.ConfigDir()+"/"+name, []byte(content), 0o600))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	_, err := n.Run(ctx, fmt.Sprintf("systemctl daemon-reload; systemctl restart %s || { journalctl --sync; "+
		"journalctl -u %[1]s -n 15 -o cat >&2; exit 1; }", unit))
	return err
}

// Get makes a new connection as the administrator, verifies it for a name, and requires a good answer.
func (c *Cluster) Get(ctx context.Context, address netip.AddrPort, name, path string) error {
	_, err := c.request(ctx, http.MethodGet, address, "https://"+name+path, "")
	return err
}

// API makes a request of a server as the administrator. A body is applied, as kubectl apply would on the server's side.
func (c *Cluster) API(ctx context.Context, server netip.Addr, path, body string) (string, error) {
	address := netip.AddrPortFrom(server, 6443)
	if body == "" {
		return c.request(ctx, http.MethodGet, address, "https://localhost"+path, "")
	}
	return c.request(ctx, http.MethodPatch, address, "https://localhost"+path+"?fieldManager=lab&force=true", body)
}

func (c *Cluster) request(
	ctx context.Context, method string, address netip.AddrPort, url, body string,
) (string, error) {
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return c.lab.Dial(ctx, address.String())
		},
		TLSClientConfig: c.admin, DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/apply-patch+yaml")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s: %.200s", response.Status, answer)
	}
	return string(answer), err
}

// Served returns the names in the certificate of a port. It sends none, and so changes nothing.
func (c *Cluster) Served(ctx context.Context, address netip.AddrPort) ([]string, error) {
	raw, err := c.lab.Dial(ctx, address.String())
	if err != nil {
		return nil, err
	}
	conn := tls.Client(raw, &tls.Config{InsecureSkipVerify: true})
	defer func() { _ = conn.Close() }()
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	leaf := conn.ConnectionState().PeerCertificates[0]
	names := leaf.DNSNames
	for _, ip := range leaf.IPAddresses {
		names = append(names, ip.String())
	}
	return names, nil
}
