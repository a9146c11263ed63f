//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/kubeadm"
)

func (w *World) recovery(more ...string) []string {
	return slices.Concat([]string{"apply", "etcd-recover", "-i", "inventory.hcl"}, w.lost(), more)
}

// loseQuorum leaves one member of three, which has every acknowledged write: the first to die has been away for the
// last ones. That member has not been told that the very last is committed, and has restarted since.
func (w *World) loseQuorum() (survivor *lab.Host) {
	w.t.Helper()
	ctx := w.t.Context()
	leader, err := w.Cluster.Leader(ctx)
	must(w.t, err)
	followers := slices.DeleteFunc(slices.Clone(w.Cluster.Hosts), func(h *lab.Host) bool { return h == leader })
	survivor = followers[0]
	w.Kill(followers[1])
	must(w.t, w.Writer.WaitForMore(ctx, 5))
	w.Writer.Stop()
	_, err = w.Cluster.Put(ctx, "last", "acknowledged", leader)
	must(w.t, err)
	w.On(survivor, "pkill -KILL -x etcd")
	w.Kill(leader)
	return survivor
}

// checkRecovered requires every acknowledged write, and a cluster that outlasts a restart of each member.
func (w *World) checkRecovered() {
	w.t.Helper()
	ctx := w.t.Context()
	must(w.t, w.Cluster.Restart(ctx, w.Cluster.Hosts...))
	last, err := w.Cluster.Get(ctx, "last")
	must(w.t, err)
	same(w.t, "the last write", last, "acknowledged")
	report, err := w.Writer.Finish(ctx)
	must(w.t, err)
	w.t.Log(report)
	same(w.t, "the lost writes", report.Lost, nil)
	must(w.t, w.Cluster.CompareHashes(ctx))
}

func (w *World) revision() int64 {
	w.t.Helper()
	revision, err := w.Cluster.Put(w.t.Context(), "probe", "")
	must(w.t, err)
	return revision
}

func TestRecoverFromASurvivor(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}})
	original := w.State()
	w.Migrate(Refused, w.recovery("--yes")...).Says("has a quorum")
	survivor := w.loseQuorum()
	files, err := w.Cluster.Files(t.Context())
	must(t, err)

	killAtEach(w, w.recovery(), around("tools", "hold", "stop")...)
	must(t, survivor.Machine.Halt())
	must(t, survivor.Machine.Boot(t.Context()))
	w.On(survivor, "! systemctl is-active etcd")
	killAtEach(w, []string{"resume"}, around("salvage", "restore", "swap", "start")...)
	w.Migrate(Done, "resume", "--yes").Says("The source is "+survivor.Name, "Every write that reached")
	w.checkMembers(survivor.Name)
	w.checkRecovered()
	if revision := w.revision(); revision < 1e9 {
		t.Errorf("the revision is %d", revision)
	}
	w.On(survivor, "rmdir /etc/systemd/system/etcd.service.d")
	same(t, "the changed files", files.Diff(w.State().Files), nil)

	// The two others come back as the old cluster, and are kept out of the new one.
	dead := w.dead
	w.Revive(3)
	must(t, w.Cluster.WaitHealthy(t.Context()))
	w.diagnose(HasChanges, "other-cluster "+dead[0], "other-cluster "+dead[1])

	w.Migrate(Done, "rollback", "--yes")
	must(t, w.Cluster.WaitHealthy(t.Context()))
	w.CheckRestored(original)
	w.checkRecovered()
}

func TestLongRecoverOnEachVersion(t *testing.T) {
	layouts := map[Version]etcd.Layout{Etcd34: etcd.OpenShift, Etcd35: etcd.Kubespray, Etcd36: etcd.Args}
	for version, layout := range layouts {
		t.Run(string(version), func(t *testing.T) {
			w := Setup(t, version, etcd.Config{Layouts: []etcd.Layout{layout}})
			w.loseQuorum()
			output := w.Migrate(Done, w.recovery("--yes")...)
			if version == Etcd34 {
				output.Says("cannot raise the revision", "Restart every client that watches etcd or the API")
			}
			w.checkRecovered()
		})
	}
}

