//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

// waiting sets the timeouts of a run that exists. Only the one that is meant to run out is short.
func waiting(member, check string, args ...string) []string {
	return append(args, "--yes", "--reload", "--var", "member_timeout="+member, "--var", "check_timeout="+check)
}

func patient(args ...string) []string { return waiting("3m", "1m", args...) }

func TestMemberFaults(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}})
	n1 := w.Hosts[0]
	n2 := w.Hosts[1]
	n3 := w.Hosts[2]
	original := w.State()

	w.Stage("down at the start", func(t *testing.T, w *World) {
		must(t, w.Cluster.Stop(t.Context(), n2))
		was := w.State()
		w.Migrate(Refused, agreed(move("apply")...)...).Says("n2", "etcd.service is not running")
		w.CheckUntouched(was)
		checkNoRun(t, w)
		must(t, w.Cluster.Start(t.Context(), n2))
	})

	w.Stage("an edit that waits for a restart", func(_ *testing.T, w *World) {
		w.On(n1, "echo ETCD_QUOTA_BACKEND_BYTES=1 >>"+etcd.EnvironmentFile)
		w.Migrate(Refused, agreed(move("apply")...)...).Says("has changed since etcd.service started",
			"ETCD_QUOTA_BACKEND_BYTES")
		w.On(n1, "sed -i '$d' "+etcd.EnvironmentFile)
	})

	w.Stage("sshd forbids forwarding", func(t *testing.T, w *World) {
		const file = "/etc/ssh/sshd_config.d/forwarding.conf"
		w.On(n3, "echo AllowTcpForwarding no >"+file+" && systemctl restart ssh")
		w.Migrate(Refused, agreed(move("apply")...)...).Says("n3", "AllowTcpForwarding")
		checkNoRun(t, w)
		w.On(n3, "rm "+file+" && systemctl restart ssh")
	})

	w.Migrate(Done, move("apply", "--yes", "--until", "certificates")...)
	certified := w.State()

	// In both of these the gate refuses the run's own rollback too, so it stops part-way.
	for _, fault := range []struct{ name, event, says string }{
		{"down between two restarts", "close rolling.listen", "etcd.service is not running"},
		{
			"down while an open host holds the quorum", "done module.listen.step.settings n1",
			"the quorum depends on n1",
		},
	} {
		w.Stage(fault.name, func(t *testing.T, w *World) {
			w.KillAt(fault.event, "resume")
			must(t, w.Cluster.Stop(t.Context(), n3))
			was := w.State()
			w.Migrate(PartWay, waiting("5s", "1m", "resume")...).Says("gate does not hold", "n3", fault.says)
			w.CheckUntouched(was)
			must(t, w.Writer.WaitForMore(t.Context(), 5))

			must(t, w.Cluster.Start(t.Context(), n3))
			w.Migrate(Done, patient("rollback", "--to", "certificates")...)
			w.CheckRestored(certified)
		})
	}

	w.Stage("fails to come back", func(t *testing.T, w *World) {
		w.On(n2, "ip address del "+n2.Private.String()+"/24 dev eth1")
		earlier := len(w.Downtimes())
		w.Migrate(RolledBack, patient("resume")...).Says("n2", "did not start", "cannot assign requested address")
		w.CheckRestored(certified)

		var order []string
		for _, down := range w.Downtimes()[earlier:] {
			order = append(order, down.Host)
		}
		if !slices.Equal(order, []string{"n1", "n2", "n1"}) {
			t.Errorf("n2 should be mended, then n1 undone, and n3 left alone. They went down in the order %v", order)
		}
	})

	w.Migrate(Done, patient("rollback")...)
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestLongPrivateNetworkFaults(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{})
	n2 := w.Hosts[1]
	original := w.State()

	w.Stage("dead at the start", func(t *testing.T, w *World) {
		must(t, n2.DropPrivate(t.Context()))
		w.Migrate(Refused, agreed(move("apply", "--var", "preflight_timeout=5s")...)...).
			Says("10.77.0.12:2380 does not answer")
		w.CheckUntouched(original)
		checkNoRun(t, w)
		must(t, n2.OpenFirewall(t.Context()))
	})

	w.Stage("dies after the preflight", func(t *testing.T, w *World) {
		w.Migrate(Done, move("apply", "--yes", "--until", "certificates")...)
		was := w.State()
		must(t, n2.DropPrivate(t.Context()))
		w.Migrate(RolledBack, waiting("3m", "10s", "resume")...).Says("cannot reach its peer n2", "10.77.0.12:2380")
		w.CheckRestored(was)
		must(t, n2.OpenFirewall(t.Context()))
	})

	w.Stage("dies while the URLs are being registered", func(t *testing.T, w *World) {
		w.Migrate(Done, patient("resume", "--until", "listening")...)
		was := w.State()
		w.KillAt("close rolling.register", "resume")
		must(t, n2.DropPrivate(t.Context()))
		w.Migrate(RolledBack, "resume", "--yes").Says("the URL was not registered")
		w.CheckUntouched(was)
		must(t, n2.OpenFirewall(t.Context()))
	})

	w.Migrate(Done, "resume", "--yes", "--until", "registered")
	// The way back does not need the network that was the reason to take it.
	must(t, n2.DropPrivate(t.Context()))
	w.Migrate(Done, patient("rollback")...)
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}
