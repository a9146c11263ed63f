package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) rehearseCommand() *cobra.Command {
	var in engine.Input
	var approved []string
	var yes bool
	cmd := &cobra.Command{
		Use:   "rehearse PLAYBOOK -i INVENTORY",
		Short: "Test a playbook and its rollback by running them on a staging cluster",
		Long: `Test a playbook and its rollback by running them on a staging cluster.

Applies the playbook, checks that a new plan is empty, rolls back, and checks that the plan matches the first
one, except for changes that are declared as kept. Stops before anything irreversible, even with --approve.
Exits with 2 if it finds a fault.`,
		Args: positional(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Playbook = args[0]
			if in.Inventory == "" {
				return usageError(cmd, errors.New("name the inventory with -i"))
			}
			e := a.conductor(true)
			e.Review = func(plan *engine.Plan) error {
				if plan.Direction == engine.Rollback {
					a.gap()
					return a.showPlan(plan, false)
				}
				if err := a.showPlan(plan, !yes); err != nil {
					return err
				}
				return a.consent(yes,
					"A rehearsal makes these changes for real, and then undoes them. Are these hosts for staging?")
			}
			rehearsal, err := e.Rehearse(cmd.Context(), in, approved)
			if rehearsal == nil {
				return err
			}
			err = a.conclude(rehearsal.Status, err)
			report.Rehearsal(a.stdout, rehearsal)
			if a.exit == exitOK && rehearsal.Failed() {
				a.exit = exitChanges
			}
			return err
		},
	}
	inventoryFlags(cmd, &in)
	variableFlags(cmd, &in.Variables)
	yesFlag(cmd, &yes)
	cmd.Flags().StringSliceVar(&approved, "approve", nil,
		"approve a checkpoint, manual step or pending change by `name`; \"all\" excludes pending changes")
	return cmd
}
