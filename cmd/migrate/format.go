package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/internal/report"
)

// formatFlag adds --format, which takes the allowed formats, or any if none is named. The default is text.
func formatFlag(cmd *cobra.Command, format *report.Format, allowed ...report.Format) {
	if len(allowed) == 0 {
		allowed = []report.Format{report.Text, report.Markdown, report.JSON}
	}
	*format = report.Text
	choice := formatChoice{format: format}
	for _, one := range allowed {
		choice.names = append(choice.names, string(one))
	}
	cmd.Flags().Var(choice, "format", "write "+choice.choices())
	// the flag exists
	_ = cmd.RegisterFlagCompletionFunc("format",
		cobra.FixedCompletions(choice.names, cobra.ShellCompDirectiveNoFileComp))
}

type formatChoice struct {
	format *report.Format
	names  []string
}

func (c formatChoice) Type() string   { return "format" }
func (c formatChoice) String() string { return string(*c.format) }

func (c formatChoice) Set(name string) error {
	if !slices.Contains(c.names, name) {
		return errors.New("choose " + c.choices())
	}
	*c.format = report.Format(name)
	return nil
}

func (c formatChoice) choices() string {
	last := len(c.names) - 1
	return strings.TrimPrefix(strings.Join(c.names[:last], ", ")+" or "+c.names[last], " or ")
}
