package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
)

// A suggester lists words for the shell, given the arguments so far. It has no way to report an error, so it then lists
// nothing.
type suggester func(args []string) []cobra.Completion

// complete teaches a command to suggest names, going by its usage line and its flags.
func (a *app) complete(cmd *cobra.Command) {
	checkpoints := a.runCheckpoints
	switch {
	case strings.Contains(cmd.Use, "PLAYBOOK"):
		cmd.ValidArgsFunction = firstArgument(a.playbookNames, cobra.ShellCompDirectiveDefault)
		checkpoints = a.playbookCheckpoints
	case strings.Contains(cmd.Use, "RUN"):
		cmd.ValidArgsFunction = firstArgument(a.runNames, cobra.ShellCompDirectiveNoFileComp)
	case strings.Contains(cmd.Use, "NAME"):
		cmd.ValidArgsFunction = firstArgument(a.topicNames, cobra.ShellCompDirectiveDefault)
	}
	for flag, suggest := range map[string]suggester{
		"until": checkpoints, "to": checkpoints, "from": a.playbookNames, "var": a.variableNames,
		"approve":    func(args []string) []cobra.Completion { return append(checkpoints(args), "all") },
		"group":      a.groupNames,
		"host":       func([]string) []cobra.Completion { return a.hostNames(cmd) },
		"on-failure": func([]string) []cobra.Completion { return []cobra.Completion{"rollback", "stop"} },
	} {
		directive := cobra.ShellCompDirectiveNoFileComp
		if flag == "var" || flag == "group" {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, args []string, typed string) (
			[]cobra.Completion, cobra.ShellCompDirective) {
			return startingWith(typed, suggest(args)), directive
		}) // fails for a flag that this command lacks
	}
}

func firstArgument(suggest suggester, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return startingWith(typed, suggest(nil)), directive
	}
}

// startingWith matters because a shell offers files only if it is given no words.
func startingWith(typed string, words []cobra.Completion) []cobra.Completion {
	return slices.DeleteFunc(words, func(word cobra.Completion) bool { return !strings.HasPrefix(word, typed) })
}

func (a *app) playbookNames([]string) (names []cobra.Completion) {
	all, _ := a.engine(false).List()
	for _, playbook := range all {
		names = append(names, cobra.CompletionWithDesc(playbook.Name, playbook.Description))
	}
	return names
}

func (a *app) topicNames([]string) (names []cobra.Completion) {
	topics, _ := a.engine(false).Topics()
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (a *app) runNames([]string) (names []cobra.Completion) {
	runs, _ := a.engine(false).Runs()
	for _, run := range runs {
		names = append(names, cobra.CompletionWithDesc(run.Run, run.Playbook+", "+string(run.State)))
	}
	return names
}

func (a *app) runCheckpoints(args []string) []cobra.Completion {
	checkpoints, _ := a.engine(false).Checkpoints(append(args, "")[0])
	return fieldNames(checkpoints, "")
}

func (a *app) playbookCheckpoints(args []string) []cobra.Completion {
	return fieldNames(a.playbookOf(args).Checkpoints, "")
}

func (a *app) variableNames(args []string) []cobra.Completion {
	return fieldNames(a.playbookOf(args).Inputs, "=")
}

func (a *app) groupNames(args []string) []cobra.Completion {
	return fieldNames(a.playbookOf(args).Groups, "=")
}

func (a *app) hostNames(cmd *cobra.Command) (names []cobra.Completion) {
	source, _ := cmd.Flags().GetString("inventory") // a command with --host has it
	e := a.engine(false)
	e.Vault = nil // which would ask for a password
	roster, err := e.Roster(source, nil)
	if err != nil {
		return nil
	}
	for _, host := range roster.Hosts {
		names = append(names, host.Name)
	}
	return names
}

func (a *app) playbookOf(args []string) engine.Topic {
	topics, _ := a.engine(false).Describe(append(args, ".")[0])
	return append(topics, engine.Topic{})[0]
}

func fieldNames(fields []engine.Field, suffix string) (names []cobra.Completion) {
	for _, field := range fields {
		names = append(names, cobra.CompletionWithDesc(field.Name+suffix, field.Description))
	}
	return names
}
