package etcd

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
)

// APIServer is the data on the Kubernetes or OpenShift API server of a host, as a client of etcd.
type APIServer struct {
	Members map[string][]string `arg:"client_urls,required" doc:"Client URLs that each member advertises or listens on, by host."`

	Units      []string          `out:"units" doc:"Services that read the API server's settings. Empty if the host has no API server."`
	Source     Source            `out:"source" doc:"Where the API server's list of etcd servers is set, for an etcd_api_server step."`
	Servers    map[string]Server `out:"servers" doc:"Members in the API server's list of etcd servers or in its overrides, by URL."`
	Kubeadm    bool              `out:"kubeadm" doc:"Whether kubeadm set up the API server, and the host has an admin kubeconfig."`
	ReadyURL   string            `out:"ready_url" doc:"URL of the API server's readiness endpoint, for an http check."`
	ClientCert string            `out:"client_cert" doc:"Path of a client certificate for ready_url, if anonymous access is off."`
	ClientKey  string            `out:"client_key" doc:"Path of the client certificate's private key."`

	urls         []string
	overrideURLs []string
	address      netip.AddrPort
}

// APIServerKind defines the data "etcd_api_server".
func APIServerKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_api_server",
		Data: &APIServer{},
		Summary: "Finds the host's Kubernetes or OpenShift API server, and the etcd members that it is configured " +
			"to use.",
		Example: memberExample + "\n" + apiServerExample,
	}
}

const apiServerExample = `data "etcd_api_server" "api" {
  hosts       = group.etcd
  client_urls = { for name, member in data.member : name => member.client_urls }
}
`

// Server is where one of an API server's URLs leads.
type Server struct {
	Host      string   `json:"host"`
	Addresses []string `json:"addresses"`
}

const (
	serversFlag   = "etcd-servers"
	overridesFlag = "etcd-servers-overrides"
	masterConfig  = "/etc/origin/master/master-config.yaml"

	// OpenShift's controllers read the same file as its API.
	apiScript = `
runs() {
	case $(systemctl show --property=ActiveState,UnitFileState -- "$1" 2>/dev/null) in
	*=activ* | *=enabled*) ;;
	*) return 1 ;;
	esac
}
for manifest in /etc/kubernetes/manifests/kube-apiserver.yaml \
	/etc/origin/node/pods/apiserver.yaml /etc/origin/node/pods/controller.yaml; do
	[ ! -e "$manifest" ] && [ ! -e "${manifest%/*}/.${manifest##*/}.stopped" ] || echo "` +
		daemon.PodPrefix + `$manifest"
done
[ "$(docker container inspect --format '{{.Name}}' kube-apiserver 2>/dev/null)" != /kube-apiserver ] || echo ` +
		daemon.DockerPrefix + `kube-apiserver
! runs kube-apiserver || echo kube-apiserver.service
[ -e ` + masterConfig + ` ] || exit 0
for role in -api "" -controllers; do
	for product in origin atomic-openshift; do
		! runs "$product-master$role" || echo "$product-master$role.service"
	done
done`
)

// Read implements kind.Data.
func (a *APIServer) Read(ctx context.Context, req kind.Request) error {
	if err := a.find(ctx, req.Host); err != nil || len(a.Units) == 0 {
		return err
	}
	owners := map[netip.AddrPort]string{}
	for _, host := range slices.Sorted(maps.Keys(a.Members)) {
		for _, url := range a.Members[host] {
			ends, err := resolve(ctx, req.Host, url)
			if err != nil {
				return err
			}
			for _, end := range ends {
				if end.Addr().IsUnspecified() {
					end = netip.AddrPortFrom(localhost, end.Port())
				}
				if !isLocalhost(end.Addr()) || host == req.Host.Name() {
					owners[end] = host
				}
			}
		}
	}
	a.Servers = map[string]Server{}
	for _, url := range slices.Concat(a.urls, a.overrideURLs) {
		ends, err := resolve(ctx, req.Host, url)
		if err != nil {
			return err
		}
		var server Server
		for _, end := range ends {
			server.Host = cmp.Or(server.Host, owners[end])
			server.Addresses = append(server.Addresses, end.Addr().String())
		}
		if server.Host != "" {
			a.Servers[url] = server
		}
	}
	return nil
}

func resolve(ctx context.Context, host kind.Reader, url string) (ends []netip.AddrPort, err error) {
	e, ok := parseEndpoint(url)
	if !ok {
		return nil, nil
	}
	addresses, err := dial.Resolve(ctx, host, hostOf(url))
	for _, address := range addresses {
		ends = append(ends, netip.AddrPortFrom(address, e.address.Port()))
	}
	return ends, err
}

func (a *APIServer) find(ctx context.Context, host kind.Reader) error {
	output, err := host.Query(ctx, kind.Command{Script: apiScript, Tidy: true})
	if err != nil {
		return fmt.Errorf("cannot look for an API server: %w", err)
	}
	a.Units = strings.Fields(output)
	if strings.Contains(output, "kube-apiserver") {
		a.Units = a.Units[:1]
		if a.Units[0] == daemon.PodPrefix+"/etc/kubernetes/manifests/kube-apiserver.yaml" {
			a.Kubeadm, err = exists(ctx, host, "/etc/kubernetes/admin.conf")
			if err != nil {
				return err
			}
		}
		return a.readKubernetes(ctx, host)
	}
	config, err := host.ReadFile(ctx, masterConfig)
	if err != nil || !config.Exists {
		return err
	}
	a.Source = Source{File: masterConfig, Format: formatList, Key: "etcdClientInfo.urls"}
	a.urls, err = edit.ReadYAMLList(config.Content, a.Source.Key)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", masterConfig, err)
	}
	bind, _, _ := edit.ReadYAML(config.Content, "servingInfo.bindAddress") // the file parses
	a.servesAt(cmp.Or(bind, "0.0.0.0:8443"), "/healthz")
	return nil
}

func (a *APIServer) servesAt(address, path string) {
	a.address, _ = netip.ParseAddrPort(address)
	a.ReadyURL = "https://" + dialable(a.address) + path
}

func (a *APIServer) readKubernetes(ctx context.Context, host kind.Reader) error {
	in, err := readInstallation(ctx, host, a.Units[0], nil)
	if err != nil {
		return err
	}
	a.urls = splitList(in.value(serversFlag))
	for _, override := range splitList(in.value(overridesFlag)) {
		_, urls := parseOverride(override)
		a.overrideURLs = append(a.overrideURLs, urls...)
	}
	a.Source, _ = in.source(serversFlag) // with none, it names no member either
	a.servesAt(net.JoinHostPort(cmp.Or(in.value("bind-address"), "0.0.0.0"), cmp.Or(in.value("secure-port"), "6443")),
		"/readyz")
	if in.value("anonymous-auth") != "false" {
		return nil
	}
	// Anyone whom it knows may ask, and installers have its own CA sign what it shows to kubelets.
	roots, _ := dial.Certificates(ctx, host, in.path("client-ca-file"))
	chain, _ := dial.Certificates(ctx, host, in.path("kubelet-client-certificate"))
	if len(chain) > 0 && slices.ContainsFunc(roots, func(ca *x509.Certificate) bool {
		return chain[0].CheckSignatureFrom(ca) == nil
	}) {
		a.ClientCert = in.path("kubelet-client-certificate")
		a.ClientKey = in.path("kubelet-client-key")
	}
	return nil
}
