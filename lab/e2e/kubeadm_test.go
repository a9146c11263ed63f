//go:build e2e

package e2e

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/kubeadm"
)

// setupKubeadm makes three control-plane nodes and a worker, which also runs their balancer.
func setupKubeadm(t *testing.T) (*World, *kubeadm.Cluster) {
	t.Helper()
	w, ctx := &World{Operator: Boot(t, 4)}, t.Context()
	config := kubeadm.Config{
		ControlPlane: w.Hosts[:3],
		Workers:      w.Hosts[3:],
		Endpoint:     netip.AddrPortFrom(w.Hosts[3].Public, 6443),
	}
	must(t, kubeadm.Balance(ctx, w.Hosts[3], config.Endpoint, config.ControlPlane))
	k, err := kubeadm.Start(ctx, w.Lab, config)
	must(t, err)
	w.Cluster, err = etcd.Adopt(ctx, w.Lab, config.ControlPlane)
	must(t, err)
	w.startWriter()
	return w, k
}

// whileTheAPIAnswers fails the test if a client at an address is turned away twice in a row.
// A single request can be caught in a change of leader.
func (w *World) whileTheAPIAnswers(k *kubeadm.Cluster, address netip.AddrPort, work func()) {
	w.t.Helper()
	stop, err := k.StartClient(w.t.Context(), address)
	must(w.t, err)
	work()
	answers := stop()
	w.t.Logf("the API gave %d answers, the slowest after %v. Failures: %v", answers.Good, answers.LongestWait,
		answers.Failures)
	if answers.Good == 0 || answers.MostInARow > 1 {
		w.t.Errorf("the API failed %d times in a row", answers.MostInARow)
	}
}

// podStarts counts the containers of etcd and of the API server that containerd has started.
func (w *World) podStarts() (count int) {
	for _, h := range w.Cluster.Hosts {
		log := w.On(h, "journalctl -u containerd -o cat")
		count += len(podStart.FindAllString(log, -1))
	}
	return count
}

var podStart = regexp.MustCompile(`CreateContainer .*\bName:(etcd|kube-apiserver),.* returns container id`)

const kubeadmConfig = kubeadm.Kubectl +
	"-n kube-system get configmap kubeadm-config -o jsonpath={.data.ClusterConfiguration}"

func TestLongKubeadmMove(t *testing.T) {
	w, k := setupKubeadm(t)
	n1 := w.Hosts[0]
	original, config := w.State(), w.On(n1, kubeadmConfig)
	w.diagnose(Done)
	starts := w.podStarts()

	w.Stage("move and rollback", func(t *testing.T, w *World) {
		w.whileTheAPIAnswers(k, k.Endpoint, func() {
			w.Migrate(Done, agreed(move("apply")...)...).Says("`kubeadm upgrade`", "10.77.0.12 for n2")
			w.CheckMoved(original, private)
			same(t, "the restarts of pods", w.podStarts()-starts, 10)
			for _, h := range w.Cluster.Hosts {
				servers := w.On(h, "sed -n 's/.*--etcd-servers=//p' /etc/kubernetes/manifests/kube-apiserver.yaml | "+
					"tr , '\\n' | sort | xargs")
				same(t, "the servers", servers,
					"https://10.77.0.11:2379 https://10.77.0.12:2379 https://10.77.0.13:2379")
			}
			Output{w.On(n1, kubeadmConfig), t}.Says("serverCertSANs: - 10.77.0.11 - 10.77.0.12 - 10.77.0.13",
				"peerCertSANs: - 10.77.0.11")
			for _, h := range w.Cluster.Hosts {
				w.Await(n1, kubeadm.Kubectl+"-n kube-system get pod etcd-"+h.Name+
					" -o yaml | grep 'advertise-client-urls: "+etcd.URL(h.Private, etcd.ClientPort)+"'")
			}
			w.Migrate(Done, move("apply")...).Says("No changes.")
			w.diagnose(Done)

			w.Write("ca.crt", w.On(n1, "cat /etc/kubernetes/pki/ca.crt"))
			w.Write("ca.key", w.On(n1, "cat /etc/kubernetes/pki/ca.key"))
			w.Migrate(Done, append(moveNodes(), "--var", "sign_command="+signWith("ca"))...).Says("signed by: openssl")
			w.Migrate(Done, "rollback", "--yes", "--state-dir", "nodes")

			// Someone else's edit of another line stays.
			w.On(n1, kubeadm.Kubectl+"-n kube-system get configmap kubeadm-config -o yaml | sed 's/clusterName: "+
				"kubernetes/clusterName: renamed/' | "+kubeadm.Kubectl+"replace -f -")
			w.Migrate(Done, "rollback", "--yes")
		})
		w.CheckRestored(original)
		same(t, "kubeadm-config", w.On(n1, kubeadmConfig),
			strings.Replace(config, "clusterName: kubernetes", "clusterName: renamed", 1))
		for _, h := range w.Cluster.Hosts {
			// That is how the wait for the node's own API server ends.
			w.On(h, "! journalctl -u kubelet | grep 'Failed deleting a mirror pod.*etcd-' >&2")
		}
	})

	w.CheckWrites()
}

