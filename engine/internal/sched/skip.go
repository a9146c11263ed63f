package sched

import (
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
)

// No step runs after a check that the run has not seen to hold. This file has the exceptions.

const (
	nothingToDo   = "no step has work"
	nothingOnHost = "no step has work on this host"
)

// checkUnlessPast asks the check at i, or has the plan, the log and the journal say why it is not asked.
func (s *Scheduler) checkUnlessPast(nodes sequence, i int, in task.Scope) error {
	b := nodes[i].Block
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil || len(tasks) == 0 {
		return err
	}
	reason := s.reasonToSkip(tasks, nodes, i, in)
	if reason == "" {
		return s.observe(tasks, s.exec.Check)
	}
	s.exec.Announce(Milestone{Type: CheckSkipped, Block: b, Tasks: tasks, Reason: reason})
	var records []state.Record
	for _, t := range tasks {
		skipped := &state.Result{Skipped: true}
		records = append(records, state.Record{
			Type:    state.EventResult,
			Place:   t.Place,
			Result:  skipped,
			Message: reason,
		})
	}
	return s.exec.Record(records...)
}

// reasonToSkip returns "" if the check at i must be asked.
func (s *Scheduler) reasonToSkip(tasks []*task.Task, nodes sequence, i int, in task.Scope) string {
	check := nodes[i].Block
	switch {
	case check.Optional:
		return ""
	case in.Idle && slices.ContainsFunc(nodes[i+1:], node.changesOfItself):
		// One after the last step says what the host must be like, whether or not it had work.
		return nothingOnHost
	case !in.Idle && (in.Rolling != nil || !nodes.isBetweenSteps(i) || s.stageHasWork(nodes, i)):
		return ""
	case s.lastFailed(check):
		return ""
	case !s.runHasWork():
		return nothingToDo
	}
	return s.pastStage(tasks, s.nodes[s.nodes.holding(check)+1:])
}

// stageHasWork reports whether the steps that belong with a check have work, or have had: those of the module that it
// opens, or else those between the same two checkpoints.
func (s *Scheduler) stageHasWork(nodes sequence, i int) bool {
	if rest, opens := nodes.opensModule(i); opens {
		return s.hasWork(rest, task.Scope{})
	}
	start, end := nodes.stage(i)
	if s.anyTouched(nodes[start:end], nil) {
		return true
	}
	if _, known := s.stageWork[start]; !known {
		s.stageWork[start] = s.hasWork(nodes[i+1:end], task.Scope{})
	}
	return s.stageWork[start]
}

// runHasWork reports whether the run has changed anything, or will.
func (s *Scheduler) runHasWork() bool {
	if s.State.Begun() > 0 {
		return true
	}
	if s.anyWork == nil {
		s.anyWork = new(s.hasWork(s.nodes, task.Scope{}))
	}
	return *s.anyWork
}

// pastStage looks for proof that the hosts are past a check: an earlier run saw the same check hold, and then made a
// later change, which is still in place, as is the work of every step between.
// That is not proof enough to take an irreversible step on.
func (s *Scheduler) pastStage(checks []*task.Task, later sequence) string {
	risky := func(n node) bool { return n.irreversible() && s.hasWork(sequence{n}, task.Scope{}) }
	for _, earlier := range s.exec.EarlierRuns() {
		end := slices.IndexFunc(later, func(n node) bool { return changeStands(earlier, n) })
		if end < 0 || failedAt(earlier, checks[0].Decl) || !s.sawTheSameHold(earlier, checks) {
			continue
		}
		if !s.hasWork(later[:end+1], task.Scope{}) && !slices.ContainsFunc(later[end+1:], risky) {
			return "the hosts are past its stage: an earlier run saw it hold, and went on to " + later[end].Address()
		}
	}
	return ""
}

// lastFailed reports whether the latest run that got an answer from a check or gate ended because it did not hold.
func (s *Scheduler) lastFailed(b *playbook.Block) bool {
	for _, earlier := range s.exec.EarlierRuns() {
		if failedAt(earlier, b) {
			return true
		}
		if sawHold(earlier, b) {
			return false
		}
	}
	return false
}

// sawHold reports whether a run has a check or a gate as holding.
func sawHold(run *state.History, b *playbook.Block) bool {
	if b.Family == playbook.Gate {
		return run.State.Of(b.Parent.Address()).Has(state.Rolled)
	}
	for _, r := range run.State.Of(b.Address()).Results {
		if r.OK {
			return true
		}
	}
	return false
}

// failedAt reports whether a block is among the reasons for which a run last stopped, before any rollback or abandon.
// So is each of a rolling block that it has left in mid-turn.
func failedAt(run *state.History, b *playbook.Block) bool {
	if b.Parent != nil && run.State.Of(b.Parent.Address()).Has(state.InProgress) {
		return true
	}
	for _, r := range slices.Backward(run.Records) {
		if r.Type == state.EventEnd && (len(r.Ending.Problems) > 0 || r.Ending.State == state.Done) {
			return slices.ContainsFunc(r.Ending.Problems, func(p state.Problem) bool { return p.Block == b.Address() })
		}
	}
	return false
}

// changeStands reports whether a run has made a change through a node, and not undone it.
func changeStands(run *state.History, n node) bool {
	for _, b := range n.blocks() {
		for _, step := range run.State.Of(b.Address()).Steps {
			if step.Complete && !b.Temporary {
				return true
			}
		}
	}
	return false
}

// sawTheSameHold reports whether a run saw each instance of a check hold, with the same arguments.
func (s *Scheduler) sawTheSameHold(run *state.History, checks []*task.Task) bool {
	return !slices.ContainsFunc(checks, func(t *task.Task) bool {
		r := run.State.Result(t.Place)
		return t.Unknown || t.Sensitive || !r.OK || r.Arguments != s.ArgumentsDigest(t)
	})
}
