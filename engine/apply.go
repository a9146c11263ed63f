package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/planner"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/plan"
)

// Plan says what Apply would do. It changes nothing.
func (e *Engine) Plan(ctx context.Context, in Input) (*Plan, error) {
	s, err := e.newSession(nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.load(in); err != nil {
		return nil, err
	}
	if err := s.acceptUnplanned(in.Approved); err != nil {
		return nil, err
	}
	draft, err := s.planNewRun(ctx, state.Goal{Direction: Forward})
	if err != nil {
		return nil, err
	}
	draft.Held = s.store.Hosts.Holders()
	return draft.Plan, nil
}

// ApplyOptions says how far to go, and what to do on failure.
type ApplyOptions struct {
	Until         string // the checkpoint to stop at
	StopOnFailure bool   // do not roll back
	// Approved is the names of questions that are answered already, or "all", and of unplanned changes.
	Approved []string
	// Forward turns a rollback that was cut short round, as Until does too.
	Forward bool
	// Replan lets a resume make changes that the run's saved plan did not announce, and do again what has been undone.
	Replan bool
}

// Apply plans a playbook, has the plan reviewed, and runs it.
//
// It returns no Status if nothing was changed: with an error if it was refused or failed first, and without one if
// there was no work. Otherwise the Status says where the run stands, and the error why it did not get further.
func (e *Engine) Apply(ctx context.Context, in Input, options ApplyOptions) (*Status, error) {
	s, err := e.newSession(nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.load(in); err != nil {
		return nil, err
	}
	if err := s.accept(options); err != nil {
		return nil, err
	}
	goal := state.Goal{Direction: Forward, Checkpoint: options.Until}
	draft, err := s.planNewRun(ctx, goal)
	if err != nil {
		return nil, err
	}
	return s.startRun(ctx, pass{goal: goal, draft: draft, options: options})
}

// PlanInput is what it takes to apply a saved plan.
type PlanInput struct {
	Plan      *Plan     // from [plan.Read] or [Engine.Plan]
	Digest    string    // if set, any other plan is refused
	Variables Variables // the sensitive ones
	Inventory string    // with the same hosts, and perhaps other SSH settings
	Groups    Groups    // for that inventory; the plan's own, if nil
	Lost      []string  // the plan's own, if nil
}

// ApplyPlan is [Engine.Apply] for a saved plan. It plans again, and refuses if anything that the plan read has changed,
// or if the plan has run before.
func (e *Engine) ApplyPlan(ctx context.Context, in PlanInput, options ApplyOptions) (*Status, error) {
	s, err := e.newSession(hcltext.Pipes{})
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.loadSaved(in); err != nil {
		return nil, err
	}
	if err := s.accept(options); err != nil {
		return nil, err
	}
	draft, err := s.planAgain(ctx, in.Plan.Saved())
	if err != nil {
		return nil, err
	}
	goal := state.Goal{Direction: Forward, Checkpoint: options.Until}
	return s.startRun(ctx, pass{goal: goal, draft: draft, options: options, fromSavedPlan: true})
}

func (s *session) loadSaved(in PlanInput) error {
	switch {
	case in.Plan.Saved() == nil:
		return plan.ErrNotNew
	case in.Digest != "" && in.Digest != in.Plan.Digest:
		return fmt.Errorf("this plan has the digest %s, not %s, so it is not the one that was reviewed. "+
			"Fetch that one, or have this one reviewed", in.Plan.Digest, in.Digest)
	case in.Lost != nil && !slices.Equal(sets.Union(in.Lost), in.Plan.Lost):
		return errors.New("the plan was not made with these hosts as lost. Make a new plan, and give --lost to that")
	}
	s.store.Lose(in.Plan.Lost)
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	s.playbook = in.Plan.Playbook
	s.loader.Setup = in.Plan.Saved().SetupIn(dir)
	if in.Inventory != "" {
		if err := s.loader.RequireSameInventory(in.Inventory, in.Groups); err != nil {
			return err
		}
	}
	return s.restore(Reopening{Variables: in.Variables, Inventory: in.Inventory, Groups: in.Groups}, Forward)
}

// plan has the scheduler go to a goal with the executor that changes nothing.
func (s *session) plan(ctx context.Context, goal state.Goal, redo []*task.Task) (*plan.Draft, error) {
	options := planner.Options{Playbook: s.playbook, Hosts: s.loader.Setup.Inventory, Goal: goal, Redo: redo}
	return planner.Plan(ctx, s.env(), options)
}

// planNewRun plans a run that does not exist yet, in a form that can be saved.
func (s *session) planNewRun(ctx context.Context, goal state.Goal) (*plan.Draft, error) {
	draft, planErr := s.plan(ctx, goal, nil)
	past, err := s.inspectForPlan(ctx, draft, planErr)
	if err := cmp.Or(err, planErr); err != nil {
		return nil, err
	}
	return draft, draft.Seal(s.loader.Stored(), past)
}

// planAgain holds the hosts to a saved plan.
func (s *session) planAgain(ctx context.Context, saved *plan.Saved) (*plan.Draft, error) {
	draft, planErr := s.plan(ctx, state.Goal{Direction: Forward, Checkpoint: saved.Plan.Checkpoint}, nil)
	past, err := s.inspectForPlan(ctx, draft, planErr)
	if err := cmp.Or(s.fail(saved.RequireUnused(past, state.NoRun)), err); err != nil {
		return nil, err
	}
	partial := planErr != nil && !draft.Refused
	if err := s.fail(planErr, saved.Drift(draft, partial)); err != nil {
		return nil, err
	}
	draft.Adopt(saved)
	return draft, nil
}

// inspectForPlan asks the hosts of a plan about other runs. If one of those holds a host, that is the news, whatever
// else seems wrong with a half-migrated cluster. Any other error gives way to that of the plan.
func (s *session) inspectForPlan(ctx context.Context, draft *plan.Draft, planErr error) (store.PastRuns, error) {
	hosts := draft.Locks
	if planErr != nil {
		hosts = s.store.Hosts.Reached()
	}
	past, err := s.store.InspectForPlan(ctx, hosts)
	if planErr != nil && !errors.As(err, new(*host.LockedError)) {
		return past, nil
	}
	return past, s.fail(err)
}

// startRun has the plan of a new run reviewed, and runs it.
func (s *session) startRun(ctx context.Context, p pass) (*Status, error) {
	if err := s.review(p.draft.Plan); err != nil || !p.draft.HasChanges() {
		return nil, err
	}
	header := s.store.NewHeader(s.store.State.Present(p.draft.Locks))
	header.Playbook = p.draft.Playbook
	header.Plan = p.draft.Digest
	header.Base = p.draft.Saved().Base
	s.loader.Fingerprint(header.Run)
	if err := s.store.Create(header, s.loader.Stored()); err != nil {
		return nil, err
	}
	approved := &state.ApprovedChanges{Saved: p.fromSavedPlan, Steps: p.draft.Changes}
	return s.run(ctx, p, state.Record{Approved: approved})
}

func (s *session) review(p *Plan) error {
	s.approvals.Listed = p.AlsoDisrupts()
	if s.Review == nil {
		return nil
	}
	return s.Review(p)
}
