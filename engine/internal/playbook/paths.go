package playbook

import (
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"
)

// Folder is where the relative paths of a module start on the controller: its own folder or, if that is gone, the one
// at the same place in this checkout. A bundled module has only paths of the operator's, so there it is workDir.
func (m *Module) Folder(workDir string) string {
	if !filepath.IsAbs(m.folder) {
		return workDir
	}
	if _, err := os.Stat(m.folder); err == nil || filepath.IsAbs(m.givenFolder) {
		return m.folder
	}
	return filepath.Join(workDir, m.givenFolder)
}

// paths is the value of path in a module.
func (e *Evaluator) paths(m *Module) cty.Value {
	root := m
	for root.parent != nil {
		root = root.parent
	}
	return cty.ObjectVal(map[string]cty.Value{
		"module": cty.StringVal(m.Folder(e.inputs.WorkDir)),
		"root":   cty.StringVal(root.Folder(e.inputs.WorkDir)),
		"cwd":    cty.StringVal(e.inputs.WorkDir),
	})
}

// fromFolder turns a path that was made with path.module back into one from the module's folder, so that the file
// moves with the playbook.
func (m *Module) fromFolder(name, workDir string) string {
	rest, err := filepath.Rel(m.Folder(workDir), name)
	if err != nil || !filepath.IsAbs(m.folder) || !filepath.IsLocal(rest) {
		return name
	}
	return "./" + rest
}
