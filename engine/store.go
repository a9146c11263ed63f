package engine

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/journal"
)

// ErrNoRun is wrapped by the error for a run that the state folder does not hold.
var ErrNoRun = errors.New("there is no run")

func runFolder(stateDir, run string) string {
	return filepath.Join(stateDir, "runs", run)
}

func (e *Engine) journalPath(run string) string {
	return filepath.Join(runFolder(e.StateDir, run), "journal")
}

var runID = regexp.MustCompile(`^\d{8}-\d{6}-\w+$`)

// newRunID sorts by time, and differs between controllers.
func newRunID(now time.Time) string {
	now = now.UTC()
	return fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:3]))
}

func (e *Engine) runNames() ([]string, error) {
	entries, err := os.ReadDir(runFolder(e.StateDir, ""))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the state folder: %w", err)
	}
	var runs []string
	for _, entry := range entries {
		if _, err := os.Stat(e.journalPath(entry.Name())); err == nil {
			runs = append(runs, entry.Name())
		}
	}
	return runs, nil
}

// findRun returns the ID of the run that is meant: the latest, if none is given.
func (e *Engine) findRun(run string) (string, error) {
	runs, err := e.runNames()
	switch {
	case err != nil:
		return "", err
	case len(runs) == 0:
		return "", fmt.Errorf("%w in %s. If it was started from another folder, name its state folder with --state-dir, or look on the hosts with -i INVENTORY", ErrNoRun, e.StateDir)
	case run == "":
		return runs[len(runs)-1], nil
	case !slices.Contains(runs, run):
		return "", fmt.Errorf("%w named %q in %s.%s", ErrNoRun, run, e.StateDir, hcltext.Suggest(run, runs))
	}
	return run, nil
}

// history is a journal, decoded.
type history struct {
	header  header
	setup   setup
	state   *state
	records []record
}

// read decodes a run's journal without taking it, and says whether a process holds it.
func (e *Engine) read(run string) (h history, held bool, err error) {
	lines, held, err := journal.Read(e.journalPath(run))
	if err == nil {
		h, err = replay(e.journalPath(run), lines)
	}
	return h, held, journalError(run, err)
}

func replay(path string, lines [][]byte) (history, error) {
	h := history{state: newState()}
	if len(lines) == 0 {
		return h, &journal.DamageError{Path: path, Line: 1}
	}
	var first struct{ Header struct{ Version int } }
	if err := json.Unmarshal(lines[0], &first); err != nil || first.Header.Version < 1 || first.Header.Version > journalVersion {
		return h, fmt.Errorf("the journal %s has format %d, and this release reads formats up to %d. Use the release that wrote it, or a later one", path, first.Header.Version, journalVersion)
	}
	for i, line := range lines {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return h, fmt.Errorf("the journal %s cannot be read at line %d: %w", path, i+1, err)
		}
		if !r.whole() {
			return h, &journal.DamageError{Path: path, Line: i + 1}
		}
		if r.Header != nil {
			h.header = *r.Header
		}
		if r.Setup != nil {
			h.setup = *r.Setup
		}
		h.state.apply(r)
		h.records = append(h.records, r)
	}
	return h, nil
}

func journalError(run string, err error) error {
	switch {
	case errors.Is(err, journal.ErrHeld):
		return fmt.Errorf("run %s is under way in another process. Wait for it to end, or stop it", run)
	case errors.As(err, new(*journal.DamageError)):
		return fmt.Errorf("%w. The hosts keep a copy. To go on from that, add to resume or rollback: %s -i INVENTORY --state-dir NEW_FOLDER.\nTo give the run up and free the hosts: migrate abandon %[2]s -i INVENTORY", err, run)
	}
	return err
}

// create starts the session's run.
func (s *session) create(plan *Plan) error {
	now := time.Now()
	s.run, s.fresh, s.proposal = newRunID(now), true, plan.proposal
	s.header = header{
		Version: journalVersion, Run: s.run, Playbook: plan.Playbook, Operator: s.Operator, Started: now,
		Plan: plan.Digest, Base: plan.proposal.Base, Keepers: keepersAmong(plan.hosts),
	}
	s.fleet.adopt(s.header)
	s.setup.Fingerprints = s.fingerprints()
	first := record{Type: EventBegin, Time: now, Header: &s.header, Setup: new(s.stored())}
	line, err := json.Marshal(first)
	if err != nil {
		return err
	}
	if err := s.startJournal(func(path string) (*journal.Journal, error) { return journal.Create(path, line) }); err != nil {
		return err
	}
	s.state.apply(first)
	s.emit(first.event(s.state.records))
	return nil
}

func (s *session) startJournal(create func(path string) (*journal.Journal, error)) error {
	err := os.MkdirAll(runFolder(s.StateDir, s.run), 0o700)
	if err == nil {
		s.journal, err = create(s.journalPath(s.run))
	}
	if err != nil {
		return fmt.Errorf("cannot start the journal: %w. Name a folder that can be written with --state-dir", err)
	}
	return nil
}

// synced returns as much of the journal's text as no crash can take back.
func (s *session) synced() []byte {
	s.recording.Lock()
	defer s.recording.Unlock()
	return s.journal.Synced()
}

// append journals records, applies them to the state and emits them.
func (s *session) append(records ...record) error {
	s.recording.Lock()
	defer s.recording.Unlock()
	for _, r := range records {
		r.Time = time.Now()
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if err := s.journal.Append(line); err != nil {
			return err
		}
		s.state.apply(r)
		s.records = append(s.records, r)
		s.emit(r.event(s.state.records))
	}
	return nil
}

// commit is append for records that must be on disk before anything acts on them.
func (s *session) commit(records ...record) error {
	if err := s.append(records...); err != nil {
		return err
	}
	s.recording.Lock()
	defer s.recording.Unlock()
	return s.journal.Sync()
}
