package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var run engine.Reopening
	var format report.Format
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write the record of a run, for the change ticket",
		RunE: func(cmd *cobra.Command, _ []string) error {
			record, err := a.engine(false).Report(cmd.Context(), run)
			if err != nil {
				return err
			}
			a.nameInventory(record.Status)
			return report.Record(a.stdout, format, record, a.sameJournal(run))
		},
	}
	readingFlags(cmd, &run)
	formatFlag(cmd, &format)
	return cmd
}
