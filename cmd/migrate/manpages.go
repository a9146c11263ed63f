package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// manpagesCommand is for packagers.
func manpagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manpages DIR",
		Short:  "Write a man page for each command",
		Hidden: true,
		Args:   positional(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Source: "migrate"}, args[0])
		},
	}
}
