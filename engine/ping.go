package engine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/kind"
)

// Ping is what came of trying the three things that a run needs of a host.
type Ping struct {
	Login      Trial `json:"login"`
	Sudo       Trial `json:"sudo"`
	Forwarding Trial `json:"forwarding"`
}

// Trial is one part of a [Ping].
type Trial struct {
	Result TrialResult `json:"result"`
	Detail string      `json:"detail,omitempty"` // the error, why it was not tried, or the user that commands run as
}

// TrialResult says how a [Trial] went.
type TrialResult string

// The results.
const (
	TrialPassed  TrialResult = "ok"
	TrialFailed  TrialResult = "failed"
	TrialSkipped TrialResult = "skipped"
)

// Failed reports whether any part has. A nil Ping has not.
func (p *Ping) Failed() bool {
	return p != nil &&
		(p.Login.Result == TrialFailed || p.Sudo.Result == TrialFailed || p.Forwarding.Result == TrialFailed)
}

// Ping is [Engine.Roster] with every host tried, all at once. It changes nothing. A host that fails is no error.
func (e *Engine) Ping(ctx context.Context, source string, groups Groups) (*Roster, error) {
	s, err := e.newSession(nil)
	if err != nil {
		return nil, err
	}
	defer s.close()
	roster, err := readRoster(s.loader, source, groups)
	if err != nil {
		return nil, err
	}
	network := e.world().newNetwork()
	defer network.Close()
	ctx, release := platform.CancelledBy(ctx, s.store.Interrupt)
	defer release()
	s.store.Platform.Parallel(len(roster.Hosts), func(i int) {
		roster.Hosts[i].Ping = s.ping(ctx, network, s.loader.Setup.Inventory[i])
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return roster, nil
}

// whoAmI returns the user, and the port that sshd has on the host's own side, if it says.
func whoAmI(ctx context.Context, conn host.Conn) (user, port string, err error) {
	const script = `id -un 2>/dev/null || id -u; set -- ${SSH_CONNECTION-}; printf %s "${4-}"`
	output, err := conn.Query(ctx, Command{Script: script})
	user, port, _ = strings.Cut(output, "\n")
	return user, port, err
}

// ping logs in without sudo first, so that a failure of either is known for what it is.
func (s *session) ping(ctx context.Context, network host.Network, h inventory.Host) *Ping {
	if h.UnsupportedConnection != "" {
		skipped := Trial{TrialSkipped, h.UnsupportedConnection}
		return &Ping{skipped, skipped, skipped}
	}
	unelevated := h
	unelevated.SSH.Sudo = false
	plain := network.Conn(unelevated, func(error) {})
	user, port, err := whoAmI(ctx, plain)
	if err != nil {
		skipped := Trial{TrialSkipped, "there was no login"}
		return &Ping{s.trial("", err), skipped, skipped}
	}
	if h.Seals(inventory.UserPart) {
		user = secret.Hidden
	}
	port = cmp.Or(port, strconv.Itoa(cmp.Or(h.SSH.Port, 22)))
	ping := &Ping{
		Login:      s.trial(user, nil),
		Sudo:       Trial{TrialSkipped, "the inventory does not ask for it"},
		Forwarding: s.trial("", s.tryForwarding(ctx, plain, port)),
	}
	if h.SSH.Sudo {
		user, _, err := whoAmI(ctx, network.Conn(h, func(error) {}))
		ping.Sudo = s.trial(user, err)
	}
	return ping
}

// tryForwarding dials the host's own loopback. If nothing listens there, the refusal still shows that sshd has tried.
func (s *session) tryForwarding(ctx context.Context, conn host.Conn, port string) error {
	ctx, cancel := s.store.Platform.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	dialled, err := conn.Dial(ctx, net.JoinHostPort("127.0.0.1", port))
	switch {
	case err == nil:
		_ = dialled.Close() // nothing was sent
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !errors.Is(err, kind.ErrRefused):
		return err
	}
	return nil
}

func (s *session) trial(detail string, err error) Trial {
	if err != nil {
		return Trial{TrialFailed, s.loader.Secrets.LoginOutcome(err.Error())}
	}
	return Trial{TrialPassed, s.loader.Secrets.LoginOutcome(detail)}
}
