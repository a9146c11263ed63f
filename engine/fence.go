package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// errShutOut is what a controller meets once another has revoked its token.
var errShutOut = &haltError{cause: ShutOut, reason: "this controller no longer holds the run, which was taken over or abandoned, so it changes nothing more.\nTo see where the run stands: migrate status -i INVENTORY"}

// errCopyMoved means that a host's copy of the journal grew between reading it and claiming the host.
var errCopyMoved = errors.New("the host's copy of the journal has changed")

// The scripts say these two with a word on standard error, which a user's command is unlikely to print.
func refusedWith(word string, err error) bool {
	exit, ok := errors.AsType[*ExitError](err)
	return ok && strings.TrimSpace(exit.Stderr) == word
}

func isShutOut(err error) bool {
	return refusedWith("migrate:shut-out", err)
}

// seize shuts every earlier controller and connection of this run out of a host,
// and waits for their commands to end. Given the values for claim.sh, it first
// takes the lock, and afterwards brings the host's copy of the journal up to date.
func (s *session) seize(ctx context.Context, host string, lock map[string]string) error {
	defer s.busy(Place{Host: host}, "")()
	l := s.fleet.links[host]
	values := map[string]string{"token": s.controller + "-" + rand.Text(), "revoked": l.token, "migrate_text": ""}
	values["files_key"], values["migrate_room"] = rand.Text(), s.fleet.room(host)
	files, sent := []string{"identify", "keep", "unclaimed", "seize"}, func(error) {}
	if lock != nil {
		maps.Copy(values, lock)
		files[2], sent = "claim", s.fleet.carry(host, values)
	}
	values["known"], values["name_file"] = "", nameFile(host)
	if lock != nil {
		values["known"] = flag(s.mustKnowRun(host))
	}
	files = append([]string{"prove", "rival", "tools", "attributes", "mend", "room"}, files...)
	ctx, done := cancelledBy(ctx, s.interrupt)
	defer done()
	err := poll(ctx, s.waiting(Place{Host: host}), func() error {
		running, err := s.lockScript(ctx, host, values, files...)
		switch {
		case refusedWith("migrate:moved", err):
			return Permanent(errCopyMoved)
		case err != nil:
			return Permanent(err)
		case len(running) > 0:
			return fmt.Errorf("a command from before is still running as process %s", running[0])
		}
		return nil
	})
	if sent(err); err == nil {
		l.token = values["token"]
	}
	return err
}

// change runs a command on a host while this controller's token holds there,
// after the journal so far has been written to it.
func (f *fleet) change(ctx context.Context, host string, command Command) (string, error) {
	l, err := f.reach(ctx, host)
	if err != nil {
		return "", err
	}
	values := map[string]string{"migrate_script": command.Script, "migrate_token": l.token, "migrate_room": f.room(host)}
	sent := f.carry(host, values)
	command.Env = maps.Collect(maps.All(command.Env))
	command.Env["MIGRATE_RUN_DIR"] = path.Join(l.dir, f.run)
	command.Script = script(values, "identify", "keep", "room", "fence")
	output, err := l.run(ctx, command)
	switch sent(err); {
	case isShutOut(err):
		return "", errShutOut
	case errors.Is(err, sshconn.ErrLost):
		l.claimed = false // claiming it again waits for the command
		return "", fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	case err != nil && strings.Contains(err.Error(), "cannot write the journal to "):
		return "", l.explainFull(ctx, err)
	}
	return output, err
}
