//go:build e2e

package e2e

import (
	_ "embed"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/kubeadm"
)

func moveNodes() []string {
	return agreed("apply", "node-internal-ip", "-i", "inventory.hcl", "--var", "private_cidr=10.77.0.0/24",
		"--state-dir", "nodes")
}

const (
	inSystem    = kubeadm.Kubectl + "-n kube-system "
	internalIPs = kubeadm.Kubectl +
		`get nodes -o 'jsonpath={.items[*].status.addresses[?(@.type=="InternalIP")].address}'`
)

// kubernetesState is what a rollback must restore: the nodes' files, and the ConfigMaps that name addresses.
func (o Operator) kubernetesState(k *kubeadm.Cluster) (state []string) {
	o.t.Helper()
	for _, h := range k.Nodes() {
		files := o.On(h, "find /etc/kubernetes /etc/hosts /etc/default /etc/systemd/system /var/lib/kubelet/*.* "+
			"-path /etc/kubernetes/tmp -prune -o -type f -exec sha256sum {} + | sort -k 2")
		state = append(state, strings.Split(strings.ReplaceAll(files, "  /", " "+h.Name+":/"), "\n")...)
	}
	return append(state, o.On(k.ControlPlane[0], kubeadmConfig+"; "+inSystem+"get configmap kube-proxy -o "+
		"jsonpath={.data}; "+kubeadm.Kubectl+
		"-n kube-public get configmap cluster-info -o jsonpath={.data.kubeconfig}"))
}

// awaitProxyLog waits until kubectl logs shows a phrase for kube-proxy on a node.
func (o Operator) awaitProxyLog(k *kubeadm.Cluster, h *lab.Host, phrase string) {
	o.t.Helper()
	o.Await(k.ControlPlane[0], fmt.Sprintf("%[1]slogs $(%[1]sget pods -l k8s-app=kube-proxy --field-selector "+
		"spec.nodeName=%s -o name) | grep -F %q", inSystem, h.Name, phrase))
}

//go:embed testdata/patch.hcl
var patchPlaybook string

func TestEndpointAndNodes(t *testing.T)     { testEndpointAndNodes(t, 1) }
func TestLongEndpointAndNodes(t *testing.T) { testEndpointAndNodes(t, 3) }

