package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Observation is a file or a data block as a plan found it.
type Observation struct {
	state.Place
	Path   string            `json:"path,omitempty"`
	Values map[string]string `json:"values"`

	// Format1 lists the forms that format 1, which hid less, may have for each value.
	Format1 map[string][]string `json:"-"`
	// Attributes lists for each value the starts of its name that end in an attribute of the kind's, and not in the
	// key of a map.
	Attributes map[string][]string `json:"-"`
}

// Renamed returns the observation with its path and the names of its values rewritten.
func (o Observation) Renamed(rename func(string) string) Observation {
	renamed := o
	renamed.Path = rename(o.Path)
	if o.Path != "" {
		return renamed // the values of a file have fixed names
	}
	renamed.Values = map[string]string{}
	renamed.Format1 = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(o.Values)) {
		renamed.Values[rename(name)] = o.Values[name]
		renamed.Format1[rename(name)] = o.Format1[name]
	}
	return renamed
}

// SortReadSet gives observations the order in which they are stored.
func SortReadSet(all []Observation) {
	slices.SortFunc(all, func(a, b Observation) int {
		return cmp.Or(
			state.ComparePlaces(a.Place, b.Place),
			cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.Values["content"], b.Values["content"]),
		)
	})
}

// Changed is something that two plans have both read, and found to differ.
type Changed struct {
	state.Place
	Subject string
	Detail  string // a line for each value
}

// CompareReadSets lists what differs between an earlier plan's observations and those of this release.
func CompareReadSets(earlier, now []Observation) []Changed {
	type subject struct {
		state.Place
		path string
	}
	was := map[subject]map[string]string{}
	for _, seen := range earlier {
		was[subject{seen.Place, seen.Path}] = seen.Values
	}
	var all []Changed
	for _, seen := range now {
		before, both := was[subject{seen.Place, seen.Path}]
		if !both {
			continue
		}
		if detail := seen.differences(before); detail != "" {
			all = append(all, Changed{seen.Place, cmp.Or(seen.Path, "what it found"), detail})
		}
	}
	return all
}

func (o Observation) differences(earlier map[string]string) string {
	var detail strings.Builder
	names := sets.Union(slices.Collect(maps.Keys(earlier)), slices.Collect(maps.Keys(o.Values))...)
	for _, name := range names {
		if !o.agrees(earlier, name) {
			was := cmp.Or(earlier[name], "absent")
			now := cmp.Or(o.Values[name], "absent")
			fmt.Fprintf(&detail, "%s was %s, and is now %s\n", name, was, now)
		}
	}
	return detail.String()
}

// agrees reports whether one value is as an earlier observation has it.
// An output that the release which made that did not have at all is no difference.
func (o Observation) agrees(earlier map[string]string, name string) bool {
	was, had := earlier[name]
	if had || o.Path != "" {
		return was == o.Values[name] || slices.Contains(o.Format1[name], was)
	}
	if o.Values[name] == "{}" {
		return true // format 1 left an empty map out
	}
	return slices.ContainsFunc(o.Attributes[name], func(attribute string) bool {
		parent := attribute[:strings.LastIndex(attribute, ".")+1]
		return !hasName(earlier, attribute, attribute+".") && (parent == "" || hasName(earlier, "", parent))
	})
}

func hasName(values map[string]string, name, prefix string) bool {
	for other := range values {
		if other == name || strings.HasPrefix(other, prefix) {
			return true
		}
	}
	return false
}
