package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// Discovery is the data that describes the member on a host as it really runs.
type Discovery struct {
	Override   Override        `arg:"override" doc:"Values to use where discovery cannot find them, such as the unit or a client certificate."`
	CAHosts    []string        `arg:"ca_hosts" doc:"Other hosts to search for the CA's private key."`
	Passphrase kind.Credential `arg:"ca_key_passphrase" doc:"Passphrase of the CA's private key, if the key is encrypted."`

	Member
	Version       string                 `out:"version" doc:"Version of etcd."`
	DatabaseSize  int64                  `out:"database_size,volatile" doc:"Size of the database, in bytes."`
	Leads         bool                   `out:"leads,volatile" doc:"Whether the member is the leader."`
	Installer     string                 `out:"installer" doc:"Installer that set up the member, if known."`
	PeerURLs      []string               `out:"peer_urls" doc:"Peer URLs that are registered in the cluster for the member."`
	ClientURLs    []string               `out:"client_urls" doc:"Client URLs that the member advertises."`
	PeerAddress   string                 `out:"peer_address" doc:"Address at which the member's own host can reach its peer port."`
	ClientAddress string                 `out:"client_address" doc:"Address at which the member's own host can reach its client port."`
	Certificates  map[string]Certificate `out:"certificates" doc:"The member's certificates with their CAs, by path."`
	Unapplied     []string               `out:"unapplied" doc:"URL settings that were edited after the member started."`
	ProbedHosts   []string               `out:"probed_hosts" doc:"Hosts that the probes of the member's pod connect to, on ports other than the metrics port."`
	ClockOffset   float64                `out:"clock_offset,volatile" doc:"Seconds by which the host's clock is ahead of the controller's, accurate to one second."`
}

// DiscoveryKind defines the data "etcd_member".
func DiscoveryKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_member",
		Data: &Discovery{},
		Summary: "Discovers the etcd member that runs on the host, under systemd, a kubelet, Docker or Compose. The " +
			"other etcd kinds take its results.",
		Example: memberExample,
	}
}

const memberExample = `data "etcd_member" "member" {
  hosts = group.etcd
}
`

// addressSettings are the settings that name the member's addresses.
func addressSettings() []string {
	return strings.Fields(
		`listen-peer-urls listen-client-urls advertise-client-urls initial-advertise-peer-urls initial-cluster
		listen-metrics-urls listen-client-http-urls`)
}

// Override replaces discovered values. A setting of etcd's goes by its flag, with underscores.
type Override map[string]string

// UnmarshalJSON implements json.Unmarshaler.
func (o *Override) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*map[string]string)(o)) != nil {
		return errors.New(`give a map of strings, such as { unit = "etcd-main" }`)
	}
	known := strings.Fields(strings.ReplaceAll(strings.Join(addressSettings(), " "), "-", "_") + `
		unit config_file environment_file data_dir client_cert client_key ca_cert ca_key ca_host
		peer_ca_cert peer_ca_key peer_ca_host
		cert_file key_file trusted_ca_file peer_cert_file peer_key_file peer_trusted_ca_file
		peer_client_cert_file peer_client_key_file`)
	for _, key := range slices.Sorted(maps.Keys(*o)) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%q cannot be overridden. These can: %s", key,
				strings.Join(slices.Sorted(slices.Values(known)), ", "))
		}
	}
	return nil
}

// Read implements kind.Data.
func (d *Discovery) Read(ctx context.Context, req kind.Request) error {
	in, err := inspectInstallation(ctx, req.Host, d.Override)
	if err != nil {
		return err
	}
	if in.stopped != nil {
		return fmt.Errorf("%w. Bring the member back first: migrate doctor says how. "+
			"If etcd runs under another unit: %s", in.stopped, overrideHint("unit"))
	}
	d.Host = req.Host.Name()
	d.Unit = in.Name
	for _, step := range []func(context.Context, kind.Reader, *installation) error{
		d.readSettings, d.readTLS, d.readIdentity, d.askCluster, d.compare, d.readClock, d.readInstaller,
		d.readFragility,
	} {
		if err := step(ctx, req.Host, in); err != nil {
			return err
		}
	}
	return nil
}

func (d *Discovery) readSettings(_ context.Context, _ kind.Reader, in *installation) error {
	d.Settings = map[string]string{}
	d.Sources = map[string]Source{}
	for _, setting := range addressSettings() {
		if value := in.value(setting); value != "" {
			d.Settings[setting] = value
			if source, ok := in.source(setting); ok {
				d.Sources[setting] = source
			}
		}
	}
	d.Proxy = proxyVariables(in.env)
	d.ProbedHosts = probedHosts(in.Container, d.sideListeners())
	d.ListenPeerURLs = splitList(cmp.Or(d.Settings[peerListeners], defaultURL(peerListeners)))
	d.ListenClientURLs = splitList(cmp.Or(d.Settings[clientListeners], defaultURL(clientListeners)))
	d.ListenPeerURL, d.PeerAddress = principal(d.ListenPeerURLs)
	d.ListenClientURL, d.ClientAddress = principal(d.ListenClientURLs)
	if d.ListenPeerURL == "" || d.ListenClientURL == "" {
		return errors.New("etcd must listen on TCP for both peers and clients")
	}
	return nil
}

