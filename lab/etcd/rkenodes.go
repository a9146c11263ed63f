package etcd

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/internal/image"
)

// StartKubelet runs a fake in RKE's container, which reports to the API server on another host or its own.
// The operator gets kube_config_cluster.yml.
func (c *Cluster) StartKubelet(ctx context.Context, h, api *lab.Host) error {
	fake, err := binaries.Fake()
	pair, issueErr := c.ca.IssueWith(pkix.Name{CommonName: "system:node", Organization: []string{"system:masters"}},
		nil, func(*x509.Certificate) {})
	if err := errors.Join(err, issueErr); err != nil {
		return err
	}
	encoded := base64.StdEncoding.EncodeToString
	kubeconfig := fmt.Appendf(nil, `current-context: rke
contexts: [{name: rke, context: {cluster: rke, user: rke}}]
clusters: [{name: rke, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: rke, user: {client-certificate-data: %s, client-key-data: %s}}]
`, URL(api.Public, 6443), encoded(c.ca.Certificate), encoded(pair.Certificate), encoded(pair.Key))
	err = errors.Join(
		os.WriteFile(filepath.Join(c.lab.Dir, "kube_config_cluster.yml"), kubeconfig, 0o600),
		write(ctx, h, file{RKEDir + "/kubecfg-kube-node.yaml", kubeconfig, 0o600},
			file{RKEDir + "/kube-node.pem", pair.Certificate, 0o600},
			file{RKEDir + "/kube-node-key.pem", pair.Key, 0o600},
			file{RKEDir + "/kube-ca.pem", c.ca.Certificate, 0o600}),
		image.IntoDocker(ctx, h, image.Image{Name: "kubelet:rke", Program: fake}))
	if err != nil {
		return err
	}
	_, err = h.Run(ctx, runKubelet(h, api))
	return err
}

func runKubelet(h, api *lab.Host) string {
	return fmt.Sprintf(`docker run --detach --name kubelet --network host --restart always \
		--volume /etc/kubernetes:/etc/kubernetes --entrypoint kubelet %s/kubelet:rke \
		--hostname-override=%s --default-address=%s --api=%s`, image.Repository, h.Name, h.Public, URL(api.Public, 6443))
}

// MarkAsLaunched gives a host the container by which a node of Rancher's is known.
func (*Cluster) MarkAsLaunched(ctx context.Context, h *lab.Host) error {
	_, err := h.Run(ctx, "docker create --name share-mnt "+etcdImage+" true")
	return err
}

// Delete does to a member what Rancher does when its node is deleted.
func (c *Cluster) Delete(ctx context.Context, h, other *lab.Host) error {
	members, err := c.Members(ctx)
	for _, m := range members {
		if m.Name == "etcd-"+h.Name {
			err = c.ask(ctx, "a removal", func(ctx context.Context, client *clientv3.Client) error {
				_, err := client.MemberRemove(ctx, m.ID)
				return err
			}, other)
		}
	}
	if err != nil {
		return err
	}
	_, err = h.Run(ctx, "docker rm --force etcd kubelet && rm -rf /var/lib/etcd/rke")
	return err
}

// Register does what Rancher does when that node registers with its internal address: every member gets a certificate
// with all addresses, and the node's joins afresh.
func (c *Cluster) Register(ctx context.Context, h, other *lab.Host) error {
	addresses := []net.IP{localhost().AsSlice()}
	for _, member := range c.Hosts {
		addresses = append(addresses, member.Public.AsSlice(), member.Private.AsSlice())
	}
	pair, err := c.ca.IssueWith(subject("kube-etcd"), addresses, func(*x509.Certificate) {})
	for _, member := range c.Hosts {
		stem := RKECertificate(member.Public)
		err = errors.Join(err, write(ctx, member, file{stem + ".pem", pair.Certificate, 0o600},
			file{stem + "-key.pem", pair.Key, 0o600}))
	}
	members, listErr := c.Members(ctx)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	own := URL(h.Private, PeerPort)
	err = c.ask(ctx, "a new member", func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.MemberAdd(ctx, []string{own})
		return err
	}, other)
	if err != nil {
		return err
	}
	all := []string{"etcd-" + h.Name + "=" + own}
	for _, m := range members {
		all = append(all, m.Name+"="+m.PeerURLs[0])
	}
	s := c.rkeSettings(h)
	s.change(map[string]string{
		"initial-advertise-peer-urls": own, "advertise-client-urls": URL(h.Private, ClientPort),
		"initial-cluster": strings.Join(all, ","), "initial-cluster-state": "existing",
	})
	_, err = h.Run(ctx, fmt.Sprintf("%s && docker start etcd && %s --node-ip=%s", createRKEContainer(h, s),
		runKubelet(h, h), h.Private))
	return err
}
