package sched

import (
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

var (
	errWork        = errors.New("there is work ahead")
	errUnknownWork = errors.New("a step ahead has arguments that are not known")
)

// hasWork looks ahead. Whatever goes wrong counts as work, so that the real pass meets and reports it.
// Data that changes by itself can be slow to read, so it is read only if the answer depends on it.
func (s *Scheduler) hasWork(nodes sequence, in task.Scope) bool {
	quick := lookahead{Scheduler: s.using(s.exec.Lookahead())}
	err := quick.findWork(nodes, in)
	if err == nil || errors.Is(err, errWork) || !quick.leftUnread {
		return err != nil
	}
	thorough := lookahead{Scheduler: s.using(s.exec.Lookahead()), readsVolatile: true}
	return thorough.findWork(nodes, in) != nil
}

// lookahead is a pass forward that changes nothing.
type lookahead struct {
	*Scheduler
	readsVolatile bool
	leftUnread    bool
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
func (s *lookahead) findWork(nodes sequence, in task.Scope) error {
	for _, n := range nodes {
		err := s.exec.Halted()
		switch {
		case err != nil, n.release, n.Family == playbook.Checkpoint:
		case n.Family == playbook.Rolling:
			err = s.findWorkInBatches(n.Block)
		case n.Hook != "":
			err = s.skip(n.Block, in)
		case n.Family == playbook.Data:
			err = s.lookUp(n.Block, in)
		case n.Family == playbook.Check && n.Forward && n.Optional:
			err = s.check(n.Block, in)
		case n.Family == playbook.Check:
			_ = s.skip(n.Block, in) // it may refer to the step that asks; a step that refers to it fails in turn
		case s.OnlyForOthers(n.Block):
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

func (s *lookahead) lookUp(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Volatile() && !s.readsVolatile {
			t.Unknown = true
			s.leftUnread = true
		}
	}
	return s.observe(tasks, s.exec.Read)
}

func (s *lookahead) findWorkInBatches(b *playbook.Block) error {
	q, err := s.queueOf(b, kind.Forward)
	if err != nil {
		return err
	}
	body := sequenceOf(b.Body)
	for batch := q.next(); batch != nil; batch = q.next() {
		if s.inProgress(b, batch[0]) {
			return errWork
		}
		if err := s.findWork(body, task.Scope{Rolling: b, Hosts: batch}); err != nil {
			return err
		}
	}
	return nil
}

func (s *lookahead) findWorkInStep(b *playbook.Block, in task.Scope) error {
	tasks, err := s.runnable(s.Unfinished(b, in))
	if err != nil {
		return err
	}
	for _, round := range rounds(tasks) {
		pending, err := s.plan(round, in, kind.Forward)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(pending, func(t *task.Task) bool { return !t.Unknown }) {
			return errWork
		}
		if len(pending) > 0 {
			return errUnknownWork
		}
	}
	return nil
}
