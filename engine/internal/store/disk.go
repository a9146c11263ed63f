package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
)

// Disk is the state directory, which has a journal for each run.
type Disk interface {
	// String names it in errors, and Path one of its journals.
	String() string
	Path(run string) string
	// LocalDir is the engine's directory on the controller, for one run.
	LocalDir(run string) (string, error)

	// Prepare fails if no journal can be created.
	Prepare() error
	// Runs lists those that have a journal, oldest first.
	Runs() ([]string, error)
	// Read, Open and Create are as in package journal.
	Read(run string) (records [][]byte, held bool, err error)
	Open(run string) (*journal.Journal, [][]byte, error)
	Create(run string, records [][]byte) (*journal.Journal, error)
	Remove(run string) error
}

// Dir is the [Disk] at a path.
type Dir string

func (d Dir) String() string { return string(d) }

func (d Dir) of(run string) string { return filepath.Join(string(d), "runs", run) }

// Path implements Disk.
func (d Dir) Path(run string) string { return filepath.Join(d.of(run), "journal") }

// LocalDir implements Disk.
func (d Dir) LocalDir(run string) (string, error) {
	return filepath.Abs(filepath.Join(d.of(run), playbook.Local))
}

// Prepare implements Disk.
func (d Dir) Prepare() error {
	if err := os.MkdirAll(d.of(""), 0o700); err != nil {
		return err
	}
	return os.NewSyscallError(d.of(""), unix.Access(d.of(""), unix.W_OK))
}

// Runs implements Disk.
func (d Dir) Runs() ([]string, error) {
	entries, err := os.ReadDir(d.of(""))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the state directory: %w", err)
	}
	var runs []string
	for _, entry := range entries {
		if _, err := os.Stat(d.Path(entry.Name())); err == nil {
			runs = append(runs, entry.Name())
		}
	}
	return runs, nil
}

// Read implements Disk.
func (d Dir) Read(run string) ([][]byte, bool, error) { return journal.Read(d.Path(run)) }

// Open implements Disk.
func (d Dir) Open(run string) (*journal.Journal, [][]byte, error) { return journal.Open(d.Path(run)) }

// Create implements Disk.
func (d Dir) Create(run string, records [][]byte) (*journal.Journal, error) {
	if err := os.MkdirAll(d.of(run), 0o700); err != nil {
		return nil, err
	}
	return journal.Create(d.Path(run), records...)
}

// Remove implements Disk.
func (d Dir) Remove(run string) error { return os.RemoveAll(d.of(run)) }

// ErrNoRun is wrapped by the error for a run that cannot be found.
var ErrNoRun = errors.New("there is no run")

// Find returns the ID of the run that is meant: the latest, if none is given.
func Find(disk Disk, run string) (string, error) {
	runs, err := disk.Runs()
	switch {
	case err != nil:
		return "", err
	case len(runs) == 0:
		return "", fmt.Errorf("%w in %s. If it was started from another directory, "+
			"name its state directory with --state-dir, or look on the hosts with -i INVENTORY", ErrNoRun, disk)
	case run == "":
		return runs[len(runs)-1], nil
	case !slices.Contains(runs, run):
		return "", fmt.Errorf("%w named %q in %s.%s\nTo look for it on the hosts, add -i INVENTORY",
			ErrNoRun, run, disk, hcltext.Suggest(run, runs))
	}
	return run, nil
}

// Read decodes a run's journal without taking it, and says whether a process holds it.
func Read(disk Disk, run string) (h *state.History, held bool, err error) {
	lines, held, err := disk.Read(run)
	if err == nil {
		h, err = state.Replay(disk.Path(run), lines)
	}
	return h, held, journalError(run, err)
}

func journalError(run string, err error) error {
	switch {
	case errors.Is(err, journal.ErrHeld):
		return fmt.Errorf("run %s is under way in another process. Wait for it to end, or stop it", run)
	case errors.As(err, new(*journal.DamageError)):
		return fmt.Errorf("%w. The hosts keep a copy. "+
			"To go on from that, add to resume or rollback: %s -i INVENTORY --state-dir NEW_FOLDER.\n"+
			"To give the run up and free the hosts: migrate abandon %[2]s -i INVENTORY", err, run)
	}
	return err
}
