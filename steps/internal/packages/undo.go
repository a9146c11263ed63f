package packages

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// planUndo takes back what the lists from before and after the work differ in.
func (x planning) planUndo(ctx context.Context) (kind.Change, error) {
	before, err := x.read(ctx, `[ ! -e "$STEM.before" ] || { echo migrate:listed yes && cat "$STEM.before"; }`)
	if err != nil || len(before) == 0 {
		return x.afterUndo(), err
	}
	delete(before, "migrate:listed")
	after, err := x.read(ctx, `[ ! -e "$STEM.after" ] || cat "$STEM.after"`)
	if err != nil {
		return kind.Change{}, err
	}
	trials, err := x.req.Host.Query(ctx, x.command(`[ ! -e "$STEM.trials" ] || cat "$STEM.trials"`))
	if err != nil {
		return kind.Change{}, err
	}
	changed := x.meant(trials)
	if len(after) > 0 {
		changed = slices.DeleteFunc(changed, func(name string) bool { return before[name] == after[name] })
	}
	r := request{install: versions{}}
	var foreign []string
	for _, name := range changed {
		old := strings.TrimSuffix(before[name], unfinished)
		switch {
		case x.now[name] == old:
			continue
		case old == "":
			r.remove = append(r.remove, name)
		default:
			r.install[name] = old
		}
		if len(after) > 0 && x.now[name] != after[name] && x.req.Attempt == nil {
			foreign = append(foreign, name)
		}
	}
	change := kind.Change{Pending: true, Summary: r.String(), Disrupts: !r.isEmpty()}
	work := `rm -f "$STEM.before" "$STEM.trials"`
	if !r.isEmpty() {
		work = x.manager.perform(r) + "\n" + work
		effect, _ := x.simulate(ctx, r) // the work says what is wrong, once it has mended what it can
		change.Diff = x.differences(effect)
		for _, name := range slices.Sorted(maps.Keys(effect)) {
			if !slices.Contains(changed, name) {
				foreign = append(foreign, name)
			}
		}
	}
	if len(foreign) > 0 && !x.req.Force {
		return change, kind.Permanent(&kind.ConflictError{Subject: "the package " + strings.Join(foreign, ", ")})
	}
	command := x.command(work)
	command.Tail = true
	change.Work = []kind.Operation{command}
	return change, nil
}

// meant lists the packages that the work was to change. Others that changed meanwhile are someone else's doing.
func (x planning) meant(trials string) []string {
	var names []string
	for name, version := range x.manager.effect(trials) {
		names = append(names, name, name+"-"+version) // the second is for one that goes beside another
	}
	for _, d := range x.req.Prior.Diff {
		names = append(names, d.Key)
	}
	for _, given := range x.Names {
		name, _, _ := strings.Cut(given, "=")
		names = append(names, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (x planning) afterUndo() kind.Change {
	if x.req.Attempt == nil || !x.req.Attempt.Disrupts {
		return kind.Change{}
	}
	return kind.Change{Leaves: "any settings, users and data that came of this: " + x.req.Prior.Summary}
}
