//go:build e2e

package e2e

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/internal/pki"
	"github.com/migrate/migrate/lab/kubeadm"
)

func rotate(more ...string) []string {
	return append([]string{"apply", "etcd-rotate-ca", "-i", "inventory.hcl"}, more...)
}

// signWith is a sign_command for the CA with a stem, as the operator's folder has it.
func signWith(stem string) string {
	return "openssl x509 -req -copy_extensions copy -days 365 -CA " + stem + ".crt -CAkey " + stem + ".key"
}

// followCA starts the writer afresh, as a client that keeps up with a rotation.
func (w *World) followCA(folder string) *World {
	w.Writer.Stop()
	w.Cluster.FollowCA(folder)
	w.startWriter()
	return w
}

// checkIssuer asks each port from outside, with OpenSSL.
func (w *World) checkIssuer(port, name string) {
	w.t.Helper()
	for _, h := range w.Cluster.Hosts {
		// It fails after it has printed the certificate, because it shows none itself.
		said, _ := w.Command(w.t.Context(), "openssl", "s_client", "-connect", h.Public.String()+":"+port).Output()
		Output{strings.ReplaceAll(string(said), " = ", "="), w.t}.Says("issuer=CN=" + name + " ")
	}
}

const (
	keepOldClient = "mkdir /root/old && cp " + etcd.PKIDir + "/server.* /root/old"
	asOldClient   = "etcdctl --cacert " + etcd.PKIDir + "/ca.crt --cert /root/old/server.crt " +
		"--key /root/old/server.key --endpoints https://127.0.0.1:2379 --command-timeout 2s get health"
)

const refusalProbe = `check "tls" "old" {
  via      = "n1"
  address  = "127.0.0.1:2379"
  insecure = true
  refuses  = file("old.crt")
  timeout  = "3s"
}`

func TestRotation(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}}).followCA(etcd.PKIDir)
	n1 := w.Hosts[0]
	original := w.State()
	w.On(n1, keepOldClient+" && "+asOldClient)

	w.Migrate(Done, append([]string{"plan", "--out", "saved"}, rotate()[1:]...)...).Says("etcd-ca-generation-2")
	w.CheckUntouched(original)
	w.Migrate(Paused, "apply", "saved", "--yes").Says("A client outside the inventory")
	w.Migrate(Paused, "resume", "--yes", "--approve", "trusted").Says("has not replaced: 203.0.113.1")
	w.On(n1, asOldClient)
	w.Write("old.crt", w.On(n1, "cat /root/old/server.crt"))
	w.Write("probe.hcl", refusalProbe)
	w.Migrate(Refused, "plan", "probe.hcl", "-i", "inventory.hcl").Says("has not refused the certificate")
	w.Migrate(Done, "resume", "--yes", "--approve", "reissued").
		Says("the old key is now " + etcd.PKIDir + "/ca.key.before")
	w.On(n1, "! "+asOldClient+" && ! cmp -s /root/old/server.key "+etcd.PKIDir+"/server.key")
	w.checkIssuer("2379", "etcd-ca-generation-2")
	w.checkIssuer("2380", "etcd-ca-generation-2")
	same(t, "the old key", w.On(n1, "cat "+etcd.PKIDir+"/ca.key.before-*")+"\n",
		original.Files["n1:"+etcd.PKIDir+"/ca.key"].Content)
	same(t, "the restarts", len(w.Downtimes()), 6)
	w.CheckKeysStayedOffTheController()
	w.diagnose(Done)
	w.Migrate(Done, rotate()...).Says("No changes.", "again=true")
	w.Migrate(Refused, rotate("--var", "again=true")...).Says("etcd-ca-generation-3") // for want of --yes
	w.Migrate(Done, move("plan")...)                                                  // which finds the new key

	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.On(n1, asOldClient)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func separatePeers() etcd.Config {
	ca := sync.OnceValues(func() (*pki.Authority, error) { return pki.NewAuthority("peer-ca") })
	return etcd.Config{
		Settings: func(*lab.Host) map[string]string {
			return map[string]string{"peer-trusted-ca-file": etcd.PKIDir + "/peer-ca.crt"}
		},
		Prepare: func(ctx context.Context, c *etcd.Cluster, h *lab.Host) error {
			peers, err := ca()
			if err != nil {
				return err
			}
			return c.SeparatePeers(ctx, h, peers)
		},
	}
}

