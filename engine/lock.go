package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
)

const lockPatience = time.Minute

// holder is the content of a host's lock.
type holder struct {
	Run      string    `json:"run"`
	Operator string    `json:"operator"`
	Playbook string    `json:"playbook"`
	Since    time.Time `json:"since"`
}

// lockedError is a lock that another run holds.
type lockedError struct {
	holder
	file string // if it is not the login's own lock
}

func (e *lockedError) Error() string {
	return fmt.Sprintf("locked by run %s of %s, which %s holds and which started at %s.\n"+
		"That run must be resumed, rolled back or abandoned first. To see where it stands: migrate status %[1]s -i INVENTORY",
		e.Run, e.Playbook, e.Operator, e.Since.UTC().Format(time.RFC3339)) + e.elsewhere()
}

func (e *lockedError) elsewhere() string {
	if e.file == "" || e.file == systemDir+"/lock" {
		return ""
	}
	return "\nUse the login that owns " + e.file + ". If that run is gone for good, remove that file"
}

// checkHolder returns an error unless the line from a host's lock is empty or names run.
func checkHolder(line, run, dir string) error {
	var h holder
	if line == "" {
		return nil
	}
	line, file, _ := strings.Cut(line, "\t")
	if err := json.Unmarshal([]byte(line), &h); err != nil {
		return fmt.Errorf("the lock %s cannot be read (%w). If no run is under way, remove it", cmp.Or(file, dir+"/lock"), err)
	}
	if h.Run != run {
		return &lockedError{h, file}
	}
	return nil
}

// onHost runs scripts that are about the engine's folder on a host, and are safe to repeat.
func (s *session) onHost(ctx context.Context, host string, values map[string]string, files ...string) (string, error) {
	ctx, cancel := s.within(ctx, lockPatience)
	defer cancel()
	l, err := s.fleet.reach(ctx, host)
	if err != nil {
		return "", err
	}
	all := map[string]string{"dir": l.dir, "run": s.run, "system": systemDir}
	if host == playbook.Local {
		all["system"] = ""
	}
	maps.Copy(all, values)
	output, err := l.query(ctx, Command{Script: script(all, files...)})
	if isShutOut(err) {
		return "", errShutOut
	}
	if refusedWith("migrate:stranger", err) {
		return "", &strangerError{s.run, l.dir}
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the lock in %s: %w", l.dir, l.explainFull(ctx, err))
	}
	return output, nil
}

// lockScript is onHost for scripts that print the lock's holder first. It returns the other lines.
func (s *session) lockScript(ctx context.Context, host string, values map[string]string, files ...string) ([]string, error) {
	output, err := s.onHost(ctx, host, values, files...)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	return lines[1:], checkHolder(lines[0], s.run, s.fleet.links[host].dir)
}

// inspect refuses hosts that another run holds, or, unless forced, has changed since
// this one did. In either case it also returns the runs that the hosts remember.
func (s *session) inspect(ctx context.Context, hosts []string, force bool) (pastRuns, error) {
	if hosts = remoteHosts(hosts); len(hosts) == 0 {
		return s.localRuns()
	}
	var mu sync.Mutex
	past := pastRuns{}
	return past, eachHost(hosts, func(host string) error {
		lines, err := s.lockScript(ctx, host, nil, "rival", "inspect")
		var standing []string
		mu.Lock()
		defer mu.Unlock()
		for _, line := range lines {
			if run, base, planned := strings.Cut(line, " "); planned {
				past[run] = base
			} else {
				standing = append(standing, run)
			}
		}
		if i := slices.Index(standing, s.run); i >= 0 && i < len(standing)-1 && err == nil && !force {
			return fmt.Errorf("the later run %s has changed this host. Roll that one back first. If that cannot be done: migrate rollback --force", standing[len(standing)-1])
		}
		return err
	})
}

// claim takes a host's lock and seizes the host, unless the run has moved on without this journal.
func (s *session) claim(ctx context.Context, host string) error {
	l := s.fleet.links[host]
	l.claimed = false
	lock, err := json.Marshal(holder{Run: s.run, Operator: s.Operator, Playbook: s.header.Playbook, Since: s.header.Started})
	if err != nil {
		return err
	}
	values := map[string]string{"holder": string(lock), "base": s.header.Base, "size": ""}
	switch keeper := slices.Contains(s.header.Keepers, host); {
	case keeper && (!s.fresh || l.token != ""):
		c, err := s.current(ctx, host)
		if err != nil {
			return err
		}
		if values["size"], l.kept = strconv.Itoa(len(c.raw)), len(c.whole); len(c.whole) < len(c.raw) {
			l.kept = 0
		}
	case !keeper && l.token != "":
		if err := s.stillCurrent(ctx); err != nil {
			return err
		}
	}
	switch err = s.seize(ctx, host, values); {
	case errors.Is(err, errCopyMoved):
		return s.claim(ctx, host)
	case err == nil:
		l.claimed = true
	}
	return err
}

// hold claims those of hosts that this session has not, after journalling them.
func (s *session) hold(ctx context.Context, hosts []string) error {
	hosts = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(hosts))), func(host string) bool { return s.fleet.links[host].claimed })
	if fresh := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return s.state.locked[host] }); len(fresh) > 0 {
		if err := s.commit(record{Type: EventLock, Hosts: fresh}); err != nil {
			return err
		}
	}
	return eachHost(hosts, func(host string) error { return s.claim(ctx, host) })
}

// A parting is what a release leaves of the run on a host.
type parting string

const (
	remembered parting = ""
	erased     parting = "erase"   // the run changed nothing, and is as if it had never been
	forsaken   parting = "forsake" // it is abandoned without its journal, so its changes are taken to stand
)

// release gives up the run's locks.
func (s *session) release(ctx context.Context, hosts []string, how parting) error {
	return eachHost(hosts, func(host string) error {
		l := s.fleet.links[host]
		values := map[string]string{"stands": flag(how == forsaken || s.state.changed(host)), "how": string(how), "token": ""}
		if l.claimed {
			values["token"] = l.token
		}
		_, err := s.onHost(ctx, host, values, "rival", "release")
		if s.fresh && l.dir == "" {
			return nil // never reached, so never locked
		}
		return err
	})
}