// The cluster starts on a second address of its first node, and verifies its kubelets. The last host has the balancer,
// and joins later.
func testEndpointAndNodes(t *testing.T, servers int) {
	w, ctx := &World{Operator: Boot(t, servers+2)}, t.Context()
	n1 := w.Hosts[0]
	worker := w.Hosts[servers]
	spare := w.Hosts[servers+1]
	old := netip.MustParseAddrPort("203.0.113.100:6443")
	balancer := netip.AddrPortFrom(spare.Public, 6443)
	w.On(n1, "ip address add 203.0.113.100/24 dev eth0")
	for _, h := range w.Hosts {
		w.On(h, "echo "+spare.Public.String()+" api.test >>/etc/hosts")
	}
	w.On(worker, "echo 10.103.97.2 apiserver.cluster.local >>/etc/hosts") // as sealos leaves it
	k, err := kubeadm.Start(ctx, w.Lab, kubeadm.Config{
		ControlPlane:   w.Hosts[:servers],
		Workers:        []*lab.Host{worker},
		Endpoint:       old,
		VerifyKubelets: true,
	})
	must(t, err)
	must(t, kubeadm.Balance(ctx, spare, balancer, k.ControlPlane))
	w.On(worker, "mv /etc/kubernetes/kubelet.conf /var/lib/kubelet/linked.conf && ln -s /var/lib/kubelet/linked.conf "+
		"/etc/kubernetes/kubelet.conf")
	if servers > 1 { // older releases of kubeadm give the controller manager the endpoint
		for _, h := range k.ControlPlane {
			w.On(h, "sed -i 's|server: .*|server: https://"+old.String()+"|' /etc/kubernetes/controller-manager.conf")
			w.restartProcess(h, "kube-controller")
		}
	}
	w.On(n1, inSystem+"create configmap cni --from-literal host=203.0.113.100")
	w.awaitProxyLog(k, worker, old.String())
	w.Await(n1, inSystem+"rollout status daemonset kube-proxy --timeout 5s")
	original := w.kubernetesState(k)
	w.diagnose(Done)

	var apply []string
	w.Stage("an endpoint that was changed in one place", func(_ *testing.T, w *World) {
		const edit = inSystem + "get configmap kubeadm-config -o yaml | sed 's/Endpoint: %s/Endpoint: %s/' | " +
			kubeadm.Kubectl + "replace -f -"
		w.On(n1, fmt.Sprintf(edit, old, "api.test:6443"))
		w.On(n1, "! "+kubeadm.Kubectl+"--server https://api.test:6443 get nodes")
		want := []string{"leftover-endpoint " + worker.Name}
		for _, h := range k.ControlPlane {
			want = append(want, "leftover-endpoint "+h.Name, "missing-api-name "+h.Name)
		}
		findings := w.diagnose(HasChanges, want...)
		apply = strings.Fields(findings[len(findings)-1].Cure)[1:]
		w.Migrate(Done, append(strings.Fields(strings.ReplaceAll(findings[0].Cure, "'", ""))[1:], "--yes")...)
		w.diagnose(HasChanges, slices.DeleteFunc(want, func(finding string) bool {
			return strings.HasPrefix(finding, "missing")
		})...)
		w.Migrate(Done, "rollback", "--yes")
		w.On(n1, fmt.Sprintf(edit, "api.test:6443", old))
	})

	w.Stage("a balancer that one node does not reach", func(t *testing.T, w *World) {
		w.On(worker, "ip route add unreachable "+spare.Public.String())
		conn, err := w.Dial(ctx, balancer.String())
		must(t, err)
		must(t, conn.Close())
		w.Migrate(Refused, append(agreed(apply...), "--var", "preflight_timeout=8s")...).
			Says("check.reachable on " + worker.Name)
		w.On(worker, "ip route del unreachable "+spare.Public.String())
		same(t, "the cluster", w.kubernetesState(k), original)

		// This one accepts the node's connections, and leads them nowhere.
		must(t, worker.WriteFile(ctx, "/run/systemd/system/web.service",
			[]byte("[Service]\nExecStart=busybox httpd -f -p 6443\n"), 0o644))
		w.On(worker, "ip address add "+spare.Public.String()+" dev lo && systemctl start web")
		w.Migrate(RolledBack, append(agreed(apply...), "--var", "preflight_timeout=8s")...).
			Says("check.proof on " + worker.Name)
		w.On(worker, "ip address del "+spare.Public.String()+"/32 dev lo && systemctl stop web && grep -F "+
			old.String()+" /etc/kubernetes/kubelet.conf")
		w.Migrate(Done, "rollback", "--yes")
		same(t, "the cluster", w.kubernetesState(k), original)
	})

	w.Stage("the endpoint moves", func(t *testing.T, w *World) {
		w.whileTheAPIAnswers(k, old, func() {
			w.KillAt("intent step.workers_restart", apply...)
			w.Migrate(Done, "resume", "--yes").
				Says("still_on_the_old_endpoint = the ConfigMap kube-system/cni left_to_do")
		})
		w.Migrate(Done, apply...).Says("No changes.")
		w.diagnose(Done)
		w.On(worker, "getent hosts apiserver.cluster.local | grep "+spare.Public.String())
		Output{w.On(n1, kubeadmConfig), t}.Says("controlPlaneEndpoint: api.test:6443", "certSANs: - api.test")

		w.On(n1, "ip address del 203.0.113.100/24 dev eth0")
		must(t, kubeadm.Prepare(ctx, spare, false))
		w.On(spare, strings.Replace(k.Join, old.String(), "api.test:6443", 1)) // with the token from before the move
		w.Await(n1, kubeadm.Kubectl+"get node "+spare.Name)
		w.On(spare, "grep 'server: https://api.test:6443' /etc/kubernetes/kubelet.conf && systemctl stop kubelet")
		w.On(n1, kubeadm.Kubectl+"delete node "+spare.Name)
		w.awaitProxyLog(k, worker, "https://api.test:6443")
	})

	w.Stage("the nodes move, and back", func(t *testing.T, w *World) {
		before, addresses := w.kubernetesState(k), w.On(n1, internalIPs)
		work := func() {
			w.KillAt("intent step.restart "+worker.Name, "apply", "node-internal-ip", "-i", "inventory.hcl", "--var",
				"private_cidr=10.77.0.0/24", "--state-dir", "nodes")
			w.Migrate(Done, "resume", "--yes", "--state-dir", "nodes").
				Says("certificates keep these: https://203.0.113.11:6443", "Run etcd-private-ips")
			same(t, "the InternalIPs", w.On(n1, internalIPs), strings.ReplaceAll(addresses, "203.0.113", "10.77.0"))
			must(t, worker.DropPublic(ctx, 10250))
			w.awaitProxyLog(k, worker, "server:")
			must(t, worker.OpenFirewall(ctx))
			w.Migrate(Done, moveNodes()...).Says("No changes.")
			w.diagnose(Done)
			w.Migrate(Done, "rollback", "--yes", "--state-dir", "nodes")
		}
		if servers == 1 {
			work()
		} else {
			w.whileTheAPIAnswers(k, balancer, work)
		}
		same(t, "the cluster", w.kubernetesState(k), before)
		same(t, "the InternalIPs", w.On(n1, internalIPs), addresses)
		w.awaitProxyLog(k, worker, "server:")
	})

	w.Stage("values that the server spells in its own way", func(t *testing.T, w *World) {
		const template = inSystem + "get deployment idle -o jsonpath={.spec.template}"
		w.On(n1, inSystem+"create deployment idle --image none --replicas 0")
		w.On(n1, inSystem+"set env deployment idle DSN=planted-old-value")
		before := w.On(n1, template)
		w.Write("admin.conf",
			strings.Replace(w.On(n1, "cat /etc/kubernetes/admin.conf"), "api.test", n1.Public.String(), 1))
		w.Write("patch.hcl", patchPlaybook)
		patch := []string{"apply", "patch.hcl", "-i", "inventory.hcl", "--yes", "--state-dir", "patch"}
		w.Migrate(Refused, append(patch, "--var", "kind=Secret")...).Says("set sensitive = true")
		w.Migrate(Done, patch...).Says("500m")
		w.Migrate(Done, patch...).Says("No changes.")
		w.Migrate(Done, "rollback", "--yes", "--state-dir", "patch")
		journals, _ := filepath.Glob(filepath.Join(w.Dir, "patch/runs/*/journal"))
		journal, err := os.ReadFile(journals[0])
		must(t, err)
		if strings.Contains(string(journal)+w.printed.String(), "planted-old-value") {
			t.Error("the value that the patch replaced is in the journal or the output")
		}
		same(t, "the Deployment", w.On(n1, template), before)
	})

	w.Stage("the endpoint moves back", func(t *testing.T, w *World) {
		w.On(n1, "ip address add 203.0.113.100/24 dev eth0")
		w.On(spare, "systemctl stop haproxy") // which is one reason to go back
		w.whileTheAPIAnswers(k, old, func() { w.Migrate(Done, "rollback", "--yes") })
		same(t, "the cluster", w.kubernetesState(k), original)
		w.awaitProxyLog(k, worker, old.String())
	})
}

