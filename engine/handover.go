package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/journal"
)

// found is a run as its keepers have it.
type found struct {
	history
	text   []byte
	silent []string
}

var errSilent = errors.New("a host that does not answer may have the last word on what the run did")

// visit starts a session that has hosts, and no playbook or run yet.
func (e *Engine) visit(run Reopening) (*session, error) {
	s, err := e.newSession(setup{})
	if err != nil {
		return nil, err
	}
	s.pipes = run.pipes
	reading, diags := s.readInventory(run.Inventory, nil)
	if diags.HasErrors() {
		return nil, s.publish(diags)
	}
	s.setup.Inventory = reading.Hosts
	s.connect()
	return s, nil
}

// survey finds the run that is meant: the one that holds the hosts, or else their latest.
func (s *session) survey(ctx context.Context, run string) (*found, error) {
	var mu sync.Mutex
	var runs, holders, answered []string
	unreachable := eachHost(s.fleet.names, func(host string) error {
		output, err := s.onHost(ctx, host, map[string]string{"migrate_copy": copyName(host)}, "survey")
		if err != nil {
			return err
		}
		lock, kept, _ := strings.Cut(output, "\n")
		mu.Lock()
		defer mu.Unlock()
		if locked, ok := errors.AsType[*lockedError](checkHolder(lock, "", "")); ok {
			holders = append(holders, locked.Run)
		}
		runs, answered = append(runs, strings.Fields(kept)...), append(answered, host)
		return nil
	})
	runs = slices.DeleteFunc(runs, func(run string) bool { return !runID.MatchString(run) })
	run = cmp.Or(run, slices.Max(append(holders, "")), slices.Max(append(runs, "")))
	if slices.Contains(runs, run) {
		return s.newestCopy(ctx, run, answered)
	}
	missing := fmt.Errorf("%w on the hosts that answered. They must have the names, and you the login, that the run had", ErrNoRun)
	if run != "" {
		missing = fmt.Errorf("%w named %q on the hosts that answered. They must have the names, and you the login, that the run had", ErrNoRun, run)
	}
	if unreachable != nil {
		missing = fmt.Errorf("%w. These did not:\n%s", missing, s.report(unreachable).Error())
	}
	return nil, missing
}

// newestCopy prefers the copy with most intents to the longest: a take-over
// that did not reach every keeper leaves a branch that has changed nothing.
func (s *session) newestCopy(ctx context.Context, run string, hosts []string) (*found, error) {
	copies := make([]*found, len(hosts))
	err := inParallel(len(hosts), func(i int) error {
		c, err := s.readCopy(ctx, hosts[i], run)
		if err == nil && len(c.lines) > 0 {
			copies[i] = &found{text: c.whole}
			copies[i].history, err = replay(copyName(hosts[i]), c.lines)
		}
		return failed(Place{Host: hosts[i]}, err)
	})
	if err != nil {
		return nil, s.publish(err)
	}
	copies = slices.DeleteFunc(copies, func(c *found) bool { return c == nil || c.header.Run != run })
	if len(copies) == 0 {
		return nil, fmt.Errorf("%w named %q whose journal can be read on the hosts", ErrNoRun, run)
	}
	newest := slices.MaxFunc(copies, func(a, b *found) int {
		return cmp.Or(a.state.intents-b.state.intents, len(a.text)-len(b.text), bytes.Compare(a.text, b.text))
	})
	newest.silent = slices.DeleteFunc(slices.Clone(newest.header.Keepers), func(host string) bool { return slices.Contains(hosts, host) })
	return newest, nil
}

func (f *found) report() *Report {
	report := f.history.report(false)
	report.Status.FromHosts, report.Status.Silent = true, f.silent
	return report
}

// adopt gives a visiting session the history of a run, with its own connection details.
func (s *session) adopt(f *found) (err error) {
	own := s.setup.Inventory
	s.history, s.run = f.history, f.header.Run
	s.fleet.adopt(s.header)
	s.state.changeController()
	if s.setup.Inventory, err = s.setup.Inventory.Reconnect(own, s.hostsOfRun()); err != nil {
		return err
	}
	if len(f.silent) > 0 {
		return fmt.Errorf("run %s cannot be taken over without %s: %w.\nBring that back first. If it is gone for good: migrate abandon %[1]s -i INVENTORY",
			s.run, strings.Join(f.silent, ", "), errSilent)
	}
	s.setup.Dir, err = os.Getwd()
	return err
}

// takeOver shuts out the run's controller, and puts the journal that it left in
// the state folder. That ends the session: the run can be opened like any other.
func (s *session) takeOver(ctx context.Context, consent func(*Status) error) error {
	defer s.close()
	if consent != nil {
		if err := consent(s.visited.report().Status); err != nil {
			return err
		}
	}
	if err := eachHost(s.header.Keepers, func(host string) error { return s.seize(ctx, host, nil) }); err != nil {
		return s.publish(err)
	}
	// Only now has it stopped writing.
	last, err := s.newestCopy(ctx, s.run, s.header.Keepers)
	if err != nil {
		return err
	}
	if err := s.adopt(last); err != nil {
		return err
	}
	if err := s.startJournal(func(path string) (*journal.Journal, error) { return journal.Import(path, last.text) }); err != nil {
		return err
	}
	s.playbook = nil // it may not be the one that the journal now has
	if err := s.commit(record{Type: EventTakeover, Operator: s.Operator, Message: s.status(false).Holder, Setup: new(s.stored())}); err != nil {
		return s.publish(err)
	}
	if err := s.mirror(ctx, true); err != nil {
		return s.publish(err, os.RemoveAll(runFolder(s.StateDir, s.run)))
	}
	return nil
}

// open starts a session for a run in the state folder or, failing that, on the
// hosts. In the second case it holds no journal, and can only look or take over.
func (e *Engine) open(ctx context.Context, run Reopening) (*session, error) {
	s, err := e.reopen(run.Run)
	if err == nil {
		s.pipes = run.pipes
	}
	if err == nil && run.Run == "" && run.Inventory != "" && len(s.state.locked) == 0 {
		// The latest here is over, so the hosts say which run is meant, as they do for a status.
		if theirs, err := e.Status(ctx, run); err == nil && theirs.Run != s.run {
			s.close()
			run.Run = theirs.Run
			return e.open(ctx, run)
		}
	}
	if !errors.Is(err, ErrNoRun) || run.Inventory == "" {
		return s, err
	}
	if s, err = e.visit(run); err != nil {
		return nil, err
	}
	if s.visited, err = s.survey(ctx, run.Run); err == nil {
		err = s.adopt(s.visited)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// reportFromHosts prefers the state folder's journal if that has all that the hosts do.
func (e *Engine) reportFromHosts(ctx context.Context, run Reopening) (*Report, error) {
	s, err := e.visit(run)
	if err != nil {
		return nil, err
	}
	defer s.close()
	f, err := s.survey(ctx, run.Run)
	if err != nil {
		return nil, err
	}
	if own, err := os.ReadFile(e.journalPath(f.header.Run)); err == nil && bytes.HasPrefix(own, f.text) {
		return e.Report(ctx, Reopening{Run: f.header.Run})
	}
	return f.report(), nil
}
