// Package kubeadm makes a real kubeadm cluster with stacked etcd on the public addresses of real hosts.
// It has no pod network, so its nodes stay NotReady. Static pods and those on the host's network run regardless.
package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/internal/conda"
	"github.com/migrate/migrate/lab/internal/image"
)

const version = "v1.34.3"

// Kubectl is the start of a command for a control-plane host.
const Kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf "

// Config describes a cluster.
type Config struct {
	ControlPlane, Workers []*lab.Host
	Endpoint              netip.AddrPort

	VerifyKubelets bool // they ask for serving certificates, and the API servers require those
	ExternalCloud  bool
}

// Nodes has the control plane first.
func (c Config) Nodes() []*lab.Host { return slices.Concat(c.ControlPlane, c.Workers) }

// A Cluster ends with its lab.
type Cluster struct {
	Config
	Join string // the command that joins a worker
	lab  *lab.Lab
}

// Start puts the hosts in the inventory's groups "control_plane" and "nodes", and returns when all have joined.
func Start(ctx context.Context, l *lab.Lab, config Config) (*Cluster, error) {
	var preparations errgroup.Group
	for _, h := range config.Nodes() {
		controls := slices.Contains(config.ControlPlane, h)
		h.Groups = append(h.Groups, "nodes")
		if controls {
			h.Groups = append(h.Groups, "control_plane")
		}
		preparations.Go(func() error {
			if config.ExternalCloud {
				return errors.Join(Prepare(ctx, h, controls), h.WriteFile(ctx, "/etc/default/kubelet",
					[]byte("KUBELET_EXTRA_ARGS=--cloud-provider=external\n"), 0o644))
			}
			return Prepare(ctx, h, controls)
		})
	}
	if err := errors.Join(preparations.Wait(), l.WriteInventory()); err != nil {
		return nil, err
	}
	first := config.ControlPlane[0]
	verification := map[bool]string{
		true: "  - {name: kubelet-certificate-authority, value: /etc/kubernetes/pki/ca.crt}",
	}[config.VerifyKubelets]
	if err := first.WriteFile(ctx, "/root/init.yaml", fmt.Appendf(nil, initConfig, version, image.Repository,
		config.Endpoint, verification, config.VerifyKubelets), 0o600); err != nil {
		return nil, err
	}
	output, err := first.Run(ctx, "kubeadm init --config /root/init.yaml --upload-certs")
	if err != nil {
		return nil, err
	}
	join := regexp.MustCompile(`(kubeadm join \S+ --token \S+ --discovery\S+ \S+)( --control-plane ` +
		`--certificate-key \S+)`).
		FindStringSubmatch(strings.Join(strings.Fields(strings.ReplaceAll(output, `\`, "")), " "))
	if join == nil {
		return nil, fmt.Errorf("kubeadm did not say how to join:\n%s", output)
	}
	c := &Cluster{config, join[1] + " --skip-phases preflight", l}
	var joins errgroup.Group
	for _, h := range config.Workers {
		joins.Go(func() error {
			_, err := h.Run(ctx, c.Join)
			return err
		})
	}
	for _, h := range config.ControlPlane[1:] {
		if _, err = h.Run(ctx, join[0]+" --ignore-preflight-errors all"); err != nil {
			break
		}
	}
	if err := errors.Join(err, joins.Wait()); err != nil || !config.VerifyKubelets {
		return c, err
	}
	return c, lab.Wait(ctx, "the kubelets' certificates", c.approve)
}

func (c *Cluster) approve(ctx context.Context) error {
	_, err := c.ControlPlane[0].Run(ctx, Kubectl+"certificate approve $("+Kubectl+"get csr -o name)")
	for _, h := range c.Nodes() {
		_, missing := h.Run(ctx, "test -e /var/lib/kubelet/pki/kubelet-server-current.pem")
		err = errors.Join(err, missing)
	}
	return err
}

// The two arguments let a balancer notice a shutdown, and keep watches from drawing it out.
const initConfig = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
skipPhases: [preflight, addon/coredns]
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
imageRepository: %s
controlPlaneEndpoint: %s
apiServer:
  extraArgs:
  - {name: shutdown-delay-duration, value: 1s}
  - {name: shutdown-watch-termination-grace-period, value: 1s}
%s
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
serverTLSBootstrap: %t
cgroupDriver: cgroupfs
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%%", imagefs.available: "0%%"}
`

// The kubelet would write these settings of the whole machine, so it gets plain files in their place.
const prepareScript = `set -e
mkdir /run/settings
for pair in vm/overcommit_memory:1 vm/panic_on_oom:0 kernel/panic:10 kernel/panic_on_oops:1 kernel/keys/root_maxkeys:1000000 kernel/keys/root_maxbytes:25000000; do
	setting=${pair%:*}
	echo "${pair#*:}" >"/run/settings/${setting##*/}"
	mount --bind "/run/settings/${setting##*/}" "/proc/sys/$setting"
done
cat >/etc/systemd/system/kubelet.service
systemctl enable --quiet kubelet`

const kubeletUnit = `[Unit]
StartLimitIntervalSec=0

[Service]
Environment="KUBELET_KUBECONFIG_ARGS=--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
ExecStart=/usr/local/bin/kubelet $KUBELET_KUBECONFIG_ARGS --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
`

// Prepare gives a host all that kubeadm needs.
func Prepare(ctx context.Context, h *lab.Host, controlPlane bool) error {
	kubernetes, err := conda.Kubernetes()
	etcd, etcdErr := binaries.Lab("etcd")
	proxy, proxyErr := binaries.Lab("idle")
	if err := errors.Join(err, etcdErr, proxyErr); err != nil {
		return err
	}
	// the tags that kubeadm asks for
	images := []image.Image{
		{Name: "etcd:3.6.5-0", Program: etcd, Alias: "etcdutl"},
		{Name: "kube-proxy:" + version, Program: proxy},
	}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		if controlPlane {
			images = append(images, image.Image{Name: name + ":" + version, Program: kubernetes + "/bin/" + name})
		}
	}
	errs := []error{image.IntoContainerd(ctx, h, images...), h.Feed(ctx, prepareScript, strings.NewReader(kubeletUnit))}
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		errs = append(errs, h.Install(ctx, kubernetes+"/bin/"+name, "/usr/local/bin/"+name))
	}
	return errors.Join(errs...)
}
