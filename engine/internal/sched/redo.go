package sched

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// redo forgets that steps were done, and what the checks after each have seen, so that the pass comes to them again.
func (s *Scheduler) redo(lost []*task.Task) error {
	for _, t := range s.withLaterWriters(lost) {
		if err := s.redoStep(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) redoStep(t *task.Task) error {
	again := sequence{{Block: t.Decl}}
	var hosts []string
	if t.Decl.PerHost() {
		hosts = []string{t.Host}
	}
	if rolling := t.Decl.Parent; rolling != nil {
		body := sequenceOf(rolling.Body)
		again = append(again, body[slices.Index(body, again[0])+1:].leadingChecks()...)
		if !s.inProgress(rolling, t.Host) { // the host has its turn again
			if err := s.closeBatch(task.Scope{Rolling: rolling, Hosts: hosts}, kind.Rollback); err != nil {
				return err
			}
		}
	}
	if t.Change.Irreversible { // consent was given for what stood there then, and is marked for no host
		withdrawal := state.Record{Type: state.EventForget, Blocks: []string{t.Block}, Hosts: []string{""}}
		if err := s.exec.Record(withdrawal); err != nil {
			return err
		}
	}
	if err := s.forget(again, hosts); err != nil {
		return err
	}
	return s.forget(s.nodes[s.nodes.holding(t.Decl)+1:].leadingChecks(), nil)
}

// withLaterWriters adds to lost steps the finished ones after them that have edited the same files, because a redo may
// overwrite their work.
func (s *Scheduler) withLaterWriters(lost []*task.Task) []*task.Task {
	if len(lost) == 0 {
		return nil
	}
	all := slices.Clone(lost)
	rewritten := map[string][]string{} // by host
	for _, b := range s.All {
		if b.Family != playbook.Step || s.OnlyForOthers(b) {
			continue
		}
		for _, t := range s.Finished(b) {
			i := slices.IndexFunc(lost, func(other *task.Task) bool { return other.Place == t.Place })
			isRewritten := func(name string) bool { return slices.Contains(rewritten[t.Via], name) }
			if i >= 0 {
				rewritten[t.Via] = append(rewritten[t.Via], s.FilesOf(lost[i])...)
			} else if files := s.FilesOf(t); slices.ContainsFunc(files, isRewritten) {
				rewritten[t.Via] = append(rewritten[t.Via], files...)
				all = append(all, t)
			}
		}
	}
	return all
}
