package handle

import (
	"context"
	"slices"
	"sync"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

// ReadAhead has the files that are about to be read come several to a request. It never reads one again to see whether
// it has changed, so it is only for a pass that changes nothing. A nil one expects nothing.
type ReadAhead map[string]*expectedReads // by host

type expectedReads struct {
	mu    sync.Mutex
	names []string             // in order, less those that have been asked for
	files map[string]kind.File // of the latest request
}

// window bounds the files of one request, and so the memory for each host.
const window = 64

// Expect adds a file after the others of its host. No read may be under way.
func (a ReadAhead) Expect(hostName, name string) {
	if checkPath(name) != nil {
		return
	}
	if a[hostName] == nil {
		a[hostName] = &expectedReads{}
	}
	a[hostName].names = append(a[hostName].names, withSlash(name))
}

func (a ReadAhead) readFile(ctx context.Context, hostName string, h *host.Host, name string) (kind.File, error) {
	expected := a[hostName]
	if expected == nil {
		return h.ReadFile(ctx, name)
	}
	expected.mu.Lock()
	defer expected.mu.Unlock()
	if _, read := expected.files[name]; !read {
		if err := expected.readFrom(ctx, h, name); err != nil {
			return kind.File{}, err
		}
	}
	file, read := expected.files[name]
	if !read {
		return h.ReadFile(ctx, name)
	}
	file.Content = slices.Clone(file.Content)
	return file, nil
}

// readFrom reads a file together with the next ones, if it is expected and not the last.
func (e *expectedReads) readFrom(ctx context.Context, h *host.Host, name string) (err error) {
	first := slices.Index(e.names, name)
	if first < 0 || first == len(e.names)-1 {
		return nil
	}
	end := min(first+window, len(e.names))
	names := sets.Union(e.names[first:end])
	e.names = e.names[end:]
	e.files, err = h.ReadFiles(ctx, names)
	return err
}
