// Package state holds the records of a run, and what they add up to.
//
// It is pure: a [State], a [Status] and a [Report] depend on nothing but the records that were applied. So a resume
// sees what the run saw, and a plan can try records out on a copy.
package state

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
)

// NoRun stands for the ID of a run that does not exist yet.
const NoRun = "RUN"

// Place is a block, and the host and key that it is repeated for. Any part may be empty.
type Place struct {
	Block string `json:"block,omitempty"` // its address, such as step.port or module.san.check.ready
	Host  string `json:"host,omitempty"`
	Key   string `json:"key,omitempty"`
}

// ComparePlaces orders by block, host and key.
func ComparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Key, b.Key))
}

// HostPath is a file on a host.
type HostPath struct{ Host, Path string }

// Position is a place in a file. Line and Column count from 1, and are 0 if unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// PositionOf returns where a range starts.
func PositionOf(at hcl.Range) Position {
	return Position{File: at.Filename, Line: at.Start.Line, Column: at.Start.Column}
}

// among reports whether a host is one of hosts. A nil list stands for all.
func among(hosts []string, host string) bool {
	return hosts == nil || slices.Contains(hosts, host)
}
