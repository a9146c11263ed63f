package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// OwnWork is what a run has done on a host, and is about to do. A restart needs it to tell the run's changes from the [Unplanned].
type OwnWork struct {
	Writes  []FileChange // those that follow at once, and make the restart due
	Deeds   []Deed       // what the journal has, oldest first, undone or not
	Planned []Change     // in a plan, the changes before this one
}

// Deed is one attempt of a step on a host, in either direction.
type Deed struct {
	Change    Change
	Direction Direction
	Paths     []string // the files that the step writes
	// Restores says that the rollback which is under way will put Paths back before the restart.
	Restores bool
	// Opaque says that the step may have changed anything between From and To, by the controller's clock.
	Opaque   bool
	From, To time.Time
}

func (w *walk) ownWork(t *task, direction Direction, writes []FileChange) *OwnWork {
	own := &OwnWork{Writes: writes}
	w.recording.Lock()
	defer w.recording.Unlock()
	paths, latest := map[Place][]string{}, map[Place]int{}
	var lastSeen time.Time
	for _, r := range w.records {
		if i, begun := latest[r.Place]; begun && r.Type == EventDone {
			own.Deeds[i].To = r.Time
			delete(latest, r.Place)
		}
		if r.Type == EventSession || r.Type == EventTakeover {
			for _, i := range latest {
				own.Deeds[i].To = lastSeen
			}
			clear(latest)
		}
		lastSeen = r.Time
		if r.Type != EventIntent || r.Via != t.Via {
			continue
		}
		paths[r.Place] = union(slices.AppendSeq(slices.Clone(paths[r.Place]), maps.Keys(r.Backups)))
		deed := Deed{Change: *r.Change, Direction: r.Direction, Paths: paths[r.Place], From: r.Time, To: r.Time}
		if b := w.blocks[r.Block]; b != nil {
			kind := w.catalog.kinds[b.Spec]
			e, stands := w.session.state.of(r.Block).effects[slot{r.Host, r.Key}]
			deed.Opaque = len(deed.Paths) == 0 && !kind.Transparent && !kind.Restarts && !b.Temporary
			deed.Restores = direction == Rollback && stands && !e.prior.Keep && undoneBefore(b, t.block)
		}
		latest[r.Place] = len(own.Deeds)
		own.Deeds = append(own.Deeds, deed)
	}
	// What has happened while no controller was looking is not taken for the run's doing.
	for _, i := range latest {
		own.Deeds[i].To = lastSeen
	}
	for address, p := range w.state.blocks {
		for at, e := range p.effects {
			if _, journalled := w.session.state.of(address).effects[at]; !journalled && e.via == t.Via {
				own.Planned = append(own.Planned, e.prior)
			}
		}
	}
	return own
}

// undoneBefore reports whether a rollback undoes an edit no later than it gets to another step.
func undoneBefore(edit, step *playbook.Block) bool {
	return edit.Index >= step.Index || slices.Contains(step.RestartOn, edit)
}

// writesOn returns the files that edits are about to write on a host.
func writesOn(host string, edits []*task) (all []FileChange) {
	for _, edit := range edits {
		if edit.Via == host {
			all = append(all, edit.change.Files...)
		}
	}
	return all
}

// Actual returns a Reader that sees files as they are now, even in a plan. A saved plan is not held to what it reads.
func (r *Reader) Actual() *Reader {
	actual := *r
	actual.overlay, actual.witness.volatile = nil, true
	return &actual
}

// After returns a Reader that sees files as they will be after more writes. A saved plan is not held to what it reads.
func (r *Reader) After(writes []FileChange) *Reader {
	after := r.Actual()
	after.overlay = r.overlay.clone()
	for _, write := range writes {
		after.overlay.write(r.name, write)
	}
	return after
}
