package host

import (
	"slices"

	"github.com/migrate/migrate/engine/kind"
)

// Look is several observations for one round trip. It is a request by itself, or follows a change in the same one.
type Look struct {
	Guards []kind.Command // only read, and are run in turn
	Stamps []string       // paths
	Files  []string       // names, as for ReadFile
}

// IsEmpty reports whether it asks nothing.
func (l Look) IsEmpty() bool {
	return len(l.Guards)+len(l.Stamps)+len(l.Files) == 0
}

// WithFile returns a look that reads one more file.
func (l Look) WithFile(name string) Look {
	if name != "" && !slices.Contains(l.Files, name) {
		l.Files = append(slices.Clip(l.Files), name)
	}
	return l
}

// Seen is the answer to a [Look]. Any part of it may be missing, and must then be asked for by itself.
type Seen struct {
	Statuses []int // with which the first guards have ended
	Stamps   map[string]string
	Files    map[string]kind.File // by name, less those that are large or cannot be read
}
