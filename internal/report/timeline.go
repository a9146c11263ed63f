package report

import (
	"fmt"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

// longPause is how long a session may do nothing, as at a question, before its picture is cut in two.
const longPause = 5 * time.Minute

// timelines draws hosts against time. Each stretch of work has its own scale, so that no wait can squash it.
func (r record) timelines() []doc.Block {
	var blocks []doc.Block
	for i, session := range r.Sessions {
		for _, actions := range stretches(r.actions(i+1), session) {
			t := r.timeline(actions, session)
			caption := doc.Words(fmt.Sprintf("Session %d (%s), %s from ", i+1, r.command(i+1),
				duration(t.To.Sub(t.From)))).Code(moment(t.From))
			blocks = append(blocks, caption.Words(":"), t)
		}
	}
	if len(blocks) == 0 {
		return nil
	}
	key := doc.Key{
		doc.Light: "undoing",
		doc.Solid: "changing",
		doc.Heavy: "disrupted",
		doc.Open:  "begun, and not seen to be done in that session",
	}
	return append([]doc.Block{doc.Heading{Level: 2, Text: "Timeline"}, key}, blocks...)
}

func stretches(actions []engine.Action, session engine.Session) (all [][]engine.Action) {
	var busyUntil time.Time
	for _, action := range actions {
		if len(all) == 0 || action.Started.Sub(busyUntil) > longPause {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], action)
		busyUntil = later(busyUntil, bar(action, session).To)
	}
	return all
}

// timeline gives the hosts the same order in every picture.
func (r record) timeline(actions []engine.Action, session engine.Session) doc.Timeline {
	t := doc.Timeline{From: actions[0].Started}
	bars := map[string][]doc.Bar{}
	for _, action := range actions {
		b := bar(action, session)
		bars[action.Host] = append(bars[action.Host], b)
		t.To = later(t.To, b.To)
	}
	for _, host := range r.summary.Hosts {
		if len(bars[host]) > 0 {
			t.Lanes = append(t.Lanes, doc.Lane{Name: host, Bars: bars[host]})
		}
	}
	if len(bars[""]) > 0 {
		t.Lanes = append(t.Lanes, doc.Lane{Name: "(no host)", Bars: bars[""]})
	}
	return t
}

func bar(action engine.Action, session engine.Session) doc.Bar {
	b := doc.Bar{From: action.Started, To: action.Ended, Shade: doc.Solid}
	switch {
	case outlived(action, session):
		b.To = action.Started
		b.Shade = doc.Open
	case action.Disrupts:
		b.Shade = doc.Heavy
	case action.Direction == engine.Rollback:
		b.Shade = doc.Light
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
