package playbook

import (
	"path"
	"path/filepath"
)

// kindIn returns what the name of a kind means in a module. A playbook that comes with migrate was written for the
// built-in kind, and any other for the program's own.
func (l *loader) kindIn(m *Module, kind Kind) Kind {
	if kind.Hides != nil && l.finder.usesBuiltInKinds(m.source) {
		return *kind.Hides
	}
	return kind
}

// usesBuiltInKinds looks for the mark of package playbooks, because a program may bundle playbooks of its own too.
func (f Finder) usesBuiltInKinds(source Source) bool {
	if f.Bundled == nil || filepath.IsAbs(source.Origin) {
		return false
	}
	file, err := f.Bundled.Open(path.Join(source.Origin, mainFile))
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it was not even read
	_, marked := file.(interface{ UsesBuiltInKinds() })
	return marked
}
