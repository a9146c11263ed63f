package files

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine/kind"
)

// AsTheRunLeftIt reports whether the run has written a file, and that is as the run found it or made it. req.Own must
// be set.
func AsTheRunLeftIt(ctx context.Context, req kind.Request, name string) (bool, error) {
	actual, err := req.Host.Actual().ReadFile(ctx, name)
	if err != nil {
		return false, err
	}
	file, err := see(ctx, req.Host, actual)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(req.Own.Attempts, func(attempt kind.Attempt) bool {
		if attempt.Direction != kind.Forward || !slices.Contains(attempt.Paths, file.Path) {
			return false
		}
		entries, err := decode(&attempt.Change)
		if err != nil || len(entries) == 0 {
			return true // the kind keeps its own sort of record
		}
		return slices.ContainsFunc(entries, func(e entry) bool {
			return e.Path == file.Path &&
				slices.ContainsFunc(slices.Concat(e.After, e.Mixed, []version{e.Before}), func(v version) bool {
					return v.sameContent(file)
				})
		})
	}), nil
}
