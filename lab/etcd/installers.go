package etcd

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/image"
)

// RKEDir holds RKE's certificates.
const RKEDir = "/etc/kubernetes/ssl"

// withFiles names other TLS files: those that start with the two stems, and a CA.
func (s settings) withFiles(server, peer, certificate, key, ca string) settings {
	security := func(stem string) []setting {
		return []setting{
			{"cert-file", stem + certificate},
			{"key-file", stem + key},
			{"trusted-ca-file", ca},
			{"client-cert-auth", "true"},
		}
	}
	s.clientTLS, s.peerTLS = security(server), security(peer)
	return s
}

// bare is variables as templates write them, with no quotes.
func bare(s settings) []byte {
	return []byte(strings.ReplaceAll(variables(slices.Concat(s.identity, s.network())), `"`, ""))
}

// installOpenShift follows openshift-ansible 3.6: no loopback, a server certificate without clientAuth,
// OpenSSL's text before each certificate, and its CA folder on the first host.
func (c *Cluster) installOpenShift(ctx context.Context, h *lab.Host) error {
	const dir = "/etc/etcd"
	s := c.settings(h).withFiles(dir+"/server", dir+"/peer", ".crt", ".key", dir+"/ca.crt")
	s.urls[0].value = URL(h.Public, ClientPort)
	files := []file{{dir + "/etcd.conf", bare(s), 0o644}, {dir + "/ca.crt", c.ca.Certificate, 0o644},
		{UnitFile, []byte(`[Service]
Type=notify
WorkingDirectory=/var/lib/etcd/
EnvironmentFile=-/etc/etcd/etcd.conf
User=etcd
ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /usr/bin/etcd"
Restart=on-failure
`), 0o644}}
	for stem, usages := range map[string]int{"server": 1, "peer": 2} {
		pair, err := c.ca.IssueWith(subject(h.Name), []net.IP{h.Public.AsSlice()}, func(leaf *x509.Certificate) {
			leaf.DNSNames = []string{h.Name + ".test"}
			leaf.ExtKeyUsage = leaf.ExtKeyUsage[:usages]
		})
		if err != nil {
			return err
		}
		pair.Certificate = append([]byte("Certificate:\n    Data:\n        Version: 3 (0x2)\n"+
			"        Issuer: CN=etcd-signer\n"), pair.Certificate...)
		files = append(files, pairFiles(pair, dir+"/"+stem)...)
	}
	if h == c.Hosts[0] {
		files = append(append(files, pairFiles(c.ca.Pair, dir+"/ca/ca")...), file{dir + "/ca/index.txt", nil, 0o644},
			file{dir + "/ca/serial", []byte("07\n"), 0o644})
	}
	if err := write(ctx, h, files...); err != nil {
		return err
	}
	_, err := h.Run(ctx, "mkdir -p /etc/origin && chown etcd:etcd "+dir+"/server.* "+dir+"/peer.*")
	return err
}

// installKubespray gives a member one certificate for both ports, which is named after its host.
func (c *Cluster) installKubespray(ctx context.Context, h *lab.Host) error {
	const dir = "/etc/ssl/etcd/ssl"
	stem := dir + "/member-" + h.Name
	pair, err := c.ca.IssueWith(subject("etcd-member-"+h.Name), []net.IP{h.Public.AsSlice(), localhost().AsSlice()},
		func(*x509.Certificate) {})
	return errors.Join(err, write(ctx, h,
		file{stem + ".pem", pair.Certificate, 0o644}, file{stem + "-key.pem", pair.Key, 0o600},
		file{dir + "/ca.pem", c.ca.Certificate, 0o644}, file{dir + "/ca-key.pem", c.ca.Key, 0o600},
		file{"/etc/etcd.env", bare(c.settings(h).withFiles(stem, stem, ".pem", "-key.pem", dir+"/ca.pem")), 0o640},
		file{
			UnitFile, []byte("[Service]\nType=notify\nUser=root\nEnvironmentFile=/etc/etcd.env\n" +
				"ExecStart=/usr/bin/etcd\nNotifyAccess=all\nRestart=always\nRestartSec=10s\n\n[Install]\n" +
				"WantedBy=multi-user.target\n"), 0o644,
		},
	))
}

// RKECertificate is the path of a member's one certificate, less ".pem" or "-key.pem".
func RKECertificate(address netip.Addr) string {
	return RKEDir + "/kube-etcd-" + strings.ReplaceAll(address.String(), ".", "-")
}

// installRKE makes the container of a node that has the role etcd alone, and so lacks the CA's key.
func (c *Cluster) installRKE(ctx context.Context, h *lab.Host) error {
	addresses := []net.IP{localhost().AsSlice()}
	for _, member := range c.Hosts {
		addresses = append(addresses, member.Public.AsSlice())
	}
	stem := RKECertificate(h.Public)
	pair, err := c.ca.IssueWith(subject("kube-etcd"), addresses, func(*x509.Certificate) {})
	if err = errors.Join(err, write(ctx, h, file{stem + ".pem", pair.Certificate, 0o600},
		file{stem + "-key.pem", pair.Key, 0o600}, file{RKEDir + "/kube-ca.pem", c.ca.Certificate, 0o600})); err != nil {
		return err
	}
	_, err = h.Run(ctx, createRKEContainer(h, c.rkeSettings(h)))
	return err
}

func (c *Cluster) rkeSettings(h *lab.Host) settings {
	var members []string
	for _, member := range c.Hosts {
		members = append(members, "etcd-"+member.Name+"="+URL(member.Public, PeerPort))
	}
	stem := RKECertificate(h.Public)
	s := c.settings(h).withFiles(stem, stem, ".pem", "-key.pem", RKEDir+"/kube-ca.pem")
	s.identity = []setting{{"name", "etcd-" + h.Name}, {"data-dir", "/var/lib/rancher/etcd/"}}
	s.urls[0].value = URL(netip.IPv4Unspecified(), ClientPort)
	s.urls[2].value = URL(netip.IPv4Unspecified(), PeerPort)
	s.urls[4].value = strings.Join(members, ",")
	return s
}

func createRKEContainer(h *lab.Host, s settings) string {
	script := fmt.Sprintf(
		`docker create --name etcd --network host --restart always --label io.rancher.rke.container.name=etcd --ulimit nofile=4096 --log-opt max-size=9m \
		--volume /var/lib/etcd/rke:/var/lib/rancher/etcd/ --volume /etc/kubernetes:/etc/kubernetes \
		--env ETCDCTL_CERT=%s.pem --env ETCDCTL_KEY=%[1]s-key.pem %s/etcd:rke /usr/local/bin/etcd`,
		RKECertificate(h.Public), image.Repository)
	for _, one := range slices.Concat(s.identity, s.network()) {
		script += " --" + one.flag + "=" + one.value
	}
	return script
}
