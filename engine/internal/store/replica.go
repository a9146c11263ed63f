package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// mostReplicas bounds the hosts that hold a copy of the journal, because each gets every record.
const mostReplicas = 16

func replicasAmong(hosts []string) []string {
	hosts = remoteHosts(hosts)
	return hosts[:min(len(hosts), mostReplicas)]
}

func remoteHosts(hosts []string) []string {
	return sets.Filter(hosts, func(name string) bool { return name != playbook.Local })
}

// IsReplica reports whether a host holds a copy of the journal, which each Change there brings up to date.
func (s *Store) IsReplica(name string) bool {
	return slices.Contains(s.Header.Replicas, name)
}

// replicas lists the hosts that hold a copy, less those that are lost.
func (s *Store) replicas() []string {
	return s.State.Present(s.Header.Replicas)
}

// replicaUpdate returns what a host lacks of the journal, if it holds a copy.
func (s *Store) replicaUpdate(name string) host.Replica {
	if !s.IsReplica(name) {
		return host.Replica{}
	}
	text := s.synced()
	at := min(s.claims[name].replicated, len(text))
	return host.Replica{At: at, Text: text[at:]}
}

func (c *claim) noteSent(update host.Replica, err error) {
	c.replicated = update.At + len(update.Text)
	if err != nil {
		c.replicated = 0 // how much of it arrived is unknown
	}
}

// Replicate brings every replica that answers up to date, which also shows that this controller still holds the run.
// One is enough. No step may be in flight.
func (s *Store) Replicate(ctx context.Context) error {
	updated, err := s.replicate(ctx)
	if updated > 0 && !errors.Is(err, errFenced) {
		return nil
	}
	return err
}

func (s *Store) replicate(ctx context.Context) (updated int, err error) {
	ctx, cancel := s.Platform.WithTimeout(ctx, patience)
	defer cancel()
	var count atomic.Int64
	nothing := func(h *host.Host, fence host.Fence) error {
		_, _, err := h.Run(ctx, fence, kind.Command{})
		return err
	}
	err = platform.EachHost(s.Platform, s.replicas(), func(name string) error {
		if s.claims[name].token == "" {
			return errors.New("it did not answer when this session began")
		}
		err := s.Change(ctx, name, nothing)
		if errors.Is(err, kind.ErrUnknownOutcome) {
			err = s.Change(ctx, name, nothing)
		}
		if err != nil {
			return fmt.Errorf("cannot copy the journal to this host: %w", err)
		}
		count.Add(1)
		return nil
	})
	if errors.Is(err, errFenced) {
		err = errFenced
	}
	return int(count.Load()), err
}

// ReplicateEnd tells the replicas how a session ended. Without that, they show it as interrupted.
func (s *Store) ReplicateEnd(ctx context.Context) {
	err := s.Replicate(ctx)
	if err != nil && !errors.Is(err, errFenced) && ctx.Err() == nil {
		why := s.Reporter.Problems(err).Error()
		s.Events.Warn(state.Place{}, "no host has the end of the journal, so keep this state directory: "+why)
	}
}

// replica is a journal as a host has it.
type replica struct {
	host  string
	raw   []byte
	whole []byte // as much of raw as is sound records
	lines [][]byte
}

// usable is how much of the replica an update can build on.
func (r replica) usable() int {
	if len(r.whole) < len(r.raw) {
		return 0
	}
	return len(r.whole)
}

func (r replica) replay() (*state.History, error) {
	return state.Replay(host.ReplicaName(r.host), r.lines)
}

func (s *Store) readReplica(ctx context.Context, name, run string) (replica, error) {
	found := replica{host: name}
	err := s.on(ctx, name, func(ctx context.Context, h *host.Host) (err error) {
		dir := h.RunDir()
		dir.Run = run
		found.raw, err = h.ReadReplica(ctx, dir)
		return err
	})
	found.lines, found.whole = journal.Salvage(found.raw)
	return found, err
}

// currentReplica returns a host's copy, and an error if that has records which this journal lacks.
func (s *Store) currentReplica(ctx context.Context, name string) (replica, error) {
	found, err := s.readReplica(ctx, name, s.Run())
	if err != nil || bytes.HasPrefix(s.synced(), found.whole) {
		return found, err
	}
	if s.State.Supersedes(name, found.digest()) {
		found.whole = nil
		return found, nil
	}
	successor := "another controller"
	if h, err := found.replay(); err == nil {
		successor = h.Status(false).Holder
	}
	return found, &problem.HaltError{Cause: state.Fenced, Reason: fmt.Sprintf(
		"run %s has been taken over by %s, so this state directory is out of date and can no longer act on it.\n"+
			"To see where it stands: migrate status %[1]s -i INVENTORY\n"+
			"To take it back, add -i INVENTORY and a new --state-dir to resume or rollback", s.Run(), successor)}
}

// RequireCurrent refuses if any replica that answers has records which this journal lacks.
func (s *Store) RequireCurrent(ctx context.Context) error {
	err := platform.EachHost(s.Platform, s.replicas(), func(name string) error {
		_, err := s.currentReplica(ctx, name)
		return err
	})
	if stale, ok := errors.AsType[*problem.HaltError](err); ok {
		return stale
	}
	return nil
}
