package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

func (c cause) String() string {
	return strings.TrimSpace(c.place.Block + " " + c.place.Host)
}

func (o *oracle) requireDurableIntent(c cause) {
	const invariant = "no effect before a durable intent"
	hasIntent := func(text []byte) bool { return c.intentSeq > 0 && bytes.Count(text, []byte("\n")) >= c.intentSeq }
	run := c.p.view.run
	if f := c.p.operator.runs[run]; f == nil || !hasIntent(f.text[:f.synced]) {
		o.fail(invariant, c.String()+" is not on the controller's disk")
	}
	replicated := func(name string) bool {
		holds := func(m *Machine) bool { return m.runs[run] != nil && hasIntent(m.runs[run].replicas[name]) }
		return holds(o.nodes[name].Machine) || slices.ContainsFunc(o.nodes[name].former, holds)
	}
	hasReplicas := len(c.p.view.plan.Hosts) > 0
	if hasReplicas && !slices.ContainsFunc(o.names, replicated) {
		o.fail(invariant, c.String()+" is on no replica")
	}
}

func (o *oracle) requireLock(c cause, m *Machine) {
	if m.lock == nil || m.lock.Run != c.p.view.run {
		o.fail("one run on a host", c.String()+" does not hold the lock")
	}
}

// requireOneWriter lets no process change a host again once another has.
func (o *oracle) requireOneWriter(c cause, m *Machine) {
	writers := o.writers[m]
	switch i := slices.Index(writers, c.p); {
	case i < 0:
		o.writers[m] = append(writers, c.p)
	case i < len(writers)-1:
		o.fail("no write by a fenced controller", c.p.operator.name+" has done "+c.String())
	}
}

func (o *oracle) requireSameMachine(c cause, m *Machine) {
	at := runPlace{c.p.view.run, state.Place{Host: c.host}}
	if first := o.machines[at]; first != nil && first != m {
		o.fail("a host is the machine that the run had", c.String()+" has changed another")
	}
	o.machines[at] = m
}

func (o *oracle) plannedItem(c cause) (plan.Item, bool) {
	i := slices.IndexFunc(c.p.view.plan.Items, func(item plan.Item) bool {
		return item.Place == c.place && item.Changes()
	})
	if i < 0 {
		return plan.Item{}, false
	}
	return c.p.view.plan.Items[i], true
}

// isFirstAttempt reports whether a change goes forward, and the run has not begun it before.
// One that it has is finished, whatever that takes.
func (o *oracle) isFirstAttempt(c cause) bool {
	view := c.p.view
	forward := c.direction == kind.Forward && view.plan.Direction == kind.Forward && !view.reverting
	return forward && o.intents[runPlace{view.run, c.place}] == 1
}

const withinPlan = "the run stays within its plan"

func (o *oracle) requireInPlan(c cause) {
	if _, listed := o.plannedItem(c); o.isFirstAttempt(c) && !listed {
		o.fail(withinPlan, c.String()+" was not listed")
	}
}

func (o *oracle) requireReviewedContent(c cause, history *fileHistory, old []byte) {
	item, _ := o.plannedItem(c)
	// The file may have been edited between the plan's read and its review, and put back since.
	shows := func(d kind.Difference) bool { return strings.Contains(d.Unified, "\n-"+string(old)+"\n") }
	if slices.ContainsFunc(item.Diff, shows) {
		return
	}
	unseen := history.foreign && !history.hidden && history.editedAt.After(c.p.view.reviewedAt)
	if o.isFirstAttempt(c) && item.Outlook == plan.WillChange && unseen {
		o.fail(withinPlan, c.String()+" has overwritten what the plan did not show")
	}
}

func (o *oracle) requireOwnWork(c cause, history *fileHistory, change kind.FileChange) {
	own := slices.Contains(history.written[c.p.view.run], string(change.Old.Content))
	if !own && !c.p.command.force {
		o.fail("nothing undone that the run did not do", fmt.Sprintf("%s has undone %q", c, change.Old.Content))
	}
}

// requireChecksHeld lets a step rely on what an earlier run has seen, unless it is irreversible.
func (o *oracle) requireChecksHeld(c cause, i int) {
	step := o.spec.blocks[i]
	seenBy := ""
	if step.irreversible {
		seenBy = c.p.view.run
	}
	for _, check := range sets.Filter(o.spec.blocks[:i], specBlock.isCheck) {
		for _, name := range o.present(c.p) {
			if !o.heldChecks[heldCheck{seenBy, check.name, name}] {
				o.fail("no step past a check that did not hold", c.String()+" follows "+check.name+" on "+name)
			}
		}
	}
}

// requireGated is for a change in either direction.
func (o *oracle) requireGated(c cause, i int) {
	gate := heldCheck{c.p.view.run, o.spec.blocks[i].rolling, c.host}
	if gate.name != "" && !o.heldChecks[gate] {
		o.fail("no turn before its gate has held", c.String()+" has begun one")
	}
}

// requireConsent is for the step at i, and the checkpoints before it.
func (o *oracle) requireConsent(c cause, i int) {
	for j, b := range o.spec.blocks[:i+1] {
		given := o.consents[runPlace{c.p.view.run, state.Place{Block: b.name}}]
		if b.asks && (j == i || b.kind == "checkpoint") && !given {
			o.fail("no step without the consent that it needs", c.String()+" lacks that of "+b.name)
		}
	}
}

func (o *oracle) requireBeforeNoReturn(c cause, i int) {
	if count := o.noReturn[c.p.view.run]; i < count {
		o.fail("no rollback past a point of no return", c.String()+" is not after "+o.spec.blocks[count-1].name)
	}
}

