package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) abandonCommand() *cobra.Command {
	var run engine.Reopening
	var yes bool
	cmd := &cobra.Command{
		Use:   "abandon [RUN]",
		Short: "Give up a run without undoing it, and unlock its hosts",
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.engine(yes).Abandon(cmd.Context(), run, func(status *engine.Status) error {
				report.Unfinished(a.stdout, status)
				return a.consent(yes, "Abandon it?")
			})
			if err == nil { // however the run had ended before
				a.showOutcome(status)
				return nil
			}
			return a.conclude(status, err)
		},
	}
	runArgument(cmd, &run.Run)
	cmd.Flags().StringVarP(&run.Inventory, "inventory", "i", "",
		"inventory `file`, if the hosts' connection details have changed or the run's journal is lost")
	lostFlag(cmd, &run.Lost)
	foundFlag(cmd, &run.Found)
	a.reasonFlag(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return cmd
}
