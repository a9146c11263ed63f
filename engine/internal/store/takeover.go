package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Found is a run as its replicas have it.
type Found struct {
	*state.History
	newest replica
	silent []string // the replicas that did not answer
	blank  []string // those that have no copy
}

// Mark has a report of the run say where it was found.
func (f *Found) Mark(report *state.Report) *state.Report {
	report.Status.FromHosts = true
	report.Status.Silent = f.silent
	return report
}

// IsIn reports whether a state directory has every record that the replicas do.
func (f *Found) IsIn(disk Disk) bool {
	theirs := f.newest.lines
	own, _, err := disk.Read(f.Header.Run)
	return err == nil && len(own) >= len(theirs) && slices.EqualFunc(own[:len(theirs)], theirs, bytes.Equal)
}

// ErrMissingReplica is wrapped by the refusal to take a run over without all its replicas.
var ErrMissingReplica = errors.New("may have the last word on what the run did")

// Survey finds a run on the hosts: the one named, or the one that holds them, or else their latest.
func (s *Store) Survey(ctx context.Context, run string) (*Found, error) {
	var mu sync.Mutex
	var runs, answered []string
	var holder string
	unreachable := platform.EachHost(s.Platform, s.State.Present(s.Hosts.Names()), func(name string) error {
		lock, replicated, err := s.survey(ctx, name)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if lock != nil {
			holder = max(holder, lock.Run)
		}
		runs = append(runs, replicated...)
		answered = append(answered, name)
		return nil
	})
	run = cmp.Or(run, holder, slices.Max(append(runs, "")))
	if slices.Contains(runs, run) {
		return s.newestReplica(ctx, run, sets.Union(answered))
	}
	if len(answered) == 0 && unreachable != nil {
		return nil, s.Reporter.Problems(unreachable)
	}
	missing := ErrNoRun
	if run != "" {
		missing = fmt.Errorf("%w named %q", ErrNoRun, run)
	}
	missing = fmt.Errorf("%w on the hosts that answered. They must have the names, and you the login, that the run had",
		missing)
	if unreachable != nil {
		missing = fmt.Errorf("%w. These did not:\n%s", missing, s.Reporter.Problems(unreachable).Error())
	}
	return nil, missing
}

func (s *Store) survey(ctx context.Context, name string) (lock *host.Lock, runs []string, err error) {
	err = s.on(ctx, name, func(ctx context.Context, h *host.Host) (err error) {
		lock, runs, err = h.Survey(ctx, h.RunDir())
		return err
	})
	return lock, sets.Filter(runs, runID.MatchString), err
}

// newestReplica prefers the copy with most intents to the longest: a takeover that did not reach every replica leaves
// a branch that has changed nothing.
func (s *Store) newestReplica(ctx context.Context, run string, hosts []string) (*Found, error) {
	copies := make([]*Found, len(hosts))
	err := platform.Each(s.Platform, hosts, func(i int, name string) error {
		found, err := s.readReplica(ctx, name, run)
		if err == nil && len(found.lines) > 0 {
			copies[i] = &Found{newest: found}
			copies[i].History, err = found.replay()
		}
		return problem.On(name, err)
	})
	if err != nil {
		return nil, s.Reporter.Error(err)
	}
	var blank []string
	for i, name := range hosts {
		if copies[i] == nil {
			blank = append(blank, name)
		}
	}
	copies = sets.Filter(copies, func(f *Found) bool { return f != nil && f.Header.Run == run })
	if len(copies) == 0 {
		return nil, fmt.Errorf("%w named %q whose journal can be read on the hosts", ErrNoRun, run)
	}
	if current := sets.Filter(copies, func(f *Found) bool { return !f.isOutdatedBy(copies) }); len(current) > 0 {
		copies = current
	}
	newest := slices.MaxFunc(copies, func(a, b *Found) int {
		return cmp.Or(
			a.State.Begun()-b.State.Begun(),
			len(a.newest.whole)-len(b.newest.whole),
			bytes.Compare(a.newest.whole, b.newest.whole),
		)
	})
	needed := sets.Filter(newest.State.Present(newest.Header.Replicas), func(name string) bool {
		return !slices.Contains(s.vouched, name)
	})
	newest.silent = sets.Filter(needed, func(name string) bool { return !slices.Contains(hosts, name) })
	newest.blank = sets.Filter(blank, func(name string) bool { return slices.Contains(needed, name) })
	return newest, nil
}

// isOutdatedBy reports whether another copy has gone its own way without this one's host.
func (f *Found) isOutdatedBy(copies []*Found) bool {
	return slices.ContainsFunc(copies, func(other *Found) bool {
		disowned := other.State.IsLost(f.newest.host) || other.State.Supersedes(f.newest.host, f.newest.digest())
		return disowned && !bytes.HasPrefix(f.newest.whole, other.newest.whole)
	})
}

// Visit gives the store a run that was found on the hosts. Its journal is then in memory, so it can only look
// or take over.
func (s *Store) Visit(found *Found) error {
	s.journal = journal.InMemory(found.newest.whole)
	s.setHistory(found.History)
	s.State.ChangeController()
	switch {
	case len(found.silent) > 0:
		return fmt.Errorf("run %s cannot be taken over without %s: a host that does not answer %w.\n"+
			"Bring that back first. If it is gone for good, add %s",
			s.Run(), strings.Join(found.silent, ", "), ErrMissingReplica, lostFlags(found.silent))
	case len(found.blank) > 0:
		return fmt.Errorf("run %s cannot be taken over: there is no copy of its journal on %s. If this machine was "+
			"not in the run under this name, the one that was %w.\n"+
			"Check the host's address and login. If they are right, add %s",
			s.Run(), strings.Join(found.blank, ", "), ErrMissingReplica, lostFlags(found.blank))
	}
	return nil
}

func lostFlags(hosts []string) string {
	return "--lost " + strings.Join(hosts, " --lost ")
}

// TakeOver fences the controller of a visited run, and puts the journal that it has left in the state directory.
// Only then has that journal stopped growing, so setup is asked only then for how this controller will load the run.
func (s *Store) TakeOver(ctx context.Context, setup func() (state.Setup, error)) error {
	if err := s.Disk.Prepare(); err != nil {
		return explainUnwritable(err)
	}
	fence := func(name string) error {
		_, err := s.fenceOthers(ctx, name, host.Claim{})
		return err
	}
	if err := platform.EachHost(s.Platform, s.replicas(), fence); err != nil {
		return err
	}
	last, err := s.newestReplica(ctx, s.Run(), s.replicas())
	if err != nil {
		return err
	}
	if err := s.Visit(last); err != nil {
		return err
	}
	own, err := setup()
	if err != nil {
		return err
	}
	return s.recordTakeover(ctx, own)
}

// recordTakeover writes to the state directory last. Until every replica has the record, the controller before can
// claim a host again and change it, and a later session that missed that host would not know.
func (s *Store) recordTakeover(ctx context.Context, own state.Setup) error {
	previous := s.Status(false).Holder
	takeover := state.Record{Type: state.EventTakeover, Operator: s.Operator, Message: previous, Setup: &own}
	if err := s.Commit(takeover); err != nil {
		return err
	}
	if _, err := s.replicate(ctx); err != nil {
		return err
	}
	lines, _ := journal.Salvage(s.synced())
	return s.startJournal(s.Run(), lines)
}
