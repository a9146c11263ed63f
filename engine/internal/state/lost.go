package state

import (
	"cmp"
	"iter"
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

// A lost host is one that the operator has vouched to be gone. The run goes on without it, and keeps all that it knows
// of it as it was, in case the host is found again.

// losses is never changed in place, so that copies of a state can share it.
type losses struct {
	hosts []string
	// superseded has the replicas that hosts have come back with. The journal has taken their news.
	superseded []returnedReplica
}

// A returnedReplica is one host's. The same bytes on a host that was never lost show another controller's work.
type returnedReplica struct{ host, digest string }

func (l losses) has(host string) bool {
	return slices.Contains(l.hosts, host)
}

func (l losses) strands(at Place, step Step) bool {
	return l.has(at.Host) || l.has(step.Via)
}

// Lost lists those hosts.
func (s *State) Lost() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.lost.hosts
}

// IsLost reports whether a host is among them.
func (s *State) IsLost(host string) bool {
	return slices.Contains(s.Lost(), host)
}

// Present returns those of hosts that are not lost.
func (s *State) Present(hosts []string) []string {
	lost := s.Lost()
	return sets.Filter(hosts, func(host string) bool { return !slices.Contains(lost, host) })
}

// Supersedes reports whether a host's replica, given by its digest, is one that it has come back with.
func (s *State) Supersedes(host, replica string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Contains(s.lost.superseded, returnedReplica{host, replica})
}

// IsStranded reports whether a step was for a lost host, or ran on one. Nothing can finish or undo it.
func (p Progress) IsStranded(at Place) bool {
	return p.lost.strands(at, p.Steps[at])
}

// find takes a host back. The run is then no longer over, unless it was abandoned.
func (s *State) find(r Record) {
	s.lost.hosts = sets.Filter(s.lost.hosts, func(host string) bool { return host != r.Host })
	if r.Replica != "" {
		s.lost.superseded = append(slices.Clip(s.lost.superseded), returnedReplica{r.Host, r.Replica})
	}
	if s.ending != nil && s.ending.State != Abandoned {
		s.ending = &Ending{State: Stopped, Released: s.ending.Released}
	}
	if r.Direction != kind.Rollback {
		return
	}
	// What is to be undone there may refer to results that a rollback of the other hosts has dropped.
	for at, result := range s.forgotten {
		if _, has := s.blocks[at.Block].Results[at]; !has {
			s.edit(at.Block).store(at, result, false)
		}
	}
}

// keepForLater is for a result that is about to be forgotten.
func (s *State) keepForLater(at Place, r Result) {
	if len(s.lost.hosts) > 0 {
		s.forgotten[at] = r
	}
}

// Stranded lists what the run has done for lost hosts or on them.
func (s *State) Stranded() []Effect {
	var all []Effect
	for at, step := range s.Steps() {
		summary := cmp.Or(step.Attempt.Change, &step.Prior).Summary
		switch {
		case !s.lost.strands(at, step):
			continue
		case step.Attempt.Change != nil:
			summary = "half done: " + summary
		case step.PendingRestart.Change != nil:
			summary = "still owed: " + summary
		}
		all = append(all, Effect{at, summary})
	}
	return all
}

// DoneOnLostHosts lists the steps that were seen to be done for those, or on them.
func (s *State) DoneOnLostHosts() []Place {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var places []Place
	for _, p := range s.blocks {
		for at, result := range p.Results {
			if result.Seq > 0 && s.lost.strands(at, p.Steps[at]) {
				places = append(places, at)
			}
		}
	}
	slices.SortFunc(places, ComparePlaces)
	return places
}

// reachableSteps is Steps without those that are stranded.
func (s *State) reachableSteps() iter.Seq2[Place, Step] {
	return func(yield func(Place, Step) bool) {
		for at, step := range s.Steps() {
			if !s.lost.strands(at, step) && !yield(at, step) {
				return
			}
		}
	}
}
