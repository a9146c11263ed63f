package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/rancher/wrangler/pkg/generated/controllers/core"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func (n node) names() []string {
	names := []string{"localhost", "127.0.0.1", n.flags.last("node-ip"), n.advertised()}
	for _, value := range n.flags["tls-san"] {
		names = append(names, strings.Split(value, ",")...)
	}
	return names
}

func (n node) advertised() string {
	return cmp.Or(n.flags.last("advertise-address"), n.flags.last("node-external-ip"), n.flags.last("node-ip"))
}

// awaitMembership lasts for ever if the cluster knows the member by another address.
func (n node) awaitMembership() error {
	identity, err := load(n.path("server/tls/etcd/client"))
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{Certificates: []tls.Certificate{identity}, InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}}
	own := fmt.Sprintf(`"name":%q,"peerURLs":["https://%s:2380"]`, n.name, n.flags.last("node-ip"))
	for tick := time.Tick(200 * time.Millisecond); err == nil; <-tick {
		response, err := client.Post("https://127.0.0.1:2379/v3/cluster/member/list", "", strings.NewReader("{}"))
		if err != nil {
			continue
		}
		list, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if strings.Contains(strings.ReplaceAll(string(list), " ", ""), own) {
			return nil
		}
		log.Print("this server is not a member of the etcd cluster")
	}
	return err
}

func (n node) server() error {
	err := errors.Join(
		n.ensure("server/tls/serving-kube-apiserver", "server-ca", pkix.Name{CommonName: "kube-apiserver"},
			n.names()...),
		n.ensure("server/tls/etcd/server-client", "etcd/server-ca", pkix.Name{CommonName: "etcd-server"}, n.names()...),
		n.ensure("server/tls/etcd/peer-server-client", "etcd/peer-ca", pkix.Name{CommonName: "etcd-peer"},
			n.names()...),
		n.ensure("server/tls/etcd/client", "etcd/server-ca", pkix.Name{CommonName: "etcd-client"}),
		n.ensure("server/tls/client-admin", "client-ca", pkix.Name{
			CommonName:   "system:admin",
			Organization: []string{"system:masters"},
		}),
		n.ensure("agent/client-kubelet", "client-ca", pkix.Name{CommonName: "system:node:" + n.name}),
	)
	if err != nil {
		return err
	}
	s := &supervisor{node: n,
		port: "9345",
		admin: &rest.Config{Host: "https://127.0.0.1:6443", QPS: 100, Burst: 100, TLSClientConfig: rest.TLSClientConfig{
			CAFile:   n.path("server/tls/server-ca.crt"),
			CertFile: n.path("server/tls/client-admin.crt"),
			KeyFile:  n.path("server/tls/client-admin.key"),
		}}}
	if n.program == "k3s" {
		s.port = "6443"
		s.admin.Host = "https://127.0.0.1:6444"
	}
	s.api, err = kubernetes.NewForConfig(s.admin)
	if err != nil {
		return err
	}
	if err := s.listen(); err != nil {
		return err
	}
	if err := n.pod("etcd", "etcd/server-client.crt", n.etcdFlags()); err != nil {
		return err
	}
	if err := errors.Join(n.awaitMembership(),
		n.pod("kube-apiserver", "serving-kube-apiserver.crt", n.apiFlags(s.admin.Host))); err != nil {
		return err
	}

	tick := time.Tick(200 * time.Millisecond)
	for s.api.RESTClient().Get().AbsPath("/readyz").Timeout(time.Second).Do(context.Background()).Error() != nil {
		<-tick
	}
	factory, err := core.NewFactoryFromConfig(s.admin)
	if err != nil {
		return err
	}
	// Cut off from the secret, the library never drops its cached certificate.
	if os.Getenv("FAKE_NO_SECRET") == "" {
		s.core.Store(factory)
	}
	if err := notifyReady(); err != nil {
		return err
	}
	for tick := time.Tick(time.Second); ; <-tick {
		if err := heartbeat(s.api, n.name, n.flags.last("node-ip"), n.flags.last("node-external-ip")); err != nil {
			log.Print(err)
		}
	}
}

// pod runs a program as K3s does, inside its own unit, or as RKE2 does: outside it, and afresh only if its certificate
// or its flags have changed.
func (n node) pod(program, certificate string, flags []string) error {
	if n.program == "k3s" {
		cmd := exec.Command(program, flags...)
		cmd.Stderr = os.Stderr
		return cmd.Start()
	}
	content, err := os.ReadFile(n.path("server/tls/" + certificate))
	if err != nil {
		return err
	}
	const script = `unit=pod-$1 hash=$2; shift 2
[ "$(systemctl show --value --property=Description "$unit")" != "$hash" ] || exit 0
systemctl stop "$unit"; systemctl reset-failed "$unit"
systemd-run --quiet --unit="$unit" --description="$hash" --property=Restart=always --property=TimeoutStopSec=1 "$@"`
	hash := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(content, flags)))
	words := append([]string{"-c", script, "sh", program, hash, program}, flags...)
	if output, err := exec.Command("sh", words...).CombinedOutput(); err != nil {
		return fmt.Errorf("starting %s: %w: %s", program, err, output)
	}
	return nil
}

func (n node) etcdFlags() []string {
	ip, tls := n.flags.last("node-ip"), n.path("server/tls/etcd")
	flags := strings.Fields(fmt.Sprintf(`--name=%[1]s --data-dir=%[4]s --log-level=warn
		--listen-client-urls=https://127.0.0.1:2379,https://%[2]s:2379 --advertise-client-urls=https://%[2]s:2379
		--listen-peer-urls=https://%[2]s:2380 --initial-advertise-peer-urls=https://%[2]s:2380
		--cert-file=%[3]s/server-client.crt --key-file=%[3]s/server-client.key --trusted-ca-file=%[3]s/server-ca.crt --client-cert-auth
		--peer-cert-file=%[3]s/peer-server-client.crt --peer-key-file=%[3]s/peer-server-client.key --peer-trusted-ca-file=%[3]s/peer-ca.crt --peer-client-cert-auth`,
		n.name, ip, tls, n.path("server/db/etcd")))
	for _, flag := range n.flags["etcd-arg"] {
		flags = append(flags, "--"+flag)
	}
	return flags
}

func (n node) apiFlags(url string) []string {
	return strings.Fields(fmt.Sprintf(
		`--secure-port=%[3]s --advertise-address=%[2]s --service-cluster-ip-range=10.43.0.0/16 --anonymous-auth=false
		--tls-cert-file=%[1]s/serving-kube-apiserver.crt --tls-private-key-file=%[1]s/serving-kube-apiserver.key --client-ca-file=%[1]s/client-ca.crt
		--etcd-servers=https://127.0.0.1:2379 --etcd-cafile=%[1]s/etcd/server-ca.crt --etcd-certfile=%[1]s/etcd/client.crt --etcd-keyfile=%[1]s/etcd/client.key
		--service-account-issuer=https://kubernetes.default.svc --service-account-key-file=%[1]s/client-ca.key --service-account-signing-key-file=%[1]s/client-ca.key
		--watch-cache=false --enable-priority-and-fairness=false`,
		n.path("server/tls"), n.advertised(), url[strings.LastIndex(url, ":")+1:]))
}
