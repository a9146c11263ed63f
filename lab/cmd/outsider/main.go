// Command outsider runs playbooks as any other module could: through the exported API alone, and with a kind of its
// own. Tests use it to kill or freeze a run at an exact event. It accepts every plan and approves every question.
//
//	outsider [FLAGS] apply PLAYBOOK -i INVENTORY
//	outsider [FLAGS] resume|rollback
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/playbooks"
	"github.com/migrate/migrate/steps"
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "outsider:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	var in engine.Input
	pflag.StringVarP(&in.Inventory, "inventory", "i", "", "`file` that lists the hosts")
	pflag.StringArrayVar(&in.Variables.Values, "var", nil, "set a variable, as `NAME=VALUE`")
	pflag.StringSliceVar(&in.Lost, "lost", nil, "go without this `host`")
	groups := pflag.StringToString("group", nil, "let a group stand for another, or for a host, as `NAME=SOURCE`")
	reload := pflag.Bool("reload", false, "have resume or rollback read the playbook and the variables again")
	hostWait := pflag.Duration("wait-for-host", engine.DefaultHostWait, "how much `time` a host gets to come back")
	stateDir := pflag.String("state-dir", ".migrate", "`folder` that holds the journals")
	forward := pflag.Bool("forward", false, "have resume turn a rollback round")
	killAt := pflag.String("kill-at", "", "die of SIGKILL at the first event whose line starts with these `words`")
	freezeAt := pflag.String("freeze-at", "",
		"stop as SIGSTOP does, until SIGCONT, at each event whose line starts with these `words`")
	freezeAfter := pflag.Int("freeze-after", 0,
		"likewise at the `n`th event that begins or ends a change, a host's turn or a phase")
	atIntent := pflag.Bool("at-intent", false, "have --freeze-after wait from there for an intent")
	pflag.Parse()
	thawed := make(chan os.Signal, 1)
	signal.Notify(thawed, syscall.SIGCONT)

	e := &engine.Engine{
		Kinds:    append(steps.All(), engine.Kind{Name: "symlink", Step: &symlink{}}),
		Bundled:  playbooks.All(),
		StateDir: *stateDir,
		Operator: "outsider",
		HostWait: *hostWait,
		Approve:  func(engine.Question) bool { return true },
		Observe: func(event engine.Event) {
			line := fmt.Sprintln(event.Type, event.Block, event.Host, event.Message)
			fmt.Print(line)
			if strings.HasPrefix(line, *killAt+" ") {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {} // the run must not get a step further
			}
			counts := slices.Contains([]engine.EventType{
				engine.EventIntent, engine.EventDone, engine.EventClose, engine.EventReach,
			}, event.Type)
			if counts && *atIntent && *freezeAfter == 1 {
				counts = event.Type == engine.EventIntent
			}
			if counts {
				*freezeAfter--
			}
			if strings.HasPrefix(line, *freezeAt+" ") || (counts && *freezeAfter == 0) {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
				<-thawed
			}
		},
	}

	var err error
	in.Playbook = pflag.Arg(1)
	in.Groups = engine.Groups{}
	for name, source := range *groups {
		in.Groups[name] = []string{source}
	}
	run := engine.Reopening{Inventory: in.Inventory, Lost: in.Lost, Reload: *reload, Variables: in.Variables}
	switch pflag.Arg(0) {
	case "apply":
		_, err = e.Apply(ctx, in, engine.ApplyOptions{})
	case "resume":
		_, err = e.Resume(ctx, run, engine.ApplyOptions{Forward: *forward})
	case "rollback":
		_, err = e.Rollback(ctx, run, engine.RollbackOptions{})
	default:
		err = errors.New("choose apply, resume or rollback")
	}
	return err
}