func TestLongRotationKilledInEveryPhase(t *testing.T) {
	w := Setup(t, Etcd34, separatePeers()).followCA(etcd.PKIDir)
	original := w.State()
	killAtEach(w, rotate(),
		"done step.new_ca",
		"done module.trust.step.bundle n1",
		"intent module.trust.step.restart n2",
		"approval checkpoint.trusted",
		"done step.certificate n2",
		"approval checkpoint.reissued",
		"done module.distrust.step.bundle n2",
		"done module.distrust.step.restart n3",
		"done step.old_key",
		"done step.new_key",
		"done step.draft",
	)
	w.Migrate(Done, "resume", "--yes")
	w.checkIssuer("2379", "etcd-ca-generation-2")
	w.checkIssuer("2380", "peer-ca-generation-2")
	same(t, "the restarts", len(w.Downtimes()), 6)
	same(t, "the peers' old key", w.On(w.Hosts[1], "cat "+etcd.PKIDir+"/peer-ca.key.before-*")+"\n",
		original.Files["n2:"+etcd.PKIDir+"/peer-ca.key"].Content)

	killAtEach(w, []string{"rollback"},
		"done step.new_key",
		"done module.distrust.step.bundle n3",
		"done step.certificate n2",
		"intent module.trust.step.restart n2",
	)
	w.Migrate(Done, "resume", "--yes")
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

// The members trust a root, and show an intermediate's certificates. An abandoned rotation leaves that root trusted.
func TestLongRotationFromAnIntermediate(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Members: 1, OperatorHoldsCAKey: true})
	h := w.Hosts[0]
	for _, name := range []string{"server", "peer"} {
		w.Write(name+".key", w.On(h, "cat "+etcd.PKIDir+"/"+name+".key"))
		w.Write(name+".crt", w.On(h, "cat "+etcd.PKIDir+"/"+name+".crt"))
	}
	must(t, w.Command(t.Context(), "sh", "-ec", `for name in middle-ca next-ca; do
openssl req -new -newkey ed25519 -nodes -keyout pki/$name.key -subj /CN=$name -addext basicConstraints=CA:TRUE |
	`+signWith("pki/ca")+` >pki/$name.crt
done
for name in server peer; do
	openssl x509 -x509toreq -copy_extensions copy -ext subjectAltName -in $name.crt -key $name.key |
		`+signWith("pki/middle-ca")+` | cat - pki/middle-ca.crt >$name.chain
done
cat pki/next-ca.crt pki/ca.crt >with-root.crt`).Run())
	for _, name := range []string{"server", "peer"} {
		must(t, h.Feed(t.Context(), "cat >"+etcd.PKIDir+"/"+name+".crt", strings.NewReader(w.Read(name+".chain"))))
	}
	w.Writer.Stop()
	w.On(h, keepOldClient+" && "+asOldClient)

	bring := func(file string, more ...string) []string {
		return agreed(rotate(append(more, "--var", "new_ca_cert="+file, "--var", "new_ca_key=pki/next-ca.key")...)...)
	}
	w.Migrate(Refused, bring("with-root.crt")...).Says("Leave out the CAs above it")
	w.Migrate(Done, bring("pki/next-ca.crt", "--until", "reissued", "--var", "new_keys=false")...)
	w.On(h, "cmp /root/old/server.key "+etcd.PKIDir+"/server.key")
	w.Migrate(Done, "abandon", "--yes")
	w.On(h, asOldClient)
	w.Migrate(Refused, bring("pki/next-ca.crt")...).Says("the members also trust CN=etcd-ca")
	w.Migrate(Done, bring("pki/next-ca.crt", "--var", "other_cas=remove")...)
	w.On(h, "! "+asOldClient)
	w.checkIssuer("2379", "next-ca")
}