// requireWithinBatch counts the hosts that are drained or whose service is down.
// A run that was abandoned may have left any number so.
func (o *oracle) requireWithinBatch(c cause) {
	i := o.spec.index(c.place.Block)
	if i < 0 || o.spec.blocks[i].rolling == "" || !o.isOnlyRun(c.p.view.run) {
		return
	}
	step := o.spec.blocks[i]
	out := sets.Filter(o.present(c.p), func(name string) bool { return o.isOut(name, step.rolling) })
	// A host that comes back may be out beside others. Those can only be brought in one after another.
	allFound := !slices.ContainsFunc(out, func(name string) bool { return !slices.Contains(o.found, name) })
	if len(out) > step.batch && !allFound {
		o.fail("no more hosts down than the batch", strings.Join(out, " and ")+" are out")
	}
}

func (o *oracle) isOut(name, rolling string) bool {
	m := o.nodes[name].Machine
	return !o.isUp(m, rolling) || slices.ContainsFunc(o.spec.blocks, func(b specBlock) bool {
		return b.rolling == rolling && b.temporary && m.Content(flagFile(b.name)) == flagSet
	})
}

// takeBack notes the hosts that an operator says are found.
func (o *oracle) takeBack(hosts []string) {
	if !slices.ContainsFunc(hosts, func(name string) bool { return !slices.Contains(o.found, name) }) {
		return
	}
	o.found = append(o.found, hosts...)
	for _, b := range o.spec.blocks {
		isOut := func(name string) bool { return b.rolling != "" && o.isOut(name, b.rolling) }
		o.found = append(o.found, sets.Filter(o.names, isOut)...)
	}
}

func requireNoSecret[T any](o *oracle, where string, value T) {
	if o.secret == "" {
		return
	}
	if text, _ := json.Marshal(value); bytes.Contains(text, []byte(o.secret)) {
		o.fail("no secret leaves the engine", where+" has it")
	}
}

// ended holds a process to what it says.
func (o *oracle) ended(p *process) {
	clear(o.lastDone)
	requireNoSecret(o, "an error", p.err)
	requireNoSecret(o, "a status", p.status)
	if f := p.operator.runs[p.view.run]; f != nil && o.secret != "" {
		requireNoSecret(o, "the journal", string(f.text))
	}
	// A process beside it may have changed anything since it last looked.
	if p.status == nil || !p.view.hadSession || p.view.hadCompany {
		return
	}
	switch {
	case p.status.State == engine.Done:
		o.requireDone(p)
	case isUndone(p.status) && o.isOnlyRun(p.view.run):
		o.requireUndone(p)
	}
}

// isOnlyRun reports whether no other has changed anything.
func (o *oracle) isOnlyRun(run string) bool {
	return len(o.runs) == 0 || (len(o.runs) == 1 && o.runs[run])
}

func isUndone(status *engine.Status) bool {
	toStart := status.Checkpoint == "" && status.UndoneTo == ""
	return status.State == engine.RolledBack || (status.State == engine.Reverted && toStart)
}

// requireDone cannot expect a process to see what someone has done after its last look.
func (o *oracle) requireDone(p *process) {
	const invariant = `"done" is true`
	for _, name := range o.present(p) {
		m := o.nodes[name].Machine
		for _, path := range o.spec.files() {
			history := o.history(m, path)
			if m.Content(path) != o.spec.wanted[path] && !history.hidden &&
				history.editedAt.Before(p.view.lastIntentAt) {
				o.fail(invariant, fmt.Sprintf("%s on %s has %q", path, name, m.Content(path)))
			}
		}
		for _, b := range o.spec.blocks {
			if b.kind == "flag" && m.Content(flagFile(b.name)) != flagSet {
				o.fail(invariant, b.name+" is not set on "+name)
			}
			if b.kind == "record" && o.api[b.name] != flagSet && !o.sharedAPI {
				o.fail(invariant, b.name+" is not set")
			}
		}
	}
	o.requireAtRest(p)
}

func (o *oracle) requireUndone(p *process) {
	const invariant = `"rolled back" is true`
	for _, name := range o.present(p) {
		m := o.nodes[name].Machine
		paths := o.spec.files()
		for _, b := range o.spec.blocks {
			paths = append(paths, flagFile(b.name))
			if o.api[b.name] != "" && !o.sharedAPI {
				o.fail(invariant, b.name+" is still set")
			}
		}
		for _, path := range paths {
			initial := o.spec.initial[state.HostPath{Host: name, Path: path}]
			if m.Content(path) != initial && o.history(m, path).editedAt.IsZero() {
				o.fail(invariant, fmt.Sprintf("%s on %s has %q", path, name, m.Content(path)))
			}
		}
	}
	o.requireAtRest(p)
}

// requireAtRest is for a run that has ended, in either direction.
func (o *oracle) requireAtRest(p *process) {
	for _, name := range o.present(p) {
		if lock := o.nodes[name].lock; lock != nil && lock.Run == p.view.run {
			o.fail("an ended run holds no host", p.view.run+" holds "+name)
		}
	}
	if !o.isOnlyRun(p.view.run) {
		return // one that was abandoned may have left anything half done
	}
	for _, name := range o.present(p) {
		m := o.nodes[name].Machine
		for _, b := range o.spec.blocks {
			config := configFile(b.rolling)
			unedited := o.history(m, config).editedAt.IsZero()
			if b.kind == "service" && unedited && loadedConfig(m, b.rolling) != m.Content(config) {
				o.fail("no restart lost", b.rolling+" on "+name+" has not read its settings")
			}
			if b.temporary && m.Content(flagFile(b.name)) == flagSet {
				o.fail("a temporary step ends", b.name+" stands on "+name)
			}
		}
	}
}
