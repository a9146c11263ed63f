package sched

import (
	"errors"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

var errWork = errors.New("there is work ahead")

// hasWork looks ahead. Whatever goes wrong counts as work, so that the real pass meets and reports it.
func (s *Scheduler) hasWork(nodes sequence, in task.Scope) bool {
	return s.using(s.exec.Lookahead()).findWork(nodes, in) != nil
}

// splitByWork divides the hosts of a rolling block into those that have work in nodes, and the others.
func (s *Scheduler) splitByWork(nodes sequence, in task.Scope) (busy, idle []string) {
	work := make([]bool, len(in.Hosts))
	s.exec.Parallel(len(in.Hosts), func(i int) {
		work[i] = s.hasWork(nodes, task.Scope{Rolling: in.Rolling, Hosts: in.Hosts[i : i+1]})
	})
	for i, host := range in.Hosts {
		if work[i] {
			busy = append(busy, host)
		} else {
			idle = append(idle, host)
		}
	}
	return busy, idle
}

// findWork is forward, up to the first step that has work of its own. It asks only what later expressions may refer to.
func (s *Scheduler) findWork(nodes sequence, in task.Scope) error {
	for _, n := range nodes {
		err := s.exec.Halted()
		switch {
		case err != nil, n.release, n.Family == playbook.Checkpoint:
		case n.Family == playbook.Rolling:
			err = s.findWorkInBatches(n.Block)
		case n.Family == playbook.Data:
			err = s.read(n.Block, in)
		case n.Family == playbook.Check && n.Forward && n.Optional:
			err = s.check(n.Block, in)
		case n.Family == playbook.Check, s.OnlyForOthers(n.Block):
			err = s.skip(n.Block, in)
		default:
			err = s.findWorkInStep(n.Block, in)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) findWorkInBatches(b *playbook.Block) error {
	batches, err := s.batches(b, kind.Forward)
	if err != nil {
		return err
	}
	body := sequenceOf(b.Body)
	for _, batch := range batches {
		if s.inProgress(b, batch[0]) {
			return errWork
		}
		if err := s.findWork(body, task.Scope{Rolling: b, Hosts: batch}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) findWorkInStep(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	for _, round := range rounds(tasks) {
		pending, err := s.plan(round, in, kind.Forward)
		if err != nil {
			return err
		}
		if len(pending) > 0 {
			return errWork
		}
	}
	return nil
}
