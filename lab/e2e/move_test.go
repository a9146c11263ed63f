//go:build e2e

package e2e

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// move is the arguments of a plan or an apply of the playbook.
func move(command string, more ...string) []string {
	return append([]string{
		command, "etcd-private-ips", "-i", "inventory.hcl", "--var", "private_cidr=10.77.0.0/24",
	}, more...)
}

// agreed adds every consent to the arguments of an apply or a resume.
func agreed(args ...string) []string { return append(args, "--yes", "--approve", "all") }

func private(h *lab.Host) netip.Addr  { return h.Private }
func private6(h *lab.Host) netip.Addr { return h.Private6 }

func TestMove(t *testing.T) {
	for version, layouts := range map[Version][]etcd.Layout{
		Etcd34: {etcd.Env, etcd.Args, etcd.YAML},
		Etcd37: {etcd.Flags, etcd.YAML, etcd.Env},
	} {
		t.Run(string(version), func(t *testing.T) {
			w := Setup(t, version, etcd.Config{Layouts: layouts})
			original := w.State()
			for _, h := range w.Hosts {
				Output{w.On(h, "etcd --version"), t}.Says("Version: " + string(version))
			}

			w.Migrate(HasChanges, move("plan", "--detailed-exitcode")...).Says("https://10.77.0.12:2380")
			w.CheckUntouched(original)
			checkNoRun(t, w)

			w.Migrate(Done, agreed(move("apply")...)...).
				Says("https://10.77.0.11:2379,https://10.77.0.12:2379,https://10.77.0.13:2379")
			w.CheckMoved(original, private)
			if down := w.Downtimes(); len(down) != 9 {
				t.Errorf("each member should have restarted three times: %v", down)
			}
			checkSnapshot(t, w)

			moved := w.State()
			w.Migrate(Done, move("apply")...) // work would need --yes
			w.CheckUntouched(moved)

			w.Migrate(Done, agreed(move("apply", "--var", "firewall=true", "--state-dir", "firewall")...)...)
			for _, h := range w.Hosts {
				w.On(h, "nft list table inet migrate_etcd_public | grep 'daddr "+h.Public.String()+
					" tcp dport { 2379, 2380 } drop'")
			}
			w.CheckSurvivesRestarts()
			w.Migrate(Done, "rollback", "--yes", "--state-dir", "firewall")

			w.Migrate(Done, "rollback", "--yes")
			w.CheckRestored(original)
			w.CheckOneAtATime()
			w.CheckKeysStayed()
			w.CheckWrites()
		})
	}
}

func checkNoRun(t *testing.T, w *World) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(w.Dir, ".migrate")); err == nil {
		t.Error("there is a state folder")
	}
	for _, h := range w.Hosts {
		w.On(h, "test ! -e /var/lib/migrate")
	}
}

// checkSnapshot has etcdctl restore it, which verifies its digest, and looks for the writer's keys.
func checkSnapshot(t *testing.T, w *World) {
	t.Helper()
	h := w.Hosts[0]
	snapshot := w.On(h, "ls /var/lib/migrate/*/*.db")
	if access := w.On(h, "stat -c '%U %a' "+snapshot); access != "root 600" {
		t.Errorf("the snapshot's owner and mode are %s", access)
	}
	w.On(h, "etcdctl snapshot status "+snapshot+" && etcdctl snapshot restore --data-dir /tmp/restored "+snapshot)
	w.On(h, "grep -q writer/ /tmp/restored/member/snap/db")
}

func TestLongRollbackToEachCheckpoint(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{Layouts: []etcd.Layout{etcd.Flags, etcd.Env, etcd.YAML}})
	original := w.State()
	checkpoints := []string{"prepared", "certificates", "listening", "registered", "cutover"}
	states := map[string]State{}
	command := move("apply")
	for _, checkpoint := range checkpoints {
		w.Migrate(Done, append(command, "--yes", "--until", checkpoint)...)
		states[checkpoint] = w.State()
		command = []string{"resume"}
	}

	// The writer runs on the operator's side, and knows the public addresses too.
	w.Migrate(Paused, "resume", "--yes").Says("Still connected to a public address: 203.0.113.1 ")
	w.CheckUntouched(states["cutover"])
	w.Migrate(Done, "resume", "--yes", "--approve", "cutover")
	w.CheckMoved(original, private)

	for _, checkpoint := range slices.Backward(checkpoints) {
		w.Stage(checkpoint, func(_ *testing.T, w *World) {
			w.Migrate(Done, "rollback", "--yes", "--to", checkpoint)
			w.CheckRestored(states[checkpoint])
			w.CheckSurvivesRestarts()
			w.CheckRestored(states[checkpoint])
		})
	}
	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestSecondOperatorIsRefused(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Members: 1})
	second := agreed(move("apply", "--state-dir", "second", "--until", "certificates")...)

	w.KillAt("reach checkpoint.prepared", move("apply")...)
	run := filepath.Base(filepath.Dir(w.On(w.Hosts[0], "ls /var/lib/migrate/*/*.db")))
	held := w.State()
	w.Migrate(Refused, second...).Says("locked by run "+run, "outsider")
	w.CheckUntouched(held)

	w.Migrate(Done, "rollback", "--yes")
	w.Migrate(Done, second...)
	if output := w.Migrate(Refused, agreed(move("apply")...)...); !strings.Contains(output.Text, "root@") {
		t.Errorf("the first operator is not told who holds the host now:\n%s", output.Text)
	}
}
