// Package playbooks holds the playbooks that come with migrate.
package playbooks

import (
	"embed"
	"io/fs"
	"path"
)

//go:embed */*.hcl modules/*/*.hcl
var bundled embed.FS

// All returns them, a folder each, for engine.Engine's Bundled. The folder "modules" holds what they share.
func All() fs.FS {
	return markedFS{bundled}
}

// markedFS tells the engine which playbooks come with migrate. The mark is on each main file, so it lasts when a
// program lays playbooks of its own over these.
type markedFS struct{ embed.FS }

func (m markedFS) Open(name string) (fs.File, error) {
	file, err := m.FS.Open(name)
	if err != nil || path.Base(name) != "main.hcl" {
		return file, err
	}
	return markedFile{file}, nil
}

type markedFile struct{ fs.File }

// UsesBuiltInKinds has the engine pass over a program's own kinds of the same names.
func (markedFile) UsesBuiltInKinds() {}
