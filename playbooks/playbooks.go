// Package playbooks holds the playbooks that come with migrate.
package playbooks

import (
	"embed"
	"io/fs"
)

//go:embed */*.hcl modules/*/*.hcl
var bundled embed.FS

// All returns them, a folder each, for engine.Engine's Bundled. The folder "modules" holds what they share.
func All() fs.FS {
	return bundled
}
