package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// What a host keeps from its other users is stored only there, in the run's directory, after a random key.
// The journal has the digest of both, which names the file and lets nobody test a guess.

// PutPrivate stores a value on a host, and returns its name, also if that fails.
func (s *Store) PutPrivate(ctx context.Context, hostName string, value []byte) (string, error) {
	content := append([]byte(s.Platform.Random()+"\n"), value...)
	name := digest.OfBytes(content)
	s.mu.Lock()
	s.privateOn = sets.Union(s.privateOn, hostName)
	s.mu.Unlock()
	err := s.on(ctx, hostName, func(ctx context.Context, h *host.Host) error {
		return h.PutPrivate(ctx, h.RunDir(), name, content)
	})
	if err != nil {
		return name, fmt.Errorf("cannot store a private value in the run's directory on %s: %w", hostName, err)
	}
	return name, nil
}

// GetPrivate returns what PutPrivate has stored.
func (s *Store) GetPrivate(ctx context.Context, hostName, name string) ([]byte, error) {
	var content []byte
	err := s.on(ctx, hostName, func(ctx context.Context, h *host.Host) (err error) {
		content, err = h.GetPrivate(ctx, h.RunDir(), name)
		return err
	})
	if err == nil && digest.OfBytes(content) != name {
		err = errors.New("it has been altered")
	}
	_, value, _ := bytes.Cut(content, []byte("\n"))
	return value, err
}

// CommitIntents is Commit for intents and pending restarts. What is private in them goes to its host first.
func (s *Store) CommitIntents(ctx context.Context, records []state.Record) error {
	err := platform.Each(s.Platform, records, func(i int, r state.Record) error {
		if err := s.keepPrivatePaths(ctx, &records[i]); err != nil {
			return problem.At(r.Place, err)
		}
		return problem.At(r.Place, s.keepPrivateUndo(ctx, &records[i]))
	})
	if err != nil {
		return err
	}
	return s.Commit(records...)
}

func (s *Store) keepPrivatePaths(ctx context.Context, r *state.Record) error {
	if !slices.ContainsFunc(slices.Collect(maps.Keys(r.Backups)), s.Secrets.HasPrivate) {
		return nil
	}
	encoded, err := json.Marshal(r.Backups)
	if err != nil {
		return err
	}
	r.PrivateBackups, err = s.PutPrivate(ctx, r.Via, encoded)
	return err
}

func (s *Store) keepPrivateUndo(ctx context.Context, r *state.Record) error {
	undo := r.Change.Undo
	private := r.Change.PrivateUndo || s.Secrets.HasPrivate(string(undo))
	if r.Type != state.EventIntent || undo == nil || !private {
		return nil
	}
	r.Change.Undo = nil
	if r.Direction != kind.Forward {
		return nil
	}
	name, err := s.PutPrivate(ctx, r.Via, undo)
	r.PrivateUndo = name
	s.State.RestoreUndo(name, undo)
	return err
}
