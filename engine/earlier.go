package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// mostEarlierRuns is how far back the engine looks for what was known of a check.
const mostEarlierRuns = 8

// earlierRuns returns the other runs on the plan's hosts, newest first. They are only evidence, so one that cannot be read is left out.
func (s *session) earlierRuns(ctx context.Context) []history {
	if s.earlier != nil {
		return s.earlier
	}
	s.earlier = []history{}
	hosts := keepersAmong(s.fleet.reached())
	for _, host := range hosts {
		if s.earlier = s.runsOn(ctx, host); len(s.earlier) > 0 {
			break
		}
	}
	if len(hosts) == 0 {
		runs, _ := s.runNames()
		for _, run := range s.newestOthers(runs) {
			if h, _, err := s.read(run); err == nil {
				s.earlier = append(s.earlier, h)
			}
		}
	}
	return s.earlier
}

func (s *session) runsOn(ctx context.Context, host string) []history {
	all := []history{}
	output, _ := s.onHost(ctx, host, map[string]string{"migrate_copy": copyName(host)}, "survey")
	_, runs, _ := strings.Cut(output, "\n")
	for _, run := range s.newestOthers(strings.Fields(runs)) {
		c, _ := s.readCopy(ctx, host, run)
		if h, err := replay(copyName(host), c.lines); err == nil {
			all = append(all, h)
		}
	}
	return all
}

func (s *session) newestOthers(runs []string) []string {
	runs = slices.DeleteFunc(union(runs), func(run string) bool { return run == s.run || !runID.MatchString(run) })
	slices.Reverse(runs)
	return runs[:min(len(runs), mostEarlierRuns)]
}

// sawHold reports whether the run has a check or a gate as holding wherever it asked.
func (h history) sawHold(b *playbook.Block) bool {
	if h.failedAt(b) {
		return false
	}
	if b.Family == playbook.Gate {
		return h.state.of(b.Parent.Address()).marked(rolled, nil)
	}
	for _, r := range h.state.of(b.Address()).results {
		if r.OK {
			return true
		}
	}
	return false
}

// failedAt reports whether a block is among the reasons for which the run last stopped, before any rollback or abandon.
// So is each of a rolling block that it has left in mid-turn.
func (h history) failedAt(b *playbook.Block) bool {
	if b.Parent != nil && h.state.of(b.Parent.Address()).marked(open, nil) {
		return true
	}
	for _, r := range slices.Backward(h.records) {
		if r.Type == EventEnd && (len(r.Ending.Problems) > 0 || r.Ending.State == Done) {
			return slices.ContainsFunc(r.Ending.Problems, func(p Problem) bool { return p.Block == b.Address() })
		}
	}
	return false
}

// changed reports whether a change that the run made through a node stands.
func (h history) changed(n node) bool {
	for _, b := range n.blocks() {
		for _, e := range h.state.of(b.Address()).effects {
			if e.complete && !b.Temporary {
				return true
			}
		}
	}
	return false
}

// sawTheSameHold reports whether an earlier run saw each instance of a check hold, with the same arguments.
func (w *walk) sawTheSameHold(earlier history, checks []*task) bool {
	return !slices.ContainsFunc(checks, func(t *task) bool {
		r := earlier.state.of(t.Block).results[t.slot()]
		return t.Unknown || t.Sensitive || !r.OK || r.Arguments != w.digestOfArguments(t)
	})
}
