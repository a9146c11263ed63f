package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Ask implements sched.Executor.
func (r *Runner) Ask(b *playbook.Block, question state.Question) error {
	pause := &problem.PauseError{Question: question}
	switch {
	case r.Rehearsing && question.Irreversible:
		return pause
	case r.Approvals.Answers(question):
	case r.Confirm == nil:
		return pause
	default:
		// This is a break like any other, because the answer may take hours.
		if err := r.NoteSuperseded(); err != nil {
			return err
		}
		if !r.Confirm(r.Program.Secrets.Question(question)) {
			return pause
		}
		if _, err := r.LostWork(Review{}); err != nil {
			return err
		}
	}
	return r.Record(state.Record{
		Type:     state.EventApproval,
		Place:    state.Place{Block: b.Address()},
		Operator: r.store.Operator,
		Message:  question.Text,
	})
}

// RequireApproved implements sched.Executor. A rollback undoes whatever the run has done.
func (r *Runner) RequireApproved(tasks []*task.Task) error {
	if r.Goal.Direction == kind.Rollback {
		return nil
	}
	var cause state.Cause
	next := "To see the plan as it is now, and go on with it: migrate resume"
	if r.State().Begun() == 0 && r.store.Created() {
		next = "Make a new plan"
	} else if r.State().FollowsSavedPlan() {
		next += " --replan"
		cause = state.LeftSavedPlan
	}
	var refusals []error
	for _, t := range tasks {
		if approved, err := r.isApproved(t); err != nil {
			refusals = append(refusals, problem.At(t.Place, err))
		} else if !approved {
			reason := "the plan did not announce this change, so the run stops before it:\n" + r.Wording(t) + next
			refusals = append(refusals, problem.At(t.Place, &problem.HaltError{Cause: cause, Reason: reason}))
		}
	}
	return problem.Join(refusals...)
}

func (r *Runner) isApproved(t *task.Task) (bool, error) {
	approved, listed := r.State().ApprovedChange(t.Place)
	_, begun := r.State().Step(t.Place)
	switch {
	case begun: // it is finished, whatever that now takes
		return true, nil
	case approved.Wording != "": // format 1 showed more of a private file
		return approved.Wording == digest.Of(r.Wording(t)) || t.ShowsLess(), nil
	case approved.Work == "":
		return listed, nil
	case approved.Work == r.WorkDigest(t):
		return true, nil
	case approved.Stamps == nil:
		return false, nil
	}
	return r.untouchedByOthers(t.Via, slices.Sorted(maps.Keys(approved.Stamps)))
}

// isAsPlanned reports whether a task has the very work that the plan has shown, if that knew it.
func (r *Runner) isAsPlanned(t *task.Task) bool {
	approved, _ := r.State().ApprovedChange(t.Place)
	return approved.Work == "" || approved.Work == r.WorkDigest(t)
}

// Admit implements sched.Executor.
func (r *Runner) Admit(tasks []*task.Task, direction kind.Direction) error {
	found, err := r.Unplanned(tasks, direction)
	refusals := []error{err}
	refuse := func(t *task.Task, reason string) {
		refusals = append(refusals, problem.At(t.Place, &problem.HaltError{Reason: reason}))
	}
	for i, t := range tasks {
		for _, change := range found[i] {
			if refusal := r.Approvals.Refusal(r.State(), t.Via, change); refusal != "" {
				refuse(t, refusal)
			}
		}
		if unlisted := r.Approvals.Unlisted(t); len(unlisted) > 0 && direction == kind.Forward {
			refuse(t, "this would also interrupt "+strings.Join(unlisted, ", ")+
				", which the plan did not list. To see the plan as it is now, and go on with it: migrate resume")
		}
	}
	if err := problem.Join(refusals...); err != nil {
		return err
	}
	if err := r.vetAll(tasks, direction); err != nil {
		return err
	}
	return r.Record(r.Approvals.Unrecorded(r.State(), r.store.Operator)...)
}
