package etcd

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/conda"
	"github.com/migrate/migrate/lab/internal/image"
)

// MasterConfig is OpenShift's.
const MasterConfig = "/etc/origin/master/master-config.yaml"

// StartAPIServer runs a real kube-apiserver for the cluster as its installer would, puts the host in the group
// "control_plane", and waits until it has written to etcd. Under OpenShift it stands in for that product's own.
func (c *Cluster) StartAPIServer(ctx context.Context, h *lab.Host) error {
	h.Groups = append(h.Groups, "control_plane")
	kubernetes, err := conda.Kubernetes()
	pair, issueErr := c.ca.IssueWith(subject("kube-apiserver"), []net.IP{h.Public.AsSlice()},
		func(*x509.Certificate) {})
	if err := errors.Join(err, issueErr, c.lab.WriteInventory()); err != nil {
		return err
	}
	const stem = RKEDir + "/kube-apiserver"
	if err := write(ctx, h, file{stem + ".pem", pair.Certificate, 0o600}, file{stem + "-key.pem", pair.Key, 0o600},
		file{RKEDir + "/kube-ca.pem", c.ca.Certificate, 0o600}); err != nil {
		return err
	}
	flags := strings.Fields(
		fmt.Sprintf(`--tls-cert-file=%[1]s.pem --tls-private-key-file=%[1]s-key.pem --client-ca-file=%[2]s
		--etcd-certfile=%[1]s.pem --etcd-keyfile=%[1]s-key.pem --etcd-cafile=%[2]s --kubelet-client-certificate=%[1]s.pem --kubelet-client-key=%[1]s-key.pem
		--service-account-key-file=%[1]s-key.pem --service-account-signing-key-file=%[1]s-key.pem --service-account-issuer=lab
		--service-cluster-ip-range=10.43.0.0/16 --authorization-mode=RBAC --shutdown-watch-termination-grace-period=1s`,
			stem, RKEDir+"/kube-ca.pem"))
	start := c.startOpenShiftMaster
	if c.config.Layouts[0] == RKE {
		start = c.startRKEControlPlane
	}
	if err := start(ctx, h, kubernetes+"/bin/kube-apiserver", strings.Join(flags, " ")); err != nil {
		return err
	}
	return c.ask(ctx, "the API server", func(ctx context.Context, client *clientv3.Client) error {
		found, err := client.Get(ctx, "/registry/services/specs/default/kubernetes")
		if err == nil && found.Count == 0 {
			err = errors.New("it has not made its Service")
		}
		return err
	})
}

// startRKEControlPlane also gives the host the CA's key, and the operator a cluster.rkestate that has it.
func (c *Cluster) startRKEControlPlane(ctx context.Context, h *lab.Host, program, flags string) error {
	bundle, err := json.Marshal(map[string]string{
		"certificatePEM": string(c.ca.Certificate),
		"keyPEM":         string(c.ca.Key),
		"name":           "kube-ca",
	})
	state := fmt.Appendf(nil, `{"desiredState": {"certificatesBundle": {"kube-ca": %s}}, "currentState": `+
		`{"certificatesBundle": {"kube-ca": %[1]s}}}`, bundle)
	err = errors.Join(err, os.WriteFile(filepath.Join(c.lab.Dir, "cluster.rkestate"), state, 0o600),
		write(ctx, h, file{RKEDir + "/kube-ca-key.pem", c.ca.Key, 0o600}),
		image.IntoDocker(ctx, h, image.Image{Name: "kube-apiserver:rke", Program: program}))
	if err != nil {
		return err
	}
	var urls []string
	for _, member := range c.Hosts {
		urls = append(urls, URL(member.Public, ClientPort))
	}
	_, err = h.Run(ctx,
		fmt.Sprintf(`docker create --name service-sidekick --volume /opt/rke-tools %s/kube-apiserver:rke true &&
		docker run --detach --name kube-apiserver --network host --restart always --volumes-from service-sidekick --volume /var/log/audit \
		--volume /etc/kubernetes:/etc/kubernetes --entrypoint kube-apiserver %[1]s/kube-apiserver:rke %s --anonymous-auth=false --advertise-address=%s --etcd-servers=%s`,
			image.Repository, flags, h.Public, strings.Join(urls, ",")))
	return err
}

// startOpenShiftMaster names the members as openshift-ansible does: by host name.
func (c *Cluster) startOpenShiftMaster(ctx context.Context, h *lab.Host, program, flags string) error {
	config := "apiVersion: v1\netcdClientInfo:\n  ca: master.etcd-ca.crt\n  urls:\n"
	names := ""
	for _, member := range c.Hosts {
		config += fmt.Sprintf("  - https://%s.test:%d\n", member.Name, ClientPort)
		names += fmt.Sprintf("%s %s.test\n", member.Public, member.Name)
	}
	err := errors.Join(h.Install(ctx, program, "/usr/local/bin/kube-apiserver"), write(ctx, h,
		file{MasterConfig, []byte(config + "kind: MasterConfig\nservingInfo:\n  bindAddress: 0.0.0.0:8443\n"), 0o644},
		file{
			"/usr/local/bin/openshift", fmt.Appendf(nil, "#!/bin/sh\nexec kube-apiserver --secure-port=8443 %s "+
				"--etcd-servers=$(sed -n 's/^  - //p' %s | paste -sd,)\n", flags, MasterConfig), 0o755,
		},
		file{
			"/etc/systemd/system/origin-master-api.service", []byte("[Service]\nType=notify\n" +
				"ExecStart=/usr/local/bin/openshift\n\n[Install]\nWantedBy=multi-user.target\n"), 0o644,
		},
	))
	if err == nil {
		err = h.Feed(ctx, "cat >>/etc/hosts && systemctl enable --now origin-master-api", strings.NewReader(names))
	}
	return err
}
