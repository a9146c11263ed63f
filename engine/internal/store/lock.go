package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// PastRuns holds the base of each run's plan, by run.
type PastRuns map[string]string

// LaterRunError is a host that another run has changed since this one did.
type LaterRunError struct{ Run string }

func (e *LaterRunError) Error() string {
	return "the later run " + e.Run + " has changed this host. Roll that one back first. " +
		"If that cannot be done: migrate rollback --force"
}

// Inspect refuses hosts that another run holds or, unless forced, has changed since this one did.
// In either case it also returns the runs that the hosts remember.
func (s *Store) Inspect(ctx context.Context, hosts []string, force bool) (PastRuns, error) {
	return s.inspectAll(hosts, force, func(name string) (host.Inspection, error) { return s.inspect(ctx, name) })
}

// InspectForPlan is Inspect before there is a run. It goes by what the hosts said as the plan reached them.
func (s *Store) InspectForPlan(ctx context.Context, hosts []string) (PastRuns, error) {
	return s.inspectAll(hosts, false, func(name string) (host.Inspection, error) {
		var greeted *host.Inspection
		err := s.on(ctx, name, func(_ context.Context, h *host.Host) error {
			greeted = h.TakeInspection()
			return nil
		})
		if err != nil {
			return host.Inspection{}, err
		}
		return s.inspectUnless(ctx, name, greeted)
	})
}

func (s *Store) inspectAll(
	hosts []string, force bool, inspect func(name string) (host.Inspection, error),
) (PastRuns, error) {
	hosts = s.State.Present(remoteHosts(hosts))
	if len(hosts) == 0 {
		return s.localRuns()
	}
	var mu sync.Mutex
	past := PastRuns{}
	return past, platform.EachHost(s.Platform, hosts, func(name string) error {
		found, err := inspect(name)
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(past, found.Bases)
		own := slices.Index(found.Standing, s.Run())
		last := len(found.Standing) - 1
		switch {
		case err != nil:
			return err
		case found.Holder != nil && found.Holder.Run != s.Run():
			return found.Holder
		case own >= 0 && own < last && !force:
			return &LaterRunError{found.Standing[last]}
		}
		return nil
	})
}

func (s *Store) inspect(ctx context.Context, name string) (found host.Inspection, err error) {
	err = s.on(ctx, name, func(ctx context.Context, h *host.Host) (err error) {
		found, err = h.Inspect(ctx, h.RunDir())
		return err
	})
	return found, err
}

// inspectUnless asks a host only if no inspection has come with another answer.
func (s *Store) inspectUnless(ctx context.Context, name string, known *host.Inspection) (host.Inspection, error) {
	if known != nil {
		return *known, nil
	}
	return s.inspect(ctx, name)
}

// localRuns takes the place of the hosts' memory when a plan has no host.
func (s *Store) localRuns() (PastRuns, error) {
	runs, err := s.Disk.Runs()
	past := PastRuns{}
	for _, run := range runs {
		if h, _, err := Read(s.Disk, run); err == nil {
			past[run] = h.Header.Base
		}
	}
	return past, err
}

// HeldBy lists those of hosts that a run has locked. The error is about those that cannot tell.
func (s *Store) HeldBy(ctx context.Context, run string, hosts []string) ([]string, error) {
	names := s.State.Present(hosts)
	held := make([]string, len(names))
	err := platform.Each(s.Platform, names, func(i int, name string) error {
		found, err := s.inspect(ctx, name)
		if found.Holder != nil && found.Holder.Run == run {
			held[i] = name
		}
		return problem.On(name, err)
	})
	return sets.Filter(held, func(name string) bool { return name != "" }), err
}

// Hold claims those of hosts that this session has not, after journalling them.
func (s *Store) Hold(ctx context.Context, hosts []string) error {
	return s.hold(hosts, func(name string) error { return s.Claim(ctx, name) })
}

// Looker says what a host should observe once it is locked, and takes the answer.
type Looker interface {
	FirstLook(name string) host.Look
	Saw(name string, seen host.Seen)
}

