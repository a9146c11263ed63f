package main

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/playbooks"
	"github.com/migrate/migrate/steps"
)

const defaultStateDir = ".migrate"

// engine returns one that prints its plans and events. yes accepts a plan without asking.
func (a *app) engine(yes bool) *engine.Engine {
	if !a.streams() {
		a.console.FollowOnStderr()
	}
	return a.quietEngine(yes)
}

// quietEngine does not start the view of progress.
func (a *app) quietEngine(yes bool) *engine.Engine {
	home, _ := os.UserHomeDir() // without one, there is no ~/.ssh to look in
	return &engine.Engine{
		Kinds: steps.All(), Bundled: playbooks.All(), StateDir: a.stateDir, Operator: operator(),
		Home: home, AgentSocket: os.Getenv("SSH_AUTH_SOCK"), Stop: a.stop, Trace: a.verbose,
		OpenSSH: a.ssh == openSSH, Prompter: a.prompt.logins, Vault: a.newVault(), HostWait: a.engineHostWait(),
		AllowSudoLog: a.allowSudoLog, Reason: a.reason,
		Observe: func(event engine.Event) {
			a.showEvent(a.adviseOnAbsence(event))
			a.observe(event)
		},
		Review: func(plan *engine.Plan) error {
			if err := a.showPlan(plan, !yes); err != nil || a.dryRun || !plan.HasChanges() {
				return err
			}
			return a.consent(yes, "Go ahead?")
		},
		TakeOver: func(status *engine.Status) error {
			return a.consent(yes, fmt.Sprintf("Run %s of %s is on the hosts. %s last worked on it at %s, "+
				"and it is %s.\nTake it over, and shut that controller out?",
				status.Run, status.Playbook, status.Holder, status.Updated.UTC().Format(time.RFC3339),
				strings.Replace(string(status.State), string(engine.Interrupted), "running or interrupted", 1)))
		},
		Approve: func(question engine.Question) bool { return a.prompt.confirm(question.Text) },
	}
}

// consent is the answer to a question that --yes answers.
func (a *app) consent(yes bool, question string) error {
	switch {
	case yes:
		return nil
	case !a.prompt.terminal:
		return errors.New("nothing was changed, because there is no terminal to ask on. To accept this, add --yes")
	case !a.prompt.confirm(question):
		return errors.New("nothing was changed, because the answer was not yes")
	}
	return nil
}

func operator() string {
	name := os.Getenv("USER")
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	machine, _ := os.Hostname() // the user's name alone still helps
	return name + "@" + machine
}

// conclude reports a session, and sets the exit code from where it has left the run.
func (a *app) conclude(status *engine.Status, err error) error {
	if status == nil {
		return err
	}
	if err != nil {
		a.gap()
		a.showError(err)
	}
	a.showOutcome(status)
	switch {
	case status.State == engine.Paused:
		a.exit = exitPaused
	case status.State == engine.Reverted:
		a.exit = exitRolledBack
	case err != nil && status.State != engine.Done:
		a.exit = exitPartWay
	}
	return nil
}

// sameStateDir is the flags, if any, that a suggested command needs to find this run and its hosts.
func (a *app) sameStateDir() (flags string) {
	if a.stateDir != defaultStateDir {
		flags = " --state-dir " + shell.Word(a.stateDir)
	}
	if a.ssh == openSSH {
		flags += " --ssh openssh"
	}
	if a.allowSudoLog {
		flags += " --allow-sudo-log"
	}
	return flags + a.vault.flags()
}

// nameInventory puts the inventory that was given, if any, into the commands that restore snapshots. status may be nil.
func (a *app) nameInventory(status *engine.Status) {
	given, _ := a.cmd.Flags().GetString("inventory") // not every command has it
	if status == nil || given == "" {
		return
	}
	for i, snapshot := range status.Snapshots {
		status.Snapshots[i].Restore = strings.Replace(snapshot.Restore, "-i INVENTORY", "-i "+shell.Word(given), 1)
	}
}
