package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) consoleCommand() *cobra.Command {
	var in engine.Input
	var host string
	cmd := &cobra.Command{
		Use:   "console [PLAYBOOK] -i INVENTORY",
		Short: "Evaluate expressions against an inventory, and a playbook's variables and data",
		Long: `Evaluate expressions against an inventory, and a playbook's variables, locals and data.

Reads expressions from the terminal or a pipe, and prints each value as HCL. Data is read from the hosts when a
value needs it. Nothing is changed, locked or stored. With a pipe, exits with 1 if an expression fails.`,
		Args: positional(cobra.MaximumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			in.Playbook = append(args, "")[0]
			if in.Inventory == "" {
				return usageError(cmd, errors.New("name the inventory with -i"))
			}
			e := a.quietEngine(false)
			e.Observe = func(event engine.Event) {
				report.Notice(a.stderr, event)
				a.observe(event)
			}
			console, err := e.Console(in, host)
			if err != nil {
				return err
			}
			defer console.Close()
			if len(console.Warnings) > 0 {
				a.showError(console.Warnings)
			}
			if a.prompt.terminal {
				_, _ = fmt.Fprintln(a.stderr, "Type an expression, or exit to leave.")
			}
			return a.evaluateAll(cmd.Context(), console)
		},
	}
	inventoryFlags(cmd, &in)
	lostFlag(cmd, &in.Lost)
	variableFlags(cmd, &in.Variables)
	cmd.Flags().StringVar(&host, "host", "", "evaluate host, and the locals that use it, for the host with this `name`")
	return cmd
}

// evaluateAll goes on after an expression that fails.
func (a *app) evaluateAll(ctx context.Context, console *engine.Console) error {
	input := expressionReader{readLine: a.prompt.lineReader(a.stderr)}
	for {
		expression, firstLine, err := input.next()
		switch {
		case errors.Is(err, io.EOF) || strings.TrimSpace(expression) == "exit":
			return nil
		case err != nil:
			return err
		}
		value, err := console.Evaluate(ctx, expression, firstLine)
		if err != nil {
			a.showError(err)
			if !a.prompt.terminal {
				a.exit = exitError
			}
		} else if _, err := fmt.Fprintln(a.stdout, report.Printable(value)); err != nil {
			return err
		}
	}
}

// expressionReader joins lines into expressions.
type expressionReader struct {
	readLine lineReader
	lines    int
}

// next also returns an expression that the input ends in the middle of, so that its error is shown.
func (r *expressionReader) next() (expression string, firstLine int, err error) {
	for {
		prompt := "> "
		if expression != "" {
			prompt = ". "
		}
		line, err := r.readLine(prompt)
		switch {
		case errors.Is(err, errLineDropped):
			expression = ""
			continue
		case errors.Is(err, io.EOF) && expression != "":
			return expression, firstLine, nil
		case err != nil:
			return "", 0, err
		}
		r.lines++
		if expression == "" && engine.IsBlank(line) {
			continue
		}
		if expression == "" {
			firstLine = r.lines
		}
		expression += line + "\n"
		if len(expression) > longestExpression {
			return "", 0, errExpressionTooLong
		}
		if !engine.Unfinished(expression) {
			return expression, firstLine, nil
		}
	}
}
