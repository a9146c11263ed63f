package engine

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// No step runs after a check that the run has not seen to hold. The functions here find the exceptions:
// each returns the reason why a check or gate may be skipped, or "" if it must be asked.

const (
	nothingToDo   = "no step has work"
	nothingOnHost = "no step has work on this host"
)

// skipReason is for the instances of the check at nodes[i].
func (w *walk) skipReason(ctx context.Context, tasks []*task, nodes sequence, i int, in scope) string {
	check := nodes[i].Block
	switch {
	case w.mode == probe:
		return nothingToDo
	case in.idle:
		return w.skipReasonOnIdleHost(ctx, tasks, nodes[i+1:])
	case in.rolling != nil || !nodes.between(i) || w.stageHasWork(ctx, nodes, i):
		return ""
	case w.lastFailed(ctx, check):
		return ""
	case !w.runHasWork(ctx):
		return nothingToDo
	}
	return w.pastStage(ctx, tasks, nodes[i+1:])
}

// skipReasonOnIdleHost is for a check in a rolling block. One that comes after the block's last step says what the
// host must be like afterwards, so later steps rely on it whether or not the host had work.
func (w *walk) skipReasonOnIdleHost(ctx context.Context, tasks []*task, rest sequence) string {
	check := tasks[0].block
	switch {
	case slices.ContainsFunc(rest, node.changes):
		return nothingOnHost
	case w.lastFailed(ctx, check):
		return ""
	case !w.runHasWork(ctx):
		return nothingToDo
	}
	return w.pastStage(ctx, tasks, w.nodes[w.nodes.holding(check)+1:])
}

// stageHasWork reports whether the steps that belong with a check have work, or have had: those of the module that
// it opens, or else those between the same two checkpoints.
func (w *walk) stageHasWork(ctx context.Context, nodes sequence, i int) bool {
	if rest, opens := nodes.opensModule(i); opens {
		return w.hasWork(ctx, rest, scope{})
	}
	start, end := nodes.segment(i)
	if w.anyMarked(nodes[start:end], touched, nil) {
		return true
	}
	if _, known := w.segments[start]; !known {
		w.segments[start] = w.hasWork(ctx, nodes[i+1:end], scope{})
	}
	return w.segments[start]
}

// runHasWork reports whether the run has changed anything, or will.
func (w *walk) runHasWork(ctx context.Context) bool {
	if w.state.intents > 0 {
		return true
	}
	if w.anyWork == nil {
		w.anyWork = new(w.hasWork(ctx, w.nodes, scope{}))
	}
	return *w.anyWork
}

// pastStage looks for proof that the hosts are past a check: an earlier run saw the same check hold, and then made a
// later change, which is still in place, as is the work of every step between.
// That is not proof enough to take an irreversible step on.
func (w *walk) pastStage(ctx context.Context, checks []*task, later sequence) string {
	for _, earlier := range w.earlierRuns(ctx) {
		end := slices.IndexFunc(later, earlier.changed)
		if end < 0 || earlier.failedAt(checks[0].block) || !w.sawTheSameHold(earlier, checks) {
			continue
		}
		leaps := func(n node) bool { return n.irreversible() && w.hasWork(ctx, sequence{n}, scope{}) }
		if !w.hasWork(ctx, later[:end+1], scope{}) && !slices.ContainsFunc(later[end+1:], leaps) {
			return "the hosts are past its stage: an earlier run saw it hold, and went on to " + later[end].Address()
		}
	}
	return ""
}

// lastFailed reports whether the latest run that got an answer from a check or gate ended because it did not hold.
func (w *walk) lastFailed(ctx context.Context, b *playbook.Block) bool {
	for _, earlier := range w.earlierRuns(ctx) {
		if earlier.sawHold(b) {
			return false
		}
		if earlier.failedAt(b) {
			return true
		}
	}
	return false
}

// skipChecks has the plan, the log and the journal say why checks are not asked.
func (w *walk) skipChecks(tasks []*task, reason string) error {
	var records []record
	for _, t := range tasks {
		item := w.item(t.block, Skipped)
		item.Place, item.Summary = t.Place, reason
		w.list(item)
		records = append(records, record{Type: EventResult, Place: t.Place, Result: &result{Skipped: true}, Message: reason})
	}
	return w.record(records...)
}
