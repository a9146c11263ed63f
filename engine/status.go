package engine

import (
	"context"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
)

// Status says where a run stands. It contacts hosts only if an inventory is named.
func (e *Engine) Status(ctx context.Context, run Reopening) (*Status, error) {
	report, err := e.Report(ctx, run)
	if err != nil {
		return nil, err
	}
	return report.Status, nil
}

// Report reads a run's journal. It contacts hosts only if an inventory is named.
func (e *Engine) Report(ctx context.Context, run Reopening) (*Report, error) {
	if run.Inventory != "" {
		return e.reportFromHosts(ctx, run, nil)
	}
	history, held, err := e.readRun(run.Run)
	if err != nil {
		return nil, err
	}
	return reportOf(history, held, run)
}

// reportOf tells a run as it would stand without the hosts that the operator says are lost.
func reportOf(history *state.History, held bool, run Reopening) (*Report, error) {
	if hosts := history.State.Present(run.Lost); len(hosts) > 0 {
		history.State.Apply(state.Record{Type: EventLost, Time: history.Status(held).Updated, Hosts: hosts})
	}
	return history.Report(held), run.checkLosses(history.Setup.Inventory)
}

// readRun reads the journal of a run, or of the latest, and says whether a process holds it.
func (e *Engine) readRun(run string) (*state.History, bool, error) {
	disk := e.world().disk
	run, err := store.Find(disk, run)
	if err != nil {
		return nil, false, err
	}
	return store.Read(disk, run)
}

// reportFromHosts prefers the state directory's journal if that has all that the hosts do.
func (e *Engine) reportFromHosts(ctx context.Context, run Reopening, pipes hcltext.Pipes) (*Report, error) {
	s, err := e.newSession(pipes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.visit(run); err != nil {
		return nil, err
	}
	found, err := s.store.Survey(ctx, run.Run)
	if err != nil {
		return nil, err
	}
	if found.IsIn(s.store.Disk) {
		return e.Report(ctx, Reopening{Run: found.Header.Run, Lost: run.Lost})
	}
	report, err := reportOf(found.History, false, run)
	return found.Mark(report), err
}

// Runs lists the runs in the state directory, oldest first.
// One whose journal is Unreadable has only its name, and the reason in Problems.
func (e *Engine) Runs() ([]*Status, error) {
	disk := e.world().disk
	runs, err := disk.Runs()
	all := make([]*Status, len(runs))
	for i, run := range runs {
		if history, held, err := store.Read(disk, run); err == nil {
			all[i] = history.Status(held)
		} else {
			all[i] = &Status{Run: run, State: Unreadable, Problems: Problems{{Summary: err.Error()}}}
		}
	}
	return all, err
}