// Lock is Hold, and then Inspect.
func (s *Store) Lock(ctx context.Context, hosts []string, force bool, looker Looker) (PastRuns, error) {
	var mu sync.Mutex
	inspections := map[string]*host.Inspection{}
	err := s.hold(hosts, func(name string) error {
		claimed, err := s.claimAndLook(ctx, name, looker.FirstLook(name))
		looker.Saw(name, claimed.Seen)
		mu.Lock()
		defer mu.Unlock()
		inspections[name] = claimed.Inspection
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.inspectAll(sets.Union(hosts), force, func(name string) (host.Inspection, error) {
		return s.inspectUnless(ctx, name, inspections[name])
	})
}

func (s *Store) hold(hosts []string, claim func(name string) error) error {
	hosts = slices.DeleteFunc(s.State.Present(sets.Union(hosts)), s.Holds)
	if unlocked := slices.DeleteFunc(slices.Clone(hosts), s.State.IsLocked); len(unlocked) > 0 {
		if err := s.Commit(state.Record{Type: state.EventLock, Hosts: unlocked}); err != nil {
			return err
		}
	}
	return platform.EachHost(s.Platform, hosts, claim)
}

// Holds reports whether this session has claimed a host, and knows that no earlier command is running there.
func (s *Store) Holds(name string) bool {
	own := s.claims[name]
	return own != nil && own.held
}

// Reclaim takes over the locks that the run holds, before anything is looked at. It waits for a host that is away.
// One that has just been found is left, because a claim would replace its replica.
func (s *Store) Reclaim(ctx context.Context) error {
	if err := s.RequireCurrent(ctx); err != nil {
		return err
	}
	isReturning := func(name string) bool { return slices.Contains(s.returning, name) }
	return s.Await(ctx, slices.DeleteFunc(s.State.Locked(), isReturning))
}

// Identify has each host that the run has ever held prove that it is the same machine, unless a claim has shown that.
// A name or an address may have come to mean another. A host that is down proves it when it is claimed.
func (s *Store) Identify(ctx context.Context) error {
	hosts := slices.DeleteFunc(sets.Filter(s.State.Claimed(), s.State.MustProve), s.Holds)
	return platform.EachHost(s.Platform, hosts, func(name string) error {
		prove := func(ctx context.Context, h *host.Host) error { return h.Prove(ctx, h.RunDir()) }
		return unlessDown(s.on(ctx, name, prove))
	})
}

func unlessDown(err error) error {
	if host.IsConnectError(err) {
		return nil
	}
	return err
}

// Release gives up the run's locks on hosts.
func (s *Store) Release(ctx context.Context, hosts []string) error {
	return s.release(ctx, s.Run(), hosts, host.Remember)
}

// ReleaseStray gives up the run's locks that the journal does not know of, on the hosts that have answered.
func (s *Store) ReleaseStray(ctx context.Context) error {
	others := slices.DeleteFunc(remoteHosts(s.Hosts.Reached()), s.State.IsLocked)
	stray, _ := s.HeldBy(ctx, s.Run(), others) // a host that does not answer is not known to have any
	return s.Release(ctx, stray)
}

// ReleaseUnused gives up locks that were taken for nothing. A run that this session has created goes with them.
func (s *Store) ReleaseUnused(ctx context.Context) error {
	hosts := s.State.Present(sets.Union(s.privateOn, s.State.Locked()...))
	if !s.created {
		return s.release(ctx, s.Run(), hosts, host.Remember)
	}
	return s.release(ctx, s.Run(), hosts, host.Erase)
}

// Revoke frees hosts of a run whose journal is lost. Its changes are taken to stand.
func (s *Store) Revoke(ctx context.Context, run string, hosts []string) error {
	return s.release(ctx, run, hosts, host.Revoke)
}

func (s *Store) release(ctx context.Context, run string, hosts []string, mode host.ReleaseMode) error {
	if slices.ContainsFunc(hosts, func(name string) bool { return !s.Holds(name) }) {
		if err := s.RequireCurrent(ctx); err != nil {
			return err
		}
	}
	return platform.EachHost(s.Platform, hosts, func(name string) error {
		err := s.releaseHost(ctx, run, name, mode)
		if s.created && !s.Hosts.WasReached(name) {
			return nil // so it was never locked
		}
		return err
	})
}

// releaseHost must not take the lock from a controller that has taken the run over.
// Where this session has no token to show that, the replica must be as it was read.
func (s *Store) releaseHost(ctx context.Context, run, name string, mode host.ReleaseMode) error {
	release := host.Release{Mode: mode, Stands: mode == host.Revoke || s.State.Changed(name)}
	if s.Holds(name) {
		release.Token = s.claims[name].token
	} else if s.IsReplica(name) {
		found, err := s.currentReplica(ctx, name)
		if err != nil {
			return err
		}
		release.ReplicaSize = new(len(found.raw))
	}
	return s.on(ctx, name, func(ctx context.Context, h *host.Host) error {
		release.RunDir = h.RunDir()
		release.Run = run
		return h.Release(ctx, release)
	})
}
