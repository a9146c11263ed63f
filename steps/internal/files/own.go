package files

import (
	"context"
	"slices"

	"github.com/migrate/migrate/engine"
)

// AsTheRunLeftIt reports whether the run has written a file, and that is as the run found it or made it. req.Own must be set.
func AsTheRunLeftIt(ctx context.Context, req engine.Request, name string) (bool, error) {
	actual, err := req.Host.Actual().ReadFile(ctx, name)
	if err != nil {
		return false, err
	}
	file, err := see(ctx, req.Host, actual)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(req.Own.Deeds, func(deed engine.Deed) bool {
		if deed.Direction != engine.Forward || !slices.Contains(deed.Paths, file.Path) {
			return false
		}
		entries, err := decode(&deed.Change)
		if err != nil || len(entries) == 0 {
			return true // the kind keeps its own sort of record
		}
		return slices.ContainsFunc(entries, func(e entry) bool {
			return e.Path == file.Path && slices.ContainsFunc(slices.Concat(e.After, e.Mixed, []version{e.Before}), func(v version) bool { return v.sameContent(file) })
		})
	}), nil
}
