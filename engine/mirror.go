package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/migrate/migrate/engine/internal/journal"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// A run's keepers are the hosts that hold a copy of its journal, so that another
// controller can take it over. No change begins before some keeper has its
// intent. There is a limit to their number because each gets every record.
const mostKeepers = 16

func keepersAmong(hosts []string) []string {
	hosts = remoteHosts(hosts)
	return hosts[:min(len(hosts), mostKeepers)]
}

func remoteHosts(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return host == playbook.Local })
}

// copyName differs by host, because two inventory names may be one machine.
func copyName(host string) string {
	return "journal." + url.PathEscape(host)
}

// carry adds to a script's values what keep.sh needs to bring a host's copy up
// to date. It returns what to call with the outcome.
func (f *fleet) carry(host string, values map[string]string) (sent func(error)) {
	l, text := f.links[host], f.journal()
	values["migrate_copy"], values["migrate_text"], values["migrate_at"] = copyName(host), "", strconv.Itoa(l.kept)
	if !slices.Contains(f.keepers, host) {
		return func(error) {}
	}
	values["migrate_text"] = string(text[min(l.kept, len(text)):])
	return func(err error) {
		if l.kept = len(text); err != nil {
			l.kept = 0 // how much of it arrived is unknown
		}
	}
}

// rides reports whether a task's own commands take its intent to a keeper.
func (s *session) rides(t *task) bool {
	return t.kind.Shell && slices.Contains(s.header.Keepers, t.Via)
}

// mirror brings every keeper that answers up to date, which also shows that this
// controller still holds the run. One is enough, unless all is set. No step may be in flight.
func (s *session) mirror(ctx context.Context, all bool) error {
	ctx, cancel := s.within(ctx, lockPatience)
	defer cancel()
	var kept atomic.Bool
	err := eachHost(s.header.Keepers, func(host string) error {
		if s.fleet.links[host].token == "" {
			return errors.New("it did not answer when this session began")
		}
		_, err := s.fleet.change(ctx, host, Command{})
		if errors.Is(err, ErrUnknownOutcome) {
			_, err = s.fleet.change(ctx, host, Command{})
		}
		if err != nil && !errors.Is(err, errShutOut) {
			return fmt.Errorf("cannot copy the journal to this host: %w", err)
		}
		kept.Store(true)
		return err
	})
	switch {
	case errors.Is(err, errShutOut):
		return errShutOut
	case kept.Load() && !all:
		return nil
	}
	return err
}

// lastWord tells the keepers how a session ended. Without that, they show it as interrupted.
func (s *session) lastWord(ctx context.Context) {
	if err := s.mirror(ctx, false); err != nil && !errors.Is(err, errShutOut) && ctx.Err() == nil {
		s.emit(Event{Type: EventWarning, Message: "no host has the end of the journal, so keep this state folder: " + s.report(err).Error()})
	}
}

// hostCopy is a journal as a keeper has it.
type hostCopy struct {
	raw   []byte
	whole []byte // as much of raw as is sound records
	lines [][]byte
}

func (s *session) readCopy(ctx context.Context, host, run string) (hostCopy, error) {
	output, err := s.onHost(ctx, host, map[string]string{"run": run, "migrate_copy": copyName(host)}, "copy")
	c := hostCopy{raw: []byte(output)}
	c.lines, c.whole = journal.Salvage(c.raw)
	return c, err
}

// current returns a keeper's copy, and an error if it has records that this journal lacks.
func (s *session) current(ctx context.Context, host string) (hostCopy, error) {
	c, err := s.readCopy(ctx, host, s.run)
	if err != nil || bytes.HasPrefix(s.fleet.journal(), c.whole) {
		return c, err
	}
	by := "another controller"
	if h, err := replay(copyName(host), c.lines); err == nil {
		by = h.status(false).Holder
	}
	return c, &haltError{cause: ShutOut, reason: strings.Join([]string{
		fmt.Sprintf("run %s has been taken over by %s, so this state folder is out of date and can no longer act on it.", s.run, by),
		fmt.Sprintf("To see where it stands: migrate status %s -i INVENTORY", s.run),
		"To take it back, add -i INVENTORY and a new --state-dir to resume or rollback",
	}, "\n")}
}

// stillCurrent is current for every keeper that answers.
func (s *session) stillCurrent(ctx context.Context) error {
	err := eachHost(s.header.Keepers, func(host string) error {
		_, err := s.current(ctx, host)
		return err
	})
	if stale, ok := errors.AsType[*haltError](err); ok {
		return stale
	}
	return nil
}
