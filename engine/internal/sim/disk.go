package sim

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/migrate/migrate/engine/internal/journal"
)

// journalFile is a journal on an operator's disk.
type journalFile struct {
	text   []byte
	synced int
	held   bool
}

// cutPower loses what was not synced, or the end of that.
func (o *operator) cutPower(w *world) {
	for _, run := range slices.Sorted(maps.Keys(o.runs)) {
		f := o.runs[run]
		if unsynced := len(f.text) - f.synced; unsynced > 0 && w.oneIn(2) {
			f.synced += w.rng.IntN(unsynced)
		}
		f.text = f.text[:f.synced:f.synced]
	}
}

// disk is the operator's state directory, as one process uses it. It implements [store.Disk].
type disk struct{ p *process }

func (d disk) String() string                      { return d.p.operator.name + "'s state" }
func (d disk) Path(run string) string              { return run + "/journal" }
func (d disk) Prepare() error                      { return nil }
func (d disk) LocalDir(run string) (string, error) { return "/state/" + run, nil }

func (d disk) Runs() ([]string, error) {
	return slices.Sorted(maps.Keys(d.p.operator.runs)), nil
}

func (d disk) Read(run string) ([][]byte, bool, error) {
	f := d.p.operator.runs[run]
	if f == nil {
		return nil, false, fs.ErrNotExist
	}
	records, _ := journal.Salvage(f.text)
	return records, f.held, nil
}

func (d disk) Open(run string) (*journal.Journal, [][]byte, error) {
	f := d.p.operator.runs[run]
	if f.held {
		return nil, nil, journal.ErrHeld
	}
	records, sound := journal.Salvage(f.text)
	*f = journalFile{text: sound, synced: len(sound), held: true}
	return journal.Continue(openFile{d.p, f}, sound), records, nil
}

// Create has the journal appear whole, or not at all.
func (d disk) Create(run string, records [][]byte) (*journal.Journal, error) {
	f := &journalFile{held: true}
	j := journal.Continue(openFile{d.p, f}, nil)
	if err := cmp.Or(j.Append(records...), j.Sync()); err != nil {
		return nil, err
	}
	d.p.operator.runs[run] = f
	return j, nil
}

func (d disk) Remove(run string) error {
	delete(d.p.operator.runs, run)
	return nil
}

// openFile implements [journal.File].
type openFile struct {
	p *process
	*journalFile
}

func (f openFile) Write(text []byte) (int, error) {
	if f.p.reach(journalWrite) == fullStateDisk {
		part := f.p.rng.IntN(len(text))
		f.text = append(f.text, text[:part]...)
		return part, syscall.ENOSPC
	}
	f.text = append(f.text, text...)
	return len(text), nil
}

func (f openFile) Sync() error {
	f.p.reach(journalSync)
	f.synced = len(f.text)
	return nil
}

func (f openFile) Close() error {
	f.held = false
	return nil
}