func TestLongEndpointOfTheOnlyServer(t *testing.T) {
	w, ctx := &World{Operator: Boot(t, 2)}, t.Context()
	n1, worker := w.Hosts[0], w.Hosts[1]
	old := netip.AddrPortFrom(n1.Public, 6443)
	balancer := netip.AddrPortFrom(worker.Public, 8443)
	k, err := kubeadm.Start(ctx, w.Lab, kubeadm.Config{ControlPlane: w.Hosts[:1], Workers: w.Hosts[1:], Endpoint: old})
	must(t, err)
	must(t, kubeadm.Balance(ctx, worker, balancer, k.ControlPlane))
	w.On(worker, "echo 10.103.97.2 apiserver.cluster.local >>/etc/hosts")
	w.awaitProxyLog(k, worker, old.String())
	w.Await(n1, inSystem+"rollout status daemonset kube-proxy --timeout 5s")
	original := w.kubernetesState(k)

	apply := agreed("apply", "control-plane-endpoint", "-i", "inventory.hcl", "--var", "endpoint="+balancer.String(),
		"--var", "old_endpoint="+old.String())
	w.whileTheAPIAnswers(k, old, func() {
		// The key goes only now, because the client's certificate is made with it.
		w.Write("ca.key", w.On(n1, "cat /etc/kubernetes/pki/ca.key && mv /etc/kubernetes/pki/ca.key /root"))
		addSAN := []string{"plan", "add-tls-san", "-i", "inventory.hcl", "--var", `names=["a.test"]`}
		w.Migrate(Refused, addSAN...).Says("ca.key")
		w.Migrate(Done, append(addSAN, "--var", "ca_key_file=ca.key")...)
		w.Migrate(Refused, append(apply, "--var", "ca_key_file=missing.key")...).Says("missing.key")
		w.Write("ca.crt", w.On(n1, "cat /etc/kubernetes/pki/ca.crt"))
		sign := []string{"--var", "sign_command=" + signWith("ca")}
		w.Migrate(Done, append(addSAN, sign...)...).Says("signed by: openssl")
		apply = slices.Clip(append(apply, sign...))
		w.CheckDurations(apply, "node_timeout", "proxy_timeout")
		w.Migrate(Refused, append(apply, "--var", "batch=0")...).Says("batch")
		w.Migrate(Done, apply...).Says("go on using their own API server")
	})
	w.On(n1, "cd /etc/kubernetes && grep -F "+old.String()+" scheduler.conf && grep -F "+balancer.String()+
		" admin.conf")
	w.On(worker, "grep -F "+balancer.String()+" /etc/kubernetes/kubelet.conf")
	w.Migrate(Done, apply...).Says("No changes.") // not to sealos's name either, which cannot follow to another port
	w.diagnose(Done)
	w.Migrate(Done, "rollback", "--yes")
	w.On(n1, "mv /root/ca.key /etc/kubernetes/pki")
	same(t, "the cluster", w.kubernetesState(k), original)
}

