package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/approval"
	"github.com/migrate/migrate/engine/internal/events"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/load"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/store"
)

// session is one call of the engine: a program, its hosts, and perhaps a run.
// It holds the parts, and the verbs in this package put them to work.
type session struct {
	*Engine
	loader    *load.Loader
	store     *store.Store
	approvals approval.Ledger
	playbook  string // its name

	found      *store.Found // the run as the hosts have it, if the state directory does not
	newSecrets bool         // a reload has changed a secret
	rehearsing bool
	// publicVariables is those that were given, and are no secret.
	publicVariables []string

	endInterrupt context.CancelCauseFunc
}

// newLoader takes pipes that may be nil. The sessions of one call share them.
func (e *Engine) newLoader(pipes hcltext.Pipes) (*load.Loader, error) {
	config := load.Config{Kinds: e.Kinds, Finder: e.finder(), Home: e.Home, Stop: e.Stop, Pipes: pipes}
	if e.Pipes != nil {
		config.Pipes = e.Pipes
	}
	if e.Vault != nil {
		config.Vault = &e.Vault.passwords
	}
	return load.New(config)
}

func (e *Engine) finder() playbook.Finder {
	return playbook.Finder{Bundled: e.Bundled}
}

// newSession returns one with no playbook, hosts or run. It must be closed.
func (e *Engine) newSession(pipes hcltext.Pipes) (*session, error) {
	loader, err := e.newLoader(pipes)
	if err != nil {
		return nil, err
	}
	interrupt, cancel := context.WithCancelCause(context.Background())
	if e.Stop != nil {
		go func() {
			select {
			case <-e.Stop:
				cancel(problem.ErrInterrupted)
			case <-interrupt.Done():
			}
		}()
	}
	w := e.world()
	s := &session{Engine: e, loader: loader, endInterrupt: cancel}
	s.store = store.New(store.Config{
		Disk:      w.disk,
		Platform:  w.platform,
		Secrets:   loader.Secrets,
		Events:    &events.Stream{Observe: e.Observe, Secrets: loader.Secrets, Platform: w.platform},
		Reporter:  loader.Reporter,
		Operator:  e.Operator,
		Interrupt: interrupt,
		HostWait:  cmp.Or(e.HostWait, DefaultHostWait),
		Absences:  &host.Absences{Tell: s.tellOfAbsence},
	})
	return s, nil
}

func (s *session) close() {
	s.endInterrupt(nil)
	s.store.Close()
}

// fail turns errors into one that may leave the engine, or nil.
func (s *session) fail(errs ...error) error {
	return s.loader.Reporter.Error(errs...)
}

func (s *session) problems(errs ...error) Problems {
	return s.loader.Reporter.Problems(errs...)
}

// connect readies the session to talk to the hosts of its setup, unless it has hosts.
func (s *session) connect() {
	if s.store.Hosts == nil {
		hosts, dir := s.loader.Setup.Inventory, s.loader.WorkDir()
		s.store.Connect(host.PoolConfig{NewNetwork: s.world().newNetwork, Hosts: hosts, WorkDir: dir})
	}
}

// env is what the executors work with, as the run now stands.
func (s *session) env() observer.Env {
	return observer.Env{
		Program:   s.loader.Program,
		Journal:   s.store.History,
		Past:      s.store,
		Hosts:     s.store.Hosts,
		Platform:  s.store.Platform,
		Events:    s.store.Events,
		Reporter:  s.loader.Reporter,
		Approvals: &s.approvals,
		Trace:     s.Trace,
		Interrupt: s.store.Interrupt,
	}
}

// load readies the session to plan a new run.
func (s *session) load(in Input) error {
	s.playbook = in.Playbook
	if err := s.loader.Find(in.Playbook); err != nil {
		return err
	}
	s.store.Lose(in.Lost)
	s.loader.Lost = in.Lost
	diags := s.loader.TakeInventory(in.Inventory, in.Groups)
	diags = append(diags, s.loader.Compile(in.Variables, true)...)
	if diags.HasErrors() {
		return s.fail(diags)
	}
	s.notePublicVariables()
	s.connect()
	return requireKnown(s.loader.Setup.Inventory, "--lost", in.Lost)
}

// visit gives the session the hosts of an inventory, and no playbook or run.
func (s *session) visit(run Reopening) error {
	if diags := s.loader.TakeInventory(run.Inventory, nil); diags.HasErrors() {
		return s.fail(diags)
	}
	s.store.Lose(run.Lost)
	s.connect()
	return nil
}

// accept takes the names that the operator has approved, and checks those in options against the playbook.
func (s *session) accept(options ApplyOptions) error {
	askers := []string{"all"}
	for _, b := range s.loader.Program.All {
		if b.Family == playbook.Checkpoint || b.Family == playbook.Step {
			askers = append(askers, b.Label())
		}
	}
	for _, name := range options.Approved {
		if !slices.Contains(askers, name) && !approval.IsName(name) {
			suggestion := hcltext.Suggest(name, askers)
			return fmt.Errorf("cannot approve %q: the playbook has no such checkpoint or step.%s", name, suggestion)
		}
	}
	s.approvals.Given = options.Approved
	return s.requireCheckpoint(options.Until)
}

// acceptUnplanned is accept for a command that asks no questions.
func (s *session) acceptUnplanned(names []string) error {
	for _, name := range names {
		if !approval.IsName(name) {
			return fmt.Errorf("cannot approve %q: this command approves only a pending change, "+
				"by the name that its refusal gives", name)
		}
	}
	s.approvals.Given = append(s.approvals.Given, names...)
	return nil
}

func (s *session) requireCheckpoint(label string) error {
	if label == "" || s.loader.Program.Checkpoint(label) != nil {
		return nil
	}
	var labels []string
	for _, b := range s.loader.Program.Checkpoints() {
		labels = append(labels, b.Label())
	}
	return fmt.Errorf("the playbook has no checkpoint named %q.%s", label, hcltext.Suggest(label, labels))
}
