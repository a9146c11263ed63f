package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/load"
	"github.com/migrate/migrate/engine/internal/runner"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/store"
	"github.com/migrate/migrate/internal/shell"
)

// Reopening names a run, and gives what its journal lacks or has wrong.
type Reopening struct {
	Run       string    // the latest, if empty
	Variables Variables // the sensitive ones
	// Inventory has new connection details. If the state directory does not have the run, it is looked for on these
	// hosts.
	Inventory string
	// Groups is never needed, because a run keeps its groups. If given, it must agree with them.
	Groups Groups
	Reload bool // read the playbook again from where it came

	// Lost is hosts that the operator vouches to be gone. The run goes on without them, in later sessions too.
	Lost []string
	// Found is hosts that the run has as lost, and that are to be brought into line with the others.
	Found []string
}

// errReopen ends a session that has only made way for the next, as by putting a run into the state directory.
var errReopen = errors.New("the run must be opened again")

// withRun calls verb with a session for a run. If that takes the run over, verb is called again for the local copy.
func (e *Engine) withRun(
	ctx context.Context, run Reopening, pipes hcltext.Pipes, verb func(*session, Reopening) (*Status, error),
) (*Status, error) {
	run.Run = e.meantRun(ctx, run, pipes)
	s, err := e.newSession(pipes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.open(ctx, run); err != nil {
		return nil, err
	}
	status, err := verb(s, run)
	if !errors.Is(err, errReopen) {
		return status, err
	}
	s.close()
	run.Run = s.store.Run()
	run.Groups = nil
	if !run.Reload {
		run.Inventory = ""
	}
	return e.withRun(ctx, run, pipes, verb)
}

// meantRun lets the hosts say which run is meant, as they do for a status, if none is named and the latest here is
// over.
func (e *Engine) meantRun(ctx context.Context, run Reopening, pipes hcltext.Pipes) string {
	if run.Run != "" || run.Inventory == "" {
		return run.Run
	}
	latest, err := e.Status(ctx, Reopening{})
	if err != nil || latest.State == Running || latest.Cause == Fenced || len(latest.Locked) > 0 {
		return ""
	}
	theirs, err := e.reportFromHosts(ctx, run, pipes)
	if err != nil {
		return ""
	}
	return theirs.Status.Run
}

// open takes a run from the state directory or, failing that, finds it on the hosts. The playbook is not loaded yet.
func (s *session) open(ctx context.Context, run Reopening) error {
	s.store.Lose(run.Lost)
	err := s.store.Open(run.Run)
	if errors.Is(err, ErrNoRun) && run.Inventory != "" {
		err = s.findOnHosts(ctx, run)
	} else if err == nil {
		s.loader.Setup = s.store.Setup.Clone()
	}
	if err != nil {
		return err
	}
	s.playbook = s.store.Header.Playbook
	return run.checkLosses(s.store.Setup.Inventory)
}

func (s *session) findOnHosts(ctx context.Context, run Reopening) (err error) {
	if err := s.visit(run); err != nil {
		return err
	}
	s.found, err = s.store.Survey(ctx, run.Run)
	if err != nil {
		return err
	}
	silent := s.store.Visit(s.found)
	return cmp.Or(s.loader.Adopt(s.store.Setup, s.hostsOfRun()), silent)
}

// takeOver fences the controller of a run that was found on the hosts. If it succeeds, it returns errReopen.
func (s *session) takeOver(ctx context.Context) error {
	err := s.store.TakeOver(ctx, func() (state.Setup, error) {
		err := s.loader.Adopt(s.store.Setup, s.hostsOfRun())
		return s.loader.Stored(), err
	})
	return cmp.Or(s.fail(err), errReopen)
}

func (s *session) given(run Reopening) load.Given {
	return load.Given{
		Variables: run.Variables,
		Inventory: run.Inventory,
		Groups:    run.Groups,
		Reload:    run.Reload,
		Needed:    s.hostsOfRun(),
		Warn:      func(message string) { s.store.Events.Warn(Place{}, message) },
	}
}

// restore loads the program of a setup that was stored, for a session in a direction.
func (s *session) restore(run Reopening, direction Direction) (err error) {
	given := s.given(run)
	given.Backward = direction == Rollback
	s.loader.Lost = s.staysLost(run)
	s.newSecrets, err = s.loader.Restore(given, s.store.History)
	if err == nil {
		s.notePublicVariables()
		s.connect()
	}
	return err
}

// hostsOfRun lists those that the run has locked or changed, less those that are lost.
func (s *session) hostsOfRun() []string {
	return slices.Concat(s.store.State.Present(s.store.Header.Replicas), s.store.State.Locked(), s.changedHosts())
}

func (s *session) changedHosts() []string {
	return sets.Filter(s.store.State.Present(s.store.Setup.Inventory.Names()), s.store.State.Changed)
}

// continueRun plans a further session of a run, and carries it out if that is accepted.
func (s *session) continueRun(
	ctx context.Context, run Reopening, goal state.Goal, options ApplyOptions,
) (*Status, error) {
	if goal.Direction == Rollback {
		s.store.SpendReserve()
	}
	if err := s.find(ctx, run, goal.Direction, false); err != nil {
		return nil, err
	}
	if s.found != nil {
		return nil, s.takeOverFor(ctx, run, goal, options)
	}
	if err := s.store.Reclaim(ctx); err != nil {
		return nil, s.fail(err)
	}
	p, err := s.planOnward(ctx, run, goal, options)
	if err != nil {
		return nil, err
	}
	if err := s.review(p.draft.Plan); err != nil {
		return nil, err
	}
	first := state.Record{Reloaded: run.Reload}
	if run.Reload || run.Inventory != "" {
		first.Setup = new(s.loader.Stored())
	}
	bound := s.store.State.FollowsSavedPlan()
	if goal.Direction == Forward && (!bound || options.Replan || run.Reload) {
		first.Approved = &state.ApprovedChanges{Steps: p.draft.Changes}
		first.Replanned = bound
	}
	return s.run(ctx, p, first)
}

// takeOverFor leaves the run's controller alone if this one would be refused anyway.
func (s *session) takeOverFor(ctx context.Context, run Reopening, goal state.Goal, options ApplyOptions) error {
	if _, err := s.planOnward(ctx, run, goal, options); err != nil {
		return err
	}
	if s.TakeOver != nil {
		if err := s.TakeOver(s.found.Mark(s.found.Report(false)).Status); err != nil {
			return err
		}
	}
	return s.takeOver(ctx)
}

// planOnward has each host prove who it is, and that earlier work is still there, and then plans from the journal on.
func (s *session) planOnward(ctx context.Context, run Reopening, goal state.Goal, options ApplyOptions) (pass, error) {
	p := pass{goal: goal, options: options}
	if err := s.store.Identify(ctx); err != nil {
		return p, s.fail(err)
	}
	r := runner.New(ctx, s.env(), s.store, goal)
	if err := r.RecallSecrets(run.Reload); err != nil {
		return p, s.fail(err)
	}
	var err error
	if goal.Direction == Forward {
		if err := s.requireNoLaterRun(ctx, run); err != nil {
			return p, err
		}
		p.redo, err = r.LostWork(runner.Review{
			Restarts:   options.Replan,
			Reloaded:   run.Reload,
			NewSecrets: s.newSecrets,
			Redo:       options.Replan || run.Reload,
		})
	} else {
		p.goal.Checkpoint, err = s.rollbackTarget(ctx, r.Lookahead(), goal)
	}
	if err != nil {
		return p, s.fail(err)
	}
	p.draft, err = s.plan(ctx, p.goal, p.redo)
	p.draft.Locks = sets.Union(p.draft.Locks, s.changedHosts()...)
	return p, err
}

// requireNoLaterRun refuses early to take hosts back into a run that others have followed. Its lock would refuse too,
// but by then the journal would have the run as no longer over.
func (s *session) requireNoLaterRun(ctx context.Context, run Reopening) error {
	if len(run.Found) == 0 || !s.store.State.IsAtRest() {
		return nil
	}
	_, err := s.store.Inspect(ctx, sets.Union(run.Found, s.changedHosts()...), false)
	if later, ok := errors.AsType[*store.LaterRunError](err); ok {
		err = fmt.Errorf("this run cannot go on, because the later run %s has changed its hosts.\n"+
			"To give it up, and free the host as it is: migrate abandon %s --found %s -i %s",
			later.Run, s.store.Run(), strings.Join(run.Found, " --found "),
			shell.Word(cmp.Or(run.Inventory, "INVENTORY")))
	}
	return s.fail(err)
}

// rollbackTarget says where a rollback ends. It refuses if another run holds, or has since changed, a host that this
// one changed.
func (s *session) rollbackTarget(ctx context.Context, exec sched.Executor, goal state.Goal) (string, error) {
	target, err := sched.New(s.loader.Program, exec, goal).RollbackTarget(goal.Checkpoint == "")
	if err != nil {
		return "", err
	}
	hosts := s.changedHosts()
	if !s.store.State.IsAtRest() {
		hosts = sets.Filter(hosts, s.store.Holds)
	}
	_, err = s.store.Inspect(ctx, hosts, goal.Force)
	return target, err
}

// requireKnown refuses a name for --lost or --found that is not a host's.
func requireKnown(hosts inventory.Inventory, flag string, names []string) error {
	known := hosts.Names()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s %s: the inventory has no such host.%s", flag, name, hcltext.Suggest(name, known))
		}
	}
	return nil
}

