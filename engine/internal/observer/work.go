package observer

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// WorkDigest covers the values of a task's change, and none of its sentences. It is the same before the run has a name.
// Its key is the ID of the task's machine, if that has one.
func (o *Observer) WorkDigest(t *task.Task) string {
	machine := o.Hosts.Machine(t.Via)
	values := []string{yes(t.Change.Disrupts), yes(t.Change.Irreversible)}
	for _, file := range t.Change.Files() {
		values = append(values, file.Target(), yes(file.Old.Exists), yes(file.Remove))
	}
	// What is hidden depends on the secrets learned so far, so the diff is taken whole wherever that gives nothing
	// away.
	diff := t.Change.Diff
	if machine == "" && t.ShowsLess() {
		diff = o.Program.Secrets.Change(t.Change, t.Sensitive).Diff
	}
	for _, d := range diff {
		before, after := d.Texts()
		if d.Key == "" && d.Unified == "" {
			d = kind.Difference{Unified: udiff.Unified("", "", before, after)}
			before, after = "", ""
		}
		values = append(values, d.Key, yes(d.Before == nil), before, yes(d.After == nil), after, d.Unified)
	}
	return digest.Keyed(machine, strings.ReplaceAll(strings.Join(values, "\x00"), o.Hosts.Run(), state.NoRun))
}

func yes(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

// Wording is a task's change as a plan shows it, which is before the run has a name.
func (o *Observer) Wording(t *task.Task) string {
	change := o.Program.Secrets.Change(t.Change, t.Sensitive)
	return strings.ReplaceAll(plan.Describe(change.Summary, change.Diff), o.Hosts.Run(), state.NoRun)
}
