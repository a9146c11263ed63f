package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) applyCommand() *cobra.Command {
	var in engine.Input
	var options engine.ApplyOptions
	var saved *engine.Plan
	var digest string
	var yes bool
	cmd := &cobra.Command{
		Use:   "apply {PLAYBOOK -i INVENTORY | PLANFILE}",
		Short: "Show the plan, ask for confirmation, and run it",
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case saved != nil:
				plan := engine.PlanInput{
					Plan:      saved,
					Digest:    digest,
					Variables: in.Variables,
					Inventory: in.Inventory,
					Groups:    in.Groups,
					Lost:      in.Lost,
				}
				return a.conclude(a.conductor(yes).ApplyPlan(cmd.Context(), plan, options))
			case cmd.Flags().Changed("digest"):
				return usageError(cmd, errors.New("--digest names a saved plan, and "+in.Playbook+" is not one"))
			}
			return a.conclude(a.conductor(yes).Apply(cmd.Context(), in, options))
		},
	}
	inputFlags(cmd, &in, &saved)
	cmd.Flags().Func("digest", "refuse a saved plan that does not have this `digest`", func(given string) error {
		digest = strings.TrimSpace(given)
		if digest == "" {
			return errors.New("it is empty, which would let any plan through")
		}
		return nil
	})
	applyFlags(cmd, &options)
	a.hostWaitFlag(cmd)
	a.reasonFlag(cmd)
	yesFlag(cmd, &yes)
	formatFlag(cmd, &a.format, report.Text, report.JSON)
	return cmd
}
