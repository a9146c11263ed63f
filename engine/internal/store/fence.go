package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// claim is this session's standing on one host.
// Only the step that is running there, or the scheduler between steps, uses it.
type claim struct {
	token      string // lets requests change the host
	held       bool   // the token is the only one, and no earlier command is running
	replicated int    // how many bytes of the journal the host is known to have
}

// errFenced is what a controller meets once another has revoked its token.
var errFenced = &problem.HaltError{
	Cause: state.Fenced,
	Reason: "this controller no longer holds the run, which was taken over or abandoned, " +
		"so it changes nothing more.\n" +
		"To see where the run stands: migrate status -i INVENTORY",
}

func explainFenced(err error) error {
	if errors.Is(err, host.ErrFenced) {
		return errFenced
	}
	return err
}

// SpendReserve lets requests use the disk space that was set aside. It is for a rollback or an abandon.
func (s *Store) SpendReserve() {
	s.reserve = host.SpendReserve
}

// Claim takes a host's lock, fences every earlier controller and connection of the run there, and waits for their
// commands to end. It refuses if the run has moved on without this journal.
func (s *Store) Claim(ctx context.Context, name string) error {
	_, err := s.claimAndLook(ctx, name, host.Look{})
	return err
}

func (s *Store) claimAndLook(ctx context.Context, name string, look host.Look) (host.Claimed, error) {
	return s.claim(ctx, name, look, s.created && s.claims[name].token == "")
}

// claim spares itself the read of a replica that it expects to be empty.
func (s *Store) claim(ctx context.Context, name string, look host.Look, expectEmpty bool) (host.Claimed, error) {
	own := s.claims[name]
	own.held = false
	request := host.Claim{
		Fence: host.Fence{Then: look},
		Lock:  &host.Lock{Run: s.Run(), Operator: s.Operator, Playbook: s.Header.Playbook, Since: s.Header.Started},
		Base:  s.Header.Base,
		Known: s.State.MustProve(name),
	}
	switch {
	case s.IsReplica(name) && expectEmpty:
		request.ReplicaSize = new(0)
	case s.IsReplica(name):
		found, err := s.currentReplica(ctx, name)
		if err != nil {
			return host.Claimed{}, err
		}
		request.ReplicaSize = new(len(found.raw))
		own.replicated = found.usable()
	case own.token != "":
		if err := s.RequireCurrent(ctx); err != nil {
			return host.Claimed{}, err
		}
	}
	claimed, err := s.fenceOthers(ctx, name, request)
	if errors.Is(err, host.ErrReplicaMoved) {
		return s.claim(ctx, name, look, false)
	}
	own.held = err == nil
	return claimed, err
}

// fenceOthers gives a claim a new token, and repeats it until no command from before is running.
func (s *Store) fenceOthers(ctx context.Context, name string, request host.Claim) (host.Claimed, error) {
	at := state.Place{Host: name}
	defer s.Events.Busy(at, "")()
	ctx, cancel := platform.CancelledBy(ctx, s.Interrupt)
	defer cancel()

	own := s.claims[name]
	request.Token = s.controller + "-" + s.Platform.Random()
	request.Revoke = own.token
	request.FilesKey = s.Platform.Random()
	request.Reserve = s.reserveOn(name)
	if request.Lock != nil {
		request.Replica = s.replicaUpdate(name)
	}
	var claimed host.Claimed
	err := platform.Poll(ctx, s.Platform, s.Events.Waiting(at), func() error {
		err := s.on(ctx, name, func(ctx context.Context, h *host.Host) (err error) {
			request.RunDir = h.RunDir()
			claimed, err = h.Claim(ctx, request)
			h.SetRunKey(claimed.FilesKey)
			return err
		})
		switch {
		case err != nil:
			return kind.Permanent(err)
		case len(claimed.Running) > 0:
			return fmt.Errorf("a command from before is still running as process %s", claimed.Running[0])
		}
		return nil
	})
	own.noteSent(request.Replica, err)
	if err == nil {
		own.token = request.Token
	}
	return claimed, err
}

func (s *Store) reserveOn(name string) host.Reserve {
	if name == playbook.Local {
		return host.NoReserve
	}
	return s.reserve
}

// Change makes a request that changes a host. Its fence carries the journal so far, and this controller's token.
func (s *Store) Change(ctx context.Context, name string, request func(*host.Host, host.Fence) error) error {
	h, err := s.Hosts.Reach(ctx, name)
	if err != nil {
		return err
	}
	own := s.claims[name]
	fence := host.Fence{
		RunDir:  h.RunDir(),
		Token:   own.token,
		Replica: s.replicaUpdate(name),
		Reserve: s.reserveOn(name),
	}
	err = request(h, fence)
	own.noteSent(fence.Replica, err)
	if errors.Is(err, kind.ErrUnknownOutcome) {
		own.held = false // claiming it again waits for the command
	}
	return explainFenced(err)
}
