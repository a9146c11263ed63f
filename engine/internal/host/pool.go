package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Network makes connections, each on first use.
type Network interface {
	// Conn returns a connection to a host of the inventory. It tells presence why the host does not answer, and nil
	// when it does.
	Conn(host inventory.Host, presence func(error)) Conn
	// Local returns the controller, whose commands run in dir.
	Local(dir string) Conn
	Close()
}

// PoolConfig is what a [Pool] connects to.
type PoolConfig struct {
	NewNetwork func() Network
	Hosts      inventory.Inventory
	WorkDir    string // of commands on the controller
	// LocalDir stands for the greeting of the controller. It differs by run, so that runs do not lock each other out.
	LocalDir func(run string) (string, error)
	// IsLost says which hosts must not be contacted.
	IsLost   func(host string) bool
	Absences *Absences
}

// Pool is one connection to each host of an inventory, and the controller, for one run.
type Pool struct {
	config  PoolConfig
	network Network
	hosts   map[string]*Host
	run     string
}

// Host is a member of a [Pool]. Its greeting is empty until it has been reached.
type Host struct {
	Conn
	Greeting
	name        string
	pool        *Pool
	unsupported error

	mu       sync.Mutex
	filesKey string
}

// NewPool contacts no host yet.
func NewPool(config PoolConfig, run string) *Pool {
	p := &Pool{config: config, network: config.NewNetwork(), hosts: map[string]*Host{}, run: run}
	p.hosts[playbook.Local] = &Host{Conn: p.network.Local(config.WorkDir), name: playbook.Local, pool: p}
	for _, host := range config.Hosts {
		h := &Host{name: host.Name, pool: p}
		if host.UnsupportedConnection != "" {
			h.unsupported = &ConnectError{host.Name, kind.Permanent(errors.New(host.UnsupportedConnection))}
		} else {
			h.Conn = p.network.Conn(host, func(reason error) { config.Absences.note(host.Name, reason) })
		}
		p.hosts[host.Name] = h
	}
	return p
}

// Another returns a pool for the same hosts and run, with connections of its own. It notes no absence.
func (p *Pool) Another() *Pool {
	config := p.config
	config.Absences = nil
	return NewPool(config, p.run)
}

// IsLost reports whether the operator has vouched that a host is gone.
func (p *Pool) IsLost(name string) bool {
	return p.config.IsLost(name)
}

// Close ends the connections.
func (p *Pool) Close() {
	p.network.Close()
}

// Run is the ID of the pool's run, or [state.NoRun].
func (p *Pool) Run() string {
	return p.run
}

// SetRun makes the pool that of a run which has just been created or found.
func (p *Pool) SetRun(run string) {
	p.run = run
	p.hosts[playbook.Local].Dir = ""
}

// Names lists the hosts of the inventory.
func (p *Pool) Names() []string {
	return p.config.Hosts.Names()
}

// Reached lists those that have answered. Nothing may be in flight.
func (p *Pool) Reached() []string {
	return sets.Filter(p.Names(), p.WasReached)
}

// WasReached reports whether a host has answered.
func (p *Pool) WasReached(name string) bool {
	return p.greeting(name).Dir != ""
}

// Holders is the runs that hosts have said to hold them, by host, where that news has not been taken.
func (p *Pool) Holders() map[string]string {
	holders := map[string]string{}
	for _, name := range p.Names() {
		if found := p.greeting(name).Inspection; found != nil && found.Holder != nil {
			holders[name] = found.Holder.Run
		}
	}
	return holders
}

// Machine is the ID in a host's greeting, if it has answered with one.
func (p *Pool) Machine(name string) string {
	return p.greeting(name).Machine
}

func (p *Pool) greeting(name string) Greeting {
	h := p.hosts[name]
	if h == nil {
		return Greeting{}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.Greeting
}

// Unsupported returns the error of a host that the inventory gives no way to reach, or nil. It contacts none.
func (p *Pool) Unsupported(name string) error {
	return p.hosts[name].unsupported
}

// Reach returns a host once it has been greeted.
func (p *Pool) Reach(ctx context.Context, name string) (*Host, error) {
	h := p.hosts[name]
	if h == nil {
		suggestion := hcltext.Suggest(name, p.Names())
		return nil, kind.Permanent(fmt.Errorf("the inventory has no host named %q.%s", name, suggestion))
	}
	if p.IsLost(name) {
		return nil, kind.Permanent(&LostError{name})
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	var err error
	switch {
	case h.unsupported != nil:
		return nil, h.unsupported
	case h.Dir != "":
		return h, nil
	case name == playbook.Local:
		h.Dir, err = p.config.LocalDir(p.run)
		return h, err
	}
	h.Greeting, err = h.Greet(ctx)
	if err != nil {
		return nil, &ConnectError{name, err}
	}
	return h, nil
}

// RunDir is the directory of the pool's run on the host.
func (h *Host) RunDir() RunDir {
	return RunDir{Dir: h.Dir, Run: h.pool.run, Host: h.name}
}

// TakeInspection returns the one that came with the greeting, once.
func (h *Host) TakeInspection() *Inspection {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := h.Inspection
	h.Inspection = nil
	return found
}

// SetRunKey spares RunKey its request.
func (h *Host) SetRunKey(key string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.filesKey = cmp.Or(h.filesKey, key)
}

// RunKey is [Conn.FilesKey], asked once. Only a plan finds none, and it journals nothing.
func (h *Host) RunKey(ctx context.Context) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.filesKey != "" || h.pool.run == state.NoRun {
		return h.filesKey, nil
	}
	var err error
	h.filesKey, err = h.FilesKey(ctx, h.RunDir())
	return h.filesKey, err
}