// checkLosses holds what the operator says of hosts to those of the run.
func (run Reopening) checkLosses(hosts inventory.Inventory) error {
	for _, name := range run.Found {
		if slices.Contains(run.Lost, name) {
			return fmt.Errorf("%s cannot be both lost and found. Leave one of the two out", name)
		}
	}
	if err := requireKnown(hosts, "--lost", run.Lost); err != nil {
		return err
	}
	return requireKnown(hosts, "--found", run.Found)
}

// staysLost lists the hosts that the session goes without.
func (s *session) staysLost(run Reopening) []string {
	return sets.Filter(s.store.State.Lost(), func(name string) bool { return !slices.Contains(run.Found, name) })
}

// findsAny reports whether the operator takes back a host that the run has as lost.
func (s *session) findsAny(run Reopening) bool {
	return slices.ContainsFunc(run.Found, s.store.State.IsLost)
}

// find takes those hosts back. A run that is not this controller's yet is only looked at.
func (s *session) find(ctx context.Context, run Reopening, direction Direction, onlyLook bool) error {
	onlyLook = onlyLook || s.found != nil
	if s.findsAny(run) && !onlyLook { // a controller that is out of date must fence nobody
		if err := s.store.RequireCurrent(ctx); err != nil {
			return s.fail(err)
		}
	}
	for _, name := range sets.Union(run.Found) {
		if err := s.store.Find(ctx, name, direction, onlyLook); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

// tellOfAbsence tells the observer that a host does not answer or, with no reason, that it does again.
func (s *session) tellOfAbsence(name string, reason error) {
	event := Event{Type: EventBack, Place: Place{Host: name}}
	if reason != nil {
		event.Type = EventAway
		event.Message = reason.Error()
		event.Public = s.publicVariables
	}
	s.store.Events.Emit(event)
}

// notePublicVariables follows the loading of the program.
func (s *session) notePublicVariables() {
	s.publicVariables = slices.Sorted(maps.Keys(s.loader.Stored().Variables))
}
