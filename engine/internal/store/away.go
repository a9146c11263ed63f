package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Await returns once each of hosts answers, and the run's claims on them hold again.
// It gives up on those that are still away after the store's HostWait.
func (s *Store) Await(ctx context.Context, hosts []string) error {
	return s.eachOnceThere(ctx, hosts, func(name string) error {
		if s.State.IsLocked(name) {
			return s.Claim(ctx, name)
		}
		return s.greet(ctx, name)
	})
}

// Absent tries the hosts that the run holds, and lists those of any sort that do not answer, or lately did not.
func (s *Store) Absent(ctx context.Context) []string {
	untried := sets.Filter(remoteHosts(s.State.Locked()), func(name string) bool {
		return !slices.Contains(s.Absences.Away(), name)
	})
	s.Platform.Parallel(len(untried), func(i int) { _ = s.greet(ctx, untried[i]) }) // Absences has the outcome
	return s.State.Present(s.Absences.Lately())
}

func (s *Store) greet(ctx context.Context, name string) error {
	return s.on(ctx, name, func(ctx context.Context, h *host.Host) error {
		_, err := h.Greet(ctx)
		return err
	})
}

// eachOnceThere repeats a request of each host for as long as that is away.
func (s *Store) eachOnceThere(ctx context.Context, hosts []string, request func(name string) error) error {
	const pause = 500 * time.Millisecond
	ctx, cancel := platform.CancelledBy(ctx, s.Interrupt)
	defer cancel()
	end := s.Platform.Now().Add(s.HostWait)
	return platform.EachHost(s.Platform, hosts, func(name string) error {
		err := request(name)
		if host.IsAway(err) && s.HostWait > 0 {
			reason := fmt.Errorf("it may be rebooting, so it gets %s to come back", s.HostWait)
			defer s.Events.Busy(state.Place{Host: name}, "")()
			s.Events.Waiting(state.Place{Host: name})(reason)
		}
		for host.IsAway(err) && s.Platform.Now().Before(end) && s.Platform.Sleep(ctx, pause) {
			err = request(name)
		}
		return err
	})
}
