package ansible

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Delegate is the way out for an inventory that only Ansible can read.
const Delegate = "Let Ansible read it, with -i <(ansible-inventory -i INVENTORY --list)"

// RefuseVault returns an error if the whole of a file is encrypted.
func RefuseVault(file hcltext.File) hcl.Diagnostics {
	if !strings.HasPrefix(file.Text, "$ANSIBLE_VAULT;") {
		return nil
	}
	return hcltext.Error(document.Line(file.Name, 1), "Vaulted inventory", "This file is encrypted with Ansible Vault, and may hold connection settings. "+Delegate+" and its vault options.")
}

// Files lists the inventories in a folder, in the order in which Ansible reads them.
func Files(dir string) ([]string, error) {
	return walk(dir, func(name string, _ bool) bool {
		return !slices.Contains([]string{"group_vars", "host_vars", "vars_plugins"}, name) &&
			!slices.Contains([]string{".pyc", ".pyo", ".swp", ".bak", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"}, filepath.Ext(name))
	})
}

// walk follows links, and passes over hidden files and editors' backups.
func walk(dir string, wanted func(name string, isDir bool) bool) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") {
			continue
		}
		switch info, err := os.Stat(path); {
		case !wanted(name, err == nil && info.IsDir()):
		case err != nil:
			return nil, err
		case info.IsDir():
			below, err := walk(path, wanted)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case info.Mode().IsRegular():
			files = append(files, path)
		}
	}
	return files, nil
}

// varFolders reads group_vars and host_vars, each file once.
type varFolders struct {
	dir   string
	known map[string]Vars
	diags hcl.Diagnostics
}

func (f *varFolders) vars(folder, name string) Vars {
	if f.dir == "" || !filepath.IsLocal(name) {
		return nil
	}
	base := filepath.Join(f.dir, folder, name)
	if f.known[base] == nil {
		f.known[base] = Vars{}
		paths, err := varFiles(base)
		if err != nil {
			f.diags = append(f.diags, unreadable(base, err)...)
		}
		for _, path := range paths {
			vars, diags := readVars(path)
			maps.Copy(f.known[base], vars)
			f.diags = append(f.diags, diags...)
		}
	}
	return f.known[base]
}

// varFiles takes only the first of NAME, NAME.yml, NAME.yaml and NAME.json that exists.
func varFiles(base string) ([]string, error) {
	extensions := []string{"", ".yml", ".yaml", ".json"}
	for _, extension := range extensions {
		switch info, err := os.Stat(base + extension); {
		case os.IsPermission(err):
			return nil, err
		case err != nil:
		case info.IsDir():
			return walk(base+extension, func(name string, isDir bool) bool {
				return filepath.Ext(name) == "" || (!isDir && slices.Contains(extensions, filepath.Ext(name)))
			})
		default:
			return []string{base + extension}, nil
		}
	}
	return nil, nil
}

func readVars(path string) (Vars, hcl.Diagnostics) {
	content, err := hcltext.Pipes(nil).ReadFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	file := hcltext.NewFile(path, content)
	if diags := RefuseVault(file); diags != nil {
		return nil, diags
	}
	root, diags := document.Parse(file)
	if diags != nil {
		return nil, diags
	}
	return varsOf(root)
}

func unreadable(path string, err error) hcl.Diagnostics {
	return hcltext.Error(hcl.Range{Filename: path}, "Cannot read the inventory's variables", fmt.Sprintf("%v. Mend that, or move it out of the folder.", err))
}
