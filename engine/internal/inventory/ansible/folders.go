package ansible

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Directory is the files of an inventory directory.
type Directory struct {
	Files   []string // in the order in which Ansible reads them
	Ignored []string // by the configuration, or by Ansible's defaults
	// INIByDefault says that the configuration leaves it to Ansible's version whether files named *.ini are read.
	// They are among the Files.
	INIByDefault bool
}

// List applies the ignore rules to an inventory directory.
func (p *Project) List(dir string) (Directory, hcl.Diagnostics) {
	extensions := Spelled("", "ANSIBLE_INVENTORY_IGNORE",
		"inventory.ignore_extensions defaults.inventory_ignore_extensions")
	patterns := Spelled("", "ANSIBLE_INVENTORY_IGNORE_REGEX",
		"inventory.ignore_patterns defaults.inventory_ignore_patterns")
	rules := p.list(patterns)
	for _, extension := range p.list(extensions, ".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst",
		".orig", ".cfg", ".retry") {
		rules = append(rules, regexp.QuoteMeta(extension)+"$")
	}
	ignored, err := regexp.Compile(strings.Join(rules, "|"))
	if err != nil {
		s := p.Setting(patterns)
		return Directory{}, hcltext.Error(s.At, "Unsupported Ansible setting",
			fmt.Sprintf("%s cannot be used: %v. Write it without lookarounds and backreferences, or give -i one file.",
				s.Name, err))
	}
	listed := Directory{INIByDefault: !p.Setting(extensions).IsSet()}
	listed.Files, err = walk(dir, func(path string, _ bool) bool {
		name := filepath.Base(path)
		if slices.Contains([]string{"group_vars", "host_vars", "vars_plugins"}, name) {
			return false
		}
		if ignored.MatchString(name) {
			listed.Ignored = append(listed.Ignored, path)
			return false
		}
		return true
	})
	if err != nil {
		return listed, unreadable(dir, err)
	}
	return listed, nil
}

// walk follows links, and passes over hidden files.
func walk(dir string, wanted func(path string, isDir bool) bool) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case !wanted(path, err == nil && info.IsDir()):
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
	*Inventory
	dirs       []string // from the one that counts least
	extensions []string
	known      map[string]Vars
	diags      hcl.Diagnostics
}

func (inv *Inventory) varFolders(dir string) (*varFolders, hcl.Diagnostics) {
	f := &varFolders{
		Inventory:  inv,
		extensions: append([]string{""}, inv.project.yamlExtensions()...),
		known:      map[string]Vars{},
	}
	if dir == "" {
		return f, nil
	}
	dirs := []string{dir}
	if playbooks := inv.project.playbookDir(); !SameFile(dir, playbooks) {
		dirs = append(dirs, playbooks)
	}
	reads, diags := inv.project.readsVarFolders(dirs)
	if reads {
		f.dirs = dirs
	}
	return f, diags
}

// SameFile reports whether two paths lead to one file or directory.
func SameFile(a, b string) bool {
	one, err := os.Stat(a)
	other, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(one, other)
}

func (f *varFolders) ofGroups(groups []*group) (layers []Vars) {
	for _, dir := range f.dirs {
		for _, g := range groups {
			layers = append(layers, f.vars(filepath.Join(dir, "group_vars"), g.name))
		}
	}
	return layers
}

func (f *varFolders) ofHost(name string) (layers []Vars) {
	for _, dir := range f.dirs {
		layers = append(layers, f.vars(filepath.Join(dir, "host_vars"), name))
	}
	return layers
}

func (f *varFolders) vars(folder, name string) Vars {
	if !filepath.IsLocal(name) {
		return nil
	}
	base := filepath.Join(folder, name)
	if f.known[base] == nil {
		f.known[base] = Vars{}
		paths, err := f.files(base)
		if err != nil {
			f.diags = append(f.diags, unreadable(base, err)...)
		}
		for _, path := range paths {
			vars, diags := f.read(path)
			f.combine(f.known[base], vars)
			f.diags = append(f.diags, diags...)
		}
	}
	return f.known[base]
}

// files takes only the first of NAME, NAME.yml, NAME.yaml and NAME.json that exists.
func (f *varFolders) files(base string) ([]string, error) {
	for _, extension := range f.extensions {
		switch info, err := os.Stat(base + extension); {
		case os.IsPermission(err):
			return nil, err
		case err != nil:
		case info.IsDir():
			return walk(base+extension, func(path string, isDir bool) bool {
				named := filepath.Ext(path) == "" || (!isDir && slices.Contains(f.extensions, filepath.Ext(path)))
				return named && !strings.HasSuffix(path, "~")
			})
		default:
			return []string{base + extension}, nil
		}
	}
	return nil, nil
}

func (f *varFolders) read(path string) (Vars, hcl.Diagnostics) {
	content, err := hcltext.ReadFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	file, diags := f.project.Decrypt(hcltext.NewFile(path, content))
	if diags != nil {
		return nil, diags
	}
	root, diags := f.project.parse(file)
	if diags != nil {
		return nil, diags
	}
	return varsOf(root)
}

func unreadable(path string, err error) hcl.Diagnostics {
	return hcltext.Error(hcl.Range{Filename: path}, "Cannot read the inventory",
		fmt.Sprintf("%v. Fix that, or move it out of the directory.", err))
}
