package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) rollbackCommand() *cobra.Command {
	var run engine.Reopening
	var options engine.RollbackOptions
	var yes bool
	cmd := &cobra.Command{
		Use:   "rollback [RUN]",
		Short: "Undo a run, finished or not",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.DryRun = a.dryRun
			if a.format == report.Markdown && !a.dryRun {
				return usageError(cmd, errors.New("--format markdown is for --dry-run. "+
					"Afterwards, migrate report writes the run as Markdown"))
			}
			return a.conclude(a.conductor(yes).Rollback(cmd.Context(), run, options))
		},
	}
	reopeningFlags(cmd, &run)
	pendingFlag(cmd, &options.Approved)
	a.hostWaitFlag(cmd)
	a.reasonFlag(cmd)
	yesFlag(cmd, &yes)
	formatFlag(cmd, &a.format)
	cmd.Flags().StringVar(&options.To, "to", "",
		"roll back only to this `checkpoint`, or to an irreversible step given as step.NAME")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, "show what would be undone, without changing anything")
	cmd.Flags().BoolVar(&options.Force, "force", false,
		"continue even if someone else or a later run has made changes since; files are backed up first")
	return cmd
}
