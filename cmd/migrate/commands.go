package main

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	all := []*cobra.Command{
		a.planCommand(),
		a.applyCommand(),
		a.resumeCommand(),
		a.rollbackCommand(),
		a.abandonCommand(),
		a.statusCommand(),
		a.runsCommand(),
		a.reportCommand(),
		a.pruneCommand(),
		a.doctorCommand(),
		a.inventoryCommand(),
		a.listCommand(),
		a.describeCommand(),
		a.initCommand(),
		a.validateCommand(),
		a.fmtCommand(),
		a.consoleCommand(),
		a.rehearseCommand(),
		a.versionCommand(),
	}
	for _, cmd := range all {
		a.complete(cmd)
	}
	return all
}
