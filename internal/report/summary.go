package report

import (
	"slices"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
)

// PlanSummary is what follows from a plan's items. Its lists are never nil.
type PlanSummary struct {
	Tally
	ChangedHosts []string       `json:"changed_hosts"`
	Phases       []PhaseSummary `json:"phases"`
	Restarts     []Restart      `json:"restarts"`
	Watches      []Watch        `json:"watches"`
	Questions    []Stop         `json:"questions"`
	// Irreversible is in order, so that the first is the point of no return.
	Irreversible []Stop          `json:"irreversible"`
	Warnings     []engine.Effect `json:"warnings"`
}

// Tally counts steps, once for each host and key.
type Tally struct {
	Changes             int `json:"changes"`
	PossibleChanges     int `json:"possible_changes"`
	Disruptions         int `json:"disruptions"`
	PossibleDisruptions int `json:"possible_disruptions"`
}

// PhaseSummary is a phase, named by the checkpoint that ends it going forward.
type PhaseSummary struct {
	Checkpoint  string `json:"checkpoint,omitempty"`
	Description string `json:"description,omitempty"`
	Tally
}

// Restart is a step that interrupts a service, with the hosts that it takes in turn.
type Restart struct {
	Block   string     `json:"block"`
	Phase   int        `json:"phase"`             // counted from 1
	Summary string     `json:"summary,omitempty"` // if it is the same on every host
	Order   [][]string `json:"order"`
	AtOnce  int        `json:"at_once"` // the most hosts in a turn, counting those that other steps of the turn disrupt
	Of      int        `json:"of"`      // the hosts of its rolling block, or else of the plan
	Gates   []string   `json:"gates"`
	// AlsoDisrupts is the services that are interrupted with it, on any of its hosts.
	AlsoDisrupts []string `json:"also_disrupts,omitempty"`
}

// Watch is a watch block, for all its hosts.
type Watch struct {
	Block       string        `json:"block"`
	Description string        `json:"description,omitempty"`
	Hosts       []string      `json:"hosts"`
	MaxGap      time.Duration `json:"max_gap_ns,omitempty"`
}

// Stop is a checkpoint or a step that asks, or that cannot be undone.
type Stop struct {
	Block string `json:"block"`
	Name  string `json:"name"`
	Phase int    `json:"phase"`
	Text  string `json:"text,omitempty"` // a checkpoint's question, or a step's summary on its first host

	checkpoint, irreversible bool
}

func summarize(planned *engine.Plan) PlanSummary {
	s := PlanSummary{
		Tally: tally(planned.Items), ChangedHosts: distinct(filter(planned.Items, changes), hostOf),
		Phases:       []PhaseSummary{},
		Restarts:     []Restart{},
		Watches:      watches(planned.Items),
		Questions:    []Stop{},
		Irreversible: []Stop{},
		Warnings:     []engine.Effect{},
	}
	for i, p := range outline(planned.Items, planned.Direction) {
		summary := PhaseSummary{Tally: tally(p.items())}
		for _, part := range p.parts {
			for _, b := range part.blocks {
				s.noteStops(b, i+1)
				s.noteRestart(part, b, i+1, len(planned.Hosts))
			}
		}
		if c := p.checkpoint; c != nil {
			summary.Checkpoint = c.Name
			summary.Description = c.Description
			s.noteStops(block{*c}, i+1)
		}
		s.Phases = append(s.Phases, summary)
	}
	for _, item := range planned.Items {
		for _, warning := range item.Warnings {
			s.Warnings = append(s.Warnings, engine.Effect{Place: item.Place, Summary: warning})
		}
	}
	return s
}

func tally(items []plan.Item) (t Tally) {
	for _, item := range filter(items, changes) {
		all, disruptive := &t.Changes, &t.Disruptions
		if item.Outlook == plan.MayChange {
			all = &t.PossibleChanges
			disruptive = &t.PossibleDisruptions
		}
		*all++
		*disruptive += len(item.AlsoDisrupts)
		if item.Disrupts {
			*disruptive++
		}
	}
	return t
}

func watches(items []plan.Item) []Watch {
	type key struct {
		block  string
		maxGap time.Duration
	}
	all := []Watch{}
	items = filter(items, func(item plan.Item) bool { return item.Family == familyWatch })
	for _, same := range groupBy(items, func(item plan.Item) key { return key{item.Block, item.MaxGap} }) {
		all = append(all, Watch{same[0].Block, same[0].Description, distinct(same, hostOf), same[0].MaxGap})
	}
	return all
}

func (s *PlanSummary) noteStops(b block, phase int) {
	note := func(stops *[]Stop, applies func(plan.Item) bool) {
		if i := slices.IndexFunc(b, applies); i >= 0 {
			*stops = append(*stops, Stop{
				Block:        b[i].Block,
				Name:         b[i].Name,
				Phase:        phase,
				Text:         b[i].Summary,
				checkpoint:   b[i].Family == familyCheckpoint,
				irreversible: b[i].Irreversible,
			})
		}
	}
	note(&s.Questions, func(item plan.Item) bool { return item.Asks })
	note(&s.Irreversible, func(item plan.Item) bool { return item.Irreversible })
}

func disrupts(item plan.Item) bool { return item.Disrupts && changes(item) }

func (s *PlanSummary) noteRestart(p part, b block, phase, hosts int) {
	b = filter(b, disrupts)
	if len(b) == 0 {
		return
	}
	own := distinct(b, hostOf)
	r := Restart{
		Block:  b[0].Block,
		Phase:  phase,
		Order:  [][]string{own},
		AtOnce: len(own),
		Of:     hosts,
		Gates:  []string{},
	}
	if summaries := distinct(b, func(item plan.Item) string { return item.Summary }); len(summaries) == 1 {
		r.Summary = summaries[0]
	}
	for _, item := range b {
		r.AlsoDisrupts = append(r.AlsoDisrupts, item.AlsoDisrupts...)
	}
	r.AlsoDisrupts = slices.Compact(slices.Sorted(slices.Values(r.AlsoDisrupts)))
	if len(p.batches) > 0 {
		r.Order = [][]string{}
		r.AtOnce = 0
		r.Of = p.batches[0].Of
		r.Gates = append(r.Gates, p.batches[0].Gates...)
		byThis := set(own)
		byAny := set(distinct(filter(slices.Concat(p.blocks...), disrupts), hostOf))
		for _, batch := range p.order() {
			if turn := filter(batch, func(host string) bool { return byThis[host] }); len(turn) > 0 {
				r.Order = append(r.Order, turn)
				r.AtOnce = max(r.AtOnce, len(filter(batch, func(host string) bool { return byAny[host] })))
			}
		}
	}
	s.Restarts = append(s.Restarts, r)
}
