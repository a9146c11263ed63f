// Package sets treats sorted lists of names as sets.
package sets

import "slices"

// Union returns the names in a new list, sorted and each once.
func Union(names []string, more ...string) []string {
	all := slices.Concat(names, more)
	slices.Sort(all)
	return slices.Compact(all)
}

// Filter returns a new list of the items to keep.
func Filter[S ~[]E, E any](items S, keep func(E) bool) S {
	var kept S
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
