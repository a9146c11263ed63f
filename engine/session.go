package engine

import (
	"context"
	"crypto/rand"
	"os"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// session is one call of the engine: a loaded playbook, its hosts, and perhaps a run.
type session struct {
	*Engine
	history
	catalog    catalog
	playbook   *playbook.Playbook
	blocks     map[string]*playbook.Block // by address
	nodes      sequence
	inputs     playbook.Inputs
	secrets    secrets
	shownFiles []hcltext.File // beside the playbook's, those whose lines errors may quote

	inventoryFile string // absolute, if this session has read one
	pipes         hcltext.Pipes

	run        string
	visited    *found            // the run as the hosts have it, if the state folder does not
	reload     *reload           // set until what --reload has changed is in lost
	lost       []*task           // finished steps that this session does again
	kept       map[string][]byte // private values, by the names that the journal has for them
	keptOn     []string          // the hosts on which this session has stored any
	lacking    []string          // why each of the others could not be had
	earlier    []history         // nil until earlierRuns has looked
	proposal   *proposal         // of a fresh run
	fresh      bool              // this session created the run
	rehearsing bool              // nothing irreversible can be approved
	before     record            // puts the run back as it stood before this session
	approved   []string
	consents   consents
	controller string
	journal    *journal.Journal
	fleet      *fleet
	interrupt  context.Context // ends when Stop is closed
	cleanup    []func()

	recording, observing sync.Mutex
}

// errInterrupted is the cause when Stop is closed.
var errInterrupted = &haltError{reason: "interrupted"}

// haltError stops a run where it is, with no rollback.
type haltError struct {
	reason string
	cause  Cause
}

func (e *haltError) Error() string { return e.reason }

func (e *Engine) newSession(setup setup) (*session, error) {
	catalog, err := newCatalog(e.Kinds)
	s := &session{Engine: e, history: history{setup: setup, state: newState()}, catalog: catalog, run: noRun, kept: map[string][]byte{}, controller: rand.Text()}
	s.inputs.Stop = e.Stop
	s.inputs.Files = &playbook.Attachments{Finder: e.finder(), Home: e.Home, Fingerprint: fingerprintOf}
	return s, err
}

// start makes a session with a playbook's source, and no run.
func (e *Engine) start(name string) (*session, error) {
	source, err := e.finder().Find(name)
	if err != nil {
		return nil, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	s, err := e.newSession(setup{Sources: playbook.Sources{"": source}, Dir: dir, Format: journalVersion})
	s.header.Playbook = name
	return s, err
}

// load starts a session that is ready to plan.
func (e *Engine) load(in Input) (*session, error) {
	s, err := e.start(in.Playbook)
	if err != nil {
		return nil, err
	}
	s.pipes = in.pipes
	if diags := append(s.takeInventory(in), s.compile(in.Variables, true)...); diags.HasErrors() {
		return nil, s.publish(diags)
	}
	s.connect()
	return s, nil
}

func (s *session) takeInventory(in Input) hcl.Diagnostics {
	reading, diags := s.readInventory(in.Inventory, in.Groups)
	s.setup.Inventory, s.setup.Groups = reading.Hosts, in.Groups
	return diags
}

// reopen starts a session that holds the journal of a run. The playbook is not loaded yet.
func (e *Engine) reopen(run string) (*session, error) {
	run, err := e.findRun(run)
	if err != nil {
		return nil, err
	}
	s, err := e.newSession(setup{})
	if err != nil {
		return nil, err
	}
	var lines [][]byte
	if s.journal, lines, err = journal.Open(e.journalPath(run)); err != nil {
		return nil, journalError(run, err)
	}
	s.run = run
	if s.history, err = replay(e.journalPath(run), lines); err != nil {
		s.close()
		return nil, journalError(run, err)
	}
	return s, nil
}

func (s *session) parse() (diags hcl.Diagnostics) {
	if s.playbook, diags = playbook.Load(s.setup.Sources, s.finder(), s.catalog.language); s.playbook != nil {
		s.blocks = map[string]*playbook.Block{}
		for _, b := range s.playbook.All {
			s.blocks[b.Address()] = b
		}
		s.nodes = sequenceOf(s.playbook.Blocks)
		if !s.setup.isFormat1() {
			diags = append(diags, s.playbook.ImplySensitive(isSecretName)...)
		}
	}
	s.inputs.Strict = !s.setup.isFormat1()
	if !s.setup.isFormat1() {
		diags = append(diags, s.setup.Sources.Verbatim()...)
	}
	return diags
}

// compile loads the playbook and its variables, and finds every mistake that needs no host.
func (s *session) compile(given Variables, mayChange bool) hcl.Diagnostics {
	diags := s.parse()
	if s.playbook == nil {
		return diags
	}
	diags = append(diags, s.assign(given, mayChange)...)
	if s.setup.Inventory == nil {
		return diags
	}
	if unusable := s.narrowInventory(); unusable.HasErrors() {
		return append(diags, unusable...)
	}
	s.inputs.Hosts, s.inputs.Groups = s.setup.Inventory.Values()
	s.inputs.Files.Restore(s.setup.Files)
	s.notePublic()
	return withNew(diags, s.playbook.Validate(s.inputs, s.secrets.learn))
}

// connect readies the session to talk to hosts.
func (s *session) connect() {
	if s.fleet != nil {
		return
	}
	s.fleet = s.newFleet()
	if s.Trace {
		s.fleet.trace = func(host string, command Command) {
			s.emit(Event{Type: EventCommand, Place: Place{Host: host}, Message: s.secrets.mask(command.traced(s.secrets.redact))})
		}
	}
	interrupt, cancel := context.WithCancelCause(context.Background())
	s.interrupt = interrupt
	go func() {
		select {
		case <-s.Stop:
			cancel(errInterrupted)
		case <-interrupt.Done():
		}
	}()
	s.cleanup = append(s.cleanup, s.fleet.close, func() { cancel(nil) })
}

func (s *session) close() {
	for _, undo := range s.cleanup {
		undo()
	}
	if s.cleanup = nil; s.journal != nil {
		_ = s.journal.Close() // what matters has been synced
	}
}
