package nspawn

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/migrate/migrate/lab/internal/flock"
)

const scratchParent = "/run/migrate-lab"

// A scratch is a tmpfs that holds a lab's file systems and network namespaces, and the list of its cgroups. That is
// all it takes to remove a lab, so the next lab can do it if this one is killed. A lock inside marks it as in use.
type scratch struct {
	root  string
	inUse flock.Lock
}

func newScratch() (*scratch, error) {
	turn, err := takeTurn()
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	if err := removeAbandoned(); err != nil {
		return nil, fmt.Errorf("clearing a killed lab: %w", err)
	}

	root, err := os.MkdirTemp(scratchParent, "lab-")
	if err != nil {
		return nil, err
	}
	if err := syscall.Mount("tmpfs", root, "tmpfs", 0, "mode=700"); err != nil {
		return nil, fmt.Errorf("mounting a tmpfs on %s: %w", root, err)
	}
	s := &scratch{root: root}
	s.inUse, err = flock.Try(s.path("lock"))
	return s, err
}

// takeTurn keeps a scratch that is half made or half removed from passing for an abandoned one.
func takeTurn() (flock.Lock, error) {
	if err := os.MkdirAll(scratchParent, 0o700); err != nil {
		return flock.Lock{}, err
	}
	return flock.Wait(filepath.Join(scratchParent, "lock"))
}

func removeAbandoned() error {
	roots, _ := filepath.Glob(filepath.Join(scratchParent, "lab-*"))
	for _, root := range roots {
		s := &scratch{root: root}
		var err error
		s.inUse, err = flock.Try(s.path("lock"))
		if err == nil {
			err = s.remove()
		}
		if err != nil && !errors.Is(err, flock.ErrHeld) {
			return err
		}
	}
	return nil
}

func (s *scratch) path(names ...string) string {
	return filepath.Join(s.root, filepath.Join(names...))
}

// machine is a host's name among those of all labs.
func (s *scratch) machine(host string) string { return filepath.Base(s.root) + "-" + host }

func (s *scratch) Close() error {
	turn, err := takeTurn()
	if err != nil {
		return err
	}
	defer turn.Release()
	return s.remove()
}

func (s *scratch) remove() error {
	defer s.inUse.Release()
	if err := s.removeCgroups("*"); err != nil {
		return err
	}
	// Detaching takes all mounts below with it. Nothing is mounted after a reboot or an earlier Close.
	err := syscall.Unmount(s.root, syscall.MNT_DETACH)
	if err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("unmounting %s: %w", s.root, err)
	}
	return errors.Join(s.removeDebris("*"), os.RemoveAll(s.root))
}

// removeDebris removes the folder that a killed nspawn leaves behind.
func (s *scratch) removeDebris(hosts string) (err error) {
	dirs, _ := filepath.Glob("/run/systemd/nspawn/*/" + s.machine(hosts))
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}
