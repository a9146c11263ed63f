package main

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/internal/report"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/playbooks"
)

//go:embed starter
var starter embed.FS

func (a *app) initCommand() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Create a new playbook",
		Long: "Write a small working playbook into a directory or, with --from, a copy of a bundled playbook. " +
			"No file is overwritten.",
		Args: positional(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := fs.Sub(starter, "starter")
			if cmd.Flags().Changed("from") {
				source, err = bundled(from)
			}
			if err == nil {
				err = copyPlaybook(source, args[0])
			}
			if err != nil {
				return err
			}
			dir := report.Printable(shell.Word(args[0]))
			_, err = fmt.Fprintf(a.stdout, "Wrote %s. Edit it, and then:\n\n    migrate validate %s\n"+
				"    migrate plan %[2]s -i INVENTORY\n    migrate rehearse %[2]s -i STAGING\n",
				report.Printable(filepath.Join(args[0], "main.hcl")), dir)
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "copy the bundled playbook with this `name`")
	return cmd
}

func bundled(name string) (fs.FS, error) {
	if _, err := fs.Stat(playbooks.All(), name+"/main.hcl"); err != nil {
		return nil, fmt.Errorf("no bundled playbook is named %q. To see their names: migrate list", name)
	}
	return fs.Sub(playbooks.All(), name)
}

func copyPlaybook(source fs.FS, dir string) error {
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if _, missing := os.Lstat(filepath.Join(dir, name)); err == nil && !entry.IsDir() && missing == nil {
			return errors.New(filepath.Join(dir, name) + " exists, so nothing was written. Choose another directory")
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.CopyFS(dir, source)
}