func TestLongWhatKubeadmWouldPutBack(t *testing.T) {
	w := &World{Operator: Boot(t, 1)}
	h := w.Hosts[0]
	h.Groups = append(h.Groups, "etcd")
	_, err := kubeadm.Start(t.Context(), w.Lab,
		kubeadm.Config{ControlPlane: w.Hosts, Endpoint: netip.AddrPortFrom(h.Public, 6443)})
	must(t, err)
	record := func(etcd string) {
		w.On(h, inSystem+`patch configmap kubeadm-config -p '{"data": {"ClusterConfiguration": "etcd: `+etcd+`"}}'`)
	}
	record("{local: {extraArgs: [{name: listen-client-urls, value: x}]}}")
	w.Migrate(Refused, move("plan")...).Says("Its extraArgs have listen-client-urls")

	// The API server is told of its etcd by address, as it is of an external one.
	public := etcd.URL(h.Public, etcd.ClientPort)
	w.On(h, "sed -i 's|--etcd-servers=.*|--etcd-servers="+public+"|' /etc/kubernetes/manifests/kube-apiserver.yaml")
	w.Await(h, "pgrep -f 'etcd-server[s]="+public+"' && "+kubeadm.Kubectl+"get --raw /readyz")
	record(`{external: {endpoints: [\"` + public + `\"]}}`)
	before := w.On(h, kubeadmConfig)
	w.Migrate(Done, agreed(move("apply")...)...)
	same(t, "kubeadm-config", w.On(h, kubeadmConfig), strings.Replace(before, h.Public.String(), h.Private.String(), 1))
	w.Migrate(Done, "rollback", "--yes")
	same(t, "kubeadm-config", w.On(h, kubeadmConfig), before)
}

// The upgrade is to the same version, which is enough to make kubeadm write its manifests afresh.
func TestLongKubeadmUpgradeKeepsBothMoves(t *testing.T) {
	const upgrade = "kubeadm upgrade node phase control-plane --certificate-renewal=false"
	w, _ := setupKubeadm(t)
	n1 := w.Hosts[0]

	// A dry run leaves etcd out, but shows the address from which its URLs would be made.
	w.Migrate(Done, agreed(move("apply")...)...)
	Output{w.On(n1, upgrade+" --dry-run"), t}.Says("--advertise-address=" + n1.Public.String())

	w.Migrate(Done, moveNodes()...)
	members := w.State().Members
	for _, h := range w.Cluster.Hosts {
		w.Await(n1, inSystem+"get pod kube-apiserver-"+h.Name+" -o yaml | grep 'endpoint: "+h.Private.String()+":6443'")
		Output{w.On(h, upgrade), t}.Says(`Component "etcd" upgraded successfully`,
			`Component "kube-apiserver" upgraded successfully`)
		w.On(h, "! grep -F "+h.Public.String()+" /etc/kubernetes/manifests/*.yaml >&2")
	}
	same(t, "the members", w.State().Members, members)
	w.diagnose(Done)

	w.Migrate(Refused, "rollback", "--yes", "--state-dir", "nodes").
		Says("kube-apiserver.yaml has been changed by someone else")
	w.CheckWrites()
}

// restartProcess ends a process, and waits for its manager to start another. A name has at most 15 characters.
func (w *World) restartProcess(h *lab.Host, name string) {
	w.t.Helper()
	before := strings.TrimSpace(w.On(h, "pgrep -x "+name))
	w.On(h, "kill -KILL "+before)
	w.Await(h, "pgrep -x "+name+" | grep -vx "+before)
}

func TestLongKubeadm(t *testing.T) {
	w, _ := setupKubeadm(t)
	n1, worker := w.Hosts[0], w.Hosts[3]
	w.diagnose(Done)

	w.Stage("join and rollback", func(t *testing.T, w *World) {
		worker.Groups = append(worker.Groups, "joining")
		must(t, w.WriteInventory())
		was := w.State()
		w.Migrate(Done, join("--yes")...)
		w.checkMembers("n1", "n2", "n3", "n4")
		Output{w.On(n1, kubeadmConfig), t}.Says("peerCertSANs: - 10.77.0.11")
		w.Await(n1, kubeadm.Kubectl+
			"-n kube-system get pod etcd-n4 -o yaml | grep 'advertise-client-urls: https://10.77.0.14:2379'")
		w.Migrate(Done, "rollback", "--yes")
		w.CheckUntouched(was)
		w.On(worker, `! pgrep -x etcd && test -z "$(find /etc/kubernetes -path '*etcd*')"`)
	})

	w.Stage("after sealos cert", func(t *testing.T, w *World) {
		n3 := w.Hosts[2]
		w.On(n3, "echo '"+worker.Public.String()+" apiserver.cluster.local' >>/etc/hosts")
		must(t, n3.Feed(t.Context(), "tar -xf - -C /etc/kubernetes/pki",
			strings.NewReader(w.On(n1, "tar -cf - -C /etc/kubernetes/pki etcd"))))
		w.On(n3, "pkill -KILL -x etcd")
		w.Await(n1, "grep -q '203.0.113.13.*does not match any of DNSNames' /var/log/pods/*/etcd/*.log")
		findings := w.diagnose(HasChanges, "copied-certificate n3", "pending-change n3") // etcd's CA was copied too
		w.restartProcess(n3, "kube-apiserver")
		w.cure(slices.DeleteFunc(findings, func(f finding) bool { return f.Kind == "pending-change" }))
		w.Migrate(Done, "apply", "etcd-repair-certs", "-i", "inventory.hcl").Says("`sealos cert`")
	})
	w.CheckWrites()
}
