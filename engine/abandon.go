package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
)

// Abandon gives up a run where it stands and frees its hosts. confirm sees what will be left half done, and refuses by
// returning an error.
//
// If the run's journal is damaged, or lost and not whole on the hosts, naming both the run and an inventory frees them
// all the same, and the Status has nothing but the run's name.
func (e *Engine) Abandon(ctx context.Context, run Reopening, confirm func(*Status) error) (*Status, error) {
	pipes := hcltext.Pipes{}
	opened := false
	status, err := e.withRun(ctx, run, pipes, func(s *session, run Reopening) (*Status, error) {
		if opened { // before a takeover, and confirmed then
			confirm = func(*Status) error { return nil }
		}
		opened = true
		return s.abandon(ctx, run, confirm)
	})
	missing := errors.Is(err, ErrNoRun) || errors.Is(err, store.ErrMissingReplica) ||
		errors.As(err, new(*journal.DamageError))
	if missing && !opened && run.Run != "" && run.Inventory != "" {
		return e.freeHosts(ctx, run, pipes, confirm)
	}
	return status, err
}

func (s *session) abandon(ctx context.Context, run Reopening, confirm func(*Status) error) (*Status, error) {
	if run.Inventory == "" {
		_ = s.loader.RecallHostSecrets() // no var is needed, and a host whose login is missing says so
	} else if err := s.loader.Reconnect(s.given(run)); err != nil {
		return nil, err
	}
	s.connect()
	s.store.HostWait = 0 // the hosts that answer are freed, and it can be repeated for the others
	if err := s.find(ctx, run, Forward, false); err != nil {
		return nil, err
	}
	status := s.store.Status(false)
	if len(s.store.State.Locked()) == 0 && status.State != Interrupted {
		return s.freeStrayLocks(ctx, status, confirm)
	}
	if err := confirm(status); err != nil {
		return nil, err
	}
	if s.found != nil {
		return nil, s.takeOver(ctx)
	}
	s.store.SpendReserve()
	err := s.store.Reclaim(ctx)
	notOurs := errors.As(err, new(*host.LockedError)) || errors.As(err, new(*host.StrangerError))
	if err != nil && (problem.IsHalt(err) || (!notOurs && !host.IsConnectError(err))) {
		return nil, s.fail(err)
	}
	if err := s.store.ReleaseStray(ctx); err != nil {
		return nil, s.fail(err)
	}
	return s.end(ctx, state.Ending{State: Abandoned, Released: true})
}

// freeStrayLocks is abandon for a run that has ended. A lock can outlast that: if a name meant another machine then, or
// if two controllers have fenced each other.
func (s *session) freeStrayLocks(ctx context.Context, status *Status, confirm func(*Status) error) (*Status, error) {
	asked := *status
	// A host that does not answer is not known to have any.
	asked.Locked, _ = s.store.HeldBy(ctx, status.Run, s.store.Hosts.Names())
	if len(asked.Locked) == 0 {
		return nil, fmt.Errorf("run %s is %s and holds no host, so there is nothing to abandon", status.Run,
			status.State)
	}
	if s.found == nil {
		if err := s.store.RequireCurrent(ctx); err != nil {
			return nil, s.fail(err)
		}
	}
	if err := confirm(&asked); err != nil {
		return nil, err
	}
	if s.found != nil {
		return nil, s.takeOver(ctx)
	}
	return status, s.fail(s.store.Release(ctx, asked.Locked))
}

// freeHosts is Abandon with no journal.
func (e *Engine) freeHosts(
	ctx context.Context, run Reopening, pipes hcltext.Pipes, confirm func(*Status) error,
) (*Status, error) {
	s, err := e.newSession(pipes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.visit(run); err != nil {
		return nil, err
	}
	held, unreadable := s.store.HeldBy(ctx, run.Run, s.store.Hosts.Names())
	if len(held) == 0 {
		return nil, s.fail(fmt.Errorf("no host of the inventory that answered is locked by a run named %q", run.Run),
			unreadable)
	}
	if err := confirm(&Status{Run: run.Run, State: Interrupted, Locked: held}); err != nil {
		return nil, err
	}
	err = s.store.Revoke(ctx, run.Run, held)
	return &Status{Run: run.Run, State: Abandoned}, s.fail(err, unreadable)
}
