package state

import (
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/kind"
)

// The methods here say where the run as a whole stands. They are for the time between steps.

// Goal is that of the latest session.
func (s *State) Goal() Goal { return s.goal }

// StopsBefore is the block that a rehearsal never gets to, however it is resumed.
func (s *State) StopsBefore() string { return s.stopsBefore }

// Ending is nil while a session is under way, or if it was killed.
func (s *State) Ending() *Ending { return s.ending }

// Locked lists the hosts that the run holds, or is about to. One that is lost keeps its lock, and is not listed.
func (s *State) Locked() []string { return s.Present(slices.Sorted(maps.Keys(s.locked))) }

// IsAtRest reports whether the run has yet to lock its hosts, or has let them go. One that was lost then may be locked.
func (s *State) IsAtRest() bool { return !s.holding }

// IsLocked reports whether a host is among those of Locked.
func (s *State) IsLocked(host string) bool { return s.locked[host] }

// Claimed lists the hosts that the run is known to have held at some time, less those that are lost.
func (s *State) Claimed() []string { return s.Present(slices.Sorted(maps.Keys(s.claimed))) }

// MustProve reports whether a host must show that it is the machine that the run has had under its name. It need not
// before the run has begun a change: such a run may have been erased from it. Steps may be in flight.
func (s *State) MustProve(host string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.claimed[host] && s.begun > 0 && host != playbook.Local
}

// HasReached reports whether the run has come to a checkpoint, and has not gone back beyond it.
func (s *State) HasReached(address string) bool {
	return slices.ContainsFunc(s.checkpoints, func(c Checkpoint) bool { return c.Address == address })
}

// LastCheckpoint is the label of the last one reached, if any.
func (s *State) LastCheckpoint() string {
	if len(s.checkpoints) == 0 {
		return ""
	}
	return s.checkpoints[len(s.checkpoints)-1].Label
}

// UnravelledBlock returns the address of the rolling block in which a host is [Unravelled], if any.
func (s *State) UnravelledBlock() string {
	for address, p := range s.blocks {
		if len(s.Present(p.HostsWith(Unravelled))) > 0 {
			return address
		}
	}
	return ""
}

// IsPointOfNoReturn reports whether a checkpoint is irreversible, and the run has passed it.
func (s *State) IsPointOfNoReturn(address string) bool { return s.noReturn[address] }

// PhasesBehind counts the checkpoints that the run has passed, or that its rollback will leave standing.
func (s *State) PhasesBehind() int {
	count := 0
	for i, c := range s.checkpoints {
		target := s.goal.Direction == kind.Rollback && c.Label == s.goal.Checkpoint
		passed := s.goal.Direction == kind.Forward && s.blocks[c.Address].Has(Passed)
		if target || passed {
			count = i + 1
		}
	}
	return count
}

// ApprovedChange returns what the accepted plan says of a step, and whether it lists it.
func (s *State) ApprovedChange(at Place) (ApprovedChange, bool) {
	change, listed := s.approved[at]
	return change, listed
}

// Provisional lists the approved changes on a host that have Stamps.
func (s *State) Provisional(host string) []ApprovedChange { return s.provisional[host] }

// FollowsSavedPlan reports whether the approved changes come from a saved plan.
func (s *State) FollowsSavedPlan() bool { return s.saved }
