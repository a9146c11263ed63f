package report

import (
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/shell"
)

// NextStep is a command that the operator may type next.
type NextStep struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

func nextSteps(status *engine.Status, flags string) []NextStep {
	steps := []NextStep{}
	for _, c := range slices.Concat(choices(status), choicesOverHosts(status)) {
		command := "migrate " + c.verb + " " + status.Run + c.options + flags
		if c.verb == "resume" || c.verb == "rollback" {
			for _, name := range slices.Backward(status.Withheld) {
				command = "MIGRATE_VAR_" + name + "=... " + command
			}
		}
		steps = append(steps, NextStep{c.purpose, command})
	}
	return steps
}

type choice struct{ purpose, verb, options string }

// choicesOverHosts is for those that do not answer, or are lost.
func choicesOverHosts(status *engine.Status) []choice {
	var all []choice
	if len(status.Away) > 0 && status.Cause != engine.Fenced {
		purpose := "If " + hostList(status.Away) + " will not come back"
		lost := repeated(" --lost ", status.Away)
		for _, c := range choices(status) {
			all = append(all, choice{purpose + ", " + strings.ToLower(c.purpose), c.verb, c.options + lost})
		}
		if status.State == engine.Abandoned {
			all = append(all, choice{purpose, "abandon", lost})
		}
	}
	verb, over := map[engine.State]string{
		engine.Done: "resume", engine.RolledBack: "rollback", engine.Abandoned: "abandon",
	}[status.State]
	for _, host := range status.Fenced {
		if over && !status.Pruned {
			all = append(all, choice{"If " + host + " comes back", verb, " --found " + shell.Word(host)})
		}
	}
	return all
}

func repeated(flag string, values []string) (flags string) {
	for _, value := range values {
		flags += flag + shell.Word(value)
	}
	return flags
}

func choices(status *engine.Status) []choice {
	if status.Pruned {
		return nil
	}
	resume := choice{"To go on", "resume", ""}
	abandon := choice{"To give up", "abandon", ""}
	switch status.Cause {
	case engine.Fenced:
		return []choice{{"To see where it stands", "status", " -i INVENTORY"}}
	case engine.LeftSavedPlan, engine.LostWork:
		resume = choice{"To go on with a new plan", "resume", " --replan"}
	}
	all := []choice{resume, {"To undo", "rollback", prefixed(" --to ", status.PointOfNoReturn)}}
	switch status.State {
	case engine.Running, engine.RolledBack, engine.Abandoned, engine.Unreadable:
		return nil
	case engine.Done:
		all = all[1:]
	case engine.Paused:
		all[0].options = prefixed(" --approve ", question(status).Name)
	case engine.Reverted:
		all[0].purpose = "To try again"
		if len(status.Locked) == 0 {
			return all[:1]
		}
	case engine.Interrupted, engine.Stopped:
		all = append(all, abandon)
		if status.Direction == engine.Rollback {
			return []choice{{"To finish it", "resume", ""}, {"To turn round", "resume", " --forward"}, abandon}
		}
	}
	if status.Irreversible && status.PointOfNoReturn == "" {
		return slices.DeleteFunc(all, func(c choice) bool { return c.verb == "rollback" })
	}
	return all
}

func question(status *engine.Status) engine.Question {
	if status.Question == nil {
		return engine.Question{}
	}
	return *status.Question
}
