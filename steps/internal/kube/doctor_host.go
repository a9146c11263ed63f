package kube

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/pki"
)

const (
	renewalMargin = 30 * 24 * time.Hour

	// kubeletCertificate is renewed by the kubelet, at a time of its own choosing.
	kubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"

	certificatesScript = `for file in /etc/kubernetes/pki/*.crt /etc/kubernetes/pki/etcd/*.crt ` +
		kubeletCertificate + `; do
	[ ! -f "$file" ] || echo "$file"
done`
)

// examineKubeadm looks at the certificates and the programs that kubeadm has put on a host.
func (d *Doctor) examineKubeadm(ctx context.Context, host kind.Reader, h Host) error {
	ends, err := certificateEnds(ctx, host, h)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(ends)) {
		d.judgeEnd(host.Name(), name, ends[name])
	}
	d.examined(host.Name(), fmt.Sprintf("the ends of kubeadm's certificates, in %d files", len(ends)))

	names := []string{"kubelet"}
	for _, pod := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		names = append(names, daemon.PodPrefix+manifests+pod+".yaml")
	}
	for _, name := range names {
		found, err := daemon.Findings(ctx, host, daemon.Named(name))
		if err != nil {
			return err
		}
		d.Findings = append(d.Findings, found...)
	}
	d.examined(host.Name(), "what a restart of the kubelet or a static pod of the control plane would bring in")
	return nil
}

// certificateEnds returns when the certificate in each file or kubeconfig ends.
func certificateEnds(ctx context.Context, host kind.Reader, h Host) (map[string]time.Time, error) {
	listing, err := host.Query(ctx, kind.Command{Script: certificatesScript})
	if err != nil {
		return nil, err
	}
	names := strings.FieldsFunc(listing, func(r rune) bool { return r == '\n' })
	for name := range h.Kubeconfigs {
		if strings.HasPrefix(name, "/etc/kubernetes/") {
			names = append(names, name)
		}
	}
	ends := map[string]time.Time{}
	for _, name := range names {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return nil, err
		}
		pem := file.Content
		if path.Ext(name) == ".conf" {
			pem = clientCertificate(file.Content)
		}
		chain, _ := pki.Certificates(pem) // a kubeconfig may have a token or a path in its place
		for i, certificate := range chain {
			// Of a bundle of CAs the last to end counts, and of a chain its first.
			if i == 0 || (chain[0].IsCA && certificate.NotAfter.After(ends[name])) {
				ends[name] = certificate.NotAfter
			}
		}
	}
	return ends, nil
}

func clientCertificate(kubeconfig []byte) []byte {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil
	}
	if current := config.Contexts[config.CurrentContext]; current != nil && config.AuthInfos[current.AuthInfo] != nil {
		return config.AuthInfos[current.AuthInfo].ClientCertificateData
	}
	return nil
}

func (d *Doctor) judgeEnd(host, name string, end time.Time) {
	left := time.Until(end)
	if left >= renewalMargin || (name == kubeletCertificate && left > 0) {
		return
	}
	f := diagnosis.Finding{
		Kind:     "expiry",
		Warning:  left > 0,
		Host:     host,
		Evidence: fmt.Sprintf("The certificate in %s ends on %s.", name, end.UTC().Format(time.DateOnly)),
		Cause: "kubeadm renews its certificates only in an upgrade. " +
			"After renewing them, restart the control plane's pods, one host at a time.",
		Cure: "kubeadm certs renew all", CureHost: host,
	}
	switch {
	case strings.HasSuffix(name, "ca.crt"):
		f.Cause = "No certificate is accepted beyond its CA's end, and kubeadm does not renew a CA. " +
			"Sign it again with its own key, and give every node and client the result."
		f.Cure = fmt.Sprintf("openssl x509 -in %s -signkey CA_KEY -days 3650 -out renewed.crt", shell.Word(name))
	case name == kubeletCertificate || path.Base(name) == "kubelet.conf":
		f.Cause = "The kubelet is not renewing it. Make a new kubelet.conf on a control-plane host, " +
			"and restart the kubelet with that."
		f.Cure, f.CureHost = "kubeadm kubeconfig user --org system:nodes --client-name system:node:NODE",
			d.administrator()
	}
	d.Findings = append(d.Findings, f)
}
