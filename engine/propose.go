package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
)

// Plan says what Apply would do. It changes nothing.
func (e *Engine) Plan(ctx context.Context, in Input) (*Plan, error) {
	s, err := e.load(in)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.approveUnplanned(in.Approved); err != nil {
		return nil, err
	}
	return s.propose(ctx, goal{Direction: Forward}, nil)
}

// propose plans a run that does not exist yet and, given a saved plan, holds it
// to that. If another run holds a host, or this plan has run, that is the news,
// whatever else seems wrong with a half-migrated cluster.
func (s *session) propose(ctx context.Context, to goal, saved *proposal) (*Plan, error) {
	plan, err := s.preview(ctx, to, false)
	hosts := plan.hosts
	if err != nil {
		hosts = s.fleet.reached()
	}
	earlier, locked := s.inspect(ctx, hosts, false)
	if saved != nil {
		if err := saved.unspent(earlier, noRun); err != nil {
			return nil, s.publish(err)
		}
	}
	if errors.As(locked, new(*lockedError)) || (locked != nil && err == nil) {
		return nil, s.publish(locked)
	}
	fresh := &proposal{Plan: *plan, Setup: s.stored().portable(), Seen: plan.seen, version: planVersion, dir: s.setup.Dir}
	if saved != nil {
		if err := s.publish(err, s.drift(saved, fresh, err != nil && len(plan.refused) == 0)); err != nil {
			return nil, err
		}
		same := saved.sealed()
		same.hosts, same.announced = plan.hosts, plan.announced
		same.Approved = plan.Approved
		same.Items = bystandersOf(plan.Items).addTo(same.Items)
		return same, nil
	}
	if err != nil {
		return nil, err
	}
	fresh.Plan.Digest, fresh.Setup.Dir = "", ""
	fresh.Base = digestOf(fresh)
	fresh.After = earlier.with(fresh.Base)
	return fresh.seal()
}

// pastRuns holds the Base of each run's plan, by run.
type pastRuns map[string]string

func (past pastRuns) with(base string) (runs []string) {
	for run := range past {
		if past[run] == base {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	return runs
}

// unspent refuses a plan that a run other than own has started on.
func (p *proposal) unspent(past pastRuns, own string) error {
	for _, run := range past.with(p.Base) {
		if run != own && !slices.Contains(p.After, run) {
			return fmt.Errorf("this plan has already run, as run %s, and a plan runs only once.\nTo see where that stands: migrate status %[1]s -i INVENTORY. To do the work again, make a new plan", run)
		}
	}
	return nil
}

// localRuns stands in for the hosts' memory when a plan has none.
func (e *Engine) localRuns() (pastRuns, error) {
	runs, err := e.runNames()
	past := pastRuns{}
	for _, run := range runs {
		if h, _, err := e.read(run); err == nil {
			past[run] = h.header.Base
		}
	}
	return past, err
}

// PlanInput is what it takes to apply a saved plan.
type PlanInput struct {
	Plan      *Plan     // from [ReadPlan] or [Engine.Plan]
	Digest    string    // if set, any other plan is refused
	Variables Variables // the sensitive ones
	Inventory string    // with the same hosts, and perhaps other SSH settings
	Groups    Groups    // for that inventory; the plan's own, if nil
}

// loadPlan starts a session with the playbook and hosts of a saved plan.
func (e *Engine) loadPlan(in PlanInput) (*session, error) {
	switch {
	case in.Plan.proposal == nil:
		return nil, errNotNew
	case in.Digest != "" && in.Digest != in.Plan.Digest:
		return nil, fmt.Errorf("this plan has the digest %s, not %s, so it is not the one that was reviewed. Fetch that one, or have this one reviewed", in.Plan.Digest, in.Digest)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s, err := e.newSession(in.Plan.proposal.Setup.placed(dir, in.Plan.proposal.dir))
	if err != nil {
		return nil, err
	}
	s.header.Playbook = in.Plan.Playbook
	given := Reopening{Variables: in.Variables, Inventory: in.Inventory, Groups: in.Groups}.rereadable()
	if s.pipes = given.pipes; in.Inventory != "" {
		if err := s.sameInventory(given); err != nil {
			return nil, err
		}
	}
	if err := s.restore(given); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}
