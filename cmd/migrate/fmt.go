package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

func (a *app) fmtCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "fmt [PATH...]",
		Short: "Format playbooks and inventories in the standard style",
		Long: "Format HCL files in the standard style, and list the files that change. " +
			"A directory, by default the current one, means every .hcl file in or below it.",
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			files, err := hclFiles(paths)
			for _, file := range files {
				changes, err := formatFile(file, !check)
				if err != nil {
					a.showError(err)
				} else if changes {
					_, _ = fmt.Fprintln(a.stdout, report.Printable(file))
				}
				if err != nil || (changes && check) {
					a.exit = exitError
				}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "change nothing, and exit with 1 if a file would change")
	return cmd
}

// hclFiles passes over hidden files and folders, such as the state folder.
func hclFiles(paths []string) (files []string, err error) {
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, root)
			continue
		}
		err = errors.Join(err, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
			case err == nil && hidden && entry.IsDir():
				return fs.SkipDir
			case err == nil && !hidden && !entry.IsDir() && filepath.Ext(name) == ".hcl":
				files = append(files, filepath.Join(root, name))
			}
			return err
		}))
	}
	return files, err
}

const largestFormatted = 64 << 20

func formatFile(path string, write bool) (changes bool, err error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > largestFormatted || info.Mode()&fs.ModeDevice != 0) {
		return false, fmt.Errorf("%s is not a file within the limit of %d MiB. Check that it is the right one", path,
			largestFormatted>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	formatted, err := engine.Format(path, content)
	changes = err == nil && !bytes.Equal(formatted, content)
	if changes && write {
		err = replaceFile(path, formatted, fs.ModePerm)
	}
	return changes, err
}