// The CA's key is never given to the product, in a rotation or in what follows it.
func TestLongACAWhoseKeyIsElsewhere(t *testing.T) {
	w, joiner := setupJoin(t, Etcd37, etcd.Config{OperatorHoldsCAKey: true})
	w.followCA(etcd.PKIDir)
	_, err := w.Cluster.NewCA("vault-ca")
	must(t, err)
	original := w.State()
	w.Migrate(Refused, rotate()...).Says("a new CA is kept where the old one is")
	w.Migrate(Refused, rotate("--var", "new_ca_cert=pki/vault-ca.crt")...).Says("together with new_ca_key")
	w.Migrate(Refused, rotate("--var", "new_ca_cert=pki/vault-ca.crt", "--var", "new_ca_key=pki/ca.key")...).
		Says("the CA key does not match")
	w.Migrate(Refused, rotate("--var", "new_ca_cert=pki/vault-ca.crt", "--var", "new_ca_key=pki/vault-ca.key",
		"--var", "new_peer_ca_cert=pki/ca.crt", "--var", "new_peer_ca_key=pki/ca.key")...).Says("a CA of their own")

	w.Stage("the old key is the operator's", func(t *testing.T, w *World) {
		old := w.Read("pki/ca.key")
		w.Migrate(Done, agreed(rotate("--var", "ca_key_file=pki/ca.key", "--state-dir", "own")...)...).
			Says("On local, the old key is now")
		w.On(w.Hosts[0], "! ls "+etcd.PKIDir+"/*ca*.key")
		if w.Read("pki/ca.key") == old {
			t.Error("the operator still has the old key under its name")
		}
		w.Migrate(Done, "rollback", "--yes", "--state-dir", "own")
		same(t, "the operator's key", w.Read("pki/ca.key"), old)
		w.CheckRestored(original)
	})

	bring := agreed(rotate("--var", "new_ca_cert=pki/vault-ca.crt")...)
	w.Migrate(RolledBack, append(bring, "--var", "sign_command="+signWith("pki/ca"))...).
		Says("it is not valid under the CA")
	w.Migrate(Done, "rollback", "--yes")
	sign := []string{"--var", "sign_command=echo >>signed; " + signWith("pki/vault-ca")}
	w.Migrate(Done, append(bring, sign...)...)
	w.checkIssuer("2380", "vault-ca")
	same(t, "the requests", strings.Count(w.Read("signed"), "\n"), 6)
	w.Migrate(Done, append(bring, sign...)...).Says("No changes.")

	said := w.Migrate(Done, agreed(append(move("apply", "--var", "soak=1s"), sign...)...)...).Text
	moved := regexp.MustCompile(`applying run (\S+)`).FindStringSubmatch(said)[1]
	w.Migrate(Done, agreed(append(join("--var", "soak=1s"), sign...)...)...)
	w.Writer.Also(joiner)
	w.Migrate(Refused, "rollback", moved, "--yes").Says("roll the join back first")
	w.checkMembers("n1", "n2", "n3", "n4")
	w.Migrate(Done, repair("--yes", "--var", "soak=1s", "--var", "renew_within=8800h",
		"--var", "sign_command="+signWith("pki/vault-ca")+" -days 800")...).Says("signed by: openssl")
	w.CheckWrites()
}

// One cluster does for all three playbooks, because it takes minutes to make.
func TestLongKubeadmDayTwo(t *testing.T) {
	const folder = "/etc/kubernetes/pki/etcd"
	w, k := setupKubeadm(t)
	w.followCA(folder)
	n1 := w.Hosts[0]
	original := w.State()

	w.Stage("rotation", func(_ *testing.T, w *World) {
		w.whileTheAPIAnswers(k, k.Endpoint, func() {
			// The API server is stopped first, or else it would leave requests hanging while its member restarts.
			w.KillAt("done module.trust.step.bundle", rotate("--state-dir", "rotation")...)
			w.On(n1, "! pgrep -x kube-apiserver")
			w.Migrate(Done, agreed("resume", "--state-dir", "rotation")...).
				Says("reissue /etc/kubernetes/pki/apiserver-etcd-client.crt",
					"reissue "+folder+"/healthcheck-client.crt")
		})
		w.checkIssuer("2379", "etcd-ca-generation-2")
		w.On(n1, "cp -a /etc/kubernetes/pki /root/pki && kubeadm certs renew etcd-peer --cert-dir /root/pki")
		w.Write("renewed.crt", w.On(n1, "cat /root/pki/etcd/peer.crt"))
		w.Write("trusted.crt", w.On(n1, "cat "+folder+"/ca.crt"))
		must(w.t, w.Command(w.t.Context(), "openssl", "verify", "-CAfile", "trusted.crt", "renewed.crt").Run())
		w.diagnose(Done)
	})

	w.Stage("settings and an image", func(t *testing.T, w *World) {
		w.Migrate(Done, agreed(reconfigure("--var", "set={snapshot-count = 5000}", "--state-dir", "settings")...)...)
		w.On(n1, "pgrep -a -x etcd | grep -e --snapshot-count=5000")
		const image = "lab.test/etcd:v3.7.99"
		for _, h := range w.Cluster.Hosts {
			w.On(h, "ctr --namespace k8s.io images tag lab.test/etcd:3.6.5-0 "+image)
		}
		w.Migrate(RolledBack, agreed(upgrade("--var", "image="+image, "--state-dir", "wrong")...)...).Says("not 3.7.99")
		w.Migrate(Done, agreed(upgrade("--var", "image="+image, "--var", "to_version="+w.versions()[0],
			"--state-dir", "image")...)...)
		w.Await(n1, kubeadm.Kubectl+"-n kube-system get pod etcd-n3 -o yaml | grep 'image: "+image+"'")
		starts := w.podStarts()
		w.Migrate(Done, agreed(reconfigure("--state-dir", "restart")...)...)
		if w.podStarts() < starts+3 {
			t.Error("not every member has restarted")
		}
	})

	for _, run := range []string{"restart", "image", "settings", "rotation"} {
		w.Migrate(Done, "rollback", "--yes", "--state-dir", run)
	}
	w.CheckRestored(original)
	w.CheckWrites()
}
