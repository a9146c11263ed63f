package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// ApplyOptions says how far to go, and what to do on failure.
type ApplyOptions struct {
	Until         string   // the checkpoint to stop at
	StopOnFailure bool     // do not roll back
	Approved      []string // names of questions that are answered already, or "all"; and of [Unplanned] changes
	Forward       bool     // turns a rollback that was cut short round, as Until does too
	Replan        bool     // lets a resume make changes that the run's saved plan did not announce, and do again what has been undone
}

// Apply plans a playbook, has the plan reviewed, and runs it.
//
// It returns no Status if nothing was changed: with an error if it was refused
// or failed first, and without one if there was no work. Otherwise the Status
// says where the run stands, and the error why it did not get further.
func (e *Engine) Apply(ctx context.Context, in Input, options ApplyOptions) (*Status, error) {
	s, err := e.load(in)
	if err != nil {
		return nil, err
	}
	return s.apply(ctx, nil, options)
}

// ApplyPlan is [Engine.Apply] for a saved plan. It plans again, and refuses if
// anything that the plan read has changed, or if the plan has run before.
func (e *Engine) ApplyPlan(ctx context.Context, in PlanInput, options ApplyOptions) (*Status, error) {
	s, err := e.loadPlan(in)
	if err != nil {
		return nil, err
	}
	return s.apply(ctx, in.Plan.proposal, options)
}

func (s *session) apply(ctx context.Context, saved *proposal, options ApplyOptions) (*Status, error) {
	defer s.close()
	if err := s.accept(options); err != nil {
		return nil, err
	}
	to := goal{Direction: Forward, Checkpoint: options.Until}
	planned := to
	if saved != nil {
		planned.Checkpoint = saved.Plan.Checkpoint
	}
	plan, err := s.propose(ctx, planned, saved)
	if err != nil {
		return nil, err
	}
	return s.begin(ctx, plan, to, saved != nil, options)
}

// begin has the plan of a new run reviewed, and runs it.
func (s *session) begin(ctx context.Context, plan *Plan, to goal, saved bool, options ApplyOptions) (*Status, error) {
	if err := s.review(plan); err != nil || !plan.HasChanges() {
		return nil, err
	}
	if err := s.create(plan); err != nil {
		return nil, err
	}
	return s.conduct(ctx, record{Goal: &to, Plan: plan.Digest, Terms: &terms{saved, plan.announced}}, plan.hosts, options)
}

// accept checks the names in options.
func (s *session) accept(options ApplyOptions) error {
	askers := []string{"all"}
	for _, b := range s.playbook.All {
		if b.Family == playbook.Checkpoint || b.Family == playbook.Step {
			askers = append(askers, b.Label())
		}
	}
	for _, name := range options.Approved {
		if !slices.Contains(askers, name) && !unplannedName.MatchString(name) {
			return fmt.Errorf("cannot approve %q: the playbook has no such checkpoint or step.%s", name, hcltext.Suggest(name, askers))
		}
	}
	s.approved = options.Approved
	return s.knownCheckpoint(options.Until)
}

func (s *session) knownCheckpoint(label string) error {
	if label == "" || s.nodes.checkpoint(label) >= 0 {
		return nil
	}
	var labels []string
	for _, n := range s.nodes {
		if n.Family == playbook.Checkpoint {
			labels = append(labels, n.Label())
		}
	}
	return fmt.Errorf("the playbook has no checkpoint named %q.%s", label, hcltext.Suggest(label, labels))
}

func (s *session) review(plan *Plan) error {
	s.consents.listed = bystandersOf(plan.Items)
	if s.Review == nil {
		return nil
	}
	return s.Review(plan)
}

// conduct runs a session from its first record to its last.
func (s *session) conduct(ctx context.Context, start record, hosts []string, options ApplyOptions) (*Status, error) {
	start.Type, start.Operator = EventSession, s.Operator
	s.before = record{Type: EventEnd, Ending: s.state.ending, Goal: new(s.state.goal)}
	if err := s.commit(start); err != nil {
		return nil, s.publish(err)
	}
	if len(s.state.locked) == 0 {
		if err := s.lock(ctx, slices.Concat(hosts, s.header.Keepers), start.Goal.Force); err != nil {
			return s.backOut(ctx, err)
		}
	}
	if err := s.recordApprovals(); err != nil {
		return s.backOut(ctx, err)
	}

	w := s.walk(live, *start.Goal)
	w.watch()
	end := w.conclude(ctx, options)
	if !end.Released && end.State != Stopped {
		end.Problems = s.report(end.Problems, w.noteSuperseded(ctx))
	}
	var breach error
	if end.Watches, breach = w.stopWatches(); breach != nil && (end.State == Done || end.State == AtCheckpoint) {
		end.State, end.Released, end.Problems = Stopped, false, s.report(breach)
	}
	if s.fresh && s.state.intents == 0 && len(end.Problems) > 0 {
		return s.backOut(ctx, end.Problems)
	}
	return s.end(ctx, end)
}

