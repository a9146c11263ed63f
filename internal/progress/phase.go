package progress

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine"
)

// route is the phases of a session, in their forward order. They are numbered
// as in the run's first plan, so a resume counts on and a rollback counts down.
type route struct {
	phases []phase
	behind int // how many come before them
	back   bool
}

// phase is the part of a plan between two checkpoints.
type phase struct {
	checkpoint string // the address of the one that ends it; the last phase may have none
	title      string
}

func routeOf(plan *engine.Plan) route {
	r := route{back: plan.Direction == engine.Rollback}
	items := slices.Clone(plan.Items)
	if r.back {
		slices.Reverse(items)
	}
	open := false
	for _, item := range items {
		switch {
		case item.Family == "step":
			open = true
		case item.Family == "checkpoint" && (!r.back || item.Name != plan.Checkpoint):
			r.phases = append(r.phases, phase{item.Block, cmp.Or(item.Description, item.Name)})
			open = false
		}
	}
	if open {
		r.phases = append(r.phases, phase{})
	}
	return r
}

// first is the heading that the session starts under.
func (r route) first() string {
	if r.back {
		return r.heading(len(r.phases) - 1)
	}
	return r.heading(0)
}

// beyond is the heading of the phase that the session enters by passing a checkpoint.
func (r route) beyond(checkpoint string) string {
	i := slices.IndexFunc(r.phases, func(p phase) bool { return p.checkpoint == checkpoint })
	if i >= 0 && !r.back {
		i++
	}
	return r.heading(i)
}

// heading is empty if there is no such phase.
func (r route) heading(i int) string {
	if i < 0 || i >= len(r.phases) {
		return ""
	}
	heading := fmt.Sprintf("Phase %d of %d", r.behind+i+1, r.behind+len(r.phases))
	if r.back {
		heading = "Undoing p" + heading[1:]
	}
	if title := r.phases[i].title; title != "" {
		heading += ": " + title
	}
	return heading
}
