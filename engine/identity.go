package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// A name or an address may have come to mean another machine since the journal was written.
// So a claim leaves the host's name in the run's folder, and every later session looks for it before it acts.

func nameFile(host string) string {
	return "host." + url.PathEscape(host)
}

// strangerError is a machine that the run has never had under this name.
type strangerError struct{ run, dir string }

func (e *strangerError) Error() string {
	return fmt.Sprintf("this machine was not in the run under this name: nothing in %s has a trace of run %s for it.\n"+
		"Check the host's address and login, and give the right ones with -i INVENTORY. If the machine was rebuilt, or that folder removed, "+
		"the run cannot be resumed or rolled back", e.dir, e.run)
}

func (s *session) mustKnowRun(host string) bool {
	s.recording.Lock()
	defer s.recording.Unlock()
	return host != playbook.Local && s.state.claimed[host]
}

// identify has the run's hosts prove who they are, unless a claim has. One that is down does so when it is claimed.
func (s *session) identify(ctx context.Context) error {
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(s.state.claimed)), func(host string) bool {
		return !s.mustKnowRun(host) || s.fleet.links[host].claimed
	})
	return eachHost(hosts, func(host string) error {
		values := map[string]string{"known": flag(true), "name_file": nameFile(host), "migrate_copy": copyName(host)}
		if _, err := s.onHost(ctx, host, values, "prove"); !errors.As(err, new(*connectError)) {
			return err
		}
		return nil
	})
}

// noteClaims keeps track of the hosts that the run is known to have claimed. A lock record is only the intent to.
func (s *state) noteClaims(r record) {
	switch r.Type {
	case EventLock:
		s.claiming = r.Hosts
	case EventSession, EventTakeover, EventEnd:
		s.claiming = nil
	case EventOwe, EventIntent, EventDone:
		for _, host := range slices.Concat(s.claiming, []string{r.Via, r.Host}) {
			if host != "" {
				s.claimed[host] = true
			}
		}
		s.claiming = nil
	}
}
