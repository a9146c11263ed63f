package store

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// mostEarlierRuns is how far back the engine looks for what was known of a check.
const mostEarlierRuns = 8

// EarlierRuns returns the other runs on the hosts that have been reached, newest first.
// They are only evidence, so one that cannot be read is left out.
func (s *Store) EarlierRuns(ctx context.Context) []*state.History {
	if s.earlier == nil {
		s.earlier = append([]*state.History{}, s.findEarlierRuns(ctx)...)
	}
	return s.earlier
}

func (s *Store) findEarlierRuns(ctx context.Context) []*state.History {
	hosts := replicasAmong(s.Hosts.Reached())
	if len(hosts) == 0 {
		runs, _ := s.Disk.Runs()
		return s.readOthers(runs, func(run string) (*state.History, error) {
			h, _, err := Read(s.Disk, run)
			return h, err
		})
	}
	for _, name := range hosts {
		_, runs, _ := s.survey(ctx, name)
		found := s.readOthers(runs, func(run string) (*state.History, error) {
			replica, _ := s.readReplica(ctx, name, run)
			return replica.replay()
		})
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s *Store) readOthers(runs []string, read func(run string) (*state.History, error)) []*state.History {
	runs = sets.Filter(sets.Union(runs), func(run string) bool { return run != s.Run() && runID.MatchString(run) })
	slices.Reverse(runs)
	var all []*state.History
	for _, run := range runs[:min(len(runs), mostEarlierRuns)] {
		if h, err := read(run); err == nil {
			all = append(all, h)
		}
	}
	return all
}
