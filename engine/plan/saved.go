package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Saved is the plan of a new run, with all that it takes to make it again and compare.
type Saved struct {
	Plan    Plan          `json:"plan"`
	Setup   state.Setup   `json:"setup"`
	ReadSet []Observation `json:"seen,omitempty"`
	// Base is the digest of the fields above, which a rollback brings back.
	Base string `json:"base,omitempty"`
	// After lists the runs that had that Base before, and so makes each attempt a plan of its own.
	After []string `json:"after,omitempty"`

	encoded json.RawMessage
	version int
	dir     string // where it was made
}

// ErrNotNew is the error for a plan that has no [Saved].
var ErrNotNew = errors.New("only the plan of a new run can be saved and applied")

// Saved returns nil unless the plan is of a new run.
func (p *Plan) Saved() *Saved {
	return p.saved
}

// Seal gives the draft of a new run's plan its digest, and lets it be saved. The setup must hold no secret.
// past has the Base of each run that the hosts remember.
func (d *Draft) Seal(setup state.Setup, past map[string]string) error {
	saved := &Saved{Plan: *d.Plan, Setup: portable(setup), ReadSet: d.ReadSet}
	saved.Plan.Digest = ""
	saved.Plan.Facts = ""
	saved.Setup.Dir = ""
	saved.Base = digest.Of(saved)
	saved.After = saved.runsAmong(past)
	encoded, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	// It is handed out as it would be read from its file, so that what JSON leaves out, such as a password, is gone.
	stored := &Saved{encoded: encoded, version: format, dir: setup.Dir}
	err = json.Unmarshal(encoded, stored)
	stored.Plan = saved.Plan
	facts := d.Facts
	d.Plan = stored.plan()
	d.Facts = facts
	return err
}

func (s *Saved) plan() *Plan {
	p := s.Plan
	p.Digest = digest.OfBytes(s.encoded)
	p.saved = s
	return &p
}

// Adopt replaces a draft's plan with the saved one, which was reviewed, and from which it has not drifted.
func (d *Draft) Adopt(saved *Saved) {
	reviewed := saved.plan()
	reviewed.Approved = d.Approved
	reviewed.Facts = d.Facts
	reviewed.Items = slices.Clone(reviewed.Items)
	alsoDisrupts := d.AlsoDisrupts() // which format 1 lacks
	for i, item := range reviewed.Items {
		if item.Outlook == WillChange && !item.Undo {
			reviewed.Items[i].AlsoDisrupts = alsoDisrupts[item.Place]
		}
	}
	d.Plan = reviewed
}

func (s *Saved) runsAmong(past map[string]string) []string {
	return sets.Filter(slices.Sorted(maps.Keys(past)), func(run string) bool { return past[run] == s.Base })
}

// RequireUnused refuses a plan that a run other than own has started on.
func (s *Saved) RequireUnused(past map[string]string, own string) error {
	for _, run := range s.runsAmong(past) {
		if run != own && !slices.Contains(s.After, run) {
			return fmt.Errorf("this plan has already run, as run %s, and a plan runs only once.\n"+
				"To see where that stands: migrate status %[1]s -i INVENTORY. "+
				"To do the work again, make a new plan", run)
		}
	}
	return nil
}
