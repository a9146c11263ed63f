// Package rehearsal compares the plans from before, between and after an apply and its rollback.
package rehearsal

import (
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/plan"
)

// Judge finds the faults of a playbook in those plans. It compares their values.
type Judge struct {
	Program  *task.Program
	Reporter problem.Reporter
	First    *plan.Draft

	// These are for AfterRollback.
	Applied *state.State   // as the apply has left it
	Kept    []state.Effect // what the rollback has left behind
}

// AfterApply takes the outcome of planning again. It blames the steps that are sure to have work or, failing that, any
// that may.
func (j Judge) AfterApply(again *plan.Draft, err error) state.Problems {
	if err != nil {
		return j.failedPlan("not idempotent: after the apply, a plan fails: ", err)
	}
	suspects := sets.Filter(again.Items, func(item plan.Item) bool {
		return j.hasOwnWork(item) && item.Outlook == plan.WillChange && !item.EveryRun
	})
	if len(suspects) == 0 && !slices.ContainsFunc(again.Items, func(item plan.Item) bool { return item.EveryRun }) {
		suspects = sets.Filter(again.Items, plan.Item.Changes)
	}
	var faults state.Problems
	for _, item := range suspects {
		detail := plan.Describe(item.Summary, item.Diff) +
			"Either a later step takes its work back, or its arguments depend on what it changes."
		faults = append(faults, j.fault(item.Place, "not idempotent: after the apply, this has work again", detail))
	}
	return faults
}

const undoAdvice = `Have its undo take back all that it does, or declare rollback = "keep".`

// AfterRollback takes the outcome of planning once more, which must be as at first.
func (j Judge) AfterRollback(again *plan.Draft, err error) state.Problems {
	if err != nil {
		return j.failedPlan("an undo is incomplete: after the rollback, a plan fails: ", err)
	}
	if faults := j.otherWork(again); len(faults) > 0 {
		return faults
	}
	return j.otherObservations(again)
}

// otherWork finds the steps that are not planned as at first. What was kept may show in any diff, so then only the
// presence of work is a fault.
func (j Judge) otherWork(again *plan.Draft) state.Problems {
	outlooks := map[state.Place]plan.Outlook{}
	for _, item := range again.Items {
		outlooks[item.Place] = item.Outlook
	}
	was := plan.Expectations(j.First.Items)
	now := plan.Expectations(again.Items)
	var faults state.Problems
	for _, item := range sets.Filter(j.First.Items, j.hasOwnWork) {
		at := item.Place
		samePresence := item.Outlook == outlooks[at] || item.Outlook == plan.MayChange || outlooks[at] == plan.MayChange
		switch {
		case was[at].Equal(now[at]), len(j.Kept) > 0 && samePresence:
		case slices.ContainsFunc(j.Kept, func(kept state.Effect) bool { return kept.Place == at }):
		case len(faults) > 0 && item.Outlook == plan.MayChange:
			// Where an earlier step has lost its work, a later one only loses its doubt.
		default:
			const summary = "undo incomplete: after the rollback, this is not planned as it was at first"
			detail := "At first: " + was[at].Describe("nothing to do") + "Now: " + now[at].Describe("nothing to do")
			faults = append(faults, j.fault(at, summary, detail+undoAdvice))
		}
	}
	return faults
}

func (j Judge) otherObservations(again *plan.Draft) state.Problems {
	summary := "an undo is incomplete: "
	if len(j.Kept) > 0 {
		summary = "an undo is incomplete, unless this comes of what is kept: "
	}
	var faults state.Problems
	for _, changed := range plan.CompareReadSets(j.First.ReadSet, slices.DeleteFunc(again.ReadSet, j.isKeptFile)) {
		detail := changed.Detail + "Look for the step that changes this. " + undoAdvice +
			" If it changes by itself, mark the data as volatile."
		fault := j.fault(changed.Place, summary+changed.Subject+" has changed", detail)
		fault.Warning = len(j.Kept) > 0
		faults = append(faults, fault)
	}
	return faults
}

// isKeptFile reports whether a step that a rollback leaves has written the file. A plan may name that by a relative
// path.
func (j Judge) isKeptFile(seen plan.Observation) bool {
	isSeen := func(file string) bool { return strings.HasSuffix(file, "/"+strings.TrimPrefix(seen.Path, "/")) }
	return seen.Path != "" && slices.ContainsFunc(j.Kept, func(kept state.Effect) bool {
		step, _ := j.Applied.Step(kept.Place)
		return step.Via == seen.Host && slices.ContainsFunc(step.Files, isSeen)
	})
}

// hasOwnWork is false for a step whose work only follows from that of others.
func (j Judge) hasOwnWork(item plan.Item) bool {
	b := j.Program.Block(item.Block)
	return b != nil && b.Family == playbook.Step && !j.Program.OnlyForOthers(b) && len(b.RestartOn) == 0
}

func (j Judge) fault(at state.Place, summary, detail string) state.Problem {
	return j.Reporter.Problems(problem.At(at, state.Problems{{Summary: summary, Detail: detail}}))[0]
}

func (j Judge) failedPlan(prefix string, err error) state.Problems {
	problems := j.Reporter.Problems(err)
	for i := range problems {
		problems[i].Summary = prefix + problems[i].Summary
	}
	return problems
}
