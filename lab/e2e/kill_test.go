//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

// An intent is journalled just before a change, and a done just after. So "done" of an edit is between edit and
// restart.
func TestLongKilledInEveryPhase(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Args, etcd.Flags, etcd.YAML}})
	original := w.State()

	killAtEach(w, move("apply"),
		"intent step.snapshot",
		"done step.certificate",
		"done module.listen.step.settings n1",
		"done module.listen.step.settings n2",
		"done module.listen.step.restart n3",
		"intent step.register n1",
		"done step.register n2",
		"owe module.advertise.step.restart n1",
		"intent module.advertise.step.restart n2",
		"done module.advertise.step.settings n3",
		"approval checkpoint.cutover",
		"done module.close.step.settings n1",
		"close rolling.close",
		"done module.close.step.settings n3",
	)
	w.Migrate(Done, "resume", "--yes")
	w.CheckMoved(original, private)
	if down := w.Downtimes(); len(down) != 9 {
		t.Errorf("the kills should cost no restart beyond three for each member: %v", down)
	}

	killAtEach(w, []string{"rollback"},
		"done module.close.step.settings n3",
		"intent module.close.step.restart n2",
		"done module.advertise.step.settings n2",
		"intent step.register n3",
		"done step.register n2",
		"done module.listen.step.settings n2",
		"done module.listen.step.restart n1",
		"done step.certificate",
	)
	w.Migrate(Done, "resume", "--yes")
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

// killAtEach kills a command at the first event, and a resume of it at each of the others.
func killAtEach(w *World, command []string, events ...string) {
	for _, event := range events {
		w.KillAt(event, command...)
		command = []string{"resume"}
	}
}

func TestLongKilledAndRolledBack(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{Layouts: []etcd.Layout{etcd.Flags, etcd.Env, etcd.Args}})
	original := w.State()

	w.Stage("before any restart", func(_ *testing.T, w *World) {
		was := w.State()
		for _, event := range []string{
			"intent step.snapshot", "done step.certificate", "done module.listen.step.settings n1",
		} {
			w.KillAt(event, move("apply")...)
			w.Migrate(Done, "rollback", "--yes")
			w.CheckUntouched(was)
		}
	})

	w.Stage("while a member is starting", func(t *testing.T, w *World) {
		// It hangs for as long as it has the new settings.
		h := w.Hosts[1]
		const dropIn = "/run/systemd/system/etcd.service.d/hang.conf"
		must(t, h.WriteFile(t.Context(), dropIn, []byte("[Service]\n"+
			"ExecStartPre=/bin/sh -c '! grep -q 10.77 /etc/default/etcd || exec tail -f /dev/null'\n"), 0o644))
		w.On(h, "systemctl daemon-reload && systemctl restart etcd")

		w.KillAt("wait module.listen.step.restart n2", move("apply")...)
		w.Await(h, `test "$(systemctl show --value --property=SubState etcd)" = start-pre`)
		w.Migrate(Done, "rollback", "--yes")
		w.CheckRestored(original)
		w.On(h, "rm "+dropIn+" && systemctl daemon-reload && systemctl restart etcd")
	})

	// Each goes back to the last checkpoint only, so that the next starts from there.
	w.Stage("in the later phases", func(_ *testing.T, w *World) {
		command := move("apply")
		for _, kill := range []struct{ checkpoint, event string }{
			{"listening", "done step.register n2"},
			{"registered", "done module.advertise.step.settings n2"},
			{"cutover", "done module.close.step.restart n1"},
		} {
			w.Migrate(Done, append(command, "--yes", "--until", kill.checkpoint)...)
			was := w.State()
			command = []string{"resume"}
			w.KillAt(kill.event, command...)
			w.Migrate(Done, "rollback", "--yes", "--to", kill.checkpoint)
			w.CheckRestored(was)
		}
		w.KillAt("done module.close.step.settings n2", command...)
		w.Migrate(Done, "rollback", "--yes")
		w.CheckRestored(original)
	})
	w.CheckSurvivesRestarts()
	w.CheckOneAtATime()
	w.CheckWrites()
}

// The hosts' copies of the journal could make up for a sync that is missing, so this reads the controller's own disk.
func TestIntentOutlivesAPowerCut(t *testing.T) {
	o, work := Boot(t, 1), workload{4, "/srv/work"}
	disk, err := o.NewDisk(t.Context())
	must(t, err)
	o.Write("work.hcl", work.playbook())
	o.On(o.Hosts[0], work.reset())

	command := []string{"apply", "work.hcl", "-i", "inventory.hcl"}
	for i := range work.steps {
		step := fmt.Sprint("step.s", i)
		o.KillAt("done "+step, append(command, "--state-dir", disk.Dir)...)
		command = []string{"resume"}
		must(t, disk.CutPower(t.Context()))

		journals, err := filepath.Glob(disk.Dir + "/runs/*/journal")
		if err != nil || len(journals) != 1 {
			t.Fatalf("want one journal, got %v, %v", journals, err)
		}
		text, err := os.ReadFile(journals[0])
		must(t, err)
		holds := func(record string) bool {
			return regexp.MustCompile(`"type":"` + record + `".*"block":"` + step + `"`).Match(text)
		}
		same(t, "whether the done of "+step+", which was not synced, is on the disk", holds("done"), false)
		same(t, "whether the intent of "+step+" is on the disk", holds("intent"), true)
	}
	o.Migrate(Done, "rollback", "--yes", "--state-dir", disk.Dir)
	same(t, "the host's folder", o.On(o.Hosts[0], "cd "+work.dir+" && ls && cat env"), "env\n# Settings.")
}
