package report

import (
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
)

// The families of items.
const (
	familyStep       = "step"
	familyCheck      = "check"
	familyWatch      = "watch"
	familyCheckpoint = "checkpoint"
	familyRolling    = "rolling"
)

// phase is the items between two checkpoints, regrouped for a reader.
type phase struct {
	checkpoint *plan.Item // the one that ends it going forward, if any
	parts      []part
}

// part is a rolling block, or else one block for all its hosts.
type part struct {
	batches []plan.Item // of a rolling block
	blocks  []block
}

// block is the items of one block of the playbook. It is never empty.
type block []plan.Item

// outline cuts items into phases, and leaves out the watches.
func outline(items []plan.Item, direction engine.Direction) []phase {
	var phases []phase
	var current phase
	items = filter(items, func(item plan.Item) bool { return item.Family != familyWatch })
	for {
		end := slices.IndexFunc(items, func(item plan.Item) bool { return item.Family == familyCheckpoint })
		if end < 0 {
			break
		}
		var next phase
		current.parts = parts(items[:end])
		if direction == engine.Rollback {
			next.checkpoint = &items[end]
		} else {
			current.checkpoint = &items[end]
		}
		phases = append(phases, current)
		current = next
		items = items[end+1:]
	}
	current.parts = parts(items)
	if direction == engine.Rollback && len(current.parts) == 0 {
		current.checkpoint = nil // it is where the rollback ends, and its phase stays
	}
	return filter(append(phases, current), func(p phase) bool { return p.checkpoint != nil || len(p.parts) > 0 })
}

func parts(items []plan.Item) []part {
	var all []part
	for _, run := range runsOf(items, rollingOf) {
		if rollingOf(run[0]) != "" {
			all = append(all, rollingPart(run))
			continue
		}
		for _, b := range runsOf(run, blockKeyOf) {
			all = append(all, part{blocks: []block{b}})
		}
	}
	for i := range all {
		all[i].blocks = withoutIdle(all[i].blocks)
	}
	return filter(all, func(p part) bool { return len(p.blocks) > 0 })
}

func withoutIdle(blocks []block) (busy []block) {
	for _, b := range blocks {
		b = filter(b, func(item plan.Item) bool { return item.Outlook != plan.NoChange })
		if len(b) > 0 {
			busy = append(busy, b)
		}
	}
	return busy
}

// rollingPart merges the batches into one list of blocks, in which each batch's own order still holds.
func rollingPart(items []plan.Item) part {
	var p part
	next := 0
	for _, run := range runsOf(items, blockKeyOf) {
		if run[0].Family == familyRolling {
			p.batches = append(p.batches, run...)
			next = 0
			continue
		}
		i := slices.IndexFunc(p.blocks[next:], func(b block) bool {
			return blockKeyOf(b[0]) == blockKeyOf(run[0])
		})
		if i >= 0 {
			next += i
		} else {
			p.blocks = slices.Insert(p.blocks, next, nil)
		}
		p.blocks[next] = append(p.blocks[next], run...)
		next++
	}
	return p
}

func rollingOf(item plan.Item) string {
	if item.Family == familyRolling {
		return item.Block
	}
	return item.Rolling
}

// blockKey tells the start of a temporary step from its end.
type blockKey struct {
	address, family string
	undo            bool
}

func blockKeyOf(item plan.Item) blockKey { return blockKey{item.Block, item.Family, item.Undo} }

// runsOf cuts items wherever the key changes.
func runsOf[K comparable](items []plan.Item, key func(plan.Item) K) [][]plan.Item {
	var runs [][]plan.Item
	for from, to := 0, 1; from < len(items); from, to = to, to+1 {
		for to < len(items) && key(items[to]) == key(items[from]) {
			to++
		}
		runs = append(runs, items[from:to])
	}
	return runs
}

func (p phase) items() (all []plan.Item) {
	for _, part := range p.parts {
		all = append(all, slices.Concat(part.blocks...)...)
	}
	return all
}

func (p part) order() [][]string {
	order := make([][]string, len(p.batches))
	for i, batch := range p.batches {
		order[i] = batch.Batch
	}
	return order
}

func changes(item plan.Item) bool {
	return item.Outlook == plan.WillChange || item.Outlook == plan.MayChange
}

func hostOf(item plan.Item) string { return item.Host }
