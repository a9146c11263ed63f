package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/journal"
)

// Abandon gives up a run where it stands and frees its hosts. confirm sees what
// will be left half done, and refuses by returning an error.
//
// If the run's journal is damaged, or lost and not whole on the hosts, naming both
// the run and an inventory frees them all the same, and the Status has nothing but the run's name.
func (e *Engine) Abandon(ctx context.Context, run Reopening, confirm func(*Status) error) (*Status, error) {
	run = run.rereadable()
	s, err := e.open(ctx, run)
	lost := errors.Is(err, ErrNoRun) || errors.Is(err, errSilent) || errors.As(err, new(*journal.DamageError))
	if lost && run.Run != "" && run.Inventory != "" {
		return e.unlock(ctx, run, confirm)
	}
	if err != nil {
		return nil, err
	}
	defer s.close()
	status := s.status(false)
	if len(s.state.locked) == 0 && status.State != Interrupted {
		return nil, fmt.Errorf("run %s is %s and holds no host, so there is nothing to abandon", s.run, status.State)
	}
	if run.Inventory == "" {
		_ = s.recallSecrets() // no var is needed, and a host whose login is missing says so
	} else if err := s.reconnect(run); err != nil {
		return nil, err
	}
	if err := confirm(status); err != nil {
		return nil, err
	}
	if s.visited != nil {
		if err := s.takeOver(ctx, nil); err != nil {
			return nil, err
		}
		return e.Abandon(ctx, run.local(s.run), func(*Status) error { return nil })
	}
	s.connect()
	s.fleet.retreating = true
	if err := s.reclaim(ctx); err != nil && !errors.As(err, new(*lockedError)) && !errors.As(err, new(*strangerError)) {
		return nil, s.publish(err)
	}
	return s.end(ctx, ending{State: Abandoned, Released: true})
}

func (e *Engine) unlock(ctx context.Context, run Reopening, confirm func(*Status) error) (*Status, error) {
	s, err := e.visit(run)
	if err != nil {
		return nil, err
	}
	defer s.close()

	names := s.fleet.names
	held := make([]bool, len(names))
	status := &Status{Run: run.Run, State: Interrupted}
	unreadable := eachHost(names, func(host string) error {
		_, err := s.inspect(ctx, []string{host}, false)
		locked, ok := errors.AsType[*lockedError](err)
		if !ok {
			return err
		}
		held[slices.Index(names, host)] = locked.Run == run.Run
		return nil
	})
	for i, host := range names {
		if held[i] {
			status.Locked = append(status.Locked, host)
		}
	}
	if len(status.Locked) == 0 {
		return nil, s.publish(fmt.Errorf("no host of the inventory that answered is locked by a run named %q", run.Run), unreadable)
	}
	if err := confirm(status); err != nil {
		return nil, err
	}
	s.run = run.Run
	err = s.release(ctx, status.Locked, forsaken)
	return &Status{Run: run.Run, State: Abandoned}, s.publish(err, unreadable)
}
