package engine

import (
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// redo forgets that steps were done, and what the checks after each have seen, so that a walk comes to them again.
func (w *walk) redo(lost []*task) error {
	for _, t := range w.withLaterWriters(lost) {
		again, rest := sequence{{Block: t.block}}, w.nodes[w.nodes.holding(t.block)+1:]
		var in scope
		if t.block.PerHost() {
			in.hosts = []string{t.Host}
		}
		if rolling := t.block.Parent; rolling != nil {
			again = append(again, sequenceOf(rolling.Body).checksAfter(t.block)...)
		}
		if rolling := t.block.Parent; rolling != nil && !w.isOpen(rolling, t.Host) {
			if err := w.record(closing(rolling, in.hosts, Rollback)); err != nil { // the host has its turn again
				return err
			}
		}
		if t.change.Irreversible { // consent was given for what stood there then, and is marked for no host
			if err := w.record(record{Type: EventForget, Blocks: []string{t.Block}, Hosts: []string{""}}); err != nil {
				return err
			}
		}
		if err := errors.Join(w.forget(again, in), w.forget(rest.checksAfter(nil), scope{})); err != nil {
			return err
		}
	}
	return nil
}

// withLaterWriters adds to lost steps the finished ones after them that have edited the same files, whose work a redo may overwrite.
func (w *walk) withLaterWriters(lost []*task) []*task {
	if len(lost) == 0 {
		return nil
	}
	all, rewritten := slices.Clone(lost), map[hostPath]bool{}
	for _, b := range w.playbook.All {
		if b.Family != playbook.Step || w.onlyForOthers(b) {
			continue
		}
		for _, t := range w.finishedTasks(b) {
			files := w.effect(t).files
			i := slices.IndexFunc(lost, func(other *task) bool { return other.Place == t.Place })
			if i >= 0 {
				files = w.filesOf(lost[i])
			} else if slices.ContainsFunc(files, func(name string) bool { return rewritten[hostPath{t.Via, name}] }) {
				all = append(all, t)
			} else {
				continue
			}
			for _, name := range files {
				rewritten[hostPath{t.Via, name}] = true
			}
		}
	}
	return all
}
