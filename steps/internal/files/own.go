package files

import (
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/undo"
)

// AsTheRunLeftIt reports whether the run has written a file, and that is as the run found it or made it. req.Own must be set.
func AsTheRunLeftIt(req engine.Request, file engine.File) bool {
	return slices.ContainsFunc(req.Own.Deeds, func(deed engine.Deed) bool {
		if deed.Direction != engine.Forward || !slices.Contains(deed.Paths, file.Path) {
			return false
		}
		entries, err := undo.Decode[[]entry](&deed.Change)
		if err != nil || len(entries) == 0 {
			return true // the kind keeps its own sort of record
		}
		return slices.ContainsFunc(entries, func(e entry) bool { return e.Path == file.Path && (e.Before.matches(file) || e.wrote(file)) })
	})
}
