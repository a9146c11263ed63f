package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/kind"
)

// Machine is a model of a host. As a [host.Conn] it never fails to answer: faults are added around it.
type Machine struct {
	ID string
	// Full refuses every request that would write.
	Full bool

	files    map[string]file
	writes   int // counts them, for stamps
	lock     *host.Lock
	standing []string
	runs     map[string]*runDir
}

type file struct {
	content string
	mode    uint32
	stamp   int
}

// runDir is a run's directory, less the backups, which are files.
type runDir struct {
	base     string
	names    map[string]bool   // under which the run has claimed the machine
	replicas map[string][]byte // by name
	tokens   map[string]bool
	running  int // commands
	revoked  bool
	pruned   bool
	filesKey string
	private  map[string][]byte
	receipts map[string]bool
}

const engineDir = "/var/lib/migrate"

// NewMachine returns one with no files.
func NewMachine(id string) *Machine {
	return &Machine{ID: id, files: map[string]file{}, runs: map[string]*runDir{}}
}

// twin returns a machine that has the same files, and has never seen the engine.
func (m *Machine) twin() *Machine {
	twin := NewMachine("twin of " + m.ID)
	twin.writes = m.writes
	for name, f := range m.files {
		if !strings.HasPrefix(name, engineDir) {
			twin.files[name] = f
		}
	}
	return twin
}

// Put writes a file, as someone other than a run does.
func (m *Machine) Put(name, content string) {
	m.put(name, content, cmp.Or(m.files[name].mode, 0o644))
}

func (m *Machine) put(name, content string, mode uint32) {
	m.writes++
	m.files[name] = file{content, mode, m.writes}
}

// Content returns a file's, or "" if it does not exist.
func (m *Machine) Content(name string) string {
	return m.files[name].content
}

// Greet implements host.Conn.
func (m *Machine) Greet(context.Context) (host.Greeting, error) {
	return host.Greeting{Dir: engineDir, Machine: m.ID, Inspection: new(m.inspect())}, nil
}

// Dial implements host.Conn. Nothing listens.
func (m *Machine) Dial(context.Context, string) (net.Conn, error) {
	return nil, kind.ErrRefused
}

// The scripts that a model understands. A real shell does the same with them.
const (
	ReadScript    = `[ ! -e "$FILE" ] || cat "$FILE"`
	GuardScript   = `[ -s "$FILE" ]`
	GuardedScript = `[ ! -s "$FILE" ] || exec printf ` + Needless + `; ` + WriteScript
	WriteScript   = `printf %s "$TEXT" >"$FILE"`
	RestartScript = `{ printf '%s\n' "$TEXT"; [ ! -e "$CONFIG" ] || cat "$CONFIG"; } >"$FILE"`
)

// Needless is what GuardedScript prints if it does nothing.
const Needless = "needless"

// Query implements host.Conn.
func (m *Machine) Query(_ context.Context, c kind.Command) (string, error) {
	name := c.Env["FILE"]
	switch c.Script {
	case "":
	case ReadScript:
		return m.Content(name), nil
	case GuardScript:
		if m.Content(name) == "" {
			return "", &kind.ExitError{Code: 1}
		}
	case GuardedScript:
		if m.Content(name) != "" {
			return Needless, nil
		}
		m.Put(name, c.Env["TEXT"])
	case WriteScript:
		m.Put(name, c.Env["TEXT"])
	case RestartScript:
		m.Put(name, c.Env["TEXT"]+"\n"+m.Content(c.Env["CONFIG"]))
	default:
		return "", &kind.ExitError{Code: 127, Stderr: "not found"}
	}
	return "", nil
}

// ReadFile implements host.Conn.
func (m *Machine) ReadFile(_ context.Context, name string) (kind.File, error) {
	f := kind.File{Path: name, Asked: name, Stamp: host.Absent, Enclosed: strings.HasPrefix(name, engineDir+"/")}
	if found, exists := m.files[name]; exists {
		f.Exists = true
		f.Content = []byte(found.content)
		f.Mode = found.mode
		f.Stamp = strconv.Itoa(found.stamp)
		f.User, f.Group = "root", "root"
	}
	f.Private = host.IsPrivate(f)
	return f, nil
}

// Look implements host.Conn.
func (m *Machine) Look(ctx context.Context, look host.Look) (host.Seen, error) {
	return m.look(ctx, look), nil
}

