package report

import (
	"slices"

	"github.com/migrate/migrate/engine"
)

// NextStep is a command that the operator may type next.
type NextStep struct {
	Purpose string `json:"purpose"`
	Command string `json:"command"`
}

func nextSteps(status *engine.Status, flags string) []NextStep {
	steps := []NextStep{}
	for _, c := range choices(status) {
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

func choices(status *engine.Status) []choice {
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
