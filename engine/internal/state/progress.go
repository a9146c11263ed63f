package state

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Progress is how far one block has come. Its maps are for reading, and only while no record is being applied.
type Progress struct {
	Results map[Place]Result
	Steps   map[Place]Step
	marks   map[hostMark]bool
	lost    losses
}

// Mark is something that has happened to a block, or to one of its hosts.
type Mark int

// The marks.
const (
	Touched    Mark = iota // a step, or one inside a rolling block, has changed the host
	InProgress             // a rolling block has begun on the host, and its gates have not held since
	Unravelled             // an undo has left its turn so that it can only begin anew
	Rolled                 // a rolling block is finished with the host
	Approved               // consent was given
	Passed                 // the run is beyond a checkpoint
)

type hostMark struct {
	mark Mark
	host string
}

// Step is what a step has, or may have, done to a host and not undone.
type Step struct {
	Seq   int // of its first record
	Began time.Time
	Via   string
	Files []string    // the paths that it writes, if that is all that it does
	Prior kind.Change // its first forward change
	// PrivateUndo names the private value that stands for Prior's undo data.
	PrivateUndo string

	Complete  bool   // it was seen to be done
	Ungated   string // the rolling block whose gates have yet to hold after it
	Elsewhere bool   // it was made on a controller that has since been taken over
	Planned   bool   // it exists only in a plan
	Sensitive bool   // in a plan, it has a sensitive argument

	Attempt        Directed // the change last begun, until it is seen to be done
	PendingRestart Directed // what a restart planned before its edits began
}

// Directed is a change in a direction, or nothing.
type Directed struct {
	Direction kind.Direction
	Change    *kind.Change
}

// Toward returns the change if it has that direction.
func (d Directed) Toward(direction kind.Direction) *kind.Change {
	if d.Direction == direction {
		return d.Change
	}
	return nil
}

// Phase is how far the forward change has come.
func (s Step) Phase() kind.Phase {
	switch {
	case !s.Complete:
		return kind.Begun
	case s.Ungated != "":
		return kind.Ungated
	}
	return kind.Finished
}

func (s Step) settled() bool {
	return s.Complete && s.Attempt.Change == nil && s.PendingRestart.Change == nil
}

// Undoable reports whether a step has anything to undo on hosts, or anywhere if they are nil.
func (p Progress) Undoable(hosts []string) bool {
	for at, step := range p.Steps {
		if !step.Prior.Keep && among(hosts, at.Host) && !p.IsStranded(at) {
			return true
		}
	}
	return false
}

// Has reports whether the block, or any of its hosts, has a mark.
func (p Progress) Has(mark Mark) bool {
	for m := range p.marks {
		if m.mark == mark {
			return true
		}
	}
	return false
}

// HasOn reports whether one host has a mark.
func (p Progress) HasOn(mark Mark, host string) bool {
	return p.marks[hostMark{mark, host}]
}

// HostsWith lists the hosts that have a mark, in order.
func (p Progress) HostsWith(mark Mark) []string {
	var hosts []string
	for m := range p.marks {
		if m.mark == mark {
			hosts = append(hosts, m.host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

func (p Progress) store(at Place, r Result, final bool) {
	r.Final = final
	r.decoded = new(atomic.Pointer[decodedResult])
	p.Results[at] = r
}