// lock holds hosts, and looks at them again, because a whole run may have slipped in since the plan.
func (s *session) lock(ctx context.Context, hosts []string, force bool) error {
	if err := s.hold(ctx, hosts); err != nil {
		return err
	}
	past, err := s.inspect(ctx, hosts, force)
	if err != nil || !s.fresh {
		return err
	}
	return s.proposal.unspent(past, s.run)
}

// conclude walks to the goal, and back to the last checkpoint if that fails.
func (w *walk) conclude(ctx context.Context, options ApplyOptions) ending {
	err := w.startWatches(ctx, func(watch *playbook.Block) bool {
		return w.goal.Direction == Rollback && (watch.After < 0 || w.remembers(w.playbook.All[watch.After].Address(), scope{}))
	})
	if err != nil {
		w.emit(Event{Type: EventWarning, Message: "the watches cannot start: " + err.Error()}) // which must not stop a rollback
	}
	err = w.travel(ctx)
	if w.goal.Direction == Forward && (err == nil || errors.Is(err, errArrived)) {
		_, lost := w.lostWork(ctx, true)
		err = cmp.Or(lost, w.halted(ctx), err)
	}
	pause, paused := errors.AsType[*pauseError](err)
	halt, halted := errors.AsType[*haltError](err)
	switch {
	case paused:
		return ending{State: Paused, Question: &pause.question}
	case errors.Is(err, errArrived) && w.goal.Before != "":
		return ending{State: Stopped}
	case errors.Is(err, errArrived), err == nil && w.goal.Checkpoint != "":
		return ending{State: AtCheckpoint, UndoneTo: w.undoneTo()}
	case err == nil && w.goal.Direction == Rollback:
		return ending{State: RolledBack, Released: true}
	case err == nil:
		// Every change is made and verified, so a mistake in an output is no reason to undo them.
		outputs, err := w.outputs()
		return ending{State: Done, Released: true, Outputs: outputs, Problems: w.report(err)}
	case halted:
		return ending{State: Stopped, Cause: halt.cause, Problems: w.report(err)}
	case w.goal.Direction == Rollback || options.StopOnFailure || w.halted(ctx) != nil:
		return ending{State: Stopped, Problems: w.report(err)}
	}
	return w.revert(ctx, err)
}

// revert rolls a failed run back to its last checkpoint, or to a floor that stands after that.
func (w *walk) revert(ctx context.Context, cause error) ending {
	back := w.walk(live, goal{Direction: Rollback})
	w.fleet.retreating = true
	if n := len(w.state.checkpoints); n > 0 {
		back.goal.Checkpoint = w.state.checkpoints[n-1].label
	}
	var err error
	back.goal.Checkpoint, err = back.furthest(ctx, true)
	if err == nil && w.state.intents > 0 {
		w.emit(Event{Type: EventFailure, Message: back.goal.Checkpoint, Problems: w.report(cause)})
	}
	if err == nil {
		err = back.travel(ctx)
	}
	if err != nil {
		return ending{State: Stopped, Problems: w.report(cause, err)}
	}
	return ending{State: Reverted, Released: back.goal.Checkpoint == "", UndoneTo: back.undoneTo(), Problems: w.report(cause)}
}

// end gives up the locks if the run no longer needs them, and journals where it stands.
func (s *session) end(ctx context.Context, end ending) (*Status, error) {
	if end.Released {
		if err := s.release(ctx, slices.Sorted(maps.Keys(s.state.locked)), remembered); err != nil {
			end.Released, end.Problems = false, s.report(end.Problems, err)
			if end.State != Abandoned {
				end.State = Stopped
			}
		}
	}
	stored := end
	stored.Problems = end.Problems.stored()
	if err := s.commit(record{Type: EventEnd, Ending: &stored, Operator: s.Operator}); err != nil {
		end.State, end.Problems = Stopped, s.report(end.Problems, err)
		s.state.ending = &end
	}
	s.lastWord(ctx)
	return s.status(false), s.publish(end.Problems)
}

// backOut gives up locks that were taken for nothing. A run with nothing in it
// is removed, and any other stands as it did.
func (s *session) backOut(ctx context.Context, cause error) (*Status, error) {
	how := remembered
	if s.fresh {
		how = erased
	}
	err := s.release(ctx, union(s.keptOn, slices.Collect(maps.Keys(s.state.locked))...), how)
	switch {
	case err == nil && s.fresh:
		err = os.RemoveAll(runFolder(s.StateDir, s.run))
	case err == nil && s.before.Ending != nil:
		err = s.commit(s.before)
		s.lastWord(ctx)
	case s.fresh:
		return s.end(ctx, ending{State: Stopped, Problems: s.report(cause, err)})
	}
	return nil, s.publish(cause, err)
}
