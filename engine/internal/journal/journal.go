package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// ErrHeld means that another process has the journal open for writing.
var ErrHeld = errors.New("another process holds the journal")

// File is where a journal is written.
type File interface {
	io.WriteCloser
	Sync() error
}

// Journal is held by one process at a time. It is not safe for concurrent use.
type Journal struct {
	file   File
	sum    uint32
	broken error
	text   []byte // the file's content
	synced int    // how much of that is on disk
}

// Create makes a journal that holds records. It appears whole, or not at all.
func Create(path string, records ...[]byte) (*Journal, error) {
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file}
	for _, step := range []func() error{
		func() error { return lock(file, syscall.LOCK_EX) },
		func() error { return file.Truncate(0) }, // a draft that was left by a crash
		func() error { return j.Append(records...) },
		j.Sync,
		func() error { return os.Rename(draft, path) },
		func() error { return syncFolder(filepath.Dir(path)) },
		func() error { return syncFolder(filepath.Dir(filepath.Dir(path))) },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return j, nil
}

// Open takes a journal over, drops a torn last record, and returns the others.
func Open(path string) (*Journal, [][]byte, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, nil, err
	}
	c, err := takeOver(file)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return c.continuedIn(file), c.records, nil
}

// Continue returns a journal that goes on in a file which holds text, and nothing more. The text must be sound.
func Continue(file File, text []byte) *Journal {
	c, _ := parse("", text)
	return c.continuedIn(file)
}

// InMemory is Continue with no file.
func InMemory(text []byte) *Journal {
	return Continue(noFile{}, slices.Clip(text))
}

type noFile struct{}

func (noFile) Write(text []byte) (int, error) { return len(text), nil }
func (noFile) Sync() error                    { return nil }
func (noFile) Close() error                   { return nil }

func (c contents) continuedIn(file File) *Journal {
	return &Journal{file: file, sum: c.sum, text: c.text, synced: len(c.text)}
}

func takeOver(file *os.File) (contents, error) {
	if err := lock(file, syscall.LOCK_EX); err != nil {
		return contents{}, err
	}
	c, err := load(file)
	if err != nil {
		return c, err
	}
	return c, errors.Join(file.Truncate(int64(len(c.text))), file.Sync())
}

// Read returns the records without changing the file, and whether a process holds it.
func Read(path string) (records [][]byte, held bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	c, err := load(file)
	return c.records, errors.Is(lock(file, syscall.LOCK_SH), ErrHeld), err
}

func load(file *os.File) (contents, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return contents{}, err
	}
	return parse(file.Name(), data)
}

// Append adds records, which must not hold a newline. They outlive this process
// at once, and a power cut only after Sync.
func (j *Journal) Append(records ...[]byte) error {
	if slices.ContainsFunc(records, func(record []byte) bool { return bytes.ContainsRune(record, '\n') }) {
		return errors.New("a journal record cannot hold a newline")
	}
	return j.guard(func() error {
		start := len(j.text)
		for _, record := range records {
			line, sum := frame(j.sum, record)
			j.sum = sum
			j.text = append(j.text, line...)
		}
		_, err := j.file.Write(j.text[start:])
		return err
	})
}

// Sync puts every record on disk.
func (j *Journal) Sync() error {
	err := j.guard(j.file.Sync)
	if err == nil {
		j.synced = len(j.text)
	}
	return err
}

// Synced returns the text that is sure to be on disk. Later appends leave it as it is.
func (j *Journal) Synced() []byte {
	return j.text[:j.synced:j.synced]
}

// guard refuses all writing after one failure, because a record that followed
// a torn one would turn it into damage.
func (j *Journal) guard(write func() error) error {
	if j.broken == nil {
		if err := write(); err != nil {
			j.broken = fmt.Errorf("cannot write the journal: %w", err)
		}
	}
	return j.broken
}

// Close lets another process open the journal.
func (j *Journal) Close() error {
	return j.file.Close()
}

func lock(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
