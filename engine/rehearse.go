package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// Rehearsal is the outcome of [Engine.Rehearse].
type Rehearsal struct {
	// Status is where the run stands: rolled back, unless the rehearsal was cut short.
	Status *Status
	// StoppedBefore is the block that was left out, with all after it, because it cannot be undone.
	StoppedBefore string
	// Faults names each step that is not idempotent, or whose undo is incomplete.
	// A warning is a difference that a change which is declared as kept may account for.
	Faults Problems
}

// Failed reports whether any of the faults is sure.
func (r *Rehearsal) Failed() bool {
	return slices.ContainsFunc(r.Faults, func(p Problem) bool { return !p.Warning })
}

// Rehearse tries a playbook for real. It applies it as far as can be undone and
// requires that a second plan is empty. Then it rolls back, and requires the first
// plan again, less what the playbook declares as kept. Review sees the apply and the rollback.
//
// It returns no Rehearsal if nothing was changed, and an error if the apply or the rollback did not finish.
func (e *Engine) Rehearse(ctx context.Context, in Input, approved []string) (*Rehearsal, error) {
	in.pipes = hcltext.Pipes{}
	s, err := e.load(in)
	if err != nil {
		return nil, err
	}
	first, status, err := s.applyReversible(ctx, approved)
	if status == nil {
		return nil, err
	}
	r := &Rehearsal{Status: status, StoppedBefore: first.stopsBefore}
	if err != nil || status.State == Paused {
		return r, err
	}

	if again, err := e.replan(ctx, in, first); err != nil {
		r.Faults = prefixed("not idempotent: after the apply, a plan fails: ", s.report(err))
	} else {
		r.Faults = s.stillPending(again)
	}

	if status, err = e.Rollback(ctx, Reopening{Run: s.run, Variables: in.Variables, Inventory: in.Inventory, pipes: in.pipes}, RollbackOptions{}); status != nil {
		r.Status = status
	}
	if err != nil {
		return r, err
	}
	if again, err := e.replan(ctx, in, first); err != nil {
		r.Faults = append(r.Faults, prefixed("an undo is incomplete: after the rollback, a plan fails: ", s.report(err))...)
	} else {
		r.Faults = append(r.Faults, s.notRestored(first, again, r.Status.LeftBehind)...)
	}
	return r, nil
}

// applyReversible is apply, up to the first block that cannot be undone.
func (s *session) applyReversible(ctx context.Context, approved []string) (*Plan, *Status, error) {
	defer s.close()
	s.rehearsing = true
	if err := s.accept(ApplyOptions{Approved: approved}); err != nil {
		return nil, nil, err
	}
	to := goal{Direction: Forward}
	plan, err := s.propose(ctx, to, nil)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(plan.Items, func(item Item) bool { return item.Irreversible }); i >= 0 {
		to.Before = cmp.Or(plan.Items[i].Rolling, plan.Items[i].Block)
		if plan, err = s.propose(ctx, to, nil); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case !plan.HasChanges() && to.Before != "":
		return nil, nil, errors.New("there is nothing to rehearse before " + to.Before + ", which cannot be undone")
	case !plan.HasChanges():
		return nil, nil, errors.New("there is nothing to rehearse, because the plan has no changes. Use hosts that are yet to be migrated")
	}
	status, err := s.begin(ctx, plan, to, false, ApplyOptions{})
	return plan, status, err
}

// replan is the plan that a new run would have, if the hosts were free.
func (e *Engine) replan(ctx context.Context, in Input, first *Plan) (*Plan, error) {
	s, err := e.load(in)
	if err != nil {
		return nil, err
	}
	defer s.close()
	return s.preview(ctx, goal{Direction: Forward, Before: first.stopsBefore}, false)
}

func prefixed(prefix string, problems Problems) Problems {
	for i := range problems {
		problems[i].Summary = prefix + problems[i].Summary
	}
	return problems
}

// ownWork leaves out the steps whose work only follows from that of others.
func (s *session) ownWork(items []Item) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool {
		b := s.blocks[item.Block]
		return b == nil || b.Family != playbook.Step || b.Temporary || s.catalog.kinds[b.Spec].Prepares || len(b.RestartOn) > 0
	})
}

func (s *session) fault(item Item, summary, detail string) Problem {
	problem := Problem{Place: item.Place, Summary: summary, Detail: detail}
	if b := s.blocks[item.Block]; b != nil { // a file that was read belongs to no block
		return s.locate(problem, &b.Range)
	}
	return problem
}

// stillPending blames the steps that are sure to have work, or failing that any that may.
func (s *session) stillPending(plan *Plan) (faults Problems) {
	suspects := slices.DeleteFunc(s.ownWork(plan.Items), func(item Item) bool { return item.Outlook != WillChange })
	if len(suspects) == 0 {
		suspects = slices.DeleteFunc(slices.Clone(plan.Items), func(item Item) bool { return !item.changes() })
	}
	for _, item := range suspects {
		faults = append(faults, s.fault(item, "not idempotent: after the apply, this has work again",
			describeChange(item.Summary, item.Diff)+"Either a later step takes its work back, or its arguments depend on what it changes."))
	}
	return faults
}

// notRestored compares the plans from before the apply and after the rollback. What
// was kept may show in any diff and any data, so then only the presence of work is a fault.
func (s *session) notRestored(first, again *Plan, kept []Effect) (faults Problems) {
	const advice = "Have its undo take back all that it does, or declare rollback = \"keep\"."
	now := map[Place]Item{}
	for _, item := range again.Items {
		now[item.Place] = item
	}
	was, is := expectations(first.Items), expectations(again.Items)
	for _, item := range s.ownWork(first.Items) {
		differs := !sameWork(was[item.Place], is[item.Place], false)
		if len(kept) > 0 {
			outlooks := []Outlook{item.Outlook, now[item.Place].Outlook}
			differs = differs && !slices.Contains(outlooks, MayChange) && outlooks[0] != outlooks[1]
		}
		// Where an earlier step has lost its work, a later one only loses its doubt.
		followsOn := len(faults) > 0 && item.Outlook == MayChange
		if differs && !followsOn && !slices.ContainsFunc(kept, func(e Effect) bool { return e.Place == item.Place }) {
			faults = append(faults, s.fault(item, "undo incomplete: after the rollback, this is not planned as it was at first",
				"At first: "+cmp.Or(forecast(was[item.Place]), "nothing to do\n")+"Now: "+cmp.Or(forecast(is[item.Place]), "nothing to do\n")+advice))
		}
	}
	if len(faults) > 0 {
		return faults
	}
	unexplained := slices.DeleteFunc(slices.Clone(again.seen), func(one sighting) bool {
		return one.Path != "" && slices.ContainsFunc(kept, func(e Effect) bool {
			return cmp.Or(e.Host, one.Host) == one.Host && strings.HasSuffix(e.Summary, "/"+strings.TrimPrefix(one.Path, "/"))
		})
	})
	for _, p := range driftedSightings(first.seen, unexplained) {
		summary := "an undo is incomplete: "
		if len(kept) > 0 {
			summary = "an undo is incomplete, unless this comes of what is kept: "
		}
		fault := s.fault(Item{Place: p.Place}, summary+strings.TrimSuffix(p.Summary, " since the plan was made"),
			p.Detail+"Look for the step that changes this. "+advice+" If it changes by itself, mark the data as volatile.")
		fault.Warning = len(kept) > 0
		faults = append(faults, fault)
	}
	return faults
}
