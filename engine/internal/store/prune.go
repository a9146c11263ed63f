package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/events"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Holding is what one run keeps on the hosts.
type Holding struct {
	Run   string   `json:"run"`
	Hosts []string `json:"hosts"`
	Bytes int64    `json:"bytes"`
	// Status is nil if no journal of it can be read.
	Status *state.Status `json:"status,omitempty"`
	// Needed says why it cannot be pruned, unless it can.
	Needed string `json:"needed,omitempty"`
	// Stands says that changes of the run stand, so that pruning it ends a rollback.
	Stands bool `json:"stands,omitempty"`
	// Before lists the earlier runs whose rollback needs that of this one first.
	Before []string `json:"before,omitempty"`
}

// Holdings lists them, oldest first. Every host that is not lost must answer, because any may show that a run is not
// over.
func (s *Store) Holdings(ctx context.Context) ([]*Holding, error) {
	hosts := s.State.Present(s.Hosts.Names())
	var mu sync.Mutex
	byRun := map[string]*Holding{}
	err := platform.EachHost(s.Platform, hosts, func(name string) error {
		return s.on(ctx, name, func(ctx context.Context, h *host.Host) error {
			sizes, err := h.Holdings(ctx, h.RunDir())
			if err != nil {
				return err
			}
			found, err := h.Inspect(ctx, h.RunDir())
			mu.Lock()
			defer mu.Unlock()
			addHoldings(byRun, name, sizes, found)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	var all []*Holding
	for _, run := range slices.Sorted(maps.Keys(byRun)) {
		s.addStatus(ctx, byRun[run], hosts)
		all = append(all, byRun[run])
	}
	return all, nil
}

func addHoldings(byRun map[string]*Holding, name string, sizes map[string]int64, found host.Inspection) {
	for run, size := range sizes {
		if !runID.MatchString(run) {
			continue
		}
		if byRun[run] == nil {
			byRun[run] = &Holding{Run: run}
		}
		h := byRun[run]
		h.Hosts = sets.Union(h.Hosts, name)
		h.Bytes += size
		if found.Holder != nil && found.Holder.Run == run {
			h.Needed = "it is not over, and holds its hosts"
		}
		if i := slices.Index(found.Standing, run); i >= 0 {
			h.Stands = true
			h.Before = sets.Union(h.Before, sets.Filter(found.Standing[:i], func(earlier string) bool {
				return sizes[earlier] > 0
			})...)
		}
	}
}

// addStatus prefers the state directory's journal if that has all that the hosts do.
func (s *Store) addStatus(ctx context.Context, h *Holding, examined []string) {
	found, err := s.newestReplica(ctx, h.Run, h.Hosts)
	own, held, ownErr := Read(s.Disk, h.Run)
	switch {
	case ownErr == nil && (err != nil || found.IsIn(s.Disk)):
		h.Status = own.Status(held)
	case err == nil:
		h.Status = found.Status(false)
	default:
		return
	}
	unseen := sets.Filter(s.State.Present(remoteHosts(h.Status.Locked)), func(name string) bool {
		return !slices.Contains(examined, name)
	})
	if len(unseen) > 0 && h.Needed == "" {
		h.Needed = fmt.Sprintf("it may still hold %s, which the inventory lacks", strings.Join(unseen, ", "))
	}
	if h.Status.State == state.Running {
		h.Needed = "it is under way"
	}
}

// Prune removes what a run keeps on its hosts. If the state directory has the run, its journal says so first.
func (s *Store) Prune(ctx context.Context, h *Holding) error {
	if err := s.notePruning(h.Run); err != nil {
		return err
	}
	return platform.EachHost(s.Platform, h.Hosts, func(name string) error {
		return s.on(ctx, name, func(ctx context.Context, on *host.Host) error {
			dir := on.RunDir()
			dir.Run = h.Run
			return on.Prune(ctx, dir)
		})
	})
}

func (s *Store) notePruning(run string) error {
	history, _, err := Read(s.Disk, run)
	if err != nil || history.Status(false).Pruned {
		return nil // the hosts refuse the run by themselves
	}
	config := s.Config
	config.Events = &events.Stream{}
	own := New(config)
	defer own.Close()
	if err := own.Open(run); err != nil {
		return err
	}
	return own.Commit(state.Record{Type: state.EventPrune, Operator: s.Operator})
}
