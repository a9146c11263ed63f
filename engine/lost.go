package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/sets"
)

// requireKnown refuses a name for --lost or --found that is not a host's.
func requireKnown(hosts inventory.Inventory, flag string, names []string) error {
	known := hosts.Names()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s %s: the inventory has no such host.%s", flag, name, hcltext.Suggest(name, known))
		}
	}
	return nil
}

// checkLosses holds what the operator says of hosts to those of the run.
func (run Reopening) checkLosses(hosts inventory.Inventory) error {
	for _, name := range run.Found {
		if slices.Contains(run.Lost, name) {
			return fmt.Errorf("%s cannot be both lost and found. Leave one of the two out", name)
		}
	}
	if err := requireKnown(hosts, "--lost", run.Lost); err != nil {
		return err
	}
	return requireKnown(hosts, "--found", run.Found)
}

// staysLost lists the hosts that the session goes without.
func (s *session) staysLost(run Reopening) []string {
	return sets.Filter(s.store.State.Lost(), func(name string) bool { return !slices.Contains(run.Found, name) })
}

// findsAny reports whether the operator takes back a host that the run has as lost.
func (s *session) findsAny(run Reopening) bool {
	return slices.ContainsFunc(run.Found, s.store.State.IsLost)
}

// find takes those hosts back. A run that is not this controller's yet is only looked at.
func (s *session) find(ctx context.Context, run Reopening, direction Direction, onlyLook bool) error {
	for _, name := range sets.Union(run.Found) {
		if err := s.store.Find(ctx, name, direction, onlyLook || s.found != nil); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

// tellOfAbsence tells the observer that a host does not answer or, with no reason, that it does again.
func (s *session) tellOfAbsence(name string, reason error) {
	event := Event{Type: EventBack, Place: Place{Host: name}}
	if reason != nil {
		event.Type = EventAway
		event.Message = reason.Error()
		event.Public = s.publicVariables
	}
	s.store.Events.Emit(event)
}

// notePublicVariables follows the loading of the program.
func (s *session) notePublicVariables() {
	s.publicVariables = slices.Sorted(maps.Keys(s.loader.Stored().Variables))
}