func TestLongHetzner(t *testing.T) {
	w, ctx := &World{Operator: Boot(t, 2)}, t.Context()
	n1, worker := w.Hosts[0], w.Hosts[1]
	k, err := kubeadm.Start(ctx, w.Lab, kubeadm.Config{
		ControlPlane:  w.Hosts[:1],
		Workers:       w.Hosts[1:],
		Endpoint:      netip.AddrPortFrom(n1.Public, 6443),
		ExternalCloud: true,
	})
	must(t, err)
	must(t, k.StartHetzner(ctx))
	w.Await(n1, kubeadm.Kubectl+"get nodes -o jsonpath={..providerID} | grep 'hcloud://1 hcloud://2'")

	// This kubelet has its address in a drop-in, and a serving certificate that someone has issued.
	must(t, k.IssueServing(ctx, worker, "/etc/kubernetes/pki/kubelet"))
	must(t, worker.WriteFile(ctx, "/etc/systemd/system/kubelet.service.d/20-hcloud.conf", fmt.Appendf(nil,
		"[Service]\nEnvironment=\"KUBELET_EXTRA_ARGS=--cloud-provider=external --node-ip=%s --tls-cert-file=%s.crt "+
			"--tls-private-key-file=%[2]s.key\"\n", worker.Public, "/etc/kubernetes/pki/kubelet"), 0o644))
	w.On(worker, "rm /etc/default/kubelet && systemctl daemon-reload && systemctl restart kubelet")
	const settings = inSystem + "get deployment " + kubeadm.HetznerController + " -o jsonpath={.spec.template}"
	original, deployment := w.kubernetesState(k), w.On(n1, settings)

	same(t, "the InternalIPs", w.On(n1, internalIPs), "")
	cure := w.diagnose(HasChanges, "no-internal-ip n1", "no-internal-ip n2")[0].Cure
	filled := strings.NewReplacer("NETWORK", "10.77.0.0/24", "hcloud_network=NAME", "hcloud_network=lab").Replace(cure)
	apply := strings.Fields(filled + " --yes")[1:]

	w.Migrate(Refused, moveNodes()...).Says("--var hcloud_network")
	w.On(worker, "ip address del "+worker.Private.String()+"/24 dev eth1")
	w.Migrate(Refused, apply...).Says("private_address on n2", "Attach it to the network")
	w.On(worker, "ip address add "+worker.Private.String()+"/24 dev eth1")

	groups := worker.Groups
	worker.Groups = nil
	must(t, w.WriteInventory())
	w.Migrate(Refused, apply...).Says("Add these to the group nodes, or delete their Nodes: n2")
	worker.Groups = groups
	must(t, w.WriteInventory())

	w.Migrate(Paused, apply...).Says("touches all nodes at once")
	// which verifies its certificate
	w.Await(n1, kubeadm.Kubectl+"--server https://10.77.0.12:10250 get --raw /healthz")
	w.Migrate(Done, agreed("resume")...).Says("Helm values")
	same(t, "the InternalIPs", w.On(n1, internalIPs), "10.77.0.11 10.77.0.12")
	w.On(n1, kubeadm.Kubectl+"get node n2 -o yaml | grep 'provided-node-ip: 10.77.0.12'")
	w.diagnose(Done)
	w.Migrate(Done, apply...).Says("No changes.")
	journal := w.On(n1, "cat /var/lib/migrate/*/journal.*")
	if !strings.Contains(journal, "HCLOUD_NETWORK") ||
		strings.Contains(journal+w.printed.String(), "a-token-of-the-lab") {
		t.Error("the journal should have the controller's network, and neither it nor the output its token")
	}

	w.Migrate(Done, "rollback", "--yes")
	same(t, "the cluster", w.kubernetesState(k), original)
	same(t, "the controller", w.On(n1, settings), deployment)
	w.Await(n1, `test -z "$(`+internalIPs+`)"`)

	w.On(worker, "systemctl stop kubelet")
	w.On(n1, kubeadm.Kubectl+`delete node n2 && echo '{"apiVersion": "v1", "kind": "Node", "metadata": {"name": `+
		`"n2"}, "spec": {"providerID": "k3s://n2"}}' | `+kubeadm.Kubectl+"create -f -")
	w.On(worker, "systemctl start kubelet")
	w.Migrate(Refused, apply...).Says("Its providerID is k3s://n2")
}
