package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// Reopening names a run, and gives what its journal lacks or has wrong.
type Reopening struct {
	Run       string    // the latest, if empty
	Variables Variables // the sensitive ones
	// Inventory has new connection details. If the state folder does
	// not have the run, it is looked for on these hosts.
	Inventory string
	// Groups is never needed, because a run keeps its groups. If given, it must agree with them.
	Groups Groups
	Reload bool // read the playbook again from where it came

	pipes    hcltext.Pipes
	replan   bool // see ApplyOptions
	backward bool // the session is a rollback
}

// rereadable lets the several sessions of one call read an inventory or variables that come from a pipe.
func (r Reopening) rereadable() Reopening {
	if r.pipes == nil {
		r.pipes = hcltext.Pipes{}
	}
	return r
}

// local is the same run once it has been taken over.
func (r Reopening) local(run string) Reopening {
	r.Run, r.Groups = run, nil
	if !r.Reload {
		r.Inventory = ""
	}
	return r
}

// Resume takes a run on from where it stands. If a rollback was asked for and
// has not reached its target, that is what goes on, unless options say otherwise.
// The results are as for [Engine.Apply].
func (e *Engine) Resume(ctx context.Context, run Reopening, options ApplyOptions) (*Status, error) {
	run = run.rereadable()
	s, err := e.open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer s.close()
	status := s.status(false)
	switch {
	case status.State == Abandoned:
		return nil, errAbandoned(s.run)
	case (status.State == Done || status.State == RolledBack) && len(s.state.locked) == 0:
		return status, nil
	}
	run.replan = options.Replan
	run.backward = status.Direction == Rollback && status.State != AtCheckpoint && options.Until == "" && !options.Forward
	if err := s.restore(run); err != nil {
		return nil, err
	}
	if err := s.accept(options); err != nil {
		return nil, err
	}
	to := goal{Direction: Forward, Checkpoint: options.Until, Before: s.state.stopsBefore}
	if run.backward {
		to = s.state.goal
	}
	if s.visited == nil {
		return s.carryOn(ctx, run, to, options)
	}
	if err := s.takeOverFor(ctx, run, to); err != nil {
		return nil, err
	}
	return e.Resume(ctx, run.local(s.run), options)
}

// takeOverFor leaves the run's controller alone if this one would be refused anyway.
func (s *session) takeOverFor(ctx context.Context, run Reopening, to goal) error {
	if _, err := s.planOnward(ctx, run, to); err != nil {
		return err
	}
	return s.takeOver(ctx, s.TakeOver)
}

func errAbandoned(run string) error {
	return fmt.Errorf("run %s was abandoned, so other runs may have changed its hosts. Apply the playbook afresh, or use the backups on the hosts by hand", run)
}

// restore loads the playbook of a setup that was stored.
func (s *session) restore(run Reopening) error {
	if err := s.reconnect(run); err != nil {
		return err
	}
	var before []*playbook.Block
	if run.Reload {
		if diags := s.parse(); !diags.HasErrors() {
			before = s.playbook.All
		}
		source, err := s.finder().Again(s.setup.Sources[""])
		if err != nil {
			return err
		}
		s.setup.Sources, s.setup.Defaulted, s.setup.Files = playbook.Sources{"": source}, nil, nil
	}
	s.inputs.Files.Optional = run.backward
	if diags := s.compile(run.Variables, run.Reload); diags.HasErrors() {
		return s.publish(diags)
	}
	if err := s.sameSecrets(run.Reload); err != nil {
		return s.publish(err)
	}
	s.connect()
	return s.publish(s.stillHolds(before))
}

// reconnect takes connection details from the inventory, if one is named. Otherwise
// it takes only secrets from the one that the run had.
func (s *session) reconnect(run Reopening) error {
	if run.Inventory == "" {
		return cmp.Or(s.sameMapping(run.Groups), s.recallSecrets())
	}
	newer, diags := s.readInventory(run.Inventory, run.Groups)
	if diags.HasErrors() {
		return s.publish(diags)
	}
	if err := s.sameMembers(newer.Hosts, run.Groups); err != nil {
		return err
	}
	if run.Reload {
		s.setup.Inventory = s.setup.Inventory.WithVars(newer.Hosts)
	}
	hosts, err := s.setup.Inventory.Reconnect(newer.Hosts, s.hostsOfRun())
	if err != nil {
		return err
	}
	s.setup.Inventory = hosts
	for _, difference := range hosts.Differences(newer.Hosts, s.usedVars()) {
		s.emit(Event{Type: EventWarning, Message: difference})
	}
	return nil
}

