package handle

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/kind"
)

// ReadAhead has the files and guards that are about to be asked for come several to a request. It never reads a file
// again to see whether it has changed, so it is only for a pass that changes nothing. A nil one expects nothing.
type ReadAhead map[string]*hostReads // by host

// Read is a file's name, or else a guard.
type Read struct {
	File  string
	Guard *kind.Command
	// Limit is the time that the step has. A request is timed by the step that sets it off.
	Limit time.Duration
}

type hostReads struct {
	mu       sync.Mutex
	expected []Read               // in order, less those that have been asked for
	files    map[string]kind.File // of the latest request
	answers  []answer             // likewise, less those that have been given
}

type answer struct {
	guard  kind.Command
	status int
}

// window bounds the reads of one request, and so the memory for each host.
const window = 64

// Expect adds a read after the others of its host. None may be under way.
func (a ReadAhead) Expect(hostName string, read Read) {
	if read.Guard == nil {
		read.File = FileName(read.File)
		if read.File == "" {
			return
		}
	}
	if a[hostName] == nil {
		a[hostName] = &hostReads{}
	}
	a[hostName].expected = append(a[hostName].expected, read)
}

func (a ReadAhead) readFile(ctx context.Context, hostName string, h *host.Host, name string) (kind.File, error) {
	reads := a[hostName]
	if reads == nil {
		return h.ReadFile(ctx, name)
	}
	reads.mu.Lock()
	defer reads.mu.Unlock()
	var err error
	if _, read := reads.files[name]; !read {
		err = reads.fetchFrom(ctx, h, func(read Read) bool { return read.File == name })
	}
	file, read := reads.files[name]
	switch {
	case read:
		file.Content = slices.Clone(file.Content)
		return file, nil
	case err != nil:
		return kind.File{}, err
	}
	return h.ReadFile(ctx, name)
}

func (a ReadAhead) query(ctx context.Context, hostName string, h *host.Host, command kind.Command) (string, error) {
	const cannotRun = 126 // from here on a status is a shell's, and its words are wanted
	reads := a[hostName]
	if reads == nil {
		return h.Query(ctx, command)
	}
	reads.mu.Lock()
	defer reads.mu.Unlock()
	var err error
	status, known := reads.takeStatus(command)
	if !known {
		isIt := func(read Read) bool { return read.Guard != nil && sameCommand(*read.Guard, command) }
		err = reads.fetchFrom(ctx, h, isIt)
		status, known = reads.takeStatus(command)
	}
	switch {
	case known && status < cannotRun:
		return "", verdict(status)
	case !known && err != nil:
		return "", err
	}
	return h.Query(ctx, command)
}

func (r *hostReads) takeStatus(command kind.Command) (status int, known bool) {
	i := slices.IndexFunc(r.answers, func(a answer) bool { return sameCommand(a.guard, command) })
	if i < 0 {
		return 0, false
	}
	status = r.answers[i].status
	r.answers = r.answers[i+1:]
	return status, true
}

// fetchFrom makes a read together with the next ones, if it is expected and has any to go with.
func (r *hostReads) fetchFrom(ctx context.Context, h *host.Host, wanted func(Read) bool) error {
	first := slices.IndexFunc(r.expected, wanted)
	if first < 0 {
		return nil
	}
	batch := r.expected[first:min(first+window, len(r.expected))]
	otherLimit := func(read Read) bool { return read.Guard != nil && read.Limit != batch[0].Limit }
	if end := slices.IndexFunc(batch, otherLimit); end >= 0 {
		batch = batch[:end]
	}
	r.expected = r.expected[first+len(batch):]
	if len(batch) == 1 {
		return nil
	}
	var look host.Look
	for _, read := range batch {
		look = look.WithFile(read.File)
		if read.Guard != nil {
			look.Guards = append(look.Guards, *read.Guard)
		}
	}
	seen, err := h.Look(ctx, look)
	r.files = seen.Files
	r.answers = nil
	for i, status := range seen.Statuses {
		r.answers = append(r.answers, answer{look.Guards[i], status})
	}
	return err
}
