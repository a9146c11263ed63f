package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

// Command is the step that runs the author's own commands.
type Command struct {
	DoneWhen Script `arg:"done_when,required" argv:"list" doc:"Read-only command that exits with 0 if there is nothing to do."`
	Run      Script `arg:"run,required" argv:"list" doc:"Command that makes the change: a script, or a list of arguments."`
	Undo     Script `arg:"undo" argv:"list" doc:"Command that reverts the change. It must make done_when fail, and cope with a change that is half done or already undone."`
	Invocation
	Disrupts bool `arg:"disrupts" doc:"Whether the change interrupts service."`
}

// CommandKind defines the step "command".
func CommandKind() kind.Kind {
	return kind.Kind{
		Name:  "command",
		Step:  &Command{},
		OneOf: [][]string{{"undo", "irreversible", "rollback"}},
		Summary: "Runs your own commands. `done_when` runs during the plan, before `run`, and after `run` until it " +
			"passes.",
		Example: `step "command" "register" {
  hosts     = group.app
  env       = { NODE = host.name }
  done_when = "registry has \"$NODE\""
  run       = "registry add \"$NODE\""
  undo      = "registry remove \"$NODE\""
}
`,
	}
}

// A shell's exit codes for a script that it cannot parse, which programs use too, and a command that it cannot start.
const misuse, notExecutable, notFound = 2, 126, 127

var (
	_ kind.PartialPlanner = (*Command)(nil)
	_ kind.Guarded        = (*Command)(nil)
)

// Guard implements kind.Guarded.
func (c *Command) Guard() kind.Command { return c.command(c.DoneWhen) }

// PartialPlan implements kind.PartialPlanner.
func (c *Command) PartialPlan() kind.Change { return kind.Change{Disrupts: c.Disrupts} }

// A file on the host marks that run has started and is not undone. Neither the journal nor done_when can say that: an
// intent may come to nothing, and done_when may be broken, or hold through someone else's work.
// If done_when outlasts the undo, the mark stays under another name.
const (
	runScript = `
(eval "$migrate_done_when") >/dev/null 2>&1 </dev/null
[ $? != 0 ] || exec printf ` + needless + `
true >"$MIGRATE_MARK" && sync "$MIGRATE_MARK" "${MIGRATE_MARK%/*}" || exit
`
	undoScript = `
(eval "$MIGRATE_UNDO"); status=$?
[ $status = 0 ] || exit $status
(eval "$migrate_done_when") >/dev/null 2>&1; status=$?
rm -f "$MIGRATE_MARK" "$MIGRATE_MARK.undone"
[ $status != 0 ] || true >"$MIGRATE_MARK.undone"`
	lookForMark = `if [ -e "$MIGRATE_MARK" ]; then printf started; elif [ -e "$MIGRATE_MARK.undone" ]; ` +
		`then printf undone; fi`
)

// needless is what runScript prints if someone else has done the work since the Plan.
const needless = "migrate:needless"

// undoGrace is for an undo that only sets something off, as kill does.
const undoGrace = 3 * time.Second

// Plan implements kind.Step.
func (c *Command) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return kind.Change{}, err
	}
	env := maps.Collect(maps.All(c.Env))
	env["MIGRATE_MARK"] = path.Join(dir, req.ID+".started")
	mark := func() (string, error) { return req.Host.Query(ctx, kind.Command{Script: lookForMark, Env: env}) }

	if req.Direction == kind.Rollback {
		found, err := mark()
		if err != nil {
			return kind.Change{}, err
		}
		return c.planUndo(ctx, req, env, found)
	}
	notDone, err := c.ask(ctx, req)
	if err != nil {
		return kind.Change{}, err
	}
	if notDone != nil && notDone.Code == misuse && req.Attempt == nil {
		if err := c.parseDoneWhen(ctx, req.Host); err != nil {
			return kind.Change{}, err
		}
	}
	change := c.planRun(req, env, notDone)
	if req.Phase == kind.Begun && !change.Pending && !succeeded(req) {
		found, err := mark()
		change.Void = found == ""
		return change, err
	}
	return change, nil
}

// ask runs done_when, and returns its failure, if any.
func (c *Command) ask(ctx context.Context, req kind.Request) (*kind.ExitError, error) {
	_, err := req.Host.Query(ctx, c.Guard())
	if exit, ok := errors.AsType[*kind.ExitError](err); ok {
		exit.Stdout = "" // which may be private, and would be journalled
		return exit, nil
	}
	if err != nil {
		return nil, fmt.Errorf("done_when: %w", err)
	}
	return nil, nil
}

// parseDoneWhen refuses one that could never hold.
func (c *Command) parseDoneWhen(ctx context.Context, host kind.Reader) error {
	_, err := host.Query(ctx, kind.Command{Script: "/bin/sh -n", Stdin: []byte(c.DoneWhen), Tidy: true})
	if exit, ok := errors.AsType[*kind.ExitError](err); ok {
		return kind.Permanent(fmt.Errorf("the host's shell cannot parse done_when, so correct that: %s",
			strings.TrimSpace(exit.Stderr)))
	}
	return err
}

