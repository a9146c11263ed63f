package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) inventoryCommand() *cobra.Command {
	var in engine.Input
	var ping bool
	var format report.Format
	cmd := &cobra.Command{
		Use:   "inventory -i INVENTORY",
		Short: "Show how an inventory is read, and test the connections to its hosts",
		Args:  positional(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var roster *engine.Roster
			switch {
			case in.Inventory == "":
				err = usageError(cmd, errors.New("name the inventory with -i"))
			case ping:
				roster, err = a.engine(false).Ping(cmd.Context(), in.Inventory, in.Groups)
			default:
				roster, err = a.engine(false).Roster(in.Inventory, in.Groups)
			}
			if err != nil {
				return err
			}
			if slices.ContainsFunc(roster.Hosts, func(host engine.RosterHost) bool { return host.Ping.Failed() }) {
				a.exit = exitChanges
			}
			return report.Inventory(a.stdout, format, roster)
		},
	}
	inventoryFlags(cmd, &in)
	cmd.Flags().
		BoolVar(&ping, "ping", false, "test login, sudo and forwarding on each host, and exit with 2 if any fails")
	formatFlag(cmd, &format)
	return cmd
}
