package planner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// Options says what to plan.
type Options struct {
	Playbook string // its name
	Hosts    inventory.Inventory
	Goal     state.Goal
	// Redo is the finished steps to do again.
	Redo []*task.Task
}

// Plan says what a session with a goal would do. With an error, the draft is partial.
// Neither has a secret in it.
func Plan(ctx context.Context, env observer.Env, options Options) (*plan.Draft, error) {
	p, err := schedule(ctx, env, options)
	learnedLate := len(p.listing.changes) > 0 && env.Program.Secrets.Count() > p.listing.secretsKnown
	if learnedLate && p.View.HoldsLateSecret() {
		p, err = schedule(ctx, env, options)
	}
	draft := &plan.Draft{
		Plan: &plan.Plan{
			Playbook:    options.Playbook,
			Description: env.Program.Root.Description,
			Run:         env.Journal.Header.Run,
			Direction:   options.Goal.Direction,
			Checkpoint:  options.Goal.Checkpoint,
			Items:       p.listing.items,
			Lost:        env.Journal.State.Lost(),
			Stranded:    env.Journal.State.Stranded(),
		},
		Locks:   sets.Union(p.listing.locks),
		Refused: len(p.listing.refused) > 0,
	}
	if err == nil && len(p.problems) == 0 && options.Goal.Direction == kind.Forward {
		draft.Outputs, err = p.View.Outputs()
	}
	if errors.Is(err, sched.ErrArrived) || errors.Is(err, errGaveUp) {
		err = nil
	}
	if err == nil && len(p.problems) == 0 {
		err = p.complete(draft, options.Hosts)
	}
	draft.ReadSet = p.observations()
	env.Program.Secrets.Plan(draft)
	plan.SortReadSet(draft.ReadSet)
	draft.Digest = digest.Of(draft.Plan)
	return draft, env.Reporter.Error(append(p.problems, err)...)
}

func schedule(ctx context.Context, env observer.Env, options Options) (*planner, error) {
	p := newPlanner(observer.New(ctx, env, env.Journal.State, options.Goal))
	p.bestEffort = env.Journal.Header.Run != ""
	p.reopens = p.bestEffort && options.Goal.Direction == kind.Rollback && env.Journal.State.IsAtRest()
	p.listing = &listing{refused: map[string]bool{}}
	p.readSet = newReadSet()
	p.Recorder = p.readSet.recorder
	return p, sched.New(env.Program, p, options.Goal).Run(options.Redo)
}

// complete adds what follows from the pass as a whole.
func (p *planner) complete(draft *plan.Draft, hosts inventory.Inventory) error {
	watches, err := p.watchItems()
	if err != nil {
		return err
	}
	draft.Items = append(watches, draft.Items...)
	draft.Changes, err = p.approvedChanges()
	if err != nil && !p.bestEffort {
		return err
	}
	draft.Expected = p.listing.expected
	draft.Approved = p.Approvals.Needed()
	draft.LeftBehind = p.State().MayLeaveBehind()
	draft.Commands = p.readSet.sortedCommands(p.Program)
	draft.Variables = p.variables()
	for _, h := range hosts {
		if _, locked := slices.BinarySearch(draft.Locks, h.Name); !locked {
			continue
		}
		if h.Seals(inventory.AddressPart) {
			h.Address = secret.Hidden
		}
		draft.Hosts = append(draft.Hosts, plan.Target{Name: h.Name, Address: h.Address})
	}
	if !draft.HasChanges() {
		return nil
	}
	draft.LaterCommands = p.laterCommands(draft.Commands)
	if draft.Direction == kind.Forward {
		if diags := p.introduce(draft.Plan); diags.HasErrors() {
			return diags
		}
	}
	if draft.Run == "" {
		draft.Rollback, err = p.planRollback()
		return err
	}
	return nil
}

// introduce fills in what the authors have to say of the work.
func (p *planner) introduce(planned *plan.Plan) (diags hcl.Diagnostics) {
	var work []playbook.Work
	for _, change := range p.listing.changes {
		work = append(work, playbook.Work{Step: change.Decl, Host: change.Host})
	}
	e := p.View.Evaluator()
	planned.Outage, diags = e.Outage(p.Program.Root, work, task.KnownLater)
	if planned.Run == "" && !diags.HasErrors() { // later, they would be of the day when the run began
		planned.Facts, diags = e.Facts(p.Program.Root, work, task.KnownLater)
	}
	return diags
}

// watchItems comes after the pass, because watches may refer to its results.
func (p *planner) watchItems() ([]plan.Item, error) {
	var items []plan.Item
	for _, b := range p.Program.Watches {
		// Any other reason why a watch cannot start is the run's to report. None may stop a rollback.
		watches, err := p.Watches(b)
		if host.IsConnectError(err) && p.Goal.Direction == kind.Forward {
			return nil, err
		}
		for _, watch := range watches {
			item := itemOfTask(watch.Task, plan.Later)
			item.MaxGap = watch.MaxGap
			items = append(items, item)
		}
	}
	return items, nil
}

func (p *planner) variables() []state.Output {
	var all []state.Output
	root, e := p.Program.Root, p.View.Evaluator()
	for _, name := range slices.Sorted(maps.Keys(root.Variables)) {
		value, _ := e.Variable(root, root.Variables[name]) // loading has refused a wrong one
		shown := task.Show(name, value)
		_, given := p.Program.Inputs.Variables[name]
		shown.Default = !given
		all = append(all, shown)
	}
	return all
}

// laterCommands lists the read-only commands of the blocks that have run none for the plan.
func (p *planner) laterCommands(ran []plan.ReadOnlyCommand) []plan.ReadOnlyCommand {
	done := map[string]bool{}
	for _, command := range ran {
		done[command.Block] = true
	}
	var later []plan.ReadOnlyCommand
	for _, b := range p.Program.All {
		if name := p.Program.Traits(b).ScriptArgument; b.Args[name] != nil && !done[b.Address()] {
			later = append(later, plan.ReadOnlyCommand{
				Place:   state.Place{Block: b.Address()},
				Command: p.asWritten(b, name),
			})
		}
	}
	return later
}

// approvedChanges returns what accepting the plan lets a run do. The error is about stamps that are missing.
func (p *planner) approvedChanges() ([]state.ApprovedChange, error) {
	var all []state.ApprovedChange
	for _, listed := range p.listing.changes {
		change := state.ApprovedChange{Place: listed.Place}
		if listed.exact {
			change.Work = p.WorkDigest(listed.Task)
		}
		if listed.provisional {
			change.Via = listed.Via
			change.Stamps = map[string]string{}
			for _, file := range listed.Change.Files() {
				change.Stamps[file.Old.Path] = file.Old.Stamp
			}
		}
		all = append(all, change)
	}
	byHost := state.ProvisionalByHost(all)
	return all, platform.EachHost(p.Platform, slices.Sorted(maps.Keys(byHost)), func(name string) error {
		return p.fillStamps(name, byHost[name])
	})
}

// fillStamps asks for those that did not come with their files.
func (p *planner) fillStamps(name string, changes []state.ApprovedChange) error {
	var paths []string
	for _, change := range changes {
		for path, stamp := range change.Stamps {
			if stamp == "" {
				paths = append(paths, path)
			}
		}
	}
	now, err := p.Past.Stamps(p.Ctx, name, sets.Union(paths))
	for _, change := range changes {
		for path, stamp := range change.Stamps {
			change.Stamps[path] = cmp.Or(stamp, now[path])
		}
	}
	return err
}
