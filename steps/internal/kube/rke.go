package kube

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/installer"
)

const rkeKubeconfig = "/etc/kubernetes/ssl/kubecfg-kube-node.yaml"

// RKENode is what RKE's containers on a host were given. A field is empty if its container or its flag is not there.
type RKENode struct {
	Name        string `json:"name"` // of its Node
	Kubeconfig  string `json:"kubeconfig"`
	NodeIP      string `json:"node_ip"`
	GivenCert   string `json:"given_cert"` // that the kubelet serves
	APIAddress  string `json:"api_address"`
	APIPort     string `json:"api_port"`
	EtcdPeerURL string `json:"etcd_peer_url"`
}

func (h *Host) readRKE(ctx context.Context, host kind.Reader) error {
	var failures []error
	flagsOf := func(container string) func(string) string {
		defined, err := daemon.Named(daemon.DockerPrefix+container).Define(ctx, host)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				failures = append(failures, err)
			}
			return func(string) string { return "" }
		}
		return func(name string) string {
			value, _ := edit.Flag(defined.Container.Args(), name)
			return value
		}
	}
	kubelet, api, etcd := flagsOf("kubelet"), flagsOf("kube-apiserver"), flagsOf("etcd")
	h.RKE = &RKENode{
		Name:        strings.ToLower(kubelet("--hostname-override")),
		Kubeconfig:  rkeKubeconfig,
		NodeIP:      kubelet(nodeIPFlag),
		GivenCert:   kubelet("--tls-cert-file"),
		APIAddress:  api("--advertise-address"),
		EtcdPeerURL: etcd("--initial-advertise-peer-urls"),
	}
	if api("--etcd-servers") != "" {
		h.RKE.APIPort = cmp.Or(api("--secure-port"), "6443")
	}
	launched, err := installer.LaunchedByRancher(ctx, host)
	if launched {
		h.ManagedBy = "rancher"
	}
	return cmp.Or(append(failures, err)...)
}
