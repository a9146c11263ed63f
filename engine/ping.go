package engine

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/sshconn"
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
	return p != nil && (p.Login.Result == TrialFailed || p.Sudo.Result == TrialFailed || p.Forwarding.Result == TrialFailed)
}

// Ping is [Engine.Roster] with every host tried, all at once. It changes nothing. A host that fails is no error.
func (e *Engine) Ping(ctx context.Context, source string, groups Groups) (*Roster, error) {
	s, roster, err := e.roster(source, groups)
	if err != nil {
		return nil, err
	}
	s.connect()
	defer s.close()
	ctx, release := cancelledBy(ctx, s.interrupt)
	defer release()
	_ = inParallel(len(roster.Hosts), func(i int) error { // none returns an error
		if host := s.setup.Inventory[i]; host.Barred == "" {
			roster.Hosts[i].Ping = s.ping(ctx, host)
		} else {
			skipped := Trial{TrialSkipped, host.Barred}
			roster.Hosts[i].Ping = &Ping{skipped, skipped, skipped}
		}
		return nil
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return roster, nil
}

// whoAmI prints the user, and then the port that sshd has on the host's own side, if it says.
const whoAmI = `id -un 2>/dev/null || id -u; set -- ${SSH_CONNECTION-}; printf %s "${4-}"`

// ping logs in without sudo first, so that a failure of either is known for what it is.
func (s *session) ping(ctx context.Context, host inventory.Host) *Ping {
	config := host.SSH
	unelevated := config
	unelevated.Sudo = false
	plain := &link{transport: s.fleet.pool.Host(unelevated)}
	output, err := plain.query(ctx, Command{Script: whoAmI})
	user, port, _ := strings.Cut(output, "\n")
	if host.Seals(inventory.UserPart) {
		user = hidden
	}
	ping := &Ping{Login: s.trial(user, err), Sudo: Trial{TrialSkipped, "the inventory does not ask for it"}}
	if err != nil {
		ping.Sudo = Trial{TrialSkipped, "there was no login"}
		ping.Forwarding = ping.Sudo
		return ping
	}
	ping.Forwarding = s.trial("", s.forwards(ctx, plain, cmp.Or(port, strconv.Itoa(cmp.Or(config.Port, 22)))))
	if config.Sudo {
		output, err := (&link{transport: s.fleet.pool.Host(config)}).query(ctx, Command{Script: whoAmI})
		user, _, _ := strings.Cut(output, "\n")
		ping.Sudo = s.trial(user, err)
	}
	return ping
}

// forwards dials the host's own loopback. If nothing listens there, the refusal still shows that sshd has tried.
func (s *session) forwards(ctx context.Context, l *link, port string) error {
	ctx, cancel := s.within(ctx, 30*time.Second)
	defer cancel()
	conn, err := l.Dial(ctx, net.JoinHostPort("127.0.0.1", port))
	switch {
	case err == nil:
		_ = conn.Close() // nothing was sent
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !errors.Is(err, sshconn.ErrRefused):
		return err
	}
	return nil
}

func (s *session) trial(detail string, err error) Trial {
	if err != nil {
		return Trial{TrialFailed, s.secrets.redact(err.Error())}
	}
	return Trial{TrialPassed, s.secrets.redact(detail)}
}
