// Package store keeps a run: its journal, the replicas of that on the hosts, and the hosts' locks.
//
// It makes three promises. No change begins before its intent is on the controller's disk and on a replica. A host is
// changed by one run at a time. And once a controller has taken a run over, the one before it changes nothing more.
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/internal/events"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
)

// Config is what a [Store] works with.
type Config struct {
	Disk     Disk
	Platform platform.Platform
	Secrets  *secret.Set
	Events   *events.Stream
	Reporter problem.Reporter
	Operator string
	// Interrupt ends a wait for a host.
	Interrupt context.Context
	// HostWait is how long a host may be away before the run stops for it.
	HostWait time.Duration
	Absences *host.Absences
}

// Store is one controller's hold on a run, for one session. It starts with no run.
type Store struct {
	Config
	*state.History
	// Hosts is nil until Connect.
	Hosts *host.Pool

	controller string
	created    bool // by this session
	closed     bool
	reserve    host.Reserve
	claims     map[string]*claim
	earlier    []*state.History // nil until EarlierRuns has looked
	vouched    []string         // the hosts that this session's operator says are lost
	returning  []string         // and those that are found

	mu        sync.Mutex
	journal   *journal.Journal
	assumed   []state.Record // in the state, and not yet in the journal
	privateOn []string       // the hosts on which this session has stored a private value
}

// New returns a store with no run.
func New(config Config) *Store {
	return &Store{
		Config:     config,
		History:    state.NewHistory(),
		controller: config.Platform.Random(),
		reserve:    host.KeepReserve,
	}
}

// Run is the ID of the run, or [state.NoRun].
func (s *Store) Run() string {
	return cmp.Or(s.Header.Run, state.NoRun)
}

// Created reports whether this session has created the run.
func (s *Store) Created() bool {
	return s.created
}

// Connect gives the store its hosts. It contacts none yet.
func (s *Store) Connect(config host.PoolConfig) {
	config.LocalDir = s.Disk.LocalDir
	config.IsLost = s.isLost
	config.Absences = s.Absences
	s.Hosts = host.NewPool(config, s.Run())
	s.claims = map[string]*claim{playbook.Local: {}}
	for _, name := range s.Hosts.Names() {
		s.claims[name] = &claim{}
	}
}

// Close lets go of the journal and the connections. The hosts stay locked.
func (s *Store) Close() {
	if s.closed {
		return
	}
	s.closed = true
	if s.Hosts != nil {
		s.Hosts.Close()
	}
	if s.journal != nil {
		_ = s.journal.Close() // what matters has been synced
	}
}

func (s *Store) setHistory(h *state.History) {
	s.History = h
	s.Events.Run = h.Header.Run
	if s.Hosts != nil {
		s.Hosts.SetRun(h.Header.Run)
	}
	s.assumed = nil
	s.returning = nil
	s.assumeLost()
}

// Open takes the journal of a run in the state directory: the latest, if none is named.
func (s *Store) Open(run string) error {
	run, err := Find(s.Disk, run)
	if err != nil {
		return err
	}
	var lines [][]byte
	s.journal, lines, err = s.Disk.Open(run)
	if err != nil {
		return journalError(run, err)
	}
	h, err := state.Replay(s.Disk.Path(run), lines)
	if err != nil {
		return journalError(run, err)
	}
	h.Header.Run = run
	s.setHistory(h)
	return nil
}

var runID = regexp.MustCompile(`^\d{8}-\d{6}-\w+$`)

// NewHeader names a run for these hosts. Its ID sorts by time, and differs between controllers.
func (s *Store) NewHeader(hosts []string) state.Header {
	now := s.Platform.Now()
	suffix := strings.ToLower(s.Platform.Random()[:3])
	return state.Header{
		Version:  state.Format,
		Run:      fmt.Sprintf("%s-%03d%s", now.UTC().Format("20060102-150405"), now.Nanosecond()/1e6, suffix),
		Operator: s.Operator,
		Started:  now,
		Replicas: replicasAmong(hosts),
	}
}

// Create starts a run.
func (s *Store) Create(header state.Header, setup state.Setup) error {
	first := state.Record{Type: state.EventBegin, Time: header.Started, Header: &header, Setup: &setup}
	line, err := json.Marshal(first)
	if err != nil {
		return err
	}
	if err := s.startJournal(header.Run, [][]byte{line}); err != nil {
		return err
	}
	h := state.NewHistory()
	h.Apply(first)
	s.setHistory(h)
	s.created = true
	s.announce(first, 1)
	return nil
}

func (s *Store) startJournal(run string, lines [][]byte) (err error) {
	s.journal, err = s.Disk.Create(run, lines)
	return explainUnwritable(err)
}

func explainUnwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot start the journal: %w. Name a directory that can be written with --state-dir", err)
}

// Append journals records without their secrets, applies them to the state, and announces them.
// They outlive this process at once, and a power cut only after a Commit.
func (s *Store) Append(records ...state.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.assumed) > 0 {
		r := s.assumed[0]
		if err := s.write(r); err != nil {
			return err
		}
		s.assumed = s.assumed[1:]
		if r.IsBetweenSessions() { // the others are old news
			s.announce(r, s.State.Seq()-len(s.assumed))
		}
	}
	for _, r := range records {
		r = s.Secrets.Record(r)
		r.Time = s.Platform.Now()
		if err := s.write(r); err != nil {
			return err
		}
		s.Apply(r)
		s.announce(r, s.State.Seq())
	}
	return nil
}

func (s *Store) write(r state.Record) error {
	line, err := json.Marshal(r.Stored())
	if err != nil {
		return err
	}
	return s.journal.Append(line)
}

func (s *Store) announce(r state.Record, seq int) {
	event := r.Event()
	event.Seq = seq
	if r.Type == state.EventSession {
		event.Behind = s.State.PhasesBehind()
	}
	s.Events.Emit(event)
}

// Commit is Append for records that must be on disk before anything acts on them.
func (s *Store) Commit(records ...state.Record) error {
	if err := s.Append(records...); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.journal.Sync()
}

// synced returns as much of the journal's text as no crash can take back.
func (s *Store) synced() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.journal.Synced()
}

// patience bounds each of the store's own requests.
const patience = time.Minute

// on makes a request of a host, within the store's patience.
func (s *Store) on(ctx context.Context, name string, request func(context.Context, *host.Host) error) error {
	ctx, cancel := s.Platform.WithTimeout(ctx, patience)
	defer cancel()
	h, err := s.Hosts.Reach(ctx, name)
	if err != nil {
		return err
	}
	return explainFenced(request(ctx, h))
}

// Stamps is [host.Conn.Stamps].
func (s *Store) Stamps(ctx context.Context, name string, paths []string) (stamps map[string]string, err error) {
	if len(paths) == 0 {
		return nil, nil
	}
	err = s.on(ctx, name, func(ctx context.Context, h *host.Host) (err error) {
		stamps, err = h.Stamps(ctx, paths)
		return err
	})
	return stamps, err
}
