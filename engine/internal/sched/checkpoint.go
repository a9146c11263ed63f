package sched

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// checkpoint arrives at one, stops if that is the goal, asks if it says so, and passes it.
func (s *Scheduler) checkpoint(b *playbook.Block, later sequence) error {
	isGoal := s.goal.Checkpoint == b.Label()
	if s.progress(b).Has(state.Passed) {
		if isGoal {
			return ErrArrived
		}
		// One that was passed with no question, because no work lay behind it, asks once some does.
		unasked := b.Confirm != nil && !s.progress(b).Has(state.Approved)
		if !unasked || !s.hasWork(later, task.Scope{}) {
			return nil
		}
	}
	off, diags := s.isTurnedOff(b)
	if diags.HasErrors() {
		return s.exec.Excuse(problem.In(b, diags))
	}
	if off && !isGoal {
		return nil
	}
	if !s.State.HasReached(b.Address()) {
		if err := s.exec.Record(arrival(b, kind.Forward)); err != nil {
			return err
		}
	}
	reached := Milestone{Type: CheckpointReached, Block: b, Direction: kind.Forward}
	if isGoal {
		s.exec.Announce(reached)
		return ErrArrived
	}

	reached.Irreversible = b.Irreversible
	if b.Confirm != nil && s.hasWork(later, task.Scope{}) {
		text, diags := s.Evaluator().Text(b.Module, b.Confirm, task.KnownLater)
		if diags.HasErrors() {
			return s.exec.Excuse(problem.In(b, diags))
		}
		reached.Question = &state.Question{Text: text, Irreversible: b.Irreversible}
	}
	s.exec.Announce(reached)
	if reached.Question != nil {
		if err := s.exec.Halted(); err != nil {
			return err
		}
		if err := s.ask(b, *reached.Question); err != nil {
			return err
		}
	}
	return s.exec.Record(state.Record{Type: state.EventPass, Place: placeOf(b), NoReturn: b.Irreversible})
}

func (s *Scheduler) isTurnedOff(b *playbook.Block) (bool, hcl.Diagnostics) {
	e := s.Evaluator()
	when, diags := e.Enabled(b)
	if when.RawEquals(cty.True) {
		when, diags = e.When(b, playbook.Bindings{})
	}
	return when.RawEquals(cty.False), diags
}

func arrival(b *playbook.Block, direction kind.Direction) state.Record {
	return state.Record{Type: state.EventReach, Place: placeOf(b), Label: b.Label(), Direction: direction}
}

// ask gets consent for a block, once.
func (s *Scheduler) ask(b *playbook.Block, question state.Question) error {
	if s.progress(b).Has(state.Approved) {
		return nil
	}
	question.Name = b.Label()
	return s.exec.Ask(b, question)
}

// askForManualWork asks for each task, however often its block has asked before.
func (s *Scheduler) askForManualWork(tasks []*task.Task) error {
	for _, t := range tasks {
		if !t.Change.Pending || !t.Change.Manual {
			continue
		}
		question := state.Question{Name: t.Decl.Label(), Text: t.Change.Summary + "\nHave you done that?"}
		if err := s.exec.Ask(t.Decl, question); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) askIrreversible(b *playbook.Block, summary string) error {
	text := strings.TrimSpace(b.Address() + " cannot be undone. " + summary)
	return s.ask(b, state.Question{Text: text, Irreversible: true})
}
