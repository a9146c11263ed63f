package handle

import (
	"maps"
	"slices"
	"sync"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/kind"
)

// Prefetched is what is known of a host before a kind asks for it. Each answer is given once, and any request to a host
// drops them all. A nil one has none.
type Prefetched struct {
	mu    sync.Mutex
	host  string
	seen  host.Seen
	guard *kind.Command // the first of the look
	given []string      // the files that have been read
}

// Set replaces what is known with the answer to a look. Only its first guard counts.
func (p *Prefetched) Set(name string, look host.Look, seen host.Seen) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.host = name
	p.seen = seen
	p.given = nil
	p.guard = nil
	if len(seen.Statuses) > 0 {
		p.guard = &look.Guards[0]
	}
}

// AssumeFails replaces what is known with the guess that a guard says no.
func (p *Prefetched) AssumeFails(name string, guard kind.Command) {
	p.Set(name, host.Look{Guards: []kind.Command{guard}}, host.Seen{Statuses: []int{1}})
}

// Take returns what is still current, whether or not it has been given, and drops it.
func (p *Prefetched) Take() host.Seen {
	if p == nil {
		return host.Seen{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	seen := p.seen
	p.seen = host.Seen{}
	p.guard = nil
	return seen
}

func (p *Prefetched) file(hostName, name string) (kind.File, bool) {
	if p == nil {
		return kind.File{}, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	file, known := p.seen.Files[name]
	if !known || hostName != p.host || slices.Contains(p.given, name) {
		return kind.File{}, false
	}
	p.given = append(p.given, name)
	file.Content = slices.Clone(file.Content)
	return file, true
}

func (p *Prefetched) status(hostName string, command kind.Command) (status int, known bool) {
	if p == nil {
		return 0, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.guard == nil || hostName != p.host || !sameCommand(*p.guard, command) {
		return 0, false
	}
	p.guard = nil
	return p.seen.Statuses[0], true
}

func sameCommand(a, b kind.Command) bool {
	return a.Script == b.Script && maps.Equal(a.Env, b.Env) && slices.Equal(a.Stdin, b.Stdin)
}

// verdict is the error of a command that has ended with a status.
func verdict(status int) error {
	if status == 0 {
		return nil
	}
	return &kind.ExitError{Code: status}
}
