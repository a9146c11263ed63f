package playbook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

const (
	mainFile = "main.hcl"
	// modulesFolder holds, among the bundled playbooks, the modules that are no playbooks of their own.
	modulesFolder = "modules"
)

// Source is the text of one playbook.
type Source struct {
	Origin string         `json:"origin"` // an absolute path, or a bundled name
	Files  []hcltext.File `json:"files"`  // the main file first
	// Keys is only in the root's. It has those of each module with for_each, by its path, once they are known.
	Keys map[string][]string `json:"keys,omitempty"`
}

// folder is absolute, or among the bundled playbooks.
func (s Source) folder() string {
	if main := filepath.Base(s.Files[0].Name); filepath.IsAbs(s.Origin) && main == filepath.Base(s.Origin) {
		return filepath.Dir(s.Origin)
	}
	return s.Origin
}

// Sources holds the source of a playbook, under "", and of each module, under
// its dotted path. It is enough to load the playbook again.
type Sources map[string]Source

// Finder reads playbooks from disk and from a set of bundled ones.
type Finder struct {
	Bundled fs.FS // a folder for each playbook, and in "modules" one for each module; may be nil
}

// Names lists the bundled playbooks.
func (f Finder) Names() []string {
	return f.namesIn(".")
}

func (f Finder) namesIn(folder string) []string {
	if f.Bundled == nil {
		return nil
	}
	names, _ := fs.Glob(f.Bundled, path.Join(folder, "*", mainFile)) // fails only for a bad pattern
	for i, name := range names {
		names[i] = path.Base(path.Dir(name))
	}
	return names
}

// Find reads a file, a folder with main.hcl, or a bundled playbook, in that
// order of preference.
func (f Finder) Find(name string) (Source, error) {
	source, err := readPath(name)
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "/.") {
		return f.ReadBundled(name)
	}
	return source, err
}

// Again reads a playbook afresh from where it came.
func (f Finder) Again(source Source) (Source, error) {
	if filepath.IsAbs(source.Origin) {
		return readPath(source.Origin)
	}
	return f.ReadBundled(source.Origin)
}

// ReadBundled reads a bundled playbook.
func (f Finder) ReadBundled(name string) (Source, error) {
	if slices.Contains(f.namesIn(modulesFolder), name) {
		return Source{}, fmt.Errorf("%s is only a module. Name it as the source of a module block in a playbook", name)
	}
	return f.readAmong(name, ".")
}

// readAmong reads what is bundled under a name, from the first of the folders that has it.
func (f Finder) readAmong(name string, folders ...string) (Source, error) {
	var names []string
	for _, folder := range folders {
		names = append(names, f.namesIn(folder)...)
		if slices.Contains(names, name) {
			origin := path.Join(folder, name)
			files, err := readFolder(f.Bundled, origin, origin)
			return Source{Origin: origin, Files: files}, err
		}
	}
	return Source{}, fmt.Errorf("there is no playbook named %q.%s", name, hcltext.Suggest(name, names))
}

// module reads the source that a module block in caller names.
func (f Finder) module(name string, caller Source) (Source, error) {
	switch {
	case filepath.IsAbs(name):
		return readPath(name)
	case !strings.ContainsAny(name, "/."):
		return f.readAmong(name, ".", modulesFolder)
	case !filepath.IsAbs(caller.Origin):
		return Source{}, errors.New("a bundled playbook can use only bundled modules")
	}
	return readPath(filepath.Join(filepath.Dir(caller.Files[0].Name), name))
}

func readPath(name string) (Source, error) {
	origin, err := filepath.Abs(name)
	if err != nil {
		return Source{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the playbook: %w", err)
	}
	if info.IsDir() {
		files, err := readFolder(os.DirFS(name), ".", name)
		return Source{Origin: origin, Files: files}, err
	}
	content, err := hcltext.ReadFile(name)
	return Source{Origin: origin, Files: []hcltext.File{hcltext.NewFile(name, content)}}, err
}

func readFolder(fsys fs.FS, dir, shownAs string) ([]hcltext.File, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the playbook directory %s: %w", shownAs, err)
	}
	names := []string{mainFile}
	for _, entry := range entries {
		if name := entry.Name(); path.Ext(name) == ".hcl" && name != mainFile && name[0] != '.' && !entry.IsDir() {
			names = append(names, name)
		}
	}
	var files []hcltext.File
	for _, name := range names {
		var content []byte
		opened, err := fsys.Open(path.Join(dir, name))
		if err == nil {
			content, err = hcltext.Read(name, opened)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the playbook directory %s: %w", shownAs, err)
		}
		if file := hcltext.NewFile(filepath.Join(shownAs, name), content); name == mainFile || !isCompanion(file) {
			files = append(files, file)
		}
	}
	return files, nil
}

// isCompanion tells an inventory or a file of variables, which people keep beside a playbook.
func isCompanion(file hcltext.File) bool {
	body, _ := file.Parse() // Load reports what is wrong
	return body != nil && ((len(body.Blocks) == 0 && len(body.Attributes) > 0) ||
		slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == "host" }))
}
