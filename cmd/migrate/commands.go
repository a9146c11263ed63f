package main

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.planCommand(),
		a.applyCommand(),
		a.resumeCommand(),
		a.rollbackCommand(),
		a.abandonCommand(),
		a.statusCommand(),
		a.runsCommand(),
		a.reportCommand(),
		a.doctorCommand(),
		a.inventoryCommand(),
		a.listCommand(),
		a.versionCommand(),
	}
}
