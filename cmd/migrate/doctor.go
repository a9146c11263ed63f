package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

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
		Short: "Diagnose an etcd or Kubernetes cluster and suggest fixes, without changing anything",
		Args:  positional(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if in.Inventory == "" {
				return usageError(cmd, errors.New("name the inventory with -i. Doctor looks at its groups etcd, "+
					"control_plane, nodes, servers and agents, which --group maps to yours"))
			}
			e := a.engine(false)
			e.Bundled = doctorPlaybook
			e.Pipes = map[string][]byte{} // it may plan twice
			in.Variables.Values = []string{"inventory=" + shell.Word(in.Inventory) + sameGroups(in.Groups)}
			in.Variables.Environment = slices.DeleteFunc(os.Environ(), func(pair string) bool {
				return !strings.HasPrefix(pair, "MIGRATE_VAR_etcd_")
			})
			found, err := a.diagnose(cmd.Context(), e, in)
			if err != nil {
				return err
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
	lostFlag(cmd, &in.Lost)
	formatFlag(cmd, &format)
	return cmd
}

// diagnose goes on without the hosts that do not answer, and has each as a finding.
func (a *app) diagnose(ctx context.Context, e *engine.Engine, in engine.Input) (diagnosis.Diagnosis, error) {
	var found diagnosis.Diagnosis
	silent := map[string]string{}
	observe := e.Observe
	e.Observe = func(event engine.Event) {
		switch event.Type {
		case engine.EventAway:
			silent[event.Host] = event.Message
		case engine.EventBack:
			delete(silent, event.Host)
		default:
			observe(event)
		}
	}
	plan, err := e.Plan(ctx, in)
	hosts := slices.Sorted(maps.Keys(silent))
	if err != nil {
		in.Lost = append(in.Lost, hosts...)
		in.Variables.Values = append(in.Variables.Values, "roll_call=false")
		var again error
		plan, again = e.Plan(ctx, in)
		if again == nil || len(hosts) == 0 {
			err = again
		}
	}
	if err != nil {
		return found, err
	}
	if err := json.Unmarshal([]byte(plan.Outputs[0].Value), &found); err != nil {
		return found, fmt.Errorf("the diagnosis holds a secret, so it cannot be shown: %w", err)
	}
	for i, host := range hosts {
		found.Findings = slices.Insert(found.Findings, i, diagnosis.Finding{
			Kind:     "unreachable-host",
			Host:     host,
			Evidence: silent[host],
			Cause: "It may only be rebooting, or cut off from this machine. " +
				"Make sure that it is gone for good before you run a command with" + lostFlags([]string{host}) + ".",
			Cure: "migrate doctor -i " + shell.Word(in.Inventory) + sameGroups(in.Groups) + lostFlags(in.Lost),
		})
	}
	flags := a.sameJournal(engine.Reopening{Inventory: in.Inventory, Lost: in.Lost})
	for i, f := range found.Findings {
		if run := plan.Held[f.Host]; run != "" && f.Kind == "pending-change" {
			found.Findings[i].Cause = "It may be an edit of run " + run + ", which then restarts it behind its gates."
			found.Findings[i].Cure = "migrate status " + shell.Word(run) + flags
			found.Findings[i].CureHost = ""
		}
	}
	found.Findings = append(found.Findings, unfinishedRuns(plan.Held, flags)...)
	return found, nil
}

// unfinishedRuns has a warning for each run that holds hosts.
func unfinishedRuns(holders map[string]string, flags string) (all []diagnosis.Finding) {
	held := map[string][]string{}
	for _, host := range slices.Sorted(maps.Keys(holders)) {
		held[holders[host]] = append(held[holders[host]], host)
	}
	for _, run := range slices.Sorted(maps.Keys(held)) {
		all = append(all, diagnosis.Finding{
			Kind:     "unfinished-run",
			Warning:  true,
			Host:     held[run][0],
			Evidence: "Run " + run + " holds " + strings.Join(held[run], ", ") + ".",
			Cause: "Start here. What else is found may be that run's work, and a fix may get in its way. " +
				"No other run can begin on those hosts until it has ended.",
			Cure: "migrate status " + shell.Word(run) + flags,
		})
	}
	return all
}
