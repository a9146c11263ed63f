// Package sched decides what happens next: the order of blocks, batches, gates, restarts and rollback.
//
// It is straight-line code with no I/O, clock or goroutine. It needs to remember nothing across a crash, because it
// passes over whatever the state has as done. All that touches the world goes through an [Executor], so a plan and its
// run are the same procedure, and cannot disagree.
//
// Start at [Scheduler.Run]. forward.go goes through the blocks, rolling.go through the batches, and step.go through one
// step. backward.go undoes them.
package sched

import (
	"cmp"
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// ErrArrived ends a pass forward at the checkpoint or the block that its goal names.
var ErrArrived = errors.New("arrived at the checkpoint asked for")

// Scheduler makes one pass over a playbook, toward a goal.
type Scheduler struct {
	task.View
	exec  Executor
	goal  state.Goal
	nodes sequence

	stageWork map[int]bool    // whether each stage that was looked into has work, by its start
	anyWork   *bool           // whether any step has work, once that has been looked into
	rechecked *playbook.Block // the latest irreversible step before which earlier work was checked
}

// New returns a scheduler that starts from the executor's state.
func New(program *task.Program, exec Executor, goal state.Goal) *Scheduler {
	return &Scheduler{
		View:      program.At(exec.State()),
		exec:      exec,
		goal:      goal,
		nodes:     sequenceOf(program.Blocks),
		stageWork: map[int]bool{},
	}
}

// using returns a scheduler for part of the same pass, with another executor.
func (s *Scheduler) using(exec Executor) *Scheduler {
	return &Scheduler{View: s.At(exec.State()), exec: exec, goal: s.goal, nodes: s.nodes}
}

// Run goes to the goal. On the way forward, it does the steps in redo again although they are finished.
func (s *Scheduler) Run(redo []*task.Task) error {
	if s.goal.Direction == kind.Rollback {
		return s.rollBack()
	}
	if err := s.forgetStale(); err != nil {
		return err
	}
	if err := s.redo(redo); err != nil {
		return err
	}
	err := s.forwardToGoal()
	if err != nil && !errors.Is(err, ErrArrived) {
		return err
	}
	return cmp.Or(s.exec.Recheck(), err) // "done" is said of the hosts, and not of the journal
}

func (s *Scheduler) forwardToGoal() error {
	end := slices.IndexFunc(s.nodes, func(n node) bool { return n.Address() == s.goal.Before })
	if end < 0 {
		return s.forward(s.nodes, task.Scope{})
	}
	return cmp.Or(s.forward(s.nodes[:end], task.Scope{}), ErrArrived)
}

// forgetStale forgets the data and checks that come after the run's last change.
// Nothing has been built on them, and they may be hours old.
func (s *Scheduler) forgetStale() error {
	var stale sequence
	for _, n := range slices.Backward(s.nodes) {
		if !n.release && s.progress(n.Block).Has(state.Touched) {
			break
		}
		if n.observes() || n.changes() {
			stale = append(stale, n)
		}
	}
	return s.forget(stale, nil)
}

// forget makes nodes run again on the next pass forward: for some hosts, or altogether if they are nil.
func (s *Scheduler) forget(nodes sequence, hosts []string) error {
	var addresses []string
	for _, n := range nodes {
		for _, b := range n.blocks() {
			if s.State.Remembers(b.Address(), hosts) {
				addresses = append(addresses, b.Address())
			}
		}
	}
	if len(addresses) == 0 {
		return nil
	}
	return s.exec.Record(state.Record{Type: state.EventForget, Blocks: addresses, Hosts: hosts})
}

func (s *Scheduler) progress(b *playbook.Block) state.Progress {
	return s.State.Of(b.Address())
}

// anyTouched reports whether one of nodes has changed one of hosts, or any host if they are nil.
func (s *Scheduler) anyTouched(nodes sequence, hosts []string) bool {
	return slices.ContainsFunc(nodes, func(n node) bool {
		p := s.progress(n.Block)
		if hosts == nil {
			return p.Has(state.Touched)
		}
		return slices.ContainsFunc(hosts, func(host string) bool { return p.HasOn(state.Touched, host) })
	})
}

func placeOf(b *playbook.Block) state.Place {
	return state.Place{Block: b.Address()}
}
