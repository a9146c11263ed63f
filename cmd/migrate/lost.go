package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/shell"
)

func lostFlag(cmd *cobra.Command, hosts *[]string) {
	cmd.Flags().StringSliceVar(hosts, "lost", nil, "continue without this `host`, which you confirm is gone")
}

func foundFlag(cmd *cobra.Command, hosts *[]string) {
	cmd.Flags().StringSliceVar(hosts, "found", nil, "include this `host` again, after it was marked as lost")
}

func (a *app) hostWaitFlag(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&a.hostWait, "wait-for-host", engine.DefaultHostWait,
		"`time` to wait for a host that stops answering")
}

// engineHostWait is the flag as the engine takes it, for which zero is the default.
func (a *app) engineHostWait() time.Duration {
	if a.hostWait <= 0 {
		return -1
	}
	return a.hostWait
}

// adviseOnAbsence adds to the news that a host does not answer the command that goes on without it.
func (a *app) adviseOnAbsence(event engine.Event) engine.Event {
	if event.Type == engine.EventBack {
		a.away = slices.DeleteFunc(a.away, func(host string) bool { return host == event.Host })
	}
	if event.Type == engine.EventBegin {
		a.begun = true
	}
	if event.Type != engine.EventAway || a.cmd.Flags().Lookup("lost") == nil {
		return event
	}
	a.away = append(a.away, event.Host)
	command := a.sameCommand(event.Public)
	if a.begun {
		command = "migrate resume " + event.Run + a.sameStateDir()
	}
	how := ""
	if a.cmd.Flags().Lookup("wait-for-host") != nil && event.Run != "" {
		how = ", stop this and run"
	}
	event.Message += fmt.Sprintf("\nIf it is gone for good%s: %s%s", how, command, lostFlags(a.away))
	return event
}

func lostFlags(hosts []string) (flags string) {
	for _, host := range hosts {
		flags += " --lost " + shell.Word(host)
	}
	return flags
}

// sameCommand is the command line as it was given, with the values of only the public variables.
func (a *app) sameCommand(public []string) string {
	var variables []string
	if flag := a.cmd.Flags().Lookup("var"); flag != nil {
		variables = flag.Value.(pflag.SliceValue).GetSlice()
	}
	words := []string{"migrate"}
	for _, word := range a.args {
		assignment := strings.TrimPrefix(word, "--var=")
		name, value, _ := strings.Cut(assignment, "=")
		if slices.Contains(variables, assignment) && !slices.Contains(public, name) {
			word = strings.TrimSuffix(word, value) + "..."
		}
		words = append(words, shell.Word(word))
	}
	return strings.Join(words, " ")
}
