package host

import (
	"maps"
	"slices"
	"sync"
)

// Absences keeps track of the hosts that do not answer. It is safe for concurrent use, and a nil one notes nothing.
type Absences struct {
	// Tell is called when a host stops answering, and with a nil reason when it answers again.
	Tell func(host string, reason error)

	mu   sync.Mutex
	away map[string]bool // false for one that has come back
}

func (a *Absences) note(host string, reason error) {
	if a == nil {
		return
	}
	a.mu.Lock()
	away := reason != nil
	news := a.away[host] != away
	if news && a.away == nil {
		a.away = map[string]bool{}
	}
	if news {
		a.away[host] = away
	}
	a.mu.Unlock()
	if news {
		a.Tell(host, reason)
	}
}

// Away lists the hosts that have not answered when they were last tried.
func (a *Absences) Away() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.away)), func(host string) bool { return !a.away[host] })
}

// Lately is Away, and the hosts that have come back since Forgive.
func (a *Absences) Lately() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.away))
}

// Forgive forgets the absence of the hosts that have come back.
func (a *Absences) Forgive() {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.away, func(_ string, away bool) bool { return !away })
}
