package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) planCommand() *cobra.Command {
	var in engine.Input
	var planned *engine.Plan
	var out string
	var detailed bool
	var format report.Format
	cmd := &cobra.Command{
		Use:   "plan {PLAYBOOK -i INVENTORY | PLANFILE}",
		Short: "Show what apply would do, without changing anything",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			given := len(in.Groups) + len(in.Lost) + len(in.Variables.Files) + len(in.Variables.Values)
			if planned == nil {
				planned, err = a.engine(false).Plan(cmd.Context(), in)
			} else if in.Inventory != "" || given > 0 {
				err = usageError(cmd, errors.New("a saved plan is shown as it was made, "+
					"so leave out the inventory, --lost and the variables"))
			}
			if err == nil && out != "" {
				err = save(planned, out)
			}
			if err != nil {
				return err
			}
			if detailed && planned.HasChanges() {
				a.exit = exitChanges
			}
			return report.Plan(a.stdout, format, a.detail(), planned)
		},
	}
	inputFlags(cmd, &in, &planned)
	pendingFlag(cmd, &in.Approved)
	cmd.Flags().StringVar(&out, "out", "", "also save the plan in this `file`, for apply")
	formatFlag(cmd, &format)
	cmd.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there are changes")
	return cmd
}

func pendingFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringSliceVar(names, "approve", nil,
		"allow a restart to apply a pending change, by the `name` shown in the error")
}

// save replaces only an earlier plan, because a slip could name the playbook or the inventory.
func save(planned *engine.Plan, path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if _, err := plan.Read(path); err != nil {
			return fmt.Errorf("%s exists and is not a sound saved plan, so it was left alone. "+
				"Remove it, or give --out another name", path)
		}
	}
	content, err := planned.Encode()
	if err == nil {
		err = replaceFile(path, content, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the plan: %w", err)
	}
	return nil
}
