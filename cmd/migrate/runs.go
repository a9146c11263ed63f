package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/internal/report"
)

func (a *app) runsCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the runs in the state directory, oldest first",
		Args:  positional(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			runs, err := a.engine(false).Runs()
			if err != nil {
				return err
			}
			return report.Runs(a.stdout, format, runs, a.sameStateDir())
		},
	}
	formatFlag(cmd, &format)
	return cmd
}
