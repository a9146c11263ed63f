package main

import (
	"fmt"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/progress"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) streams() bool { return a.format == report.JSON && !a.dryRun }

func (a *app) stream() progress.Stream { return progress.Stream{To: a.stdout} }

// conductor is the engine for an apply, resume or rollback, whose progress is its output.
func (a *app) conductor(yes bool) *engine.Engine {
	if !a.dryRun && !a.streams() {
		a.console.FollowOnStdout()
	}
	return a.engine(yes)
}

// showPlan fails only if the plan is the point of the command, or someone is to be asked about it.
func (a *app) showPlan(plan *engine.Plan, asking bool) error {
	if a.dryRun {
		return report.Plan(a.stdout, a.format, a.detail(), plan)
	}
	a.console.Expect(plan)
	reader := a.stdout
	if a.streams() {
		a.stream().Plan(plan)
		if !asking || !a.prompt.terminal {
			return nil
		}
		reader = a.stderr
	}
	if err := report.Plan(reader, report.Text, a.detail(), plan); asking {
		return err
	}
	if plan.HasChanges() {
		_, _ = fmt.Fprintln(reader)
	}
	return nil
}

func (a *app) showEvent(event engine.Event) {
	if a.streams() {
		a.stream().Event(event)
	} else {
		a.console.Event(event)
	}
}

// gap sets what follows apart from the lines of a run.
func (a *app) gap() {
	if !a.streams() {
		_, _ = fmt.Fprintln(a.stdout)
	}
}

func (a *app) showError(err error) {
	report.Error(a.stderr, a.detail(), err)
	if a.streams() {
		a.stream().Error(err)
	}
}

func (a *app) showOutcome(status *engine.Status) {
	a.nameInventory(status)
	a.status = status
	switch {
	case a.dryRun && a.format != report.Text:
		report.Outcome(a.stderr, status, a.sameStateDir())
	case !a.streams():
		report.Outcome(a.stdout, status, a.sameStateDir())
	}
}

func (a *app) showExit() {
	if !a.streams() {
		return
	}
	var status *report.StatusValue
	if a.status != nil {
		status = new(report.StatusJSON(a.status, a.sameStateDir()))
	}
	a.stream().Exit(a.exit, status)
}