// defaultURL is what etcd uses for a setting that it is not given, if anything.
func defaultURL(setting string) string {
	switch setting {
	case peerListeners, "initial-advertise-peer-urls":
		return "http://localhost:2380"
	case clientListeners, "advertise-client-urls":
		return "http://localhost:2379"
	}
	return ""
}

// proxyVariables leaves out where the proxies are, because such a URL can hold a password.
func proxyVariables(env map[string]string) map[string]string {
	found := map[string]string{}
	for name, value := range env {
		switch strings.ToUpper(name) {
		case "NO_PROXY":
			found[name] = value
		case "HTTP_PROXY", "HTTPS_PROXY":
			if value != "" {
				found[name] = "set"
			}
		}
	}
	return found
}

func principal(urls []string) (url, address string) {
	for _, text := range urls {
		e, ok := parseEndpoint(text)
		if ok && !isLocalhost(e.address.Addr()) {
			return text, dialable(e.address)
		}
		if ok && url == "" {
			url = text
			address = dialable(e.address)
		}
	}
	return url, address
}

func (d *Discovery) readTLS(ctx context.Context, host kind.Reader, in *installation) (err error) {
	d.CertFile = in.path("cert-file")
	d.PeerCertFile = in.path("peer-cert-file")
	d.PeerTrustedCAFile = in.path("peer-trusted-ca-file")
	d.PeerClientCertFile = cmp.Or(in.path("peer-client-cert-file"), d.PeerCertFile)
	d.PeerClientKeyFile = cmp.Or(in.path("peer-client-key-file"), in.path("peer-key-file"))
	if d.automaticPeerTLS() {
		d.PeerTrustedCAFile = "" // etcd ignores it then
	}
	if strings.HasPrefix(d.ListenClientURL, "https:") && d.CertFile == "" {
		return errors.New("etcd serves its clients with automatic TLS, and never adds an address to that " +
			"certificate. Give it cert-file and key-file from a CA first. Its peers may keep peer-auto-tls")
	}
	d.Certificates, err = in.certificates(ctx, host, keySearch{d.CAHosts, string(d.Passphrase)})
	return err
}

func (d *Discovery) readIdentity(ctx context.Context, host kind.Reader, in *installation) (err error) {
	if d.CertFile != "" {
		d.ClientCert, d.ClientKey, err = in.clientIdentity(ctx, host)
	}
	return err
}

func (d *Discovery) askCluster(ctx context.Context, host kind.Reader, _ *installation) error {
	status, listed, err := d.identify(ctx, host)
	if err == nil {
		d.Version = status.Version
		d.DatabaseSize = status.DatabaseSize
		d.Leads = status.Leader == status.Header.MemberID
		d.PeerURLs = listed.PeerURLs
		d.ClientURLs = listed.ClientURLs
	}
	return err
}

// Identify asks a member that can be reached who it is, and returns the peer URLs that it is registered at.
func (m *Member) Identify(ctx context.Context, host kind.Reader) ([]string, error) {
	_, listed, err := m.identify(ctx, host)
	if err != nil {
		return nil, err
	}
	return listed.PeerURLs, nil
}

func (m *Member) identify(
	ctx context.Context, host kind.Reader,
) (status etcdapi.Status, listed *etcdapi.Member, err error) {
	err = new(Routes).with(ctx, host, *m, 2*dial.Timeout, func(ctx context.Context, c client) (err error) {
		status, err = c.Status(ctx)
		if err != nil {
			return failure("asking etcd for its status", err)
		}
		m.ID = hexID(status.Header.MemberID)
		m.ClusterID = hexID(status.Header.ClusterID)
		m.Revision = status.Header.Revision
		m.KeepsCertificates = releaseOf(status.Version).keepsCertificates()
		if status.IsLearner {
			return errLearner
		}
		listed, err = c.listed(ctx, m.ID)
		if err == nil {
			m.Name = listed.Name
		}
		return err
	})
	return status, listed, err
}

// compare also holds the settings against what the process does, which is all
// that can be known of a config file that has changed since it was read.
func (d *Discovery) compare(ctx context.Context, host kind.Reader, in *installation) error {
	d.Unapplied = in.unapplied(d.Sources)
	sockets, err := d.sockets(ctx, host)
	for _, setting := range []string{"listen-peer-urls", "listen-client-urls"} {
		if slices.ContainsFunc(endpoints(splitList(d.Settings[setting])), func(e endpoint) bool {
			return e.address.Addr().IsValid() && !sockets.covers(e.address)
		}) {
			d.Unapplied = append(d.Unapplied, setting+" in "+d.Sources[setting].File)
		}
	}
	advertised := splitList(d.Settings["advertise-client-urls"])
	if in.config != "" && len(advertised) > 0 &&
		!sameSet(advertised, d.ClientURLs) {
		d.Unapplied = append(d.Unapplied, "advertise-client-urls in "+in.config)
	}
	return err
}

func (d *Discovery) readClock(ctx context.Context, host kind.Reader, _ *installation) error {
	before := time.Now().Unix()
	output, err := host.Query(ctx, kind.Command{Script: "date +%s", Tidy: true})
	if err != nil {
		return fmt.Errorf("cannot read the clock: %w", err)
	}
	theirs, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	d.ClockOffset = float64(theirs - min(max(theirs, before), time.Now().Unix()))
	return err
}
