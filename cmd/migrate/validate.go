package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) validateCommand() *cobra.Command {
	var in engine.Input
	var format report.Format
	var strict bool
	cmd := &cobra.Command{
		Use:   "validate [PLAYBOOK]",
		Short: "Check a playbook for errors, without contacting any host",
		Long: `Check a playbook, by default the current directory, for errors. No host is contacted.
Also checks the playbook against the inventory and variables, if given. Exits with 1 if there is an error.`,
		Args: positional(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			in.Playbook = append(args, ".")[0]
			found, err := a.engine(false).Validate(in)
			if err != nil {
				found = engine.Problems{{Summary: err.Error()}}
			}
			if slices.ContainsFunc(found, func(p engine.Problem) bool { return strict || !p.Warning }) {
				a.exit = exitError
			}
			return report.Validation(a.stdout, format, in.Playbook, found, a.exit == exitOK)
		},
	}
	inventoryFlags(cmd, &in)
	variableFlags(cmd, &in.Variables)
	formatFlag(cmd, &format)
	cmd.Flags().BoolVar(&strict, "strict", false, "treat warnings as errors")
	return cmd
}
