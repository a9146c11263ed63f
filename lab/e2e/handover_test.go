//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

// elsewhere is a command of an operator who has only the inventory, and a state folder of that name.
func elsewhere(folder string, args ...string) []string {
	return append(args, "-i", "inventory.hcl", "--state-dir", folder)
}

func TestHandOver(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}})
	original := w.State()
	loseLaptop := func(t *testing.T) { must(t, os.RemoveAll(filepath.Join(w.Dir, ".migrate"))) }

	w.Stage("rolled back from another folder", func(t *testing.T, w *World) {
		w.KillAt("done step.register n2", move("apply")...)
		loseLaptop(t)
		w.Migrate(Done, elsewhere("second", "status")...).Says("outsider", "after checkpoint listening",
			"migrate rollback")
		w.Migrate(Done, elsewhere("second", "rollback", "--yes")...)
		w.CheckRestored(original)
	})

	w.Stage("the first controller wakes up", func(t *testing.T, w *World) {
		// It is about to change a member's URL, which it does through etcd's API and not through a shell.
		thaw := w.FreezeAt("intent step.register n2", move("apply")...)
		w.Migrate(Done, elsewhere("third", "rollback", "--yes", "--to", "listening")...)
		was := w.State()
		thaw().Says("no longer holds the run")
		w.CheckUntouched(was)
		w.Migrate(Refused, "resume", "--yes").Says("has been taken over")
		w.CheckUntouched(was)
		loseLaptop(t)
	})

	w.Stage("finished from another folder", func(t *testing.T, w *World) {
		must(t, os.Rename(filepath.Join(w.Dir, "third"), filepath.Join(w.Dir, ".migrate")))
		w.KillAt("done step.register n2", "resume")
		loseLaptop(t)
		w.Migrate(Done, agreed(elsewhere("fourth", "resume")...)...)
		w.CheckMoved(original, private)
		w.Migrate(Done, "report", "--state-dir", "fourth").Says("taking over from outsider")
	})
	w.CheckOneAtATime()
	w.CheckWrites()
}
