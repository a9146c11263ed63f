package main

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/report"
	"github.com/migrate/migrate/internal/shell"
)

//go:embed migrate-doctor
var doctorPlaybook embed.FS

func (a *app) doctorCommand() *cobra.Command {
	in := engine.Input{Playbook: "migrate-doctor"}
	var format report.Format
	cmd := &cobra.Command{
		Use:   "doctor -i INVENTORY",
		Short: "Say what is wrong with an etcd or Kubernetes cluster and how to cure it, and change nothing",
		Args:  positional(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if in.Inventory == "" {
				return usageError(cmd, errors.New("name the inventory with -i. Doctor looks at its groups etcd, "+
					"control_plane, nodes, servers and agents, which --group maps to yours"))
			}
			e := a.engine(false)
			e.Bundled = doctorPlaybook
			in.Variables.Values = []string{"inventory=" + shell.Word(in.Inventory) + sameGroups(in.Groups)}
			plan, err := e.Plan(cmd.Context(), in)
			if err != nil {
				return err
			}
			var found diagnosis.Diagnosis
			if err := json.Unmarshal([]byte(plan.Outputs[0].Value), &found); err != nil {
				return fmt.Errorf("the diagnosis holds a secret, so it cannot be shown: %w", err)
			}
			if len(found.Examined)+len(found.Findings) == 0 {
				return errors.New("no host has etcd, kubeadm, RKE2 or K3s, so nothing was examined. " +
					"Check the inventory's groups, and that the login has sudo")
			}
			if found.HasFault() {
				a.exit = exitChanges
			}
			return report.Diagnosis(a.stdout, format, found)
		},
	}
	inventoryFlags(cmd, &in)
	formatFlag(cmd, &format)
	return cmd
}