// The lost hosts come back as the old cluster, and join the new one. Its recovery can then no longer be rolled back.
func TestLongLostHostsRejoin(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{OperatorHoldsCAKey: true})
	survivor := w.loseQuorum()
	w.Migrate(Done, w.recovery("--yes", "--state-dir", "recovery")...)
	dead := w.dead
	w.Revive(3)
	must(t, w.Cluster.WaitHealthy(t.Context()))
	for _, f := range w.diagnose(HasChanges, "other-cluster "+dead[0], "other-cluster "+dead[1]) {
		w.On(w.Hosts[slices.IndexFunc(w.Hosts, func(h *lab.Host) bool { return h.Name == f.CureHost })], f.Cure)
	}
	w.Migrate(Done, agreed(join("--group", "etcd="+survivor.Name, "--group", "joining="+strings.Join(dead, ","),
		"--var", "ca_key_file="+w.Cluster.CAKey)...)...)
	w.checkMembers("n1", "n2", "n3")

	w.Migrate(PartWay, "rollback", "--yes", "--force", "--state-dir", "recovery").Says("has grown from 1 to 3")
	w.checkRecovered()
}

// Two hosts answer, and one of them has lost its disk. The other is the source, and both are members afterwards.
func TestLongRecoverInDocker(t *testing.T) {
	w := setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.RKE}}, 1)
	ctx, controlPlane := t.Context(), w.Hosts[3]
	must(t, w.Cluster.StartAPIServer(ctx, controlPlane))
	w.Kill(w.Hosts[2])
	w.Writer.Stop()
	_, err := w.Cluster.Put(ctx, "last", "acknowledged")
	must(t, err)
	w.On(w.Hosts[0], "docker stop --time 0 etcd && rm -r /var/lib/etcd/rke/member")

	w.Migrate(Done, w.recovery("--yes")...).Says("The source is n2", "n1: it has no data")
	w.checkMembers("etcd-n1", "etcd-n2")
	for h, name := range map[*lab.Host]string{w.Hosts[0]: "etcd", w.Hosts[1]: "etcd", controlPlane: "kube-apiserver"} {
		same(t, "the policy on "+h.Name, w.On(h, "docker inspect --format '{{.HostConfig.RestartPolicy.Name}}' "+name),
			"always")
	}
	w.checkRecovered()
}

var restoreCommand = regexp.MustCompile(`To restore it: migrate (.*)`)

// takeSnapshot returns the arguments that restore it, as the run's status gives them.
func (w *World) takeSnapshot() []string {
	w.t.Helper()
	w.Migrate(Done, move("apply", "--yes", "--until", "prepared")...)
	w.Migrate(Done, "rollback", "--yes")
	match := restoreCommand.FindStringSubmatch(w.Migrate(Done, "status").Text)
	if match == nil {
		w.t.Fatal("the status names no snapshot")
	}
	return strings.Fields(strings.Replace(match[1], "INVENTORY", "inventory.hcl", 1))
}

func TestLongKubeadmRestore(t *testing.T) {
	w, k := setupKubeadm(t)
	ctx, n1 := t.Context(), w.Hosts[0]
	w.Writer.Stop()
	create := func(name string) { w.Await(n1, kubeadm.Kubectl+"create configmap "+name) }
	create("before")
	restore := w.takeSnapshot()

	// These take the revision well beyond the snapshot's, so that without a bump it would run backwards.
	for i := range 500 {
		_, err := w.Cluster.Put(ctx, "filler", fmt.Sprint(i))
		must(t, err)
	}
	create("after")
	mirror, err := k.MirrorConfigMaps(ctx)
	must(t, err)
	must(t, mirror.Await(ctx, "after", "before", "kube-root-ca.crt"))

	// Two members have no container to copy the tools from, because their data is damaged.
	for _, h := range w.Hosts[1:3] {
		w.On(h, "pkill -STOP -x etcd; for log in /var/lib/etcd/member/wal/*.wal; do echo damaged >$log; done; "+
			"pkill -KILL -x etcd")
	}
	w.KillAt("done step.stop", restore...) // so that the API servers have to be found while they are stopped
	w.Migrate(Done, "resume", "--yes").Says("Every write since it was taken is lost")
	create("later")
	must(t, mirror.Await(ctx, "before", "kube-root-ca.crt", "later"))
	w.checkMembers("n1", "n2", "n3")
	must(t, w.Cluster.CompareHashes(ctx))
}
