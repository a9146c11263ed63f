package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// The operator's word on a host counts at once, so that the plan goes by it. It reaches the journal only with the next
// record, so a plan that is refused leaves the run as it was.

// Lose takes the operator's word that hosts are gone, for whichever run the store has or gets.
func (s *Store) Lose(hosts []string) {
	s.vouched = hosts
	s.assumeLost()
}

func (s *Store) assumeLost() {
	if hosts := s.State.Present(sets.Union(s.vouched)); len(hosts) > 0 {
		s.assume(state.Record{Type: state.EventLost, Time: s.Platform.Now(), Hosts: hosts, Operator: s.Operator})
	}
}

func (s *Store) assume(r state.Record) {
	s.Apply(r)
	s.assumed = append(s.assumed, r)
}

// Find takes a lost host back into the run. Unless it is only for a look, it first fences earlier controllers there.
//
// A change takes its intent to its own host's replica alone. So after a takeover without that host, its replica may
// know of changes that the journal does not. Find adds those.
func (s *Store) Find(ctx context.Context, name string, direction kind.Direction, onlyLook bool) error {
	if !s.State.IsLost(name) {
		return nil
	}
	s.returning = append(s.returning, name)
	found := state.Record{Type: state.EventFound, Place: state.Place{Host: name}, Direction: direction}
	if s.State.IsLocked(name) && !onlyLook {
		if _, err := s.fenceOthers(ctx, name, host.Claim{Known: s.State.MustProve(name)}); err != nil {
			return problem.On(name, err)
		}
	}
	theirs, err := s.readReplica(ctx, name, s.Run())
	if err != nil {
		return problem.On(name, err)
	}
	if !bytes.HasPrefix(s.synced(), theirs.whole) {
		found.Replica = theirs.digest()
		if err := s.adoptChanges(theirs); err != nil {
			return problem.On(name, err)
		}
	}
	found.Time = s.Platform.Now()
	found.Operator = s.Operator
	s.assume(found)
	return nil
}

func (s *Store) adoptChanges(theirs replica) error {
	ours, _ := journal.Salvage(s.synced())
	for i, line := range theirs.lines {
		if i < len(ours) && bytes.Equal(line, ours[i]) {
			continue
		}
		var r state.Record
		if err := json.Unmarshal(line, &r); err != nil {
			return fmt.Errorf("its copy of the journal cannot be read at line %d: %w", i+1, err)
		}
		if r.TellsOfChangeOn(theirs.host) {
			s.assume(r)
		}
	}
	return nil
}

func (r replica) digest() string {
	return digest.OfBytes(r.whole)
}

// isLost is what the pool goes by.
func (s *Store) isLost(name string) bool {
	return s.State.IsLost(name) && !slices.Contains(s.returning, name)
}
