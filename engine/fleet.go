package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// noRun stands for the ID of a run that does not exist yet.
const noRun = "RUN"

// fleet is one connection to each host, made on first use.
type fleet struct {
	pool     *sshconn.Pool
	links    map[string]*link
	names    []string
	run      string
	stateDir string
	keepers  []string
	journal  func() []byte // the text for the keepers to have
	another  func() *fleet // with connections of its own
	trace    func(host string, command Command)
	secrets  *secrets

	retreating bool // the run is being rolled back or abandoned
}

type transport interface {
	Run(context.Context, sshconn.Command) (sshconn.Result, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

type link struct {
	transport
	mu      sync.Mutex
	dir     string // holds the host's lock and backups; empty until reached
	machine string // see privateDigest

	filesKey string // see Reader.KeyedDigest; empty until read

	// Only the step that is running on the host, or the walk between steps, uses these.
	token   string // lets commands change the host
	claimed bool   // the token is the only one, and no earlier command is running
	kept    int    // how many bytes of the journal the host is known to have
}

func (s *session) newFleet() *fleet {
	f := &fleet{
		pool:  sshconn.NewPool(sshconn.Options{AgentSocket: s.AgentSocket, Home: s.Home, OpenSSH: s.OpenSSH, Prompter: s.Prompter.remote()}),
		links: map[string]*link{playbook.Local: {transport: &sshconn.Local{Dir: s.setup.workingDir()}}},
		names: s.setup.Inventory.Names(), run: s.run, stateDir: s.StateDir, trace: func(string, Command) {},
		keepers: s.header.Keepers, journal: s.synced, another: s.newFleet, secrets: &s.secrets,
	}
	for _, host := range s.setup.Inventory {
		if host.Barred != "" {
			f.links[host.Name] = &link{transport: barred(host.Barred)}
		} else {
			f.links[host.Name] = &link{transport: f.pool.Host(host.SSH)}
		}
	}
	return f
}

func (f *fleet) close() {
	_ = f.pool.Close() // nothing is in flight, and the hosts hold no state that depends on a clean end
}

// connectError is a failure to get a shell on a host.
type connectError struct {
	host string
	err  error
}

func (e *connectError) Error() string { return fmt.Sprintf("cannot reach %s: %v", e.host, e.err) }
func (e *connectError) Unwrap() error { return e.err }

// hostDirScript prints a line with the machine's ID, if it has one, and then the folder.
const hostDirScript = `
machine=
[ ! -r /etc/machine-id ] || read -r machine </etc/machine-id
printf '%s\n' "$machine"
if [ -n "${MIGRATE_HOST_DIR-}" ]; then printf %s "$MIGRATE_HOST_DIR"
elif [ "$(id -u)" = 0 ]; then printf %s ` + systemDir + `
else printf %s "${XDG_STATE_HOME:-$HOME/.local/state}/migrate"
fi`

const systemDir = "/var/lib/migrate"

// reach returns a host's link, with its dir known.
func (f *fleet) reach(ctx context.Context, name string) (*link, error) {
	l := f.links[name]
	if l == nil {
		return nil, Permanent(fmt.Errorf("the inventory has no host named %q.%s", name, hcltext.Suggest(name, f.names)))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dir != "" {
		return l, nil
	}
	if name == playbook.Local {
		var err error
		// The folder is the run's own, so runs do not lock each other out of the controller.
		l.dir, err = filepath.Abs(filepath.Join(runFolder(f.stateDir, f.run), playbook.Local))
		return l, err
	}
	greeting, err := l.query(ctx, Command{Script: hostDirScript, inline: true})
	if err == nil {
		l.machine, l.dir, _ = strings.Cut(greeting, "\n")
		return l, nil
	}
	if !errors.Is(err, sshconn.ErrUnreachable) && !errors.Is(err, sshconn.ErrLost) {
		err = Permanent(err)
	}
	return nil, &connectError{name, err}
}

func (l *link) run(ctx context.Context, command Command) (string, error) {
	result, err := l.Run(ctx, sshconn.Command{Script: command.Script, Env: command.Env, Stdin: command.Stdin, Tail: command.Tail, Inline: command.inline})
	if err == nil && result.Exit != 0 {
		err = &ExitError{Code: result.Exit, Stdout: string(result.Stdout), Stderr: string(result.Stderr)}
	}
	return string(result.Stdout), err
}

// query is run for a script that is safe to repeat.
func (l *link) query(ctx context.Context, command Command) (string, error) {
	output, err := l.run(ctx, command)
	if errors.Is(err, sshconn.ErrLost) && ctx.Err() == nil {
		return l.run(ctx, command)
	}
	return output, err
}

// adopt makes the fleet that of a run that has just been created or found.
func (f *fleet) adopt(run header) {
	f.run, f.keepers, f.links[playbook.Local].dir = run.Run, run.Keepers, ""
}

// reached lists the hosts that have answered. Nothing may be in flight.
func (f *fleet) reached() []string {
	return slices.DeleteFunc(slices.Clone(f.names), func(name string) bool { return f.links[name].dir == "" })
}
