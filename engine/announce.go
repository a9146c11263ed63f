package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/hashicorp/go-multierror"
)

// terms is what an accepted plan lets a run change on its way forward.
type terms struct {
	Saved bool           `json:"saved,omitempty"` // they come from a saved plan, and so bind later sessions too
	Steps []announcement `json:"steps"`
}

// announcement is a step that a plan says will or may have work.
type announcement struct {
	Place
	// Work is the digest of the change, if the plan knows it. Format 1 has Wording, the digest of its text, instead.
	Work    string `json:"work,omitempty"`
	Wording string `json:"exactly,omitempty"`
	// Stamps is set if an earlier step may alter the files that this one writes on Via. Then the work may differ, unless someone else is the cause.
	Stamps map[string]string `json:"stamps,omitempty"`
	Via    string            `json:"via,omitempty"`
}

func (w *walk) announce(t *task) {
	one := announcement{Place: t.Place}
	switch {
	case t.unsure != "" || len(t.block.RestartOn) > 0:
	case !w.overlay.affects(t.kind, t.Via):
		one.Work = w.digestOfWork(t)
	case len(t.change.Files) > 0:
		one.Work, one.Via, one.Stamps = w.digestOfWork(t), t.Via, map[string]string{}
		for _, file := range t.change.Files {
			one.Stamps[file.Old.Path] = ""
		}
	}
	w.plan.announced = append(w.plan.announced, one)
}

// stampAnnounced fills in the stamps of a plan's announcements.
func (w *walk) stampAnnounced(ctx context.Context) error {
	byHost := provisionalByHost(w.plan.announced)
	return eachHost(slices.Sorted(maps.Keys(byHost)), func(host string) error {
		var paths []string
		for _, one := range byHost[host] {
			paths = slices.AppendSeq(paths, maps.Keys(one.Stamps))
		}
		now, err := w.stamps(ctx, host, union(paths))
		for _, one := range byHost[host] {
			for name := range one.Stamps {
				one.Stamps[name] = now[name]
			}
		}
		return err
	})
}

func provisionalByHost(all []announcement) map[string][]announcement {
	byHost := map[string][]announcement{}
	for _, one := range all {
		if one.Stamps != nil {
			byHost[one.Via] = append(byHost[one.Via], one)
		}
	}
	return byHost
}

// digestOfWork covers the values of a task's change, and none of its sentences. It is the same before the run has a name.
func (w *walk) digestOfWork(t *task) string {
	values := []string{flag(t.change.Disrupts), flag(t.change.Irreversible)}
	for _, file := range t.change.Files {
		values = append(values, file.target(), flag(file.Old.Exists), flag(file.Remove))
	}
	// What is hidden depends on the secrets learned so far, so the diff is taken whole wherever that gives nothing away.
	diff, key := t.change.Diff, w.fleet.links[t.Via].machine
	if key == "" && withholds(t) {
		diff = w.secrets.clean(t.change, t.Sensitive).Diff
	}
	for _, d := range diff {
		if d.Key == "" && d.Unified == "" {
			d = Difference{Unified: udiff.Unified("", "", textOf(d.Before), textOf(d.After))}
		}
		values = append(values, d.Key, flag(d.Before == nil), textOf(d.Before), flag(d.After == nil), textOf(d.After), d.Unified)
	}
	return keyedDigest(key, strings.ReplaceAll(strings.Join(values, "\x00"), w.run, noRun))
}

// wording is a task's change as a plan shows it, which is before the run has a name.
func (w *walk) wording(t *task) string {
	change := w.secrets.clean(t.change, t.Sensitive)
	return strings.ReplaceAll(describeChange(change.Summary, change.Diff), w.run, noRun)
}

// asAnnounced stops an apply at changes that its plan did not show.
func (w *walk) asAnnounced(ctx context.Context, tasks []*task) error {
	if w.mode != live || w.goal.Direction != Forward {
		return nil
	}
	var cause Cause
	next := "To see the plan as it is now, and go on with it: migrate resume"
	if w.state.intents == 0 && w.fresh {
		next = "Make a new plan"
	} else if w.state.saved {
		next, cause = next+" --replan", LeftSavedPlan
	}
	var all error
	for _, t := range tasks {
		if !w.wasAnnounced(ctx, t) {
			reason := "the plan did not announce this change, so the run stops before it:\n" + w.wording(t) + next
			all = multierror.Append(all, failed(t.Place, &haltError{cause: cause, reason: reason}))
		}
	}
	return all
}

func (w *walk) wasAnnounced(ctx context.Context, t *task) bool {
	one, listed := w.state.announced[t.Place]
	_, begun := w.state.of(t.Block).effects[t.slot()]
	switch {
	case begun: // it is finished, whatever that now takes
		return true
	case one.Wording != "": // format 1 showed more of a private file
		return one.Wording == digestOf(w.wording(t)) || withholds(t)
	case one.Work == "":
		return listed
	case one.Work == w.digestOfWork(t):
		return true
	}
	return one.Stamps != nil && !w.changedByOthers(ctx, t.Via, slices.Collect(maps.Keys(one.Stamps)))
}

// withholds reports whether a plan shows less of a task's change than its kind has said.
func withholds(t *task) bool {
	return t.Sensitive || slices.ContainsFunc(t.change.Diff, func(d Difference) bool { return d.Private })
}

func (s *state) agree(t *terms) {
	if t == nil {
		return
	}
	s.announced, s.provisional, s.saved = map[Place]announcement{}, provisionalByHost(t.Steps), t.Saved
	clear(s.observed.foreign)
	for _, one := range t.Steps {
		s.announced[one.Place] = one
		s.observed.add(observation{Host: one.Via, Stamps: one.Stamps}, 0)
	}
}
