package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
	"github.com/migrate/migrate/internal/shell"
)

var errOnlyListed = errors.New("nothing is to be removed")

func (a *app) pruneCommand() *cobra.Command {
	var what engine.Pruning
	var format report.Format
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use:   "prune -i INVENTORY [RUN...]",
		Short: "Remove the backups and snapshots of finished runs from the hosts, after confirmation",
		RunE: func(cmd *cobra.Command, runs []string) error {
			if what.Inventory == "" {
				return usageError(cmd, errors.New("name the inventory with -i"))
			}
			what.Runs = runs
			flags := " -i " + shell.Word(what.Inventory) + a.sameStateDir()
			err := a.engine(yes).Prune(cmd.Context(), what, func(holdings []*engine.Holding) error {
				for _, holding := range holdings {
					a.nameInventory(holding.Status)
				}
				if err := report.Holdings(a.stdout, format, holdings, flags); err != nil {
					return err
				}
				if dryRun || !slices.ContainsFunc(holdings, func(h *engine.Holding) bool { return h.Needed == "" }) {
					return errOnlyListed
				}
				return a.consent(yes, "Remove them?")
			})
			if err == nil && format == report.Text {
				_, _ = fmt.Fprintln(a.stdout, "\nRemoved.") // the exit code says so too
			}
			if errors.Is(err, errOnlyListed) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&what.Inventory, "inventory", "i", "", "inventory `file`")
	lostFlag(cmd, &what.Lost)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be removed, without removing it")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	formatFlag(cmd, &format)
	return cmd
}
