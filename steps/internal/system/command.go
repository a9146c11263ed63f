package system

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/migrate/migrate/engine"
)

// Command is the step that runs the author's own commands.
type Command struct {
	DoneWhen Script            `arg:"done_when,required" doc:"Changes nothing, and exits with 0 if there is nothing to do."`
	Run      Script            `arg:"run,required" doc:"Does the work: a script, or a list of words."`
	Undo     Script            `arg:"undo" doc:"Takes it back. It must cope with work that is half done, or undone already."`
	Env      map[string]string `arg:"env" doc:"Variables for all three. Values stay text."`
	Disrupts bool              `arg:"disrupts" doc:"Marks an interruption of service."`

	next engine.Command
}

// A shell's exit codes for a command that it cannot start.
const notExecutable, notFound = 126, 127

var _ engine.Sketcher = (*Command)(nil)

// Sketch implements engine.Sketcher.
func (c *Command) Sketch() engine.Change { return engine.Change{Disrupts: c.Disrupts} }

// Plan implements engine.Step. A file on the host marks that run has started and
// is not undone. A done_when that fails may only be broken, so it cannot say that.
func (c *Command) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil || (req.Direction == engine.Rollback && c.Undo == "") {
		return engine.Change{}, err
	}
	env := maps.Collect(maps.All(c.Env))
	env["MIGRATE_MARK"] = path.Join(dir, req.ID+".started")
	_, notDone := req.Host.Query(ctx, c.DoneWhen.command(c.Env))
	if notDone != nil && !errors.As(notDone, new(*engine.ExitError)) {
		return engine.Change{}, fmt.Errorf("done_when: %w", notDone)
	}

	if req.Direction == engine.Forward {
		c.next = c.Run.command(env)
		c.next.Script = `true >"$MIGRATE_MARK" || exit; ` + c.next.Script
		change := c.describe("run", c.Run)
		if change.Pending = notDone != nil; change.Pending && req.Attempt != nil {
			change.Summary += fmt.Sprintf(" (done_when gave %v)", notDone)
		}
		if exit, ok := errors.AsType[*engine.ExitError](notDone); ok && (exit.Code == notExecutable || exit.Code == notFound) {
			change.Warnings = []string{fmt.Sprintf("done_when could not run (%v). Unless run mends that, the step will fail", exit)}
		}
		if c.Undo != "" {
			change.Reversal = c.describe("undo with", c.Undo).Summary
		}
		return change, nil
	}

	env["MIGRATE_UNDO"] = c.Undo.command(nil).Script
	c.next = engine.Command{Script: `(eval "$MIGRATE_UNDO"); status=$?; [ $status != 0 ] || rm -f "$MIGRATE_MARK"; exit $status`, Env: env, Tail: true}
	change := c.describe("undo with", c.Undo)
	if change.Pending = notDone == nil; change.Pending && req.Attempt != nil {
		change.Summary += " (done_when still holds)"
	}
	if !change.Pending && !req.Force {
		started, err := req.Host.Query(ctx, engine.Command{Script: `[ ! -e "$MIGRATE_MARK" ] || echo yes`, Env: env})
		change.Pending = started != ""
		return change, err
	}
	return change, nil
}

func (c *Command) describe(verb string, script Script) engine.Change {
	change := engine.Change{Summary: verb + ": " + strings.TrimSpace(string(script)), Disrupts: c.Disrupts}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		change.Diff = append(change.Diff, engine.Difference{Key: "$" + name, After: new(c.Env[name])})
	}
	return change
}

// Apply implements engine.Step.
func (c *Command) Apply(ctx context.Context, host *engine.Host, _ engine.Change) error {
	_, err := host.Run(ctx, c.next)
	return err
}

// Query is a read-only command of the author's.
type Query struct {
	Run Script            `arg:"run,required" doc:"A script, or a list of words. It must change nothing."`
	Env map[string]string `arg:"env" doc:"Its variables. Values stay text."`
}

// Check implements engine.Check.
func (q *Query) Check(ctx context.Context, req engine.Request) error {
	_, err := req.Host.Query(ctx, q.Run.command(q.Env))
	return err
}

// CommandData is the data that holds a command's output.
type CommandData struct {
	Query
	Stdout string `out:"stdout" doc:"Less its final newlines."`
}

// Read implements engine.Data. Like a shell's $(...), it drops final newlines.
func (c *CommandData) Read(ctx context.Context, req engine.Request) error {
	command := c.Run.command(c.Env)
	command.Tail = false
	output, err := req.Host.Query(ctx, command)
	if err == nil && !utf8.ValidString(output) {
		return errors.New("the command's output is not UTF-8 text. Pass it through base64, for example")
	}
	c.Stdout = strings.TrimRight(output, "\n")
	return err
}
