package main

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/shell"
)

func variableFlags(cmd *cobra.Command, variables *engine.Variables) {
	variables.Environment = os.Environ()
	cmd.Flags().StringArrayVar(&variables.Values, "var", nil, "set a variable, as `NAME=VALUE`")
	cmd.Flags().StringArrayVar(&variables.Files, "var-file", nil, "set variables from an HCL or JSON `file`")
}

func inventoryFlags(cmd *cobra.Command, in *engine.Input) {
	cmd.Flags().StringVarP(&in.Inventory, "inventory", "i", "",
		"inventory `file` (native, Ansible or RKE), or a comma-separated list of hosts")
	groupFlag(cmd, &in.Groups)
}

func groupFlag(cmd *cobra.Command, groups *engine.Groups) {
	cmd.Flags().Func("group", "map a playbook's group to your own groups or hosts, as `NAME=GROUP,...`",
		func(pair string) error {
			name, list, _ := strings.Cut(pair, "=")
			sources := strings.Split(list, ",")
			for i := range sources {
				sources[i] = strings.TrimSpace(sources[i])
			}
			name = strings.TrimSpace(name)
			if name == "" || slices.Contains(sources, "") || strings.Contains(list, "=") {
				return errors.New("write the playbook's group and then yours, " +
					"as etcd=masters or nodes=masters,workers. " +
					"Repeat the flag for another")
			}
			if *groups == nil {
				*groups = engine.Groups{}
			}
			(*groups)[name] = append((*groups)[name], sources...)
			return nil
		})
}

// sameGroups is the flags, if any, that a suggested command needs to see the same groups.
func sameGroups(groups engine.Groups) (flags string) {
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for _, source := range groups[name] {
			flags += " --group " + shell.Word(name) + "=" + shell.Word(source)
		}
	}
	return flags
}

// inputFlags sets up a command that takes a playbook, or a saved plan in its place.
func inputFlags(cmd *cobra.Command, in *engine.Input, saved **engine.Plan) {
	inventoryFlags(cmd, in)
	lostFlag(cmd, &in.Lost)
	variableFlags(cmd, &in.Variables)
	cmd.Args = positional(func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("name one playbook (a file, a directory with main.hcl, " +
				"or one from migrate list) or one saved plan")
		}
		in.Playbook = args[0]
		return nil
	})
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		*saved, err = plan.Read(in.Playbook)
		switch {
		case !errors.Is(err, plan.ErrNoFile):
			return err
		case in.Inventory == "":
			return usageError(cmd,
				errors.New(in.Playbook+" is not a saved plan. If it is a playbook, name the inventory with -i"))
		}
		return nil
	}
}

// runArgument sets up a command that takes a run, or means the latest.
func runArgument(cmd *cobra.Command, run *string) {
	cmd.Args = positional(func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return errors.New("name at most one run")
		}
		if len(args) == 1 {
			*run = args[0]
		}
		return nil
	})
}

// reopeningFlags sets up a command that takes a run further.
func reopeningFlags(cmd *cobra.Command, run *engine.Reopening) {
	runArgument(cmd, &run.Run)
	cmd.Flags().StringVarP(&run.Inventory, "inventory", "i", "", "inventory `file`: "+
		"for new connection details, or to take over a run that is not in the state directory")
	groupFlag(cmd, &run.Groups)
	lostFlag(cmd, &run.Lost)
	foundFlag(cmd, &run.Found)
	cmd.Flags().BoolVar(&run.Reload, "reload", false,
		"load a fixed playbook, new variable values, and the hosts' vars from -i")
	variableFlags(cmd, &run.Variables)
}

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "accept the plan without asking")
}

func applyFlags(cmd *cobra.Command, options *engine.ApplyOptions) {
	cmd.Flags().StringSliceVar(&options.Approved, "approve", nil,
		"approve a checkpoint, irreversible step or pending change by `name`; \"all\" excludes pending changes")
	cmd.Flags().StringVar(&options.Until, "until", "", "stop at this `checkpoint`")
	cmd.Flags().Var((*onFailure)(&options.StopOnFailure), "on-failure",
		"what to do on a failure: rollback (to the last checkpoint) or stop")
}

type onFailure bool

func (f *onFailure) Type() string { return "action" }

func (f *onFailure) String() string {
	if *f {
		return "stop"
	}
	return "rollback"
}

func (f *onFailure) Set(word string) error {
	*f = word == "stop"
	if word != f.String() {
		return errors.New("choose rollback or stop")
	}
	return nil
}

func (a *app) reasonFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.reason, "reason", "",
		"`text` to record in the journal and the report, such as a ticket number")
}
