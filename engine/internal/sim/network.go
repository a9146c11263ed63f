package sim

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/kind"
)

// network is how one process reaches the machines. It implements [host.Network].
type network struct{ p *process }

func (n network) Conn(h inventory.Host, presence func(error)) host.Conn {
	return link{n.p, h.Name, presence}
}

func (n network) Local(string) host.Conn { return n.p.operator.local }
func (network) Close()                   {}

// link is a [host.Conn] with faults. It tells the oracle of each change.
type link struct {
	p        *process
	name     string
	presence func(error)
}

// connect returns the machine, unless it is down.
func (l link) connect() (*Machine, error) {
	l.p.oracle.contacted(l.p, l.name)
	n := l.p.nodes[l.name]
	if n.down {
		l.presence(errUnreachable)
		return nil, errUnreachable
	}
	l.presence(nil)
	return n.Machine, nil
}

var (
	errUnreachable = sshconn.ErrUnreachable
	errLostReply   = fmt.Errorf("%w: the connection was lost", kind.ErrUnknownOutcome)
)

// ask makes a request that is safe to repeat, so that a lost reply makes no difference.
func ask[T any](l link, at point, request func(*Machine) (T, error)) (T, error) {
	l.p.reach(at)
	machine, err := l.connect()
	if err != nil {
		var none T
		return none, err
	}
	return request(machine)
}

// tell is ask for a request with no answer.
func tell(l link, at point, request func(*Machine) error) error {
	_, err := ask(l, at, func(m *Machine) (struct{}, error) { return struct{}{}, request(m) })
	return err
}

// change makes a fenced request. The work may be done late, or never.
func (l link) change(fence host.Fence, work func(*Machine) error) error {
	happened := l.p.reach(beforeChange)
	machine, err := l.connect()
	switch {
	case err != nil:
		return err
	case happened == lostRequest:
		return errLostReply
	case happened == tornReplica && fence.Replica.At == 0:
		fence.Replica.Text = nil // a whole replica takes the old one's place in one step
	case happened == tornReplica:
		fence.Replica.Text = fence.Replica.Text[:len(fence.Replica.Text)/2]
	}
	end, err := machine.Begin(fence)
	if err != nil {
		return err
	}
	switch happened {
	case tornReplica:
		end()
		return errLostReply
	case slowCommand:
		l.p.after(time.Duration(l.p.rng.IntN(1000))*time.Millisecond, func() {
			_ = work(machine) // nobody hears of it
			end()
		})
		return errLostReply
	}
	err = work(machine)
	end()
	if l.p.reach(afterChange) == lostReply {
		return errLostReply
	}
	return err
}

func (l link) Run(ctx context.Context, fence host.Fence, c kind.Command) (string, host.Seen, error) {
	cause := l.p.oracle.cause(l.p, l.name)
	var output string
	var seen host.Seen
	err := l.change(fence, func(m *Machine) (err error) {
		output, err = m.Query(ctx, c)
		if c.Script != "" && output != Needless {
			l.p.oracle.ranCommand(cause, m, c)
		}
		seen = m.look(ctx, fence.Then)
		return err
	})
	if err != nil {
		return "", host.Seen{}, err
	}
	return output, seen, nil
}

func (l link) WriteFile(ctx context.Context, fence host.Fence, c kind.FileChange) (host.Seen, error) {
	cause := l.p.oracle.cause(l.p, l.name)
	var seen host.Seen
	err := l.change(fence, func(m *Machine) error {
		if err := m.write(fence.RunDir, c); err != nil {
			return err
		}
		l.p.oracle.wroteFile(cause, m, c)
		seen = m.look(ctx, fence.Then)
		return nil
	})
	if err != nil {
		return host.Seen{}, err
	}
	return seen, nil
}

func (l link) Greet(ctx context.Context) (host.Greeting, error) {
	return ask(l, hostRead, func(m *Machine) (host.Greeting, error) { return m.Greet(ctx) })
}

func (l link) Query(ctx context.Context, c kind.Command) (string, error) {
	return ask(l, hostRead, func(m *Machine) (string, error) { return m.Query(ctx, c) })
}

func (l link) Dial(ctx context.Context, address string) (net.Conn, error) {
	return ask(l, hostRead, func(m *Machine) (net.Conn, error) { return m.Dial(ctx, address) })
}

func (l link) ReadFile(ctx context.Context, name string) (kind.File, error) {
	return ask(l, hostRead, func(m *Machine) (kind.File, error) { return m.ReadFile(ctx, name) })
}

func (l link) Look(ctx context.Context, look host.Look) (host.Seen, error) {
	return ask(l, hostRead, func(m *Machine) (host.Seen, error) { return m.Look(ctx, look) })
}

func (l link) Traces(ctx context.Context, dir host.RunDir, name, backup, receipt string) (kind.Traces, error) {
	return ask(l, hostRead, func(m *Machine) (kind.Traces, error) { return m.Traces(ctx, dir, name, backup, receipt) })
}

func (l link) Stamps(ctx context.Context, paths []string) (map[string]string, error) {
	return ask(l, hostRead, func(m *Machine) (map[string]string, error) { return m.Stamps(ctx, paths) })
}

func (l link) Inspect(ctx context.Context, dir host.RunDir) (host.Inspection, error) {
	return ask(l, hostRead, func(m *Machine) (host.Inspection, error) { return m.Inspect(ctx, dir) })
}

func (l link) Survey(ctx context.Context, dir host.RunDir) (lock *host.Lock, runs []string, err error) {
	err = tell(l, hostRead, func(m *Machine) (err error) {
		lock, runs, err = m.Survey(ctx, dir)
		return err
	})
	return lock, runs, err
}

func (l link) Prove(ctx context.Context, dir host.RunDir) error {
	return tell(l, hostRead, func(m *Machine) error { return m.Prove(ctx, dir) })
}

func (l link) Claim(ctx context.Context, c host.Claim) (host.Claimed, error) {
	return ask(l, hostClaim, func(m *Machine) (host.Claimed, error) { return m.Claim(ctx, c) })
}

func (l link) Release(ctx context.Context, r host.Release) error {
	return tell(l, hostRelease, func(m *Machine) error { return m.Release(ctx, r) })
}

func (l link) Holdings(ctx context.Context, dir host.RunDir) (map[string]int64, error) {
	return ask(l, hostRead, func(m *Machine) (map[string]int64, error) { return m.Holdings(ctx, dir) })
}

func (l link) Prune(ctx context.Context, dir host.RunDir) error {
	return tell(l, hostRelease, func(m *Machine) error { return m.Prune(ctx, dir) })
}

func (l link) ReadReplica(ctx context.Context, dir host.RunDir) ([]byte, error) {
	return ask(l, hostRead, func(m *Machine) ([]byte, error) { return m.ReadReplica(ctx, dir) })
}

func (l link) FilesKey(ctx context.Context, dir host.RunDir) (string, error) {
	return ask(l, hostRead, func(m *Machine) (string, error) { return m.FilesKey(ctx, dir) })
}

func (l link) PutPrivate(ctx context.Context, dir host.RunDir, name string, content []byte) error {
	return tell(l, hostRead, func(m *Machine) error { return m.PutPrivate(ctx, dir, name, content) })
}

func (l link) GetPrivate(ctx context.Context, dir host.RunDir, name string) ([]byte, error) {
	return ask(l, hostRead, func(m *Machine) ([]byte, error) { return m.GetPrivate(ctx, dir, name) })
}
