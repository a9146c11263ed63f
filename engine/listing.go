package engine

import (
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

func (w *walk) item(b *playbook.Block, outlook Outlook) Item {
	item := Item{
		Place: Place{Block: b.Address()}, Position: position(b.Range),
		Family: string(b.Family), Kind: b.Kind, Name: b.Label(), Description: b.Description, Outlook: outlook,
	}
	if b.Parent != nil {
		item.Rolling = b.Parent.Address()
	}
	return item
}

func (w *walk) list(item Item) {
	if w.plan != nil {
		item.Summary = w.secrets.redact(item.Summary)
		w.plan.Items = append(w.plan.Items, item)
	}
}

func (w *walk) listStep(t *task, direction Direction) {
	if w.plan == nil {
		return
	}
	item := w.item(t.block, NoChange)
	item.Place, item.Undo, item.Temporary = t.Place, direction == Rollback, t.block.Temporary
	if change := w.secrets.clean(t.change, t.Sensitive); change.Pending {
		item.Outlook, item.Summary, item.Diff, item.Warnings = WillChange, change.Summary, change.Diff, change.Warnings
		item.Disrupts, item.Irreversible, item.Asks, item.Keep = change.Disrupts, change.Irreversible, change.Irreversible, change.Keep
		item.AlsoDisrupts = change.AlsoDisrupts
		item.diffIsNew = withholds(t) || slices.ContainsFunc(t.change.Files, func(c FileChange) bool { return c.Remove })
		item.Provisional = len(change.Diff) > 0 && t.kind.Isolated && w.overlay.affects(t.kind, t.Via)
	}
	if t.unsure != "" {
		item.Outlook, item.Summary, item.Provisional = MayChange, t.unsure, false
	}
	if item.changes() && len(w.overlay.touched) == 0 {
		w.plan.secretsKnown = w.secrets.count()
	}
	if item.changes() && direction == Forward {
		w.announce(t)
	}
	// The end of a temporary step that has yet to start cannot be planned, but its start has said what it will be.
	if item.Undo && item.Temporary && item.Outlook == NoChange && w.pretended(t) {
		if prior := w.request(t, direction).Prior; prior != nil && prior.Reversal != "" {
			item.Outlook, item.Summary = Later, prior.Reversal
		}
	}
	w.plan.hosts = append(w.plan.hosts, hostsOf([]*task{t})...)
	w.list(item)
}

func (w *walk) listCheck(t *task, r *result) {
	item := w.item(t.block, Fails)
	if item.Place = t.Place; r.unknown {
		item.Outlook = Later
	} else if r.OK {
		item.Outlook = Holds
	}
	w.list(item)
}

func (w *walk) listBatch(in scope) {
	if w.plan == nil {
		return
	}
	item := w.item(in.rolling, Later)
	all, _ := w.evaluator().Hosts(in.rolling) // the batch came from them
	item.Batch, item.Of = in.hosts, len(all)
	for _, gate := range in.rolling.Gates {
		item.Gates = append(item.Gates, gate.Name)
	}
	w.list(item)
}

// listWatches puts the watches first. It comes after the walk, because they may refer to its results.
func (w *walk) listWatches() error {
	var items []Item
	for _, b := range w.playbook.Watches {
		// Any other reason why a watch cannot start is the run's to report. None may stop a rollback.
		watchers, err := w.watchers(b)
		if errors.As(err, new(*connectError)) && w.goal.Direction == Forward {
			return err
		}
		for _, one := range watchers {
			item := w.item(b, Later)
			item.Place, item.MaxGap = one.Place, one.maxGap
			items = append(items, item)
		}
	}
	w.plan.Items = slices.Concat(items, w.plan.Items)
	return nil
}
