package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
)

// Host is the data on how a host takes part in a cluster. Of RKE2 and K3s it knows only Installer and
// AdminKubeconfig.
type Host struct {
	Installer       string            `out:"installer" doc:"Installer of the node: kubeadm, sealos, rke, rke2, k3s, or empty."`
	ManagedBy       string            `out:"managed_by" doc:"Tool that runs the installer, if any: kubespray or rancher."`
	AdminKubeconfig string            `out:"admin_kubeconfig" doc:"Path of an admin kubeconfig, if the host has one."`
	Kubeconfigs     map[string]string `out:"kubeconfigs" doc:"Server URL of each kubeconfig, by path."`
	SealosAddress   string            `out:"sealos_address" doc:"Address of apiserver.cluster.local in /etc/hosts."`
	APIServer       *APIServer        `out:"api_server" doc:"Details of kubeadm's API server static pod, or null."`
	Kubelet         *KubeletSetup     `out:"kubelet" doc:"Details of kubeadm's kubelet, or null if it is not running."`
	RKE             *RKENode          `out:"rke" doc:"Details of an RKE node's containers, or null."`
}

// HostKind defines the data "kube_host".
func HostKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_host",
		Data:    &Host{},
		Summary: "Discovers how Kubernetes is set up on a host, without using the Kubernetes API.",
		Example: `data "kube_host" "host" {
  hosts = group.nodes
}
`,
	}
}

// APIServer is kubeadm's static pod.
type APIServer struct {
	Manifest         string   `json:"manifest"`
	AdvertiseAddress string   `json:"advertise_address"`
	BindAddress      string   `json:"bind_address"` // empty for all of them
	Port             string   `json:"port"`
	CertFile         string   `json:"cert_file"`
	CAFile           string   `json:"ca_file"`
	ProbeHosts       []string `json:"probe_hosts"`   // the manifest's keys that repeat AdvertiseAddress
	EtcdPeerURL      string   `json:"etcd_peer_url"` // of the etcd beside it, if any
}

const (
	manifests  = "/etc/kubernetes/manifests/"
	sealosName = "apiserver.cluster.local"

	// hostScript prints the installer, and then the files that may be kubeconfigs, each under one name.
	hostScript = `
if [ -e /etc/kubernetes/kubelet.conf ]; then echo kubeadm
elif [ -d /var/lib/rancher/rke2/agent ] || [ -d /var/lib/rancher/rke2/server ]; then echo rke2
elif [ -d /var/lib/rancher/k3s/agent ] || [ -d /var/lib/rancher/k3s/server ]; then echo k3s
elif [ -e ` + rkeKubeconfig + ` ]; then echo rke
elif systemctl is-active -q rke2-server rke2-agent 2>/dev/null; then echo rke2 # data-dir has moved its folder
elif systemctl list-units --no-legend --state=active 'k3s*.service' 2>/dev/null | grep -q k3s; then echo k3s
else exec echo
fi
seen=
for file in /etc/kubernetes/admin.conf /etc/kubernetes/*.conf /root/.kube/config /home/*/.kube/config \
	/etc/rancher/rke2/rke2.yaml /etc/rancher/k3s/k3s.yaml; do
	[ -f "$file" ] && real=$(readlink -f "$file") || continue
	case $seen in *"<$real>"*) ;; *) seen="$seen<$real>" && echo "$file" ;; esac
done`
)

// Read implements kind.Data.
func (h *Host) Read(ctx context.Context, req kind.Request) error {
	output, err := req.Host.Query(ctx, kind.Command{Script: hostScript})
	if err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	h.Installer = lines[0]
	h.Kubeconfigs = map[string]string{}
	for _, name := range lines[1:] {
		file, err := req.Host.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		if server := serverOf(file.Content); server != "" {
			h.Kubeconfigs[name] = server
		}
		if name == adminKubeconfig || strings.HasPrefix(name, "/etc/rancher/") {
			h.AdminKubeconfig = cmp.Or(h.AdminKubeconfig, name)
		}
	}
	if h.Installer == "rke" {
		return h.readRKE(ctx, req.Host)
	}
	if h.Installer != "kubeadm" {
		return nil
	}
	settings, err := req.Host.ReadFile(ctx, "/etc/kubernetes/kubelet.env")
	if err != nil {
		return err
	}
	if settings.Exists {
		h.ManagedBy = "kubespray"
	}
	hosts, err := req.Host.ReadFile(ctx, "/etc/hosts")
	h.SealosAddress = edit.HostAddress(hosts.Content, sealosName)
	if h.SealosAddress != "" {
		h.Installer = "sealos"
	}
	return errors.Join(err, h.readAPIServer(ctx, req.Host), h.readKubelet(ctx, req.Host))
}

// serverOf returns the URL of a kubeconfig's current cluster, or "" if it is no kubeconfig.
func serverOf(kubeconfig []byte) string {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || (len(config.Clusters) > 1 && clientcmdapi.MinifyConfig(config) != nil) {
		return ""
	}
	for _, cluster := range config.Clusters {
		return strings.TrimSuffix(cluster.Server, "/")
	}
	return ""
}

// podFlags returns a static pod's container, which is nil if there is none, and a way to read its flags.
func podFlags(ctx context.Context, host kind.Reader, manifest string) (*daemon.Container, func(string) string, error) {
	defined, err := daemon.Named(daemon.PodPrefix+manifest).Define(ctx, host)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && defined.Container.File.Path == defined.Container.Idle) {
		return nil, func(string) string { return "" }, nil
	}
	return defined.Container, func(name string) string {
		value, _ := edit.Flag(defined.Container.Args(), name)
		return value
	}, err
}

func (h *Host) readAPIServer(ctx context.Context, host kind.Reader) error {
	const manifest = manifests + "kube-apiserver.yaml"
	pod, flag, err := podFlags(ctx, host, manifest)
	_, etcdFlag, etcdErr := podFlags(ctx, host, manifests+"etcd.yaml")
	if err := errors.Join(err, etcdErr); err != nil || pod == nil {
		return err
	}
	h.APIServer = &APIServer{
		Manifest: manifest, AdvertiseAddress: flag("--advertise-address"), Port: cmp.Or(flag("--secure-port"), "6443"),
		CertFile:    pod.OnHost(flag("--tls-cert-file")),
		CAFile:      pod.OnHost(flag("--client-ca-file")),
		EtcdPeerURL: etcdFlag("--initial-advertise-peer-urls"),
	}
	if bind := flag("--bind-address"); bind != "0.0.0.0" && bind != "::" {
		h.APIServer.BindAddress = bind
	}
	for _, probe := range []string{"liveness", "readiness", "startup"} {
		key := fmt.Sprintf("spec.containers[0].%sProbe.httpGet.host", probe)
		if address, found, _ := edit.ReadYAML(pod.Text, key); found && address == h.APIServer.AdvertiseAddress {
			h.APIServer.ProbeHosts = append(h.APIServer.ProbeHosts, key)
		}
	}
	return nil
}
