package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
	"github.com/migrate/migrate/internal/shell"
)

func (a *app) statusCommand() *cobra.Command {
	var run engine.Reopening
	var format report.Format
	cmd := &cobra.Command{
		Use:   "status [RUN]",
		Short: "Show the status of a run, and the next command to type",
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.engine(false).Status(cmd.Context(), run)
			if err != nil {
				return err
			}
			a.nameInventory(status)
			return report.Status(a.stdout, format, status, a.sameJournal(run))
		},
	}
	readingFlags(cmd, &run)
	formatFlag(cmd, &format)
	return cmd
}

// readingFlags sets up a command that only reads a run's journal.
func readingFlags(cmd *cobra.Command, run *engine.Reopening) {
	runArgument(cmd, &run.Run)
	cmd.Flags().StringVarP(&run.Inventory, "inventory", "i", "",
		"read the journal from the hosts in this inventory `file`")
	lostFlag(cmd, &run.Lost)
}

// sameJournal is the flags that a suggested command needs to find the run where this one did.
func (a *app) sameJournal(run engine.Reopening) string {
	flags := lostFlags(run.Lost) + a.sameStateDir()
	if run.Inventory == "" {
		return flags
	}
	return " -i " + shell.Word(run.Inventory) + flags
}
