package sched

import (
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// rollForward gives each batch of a rolling block its turn. Hosts with no work are not gated.
func (s *Scheduler) rollForward(b *playbook.Block) error {
	q, err := s.queueOf(b, kind.Forward)
	if err != nil {
		return s.exec.Excuse(err)
	}
	body := sequenceOf(b.Body)
	for batch := q.next(); batch != nil; batch = q.next() {
		busy, idle := batch, []string(nil)
		if !s.inProgress(b, batch[0]) {
			busy, idle = s.splitByWork(body, task.Scope{Rolling: b, Hosts: batch})
		}
		if len(idle) > 0 {
			if err := s.passIdle(body, task.Scope{Rolling: b, Hosts: idle, Idle: true}); err != nil {
				return err
			}
		}
		if len(busy) > 0 {
			if err := s.turnForward(body, task.Scope{Rolling: b, Hosts: busy}, s.soakBefore(q)); err != nil {
				return err
			}
			q.changed += len(busy)
		}
	}
	return nil
}

func (s *Scheduler) passIdle(body sequence, in task.Scope) error {
	if err := s.forward(body, in); err != nil {
		return err
	}
	in.Idle = false
	if err := s.gatesThatLastFailed(in); err != nil {
		return err
	}
	return s.closeBatch(in, kind.Forward)
}

// turnForward changes one batch, between its gates. The turn stays open through its soak, so that a host which fails
// in that is the first to be undone or looked at again.
func (s *Scheduler) turnForward(body sequence, in task.Scope, soak time.Duration) error {
	steps, afterGates := body.splitAtGates()
	if err := s.askAhead(steps, in); err != nil {
		return err
	}
	if err := s.beginTurn(in, kind.Forward, soak); err != nil {
		return err
	}
	if err := s.forward(steps, in); err != nil {
		return err
	}
	if err := s.gates(in, kind.Forward, afterChange); err != nil {
		return err
	}
	if err := s.forward(afterGates, in); err != nil {
		return err
	}
	if err := s.gates(in, kind.Forward, afterTurn); err != nil {
		return err
	}
	if soak > 0 {
		if err := s.soak(in, soak); err != nil {
			return err
		}
	}
	return s.closeBatch(in, kind.Forward)
}

// askAhead gets consent for the irreversible steps of a batch before it starts, so that a pause never leaves a host
// half-changed.
func (s *Scheduler) askAhead(body sequence, in task.Scope) error {
	for i, n := range body {
		if n.Irreversible && !s.progress(n.Block).Has(state.Approved) && s.hasWork(body[:i+1], in) {
			if err := s.askIrreversible(n.Block, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// rollBackward undoes the batches of a rolling block, last first.
func (s *Scheduler) rollBackward(b *playbook.Block) error {
	body := sequenceOf(b.Body)
	if !s.progress(b).Has(state.Touched) && !s.undoable(body, nil) {
		return nil
	}
	q, err := s.queueOf(b, kind.Rollback)
	if err != nil {
		return s.exec.Excuse(err)
	}
	for batch := q.next(); batch != nil; batch = q.next() {
		in := task.Scope{Rolling: b, Hosts: batch}
		from, err := s.firstUndoneInBatch(body, in)
		if err != nil {
			return err
		}
		if from > 0 && !s.undoable(body[from:], batch) && !s.inProgress(b, batch[0]) {
			continue
		}
		if err := s.turnBackward(body, from, in); err != nil {
			return err
		}
	}
	return nil
}

// undoUnravelled undoes the turns of a rolling block that cannot go on from where a rollback has left them.
func (s *Scheduler) undoUnravelled(b *playbook.Block) error {
	body := sequenceOf(b.Body)
	in := task.Scope{Rolling: b, Hosts: s.State.Present(s.progress(b).HostsWith(state.Unravelled))}
	from, err := s.afterPointOfNoReturn(body, in.Hosts)
	if err != nil {
		return err
	}
	return s.turnBackward(body, from, in)
}

// turnBackward undoes body[from:] for one batch, between its gates.
// Each temporary step is undone at its own place, if the gates hold by then.
func (s *Scheduler) turnBackward(body sequence, from int, in task.Scope) error {
	if err := s.beginTurn(in, kind.Rollback, 0); err != nil {
		return err
	}
	if err := s.backward(body, from, in); err != nil {
		return err
	}
	first := slices.IndexFunc(body, node.changes)
	gatedSinceLastChange := from == 0 && first >= 0 && body[first].Temporary
	if !gatedSinceLastChange {
		if err := s.gates(in, kind.Rollback, afterChange); err != nil {
			return err
		}
		_, releases := body.splitReleases()
		if err := s.forward(releases, in); err != nil {
			return err
		}
	}
	if err := s.gates(in, kind.Rollback, afterTurn); err != nil {
		return err
	}
	return s.closeBatch(in, kind.Rollback)
}

func (s *Scheduler) beginTurn(in task.Scope, direction kind.Direction, soak time.Duration) error {
	s.exec.Announce(Milestone{Type: BatchBegins, Block: in.Rolling, Direction: direction, Batch: in.Hosts, Soak: soak})
	return s.gates(in, direction, beforeTurn)
}

func (s *Scheduler) closeBatch(in task.Scope, direction kind.Direction) error {
	closing := state.Record{Type: state.EventClose, Place: placeOf(in.Rolling), Hosts: in.Hosts, Direction: direction}
	return s.exec.Record(closing)
}

func (s *Scheduler) inProgress(b *playbook.Block, host string) bool {
	return s.progress(b).HasOn(state.InProgress, host)
}
