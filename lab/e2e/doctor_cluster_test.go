//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

func TestDoctorJudgesTheCluster(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{})
	n1 := w.Hosts[0]
	n3 := w.Hosts[2]
	w.Migrate(Done, "doctor", "-i", "inventory.hcl").Says("so it can spare 1", "the hashes of n1, n2, n3")

	w.Stage("a paused member", func(_ *testing.T, w *World) {
		w.On(n3, "pkill -STOP -x etcd")
		w.cure(w.diagnose(HasChanges, "paused n3"))
	})

	w.Stage("a member that would not start at boot", func(_ *testing.T, w *World) {
		w.On(n3, "systemctl disable --quiet etcd")
		w.cure(w.diagnose(Done, "off-at-boot n3"))
	})

	w.Stage("a stopped member beside another cluster's", func(t *testing.T, w *World) {
		must(t, w.Cluster.Stop(t.Context(), n3))
		w.On(n3, "systemd-run --unit etcd-events "+etcd.Program+" --data-dir /var/lib/events "+
			"--listen-peer-urls http://localhost:2382 --listen-client-urls http://localhost:2381 "+
			"--advertise-client-urls http://localhost:2381")
		w.Await(n3, "pgrep -x etcd")
		findings := w.diagnose(HasChanges, "unexamined n3", "dead-member n1")
		Output{findings[0].Evidence, t}.Says("etcd-events.service and etcd.service")
		Output{findings[1].Cure, t}.Says("migrate doctor")
		w.On(n3, "systemctl stop etcd-events")
		must(t, w.Cluster.Start(t.Context(), n3))
	})

	w.Stage("a full database", func(t *testing.T, w *World) {
		w.On(n1, "echo ETCD_QUOTA_BACKEND_BYTES=3000000 >>"+etcd.EnvironmentFile)
		must(t, w.Cluster.Restart(t.Context(), n1))
		w.On(n1, "while head -c 500000 /dev/zero | tr '\\0' x | "+etcdctl+"--endpoints "+
			etcd.URL(n1.Public, etcd.ClientPort)+" put filler; do :; done")
		w.cure(w.diagnose(HasChanges, "alarm n1"))
		must(t, w.Writer.WaitForMore(t.Context(), 5))
	})

	w.Stage("a member whose data differs", func(t *testing.T, w *World) {
		_, err := w.Cluster.Put(t.Context(), "victim", "the-right-value")
		must(t, err)
		must(t, w.Cluster.WaitHealthy(t.Context()))
		must(t, w.Cluster.Stop(t.Context(), n3))
		w.On(n3, "LC_ALL=C sed -i s/the-right-value/the-wrong-value/g "+etcd.DataDir+"/member/snap/db")
		must(t, w.Cluster.Start(t.Context(), n3))
		cure := w.diagnose(HasChanges, "data-differs n3")[0].Cure
		w.Migrate(Done, agreed(strings.Fields(cure)[1:]...)...)
		w.Cluster.Hosts = w.Hosts[:2]
		w.checkMembers("n1", "n2")
	})
	w.CheckWrites()
}