func (c *Command) planRun(req kind.Request, env map[string]string, notDone *kind.ExitError) kind.Change {
	run := c.run(c.Run)
	run.Env = env
	run.Script = c.setDoneWhen() + runScript + run.Script
	change := c.describe("run", c.Run)
	change.Work = []kind.Operation{run}
	change.Pending = notDone != nil
	if change.Pending && req.Attempt != nil {
		change.Summary += fmt.Sprintf(" (done_when gave %v)", notDone)
	}
	if notDone != nil && (notDone.Code == notExecutable || notDone.Code == notFound) {
		change.Warnings = []string{
			fmt.Sprintf("done_when could not run (%v). Unless run fixes that, the step will fail", notDone),
		}
	}
	if c.Undo != "" {
		change.Reversal = c.describe("undo with", c.Undo).Summary
	}
	return change
}

// planUndo asks done_when only where the mark does not tell, because one that hangs must not hold up a rollback.
func (c *Command) planUndo(
	ctx context.Context, req kind.Request, env map[string]string, mark string,
) (kind.Change, error) {
	switch {
	case c.Undo == "" && mark == "":
		return kind.Change{}, nil
	case c.Undo == "":
		return kind.Change{Leaves: "whatever this did before it failed: " + req.Prior.Summary}, nil
	}
	env["MIGRATE_UNDO"] = c.command(c.Undo).Script
	change := c.describe("undo with", c.Undo)
	change.Work = []kind.Operation{kind.Command{Script: c.setDoneWhen() + undoScript, Env: env, Tail: true}}
	change.Pending = mark == "started"
	neverStarted := mark == "" && req.Phase == kind.Begun && req.Attempt == nil
	if change.Pending || neverStarted {
		return change, nil
	}
	notDone, err := c.ask(ctx, req)
	switch {
	case err != nil, notDone != nil:
	case mark == "undone":
		change.Pending = true
		change.Summary += " (done_when still holds)"
		if succeeded(req) && time.Since(req.Outcome.Ended) > undoGrace {
			change.Stuck = "the undo has ended, and done_when still holds. The undo must make done_when false. " +
				"Fix it, and then: migrate rollback --reload"
		}
	case req.Attempt != nil:
		change.Leaves = "what makes done_when hold again since this was undone: " + req.Prior.Summary
	case req.Host.Name() == "local" && req.Phase != kind.Begun:
		change.Pending = true // it was seen to be done, and its mark is on the controller that has been taken over
	}
	return change, err
}

// succeeded reports whether this process has taken run or undo to its end, and did not find it needless.
func succeeded(req kind.Request) bool {
	return req.Outcome != nil && req.Outcome.Output != needless
}

// setDoneWhen hands that to runScript and undoScript.
func (c *Command) setDoneWhen() string {
	return "migrate_done_when=" + shell.Quote(c.Guard().Script)
}

func (c *Command) describe(verb string, script Script) kind.Change {
	change := kind.Change{Summary: verb + ": " + strings.TrimSpace(string(script)), Disrupts: c.Disrupts}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		change.Diff = append(change.Diff, kind.Difference{Key: "$" + name, After: new(c.Env[name])})
	}
	change.Diff = append(change.Diff, c.differences()...)
	return change
}

// Query is a read-only command of the author's.
type Query struct {
	Run Script `arg:"run,required" argv:"list" doc:"Read-only command: a script, or a list of arguments. It must change nothing."`
	Invocation
}

// QueryKind defines the check "command".
func QueryKind() kind.Kind {
	return kind.Kind{
		Name:    "command",
		Check:   &Query{},
		Summary: "Passes when a read-only command exits with 0.",
		Example: `check "command" "healthy" {
  hosts = group.app
  run   = "appctl status"
}
`,
	}
}

var _ kind.Scripted = (*Query)(nil)

// ScriptArgument implements kind.Scripted.
func (*Query) ScriptArgument() string { return "run" }

// Check implements kind.Check.
func (q *Query) Check(ctx context.Context, req kind.Request) error {
	_, err := req.Host.Query(ctx, q.run(q.Run))
	return err
}

// CommandData is the data that holds a command's output.
type CommandData struct {
	Query
	Stdout string `out:"stdout" doc:"Standard output of the command, without trailing newlines."`
}

// CommandDataKind defines the data "command".
func CommandDataKind() kind.Kind {
	return kind.Kind{
		Name:    "command",
		Data:    &CommandData{},
		Summary: "Reads the output of a read-only command.",
		Example: `data "command" "version" {
  hosts = group.app
  run   = ["appctl", "--version"]
}
`,
	}
}

var _ kind.Scripted = (*CommandData)(nil)

// Private implements kind.PrivateData, because nothing tells where a command has its output from.
func (*CommandData) Private() bool { return true }

// Read implements kind.Data. Like a shell's $(...), it drops final newlines.
func (c *CommandData) Read(ctx context.Context, req kind.Request) error {
	command := c.run(c.Run)
	command.Tail = false
	output, err := req.Host.Query(ctx, command)
	if err == nil && !utf8.ValidString(output) {
		return errors.New("the command's output is not UTF-8 text. Pass it through base64, for example")
	}
	c.Stdout = strings.TrimRight(output, "\n")
	return err
}
