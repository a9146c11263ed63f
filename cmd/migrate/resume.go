package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) resumeCommand() *cobra.Command {
	var run engine.Reopening
	var options engine.ApplyOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "resume [RUN]",
		Short: "Continue a run from where it stopped, or finish its rollback",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.conclude(a.conductor(yes).Resume(cmd.Context(), run, options))
		},
	}
	reopeningFlags(cmd, &run)
	applyFlags(cmd, &options)
	cmd.Flags().BoolVar(&options.Replan, "replan", false,
		"also make changes that are not in the run's saved plan, and redo finished steps that have changes again")
	cmd.Flags().BoolVar(&options.Forward, "forward", false,
		"cancel an unfinished rollback, and go forward again")
	a.hostWaitFlag(cmd)
	a.reasonFlag(cmd)
	yesFlag(cmd, &yes)
	formatFlag(cmd, &a.format, report.Text, report.JSON)
	return cmd
}
