package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// Command is a POSIX shell script. None of it shows in a process list.
type Command struct {
	Script string
	Env    map[string]string // the way to hand text to a script
	Stdin  []byte
	// Tail says that the output matters only to explain a failure, so that no more than its end is kept.
	Tail bool
	// Authored is set to the playbook's own words if they are what runs, so that a plan can list them.
	Authored string

	gist   string // what a trace shows of one of the engine's own scripts
	inline bool   // see sshconn.Command
}

// traced is the command as a trace shows it. Its input is left out, because that may be a key.
func (c Command) traced(redact func(string) string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		text.WriteString(name + "=" + sshconn.Quote(redact(c.Env[name])) + " ")
	}
	return text.String() + strings.TrimSpace(cmp.Or(c.gist, c.Authored, c.Script))
}

// ExitError is a command's failure, with what the host said.
type ExitError struct {
	Code           int
	Stdout, Stderr string
}

func (e *ExitError) Error() string {
	const shownLines = 20
	said := strings.TrimSpace(e.Stderr)
	if said == "" {
		said = strings.TrimSpace(e.Stdout)
	}
	if said == "" {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	lines := strings.Split(privateKey.ReplaceAllLiteralString(said, hiddenKey), "\n") // cut short, a key could no longer be told
	return fmt.Sprintf("exit status %d: %s", e.Code, strings.Join(lines[max(0, len(lines)-shownLines):], "\n"))
}

// ErrRefused is wrapped by Dial's error if the address answered that nothing listens there.
var ErrRefused = sshconn.ErrRefused

// Reader observes one host, or the controller.
type Reader struct {
	name    string
	fleet   *fleet
	overlay *overlay // nil outside a plan
	witness witness
	echo    *atomic.Pointer[echo] // the task's
}

// Name is the host's name in the inventory, or "local".
func (r *Reader) Name() string {
	return r.name
}

// Other returns a Reader for another host of the inventory, or for "local".
func (r *Reader) Other(name string) *Reader {
	other := *r
	other.name = name
	return &other
}

// Query runs a script that changes nothing, and returns its output. A non-zero
// exit is an [*ExitError]. If the connection is lost, the script runs again.
func (r *Reader) Query(ctx context.Context, command Command) (string, error) {
	link, err := r.fleet.reach(ctx, r.name)
	if err != nil {
		return "", err
	}
	r.echo.Store(nil)
	r.witness.ran(command.Authored)
	r.fleet.trace(r.name, command)
	output, err := link.query(ctx, command)
	if command.Tail || command.Authored != "" {
		r.fleet.secrets.scrub(err)
	}
	return output, err
}

// Dial opens a TCP connection from the host, so it sees the network as the host does.
func (r *Reader) Dial(ctx context.Context, address string) (net.Conn, error) {
	link, err := r.fleet.reach(ctx, r.name)
	if err != nil {
		return nil, err
	}
	r.echo.Store(nil)
	conn, err := link.Dial(ctx, address)
	if errors.Is(err, sshconn.ErrNoForwarding) {
		return nil, Permanent(err)
	}
	return conn, err
}

// LogIn opens a new connection to the host, and closes it. One that is open can outlive a change that lets no other in.
func (r *Reader) LogIn(ctx context.Context) error {
	fresh := r.fleet.another()
	defer fresh.close()
	_, err := fresh.reach(ctx, r.name)
	return err
}

// RunDir is the run's private folder on the host, which holds its backups. In
// the plan of a run that does not exist yet, it ends in "RUN".
func (r *Reader) RunDir(ctx context.Context) (string, error) {
	link, err := r.fleet.reach(ctx, r.name)
	if err != nil {
		return "", err
	}
	return path.Join(link.dir, r.fleet.run), nil
}

// Host observes and changes one host, whose lock the run holds.
type Host struct {
	*Reader
}

// Run runs a script once, with MIGRATE_RUN_DIR set, and returns its output. A
// non-zero exit is an [*ExitError], and a lost reply is [ErrUnknownOutcome].
func (h *Host) Run(ctx context.Context, command Command) (string, error) {
	h.echo.Store(nil)
	h.fleet.trace(h.name, command)
	output, err := h.fleet.change(ctx, h.name, command)
	if command.Tail {
		h.fleet.secrets.scrub(err)
	}
	return output, err
}
