package sim

import (
	"fmt"
	"slices"
	"strings"
)

// point is a moment at which a fault can happen.
type point int

const (
	journalWrite point = iota
	journalSync
	hostRead
	hostClaim
	hostRelease
	beforeChange
	afterChange
	betweenCommands
	pointCount
)

func (p point) String() string {
	return [...]string{
		"journal write", "journal sync", "read", "claim", "release", "before a change", "after a change",
		"between commands",
	}[p]
}

// fault is something that goes wrong.
type fault int

const (
	noFault fault = iota
	crash
	powerCut // loses what the journal has not synced
	fullStateDisk
	lostRequest
	lostReply
	slowCommand // its reply is lost, and it takes effect later
	tornReplica // the host dies as it writes the journal
	hostDown    // for a while
	hostGone    // for good
	fullHostDisk
	foreignEdit
	failingCheck
	secondController
	otherMachine // a host's name comes to mean it
	faultCount
)

func (f fault) String() string {
	return [...]string{
		"", "crash", "power cut", "full state disk", "lost request", "lost reply", "slow command", "torn replica",
		"host down", "host gone", "full host disk", "foreign edit", "failing check", "second controller",
		"other machine",
	}[f]
}

var (
	ofController = []fault{crash, powerCut, secondController}
	ofHosts      = []fault{hostDown, hostGone, fullHostDisk, foreignEdit, failingCheck}

	// possibleFaults lists what can happen at each point.
	possibleFaults = [pointCount][]fault{
		journalWrite:    slices.Concat(ofController, []fault{fullStateDisk}),
		journalSync:     ofController,
		hostRead:        slices.Concat(ofController, ofHosts),
		hostClaim:       slices.Concat(ofController, ofHosts),
		hostRelease:     slices.Concat(ofController, ofHosts),
		beforeChange:    slices.Concat(ofController, ofHosts, []fault{lostRequest, slowCommand, tornReplica}),
		afterChange:     slices.Concat(ofController, ofHosts, []fault{lostReply}),
		betweenCommands: slices.Concat(ofHosts, []fault{otherMachine}),
	}

	// rarity is how many times a point is reached for each fault there. The commonest points have the fewest.
	rarity = [pointCount]int{
		journalWrite: 60, journalSync: 30, hostRead: 120, hostClaim: 20, hostRelease: 10,
		beforeChange: 6, afterChange: 8, betweenCommands: 2,
	}
)

// Coverage counts how often each fault has happened at each point.
type Coverage [pointCount][faultCount]int

// Add adds the counts of other.
func (c *Coverage) Add(other *Coverage) {
	for at := range pointCount {
		for f := range faultCount {
			c[at][f] += other[at][f]
		}
	}
}

// Missed lists the faults that can happen at a point, and have not.
func (c *Coverage) Missed() []string {
	var missed []string
	for at, faults := range possibleFaults {
		for _, f := range faults {
			if c[at][f] == 0 {
				missed = append(missed, fmt.Sprintf("%s: %s", point(at), f))
			}
		}
	}
	return missed
}

// String has a line for each point.
func (c *Coverage) String() string {
	var text strings.Builder
	for at, faults := range possibleFaults {
		fmt.Fprintf(&text, "%s, reached %d times:", point(at), c[at][noFault])
		for _, f := range faults {
			fmt.Fprintf(&text, " %s %d;", f, c[at][f])
		}
		text.WriteString("\n")
	}
	return text.String()
}