// look has no errors to pass on: a model's reads never fail.
func (m *Machine) look(ctx context.Context, look host.Look) host.Seen {
	var seen host.Seen
	for _, guard := range look.Guards {
		status := 0
		_, err := m.Query(ctx, guard)
		if exit, failed := errors.AsType[*kind.ExitError](err); failed {
			status = exit.Code
		}
		seen.Statuses = append(seen.Statuses, status)
	}
	if len(look.Stamps) > 0 {
		seen.Stamps, _ = m.Stamps(ctx, look.Stamps)
	}
	seen.Files = map[string]kind.File{}
	for _, name := range look.Files {
		seen.Files[name], _ = m.ReadFile(ctx, name)
	}
	return seen
}

// Stamps implements host.Conn.
func (m *Machine) Stamps(_ context.Context, paths []string) (map[string]string, error) {
	stamps := map[string]string{}
	for _, name := range paths {
		stamps[name] = m.stamp(name)
	}
	return stamps, nil
}

func (m *Machine) stamp(name string) string {
	if f, exists := m.files[name]; exists {
		return strconv.Itoa(f.stamp)
	}
	return host.Absent
}

// Traces implements host.Conn.
func (m *Machine) Traces(_ context.Context, dir host.RunDir, _, backup, receipt string) (kind.Traces, error) {
	run := m.runs[dir.Run]
	if run == nil {
		return kind.Traces{}, nil
	}
	_, backedUp := m.files[path.Join(dir.Path(), backup)]
	return kind.Traces{Made: run.receipts[receipt], BackedUp: backedUp}, nil
}

// Begin passes a fence, and updates the replica. The request is under way until end is called.
func (m *Machine) Begin(fence host.Fence) (end func(), err error) {
	run := m.runs[fence.Run]
	switch {
	case run == nil:
		return nil, errors.New("cannot write the journal to " + fence.Path())
	case m.Full:
		return nil, &host.DiskFullError{Dir: fence.Dir}
	case !run.tokens[fence.Token]:
		return nil, host.ErrFenced
	}
	run.replicate(fence)
	for name, stamp := range fence.Untouched {
		if m.stamp(name) != stamp {
			return nil, host.ErrTouched
		}
	}
	run.running++
	return func() { run.running-- }, nil
}

func (r *runDir) replicate(fence host.Fence) {
	update := fence.Replica
	if len(update.Text) == 0 {
		return
	}
	if update.At == 0 {
		r.replicas[fence.Host] = nil
	}
	r.replicas[fence.Host] = append(r.replicas[fence.Host], update.Text...)
}

// Run implements host.Conn.
func (m *Machine) Run(ctx context.Context, fence host.Fence, c kind.Command) (string, host.Seen, error) {
	end, err := m.Begin(fence)
	if err != nil {
		return "", host.Seen{}, err
	}
	defer end()
	output, err := m.Query(ctx, c)
	if err != nil {
		return "", host.Seen{}, err
	}
	return output, m.look(ctx, fence.Then), nil
}

// WriteFile implements host.Conn.
func (m *Machine) WriteFile(ctx context.Context, fence host.Fence, c kind.FileChange) (host.Seen, error) {
	end, err := m.Begin(fence)
	if err != nil {
		return host.Seen{}, err
	}
	defer end()
	if err := m.write(fence.RunDir, c); err != nil {
		return host.Seen{}, err
	}
	return m.look(ctx, fence.Then), nil
}

func (m *Machine) write(dir host.RunDir, c kind.FileChange) error {
	name := c.Target()
	old, exists := m.files[name]
	if exists != c.Old.Exists || old.content != string(c.Old.Content) || old.mode != c.Old.Mode {
		return fmt.Errorf("cannot write %s: %w", name, host.ErrChanged)
	}
	backup := path.Join(dir.Path(), c.Backup)
	if _, backedUp := m.files[backup]; c.Backup != "" && !backedUp {
		m.put(backup, old.content, old.mode)
	}
	switch {
	case c.Remove:
		delete(m.files, name)
	case c.Restore != "" && m.Content(path.Join(dir.Path(), c.Restore)) != string(c.Content):
		return fmt.Errorf("cannot write %s: the new content did not arrive whole", name)
	default:
		m.put(name, string(c.Content), c.NewMode())
	}
	receipts := m.runs[dir.Run].receipts
	delete(receipts, c.Void)
	if c.Receipt != "" {
		receipts[c.Receipt] = true
	}
	return nil
}