// hostsOfRun lists those that the run has locked or changed.
func (s *session) hostsOfRun() []string {
	return slices.Concat(s.header.Keepers, slices.Collect(maps.Keys(s.state.locked)), s.changedHosts())
}

// stillHolds refuses a reloaded playbook that could not undo what the old one did.
func (s *session) stillHolds(before []*playbook.Block) error {
	var diags hcl.Diagnostics
	previous := -1
	for _, old := range before {
		p := s.state.of(old.Address())
		if len(p.effects) == 0 && !p.marked(open, nil) && !s.state.hasReached(old.Address()) {
			continue
		}
		now := s.blocks[old.Address()]
		if now == nil || now.Kind != old.Kind || now.Index < previous || (now.Parent == nil) != (old.Parent == nil) || (now.Parent != nil && now.Parent.Address() != old.Parent.Address()) {
			diags = append(diags, &hcl.Diagnostic{
				Severity: hcl.DiagError, Summary: "The mended playbook has lost part of the run",
				Detail: fmt.Sprintf("The run has been through %s, so that block must keep its name, kind and place. Put it back, or roll back first.", old.Address()),
			})
			continue
		}
		previous = now.Index
	}
	if diags.HasErrors() {
		return diags
	}
	return nil
}

// carryOn previews a session of an existing run, and conducts it if it is accepted.
func (s *session) carryOn(ctx context.Context, run Reopening, to goal, options ApplyOptions) (*Status, error) {
	s.fleet.retreating = to.Direction == Rollback
	if err := s.reclaim(ctx); err != nil {
		return nil, s.publish(err)
	}
	plan, err := s.planOnward(ctx, run, to)
	if err != nil {
		return nil, err
	}
	if err := s.review(plan); err != nil {
		return nil, err
	}
	to.Checkpoint = plan.Checkpoint
	start := record{Goal: &to, Plan: plan.Digest, Reloaded: run.Reload}
	if run.Reload || run.Inventory != "" {
		start.Setup = new(s.stored())
	}
	if to.Direction == Forward && (!s.state.saved || options.Replan || run.Reload) {
		start.Terms, start.Replanned = &terms{Steps: plan.announced}, s.state.saved
	}
	return s.conduct(ctx, start, plan.hosts, options)
}

// reclaim takes over the locks that the run holds, before anything is looked at.
// A host that is down can wait until a step needs it.
func (s *session) reclaim(ctx context.Context) error {
	if err := s.stillCurrent(ctx); err != nil {
		return err
	}
	return eachHost(slices.Sorted(maps.Keys(s.state.locked)), func(host string) error {
		if err := s.claim(ctx, host); !errors.As(err, new(*connectError)) {
			return err
		}
		return nil
	})
}

func (s *session) planOnward(ctx context.Context, run Reopening, to goal) (*Plan, error) {
	if err := s.identify(ctx); err != nil {
		return nil, s.publish(err)
	}
	w := s.walk(live, to)
	w.recallPrivate(ctx, run.Reload)
	if err := w.rereadSecrets(ctx, run.Reload); err != nil {
		return nil, s.publish(err)
	}
	if to.Direction == Forward {
		// A service that is down is for the gates to judge, unless the operator wants all done again.
		lost, err := w.lostWork(ctx, run.replan)
		if err != nil && !run.replan && !run.Reload {
			return nil, s.publish(err)
		}
		s.lost, s.reload = lost, nil
	}
	if to.Direction == Rollback {
		var err error
		if to.Checkpoint, err = s.walk(preview, to).furthest(ctx, to.Checkpoint == ""); err != nil {
			return nil, s.publish(err)
		}
		if err := s.inspectChanged(ctx, to.Force); err != nil {
			return nil, s.publish(err)
		}
	}
	plan, err := s.preview(ctx, to, true)
	if err != nil {
		return nil, err
	}
	plan.hosts = append(plan.hosts, s.changedHosts()...)
	return plan, nil
}

func (s *session) changedHosts() []string {
	return slices.DeleteFunc(s.setup.Inventory.Names(), func(host string) bool { return !s.state.changed(host) })
}

// inspectChanged refuses if another run holds, or has since changed, a host that this one changed.
func (s *session) inspectChanged(ctx context.Context, force bool) error {
	hosts := s.changedHosts()
	if len(s.state.locked) > 0 {
		hosts = slices.DeleteFunc(hosts, func(host string) bool { return !s.fleet.links[host].claimed })
	}
	_, err := s.inspect(ctx, hosts, force)
	return err
}
