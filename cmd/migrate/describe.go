package main

import (
	"github.com/spf13/cobra"

	"github.com/migrate/migrate/internal/report"
)

func (a *app) describeCommand() *cobra.Command {
	var format report.Format
	cmd := &cobra.Command{
		Use:   "describe [NAME]",
		Short: "Explain a playbook, kind or function, with an example",
		Long: `Explain a playbook, kind or function, with an example. With no name, list them all.
If several share a name, pick one with step.NAME, check.NAME, data.NAME or function.NAME.
To describe your own playbook, give its path.`,
		Args: positional(cobra.MaximumNArgs(1)),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				topics, err := a.engine(false).Topics()
				if err != nil {
					return err
				}
				return report.Index(a.stdout, format, topics)
			}
			topics, err := a.engine(false).Describe(args[0])
			if err != nil {
				return err
			}
			return report.Topics(a.stdout, format, topics)
		},
	}
	formatFlag(cmd, &format)
	return cmd
}
