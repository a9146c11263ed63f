package progress

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

// board is what is going on, as far as events have told.
type board struct {
	since   time.Time // when the session began, or before that the command
	running bool      // the session has begun
	ended   bool

	route   route
	heading string // of the current phase
	headed  string // the last heading that an entry has carried

	tasks   map[engine.Place]*task
	changes map[engine.Place]string // what steps are changing, from their intent on
	again   map[engine.Place]bool   // the steps that have withdrawn an intent
	watches []watch
}

// task is work in flight.
type task struct {
	engine.Place
	since  time.Time
	change string // what it is changing, if anything
	reason string // why it is waiting, if it is
}

type watch struct {
	engine.Place
	since time.Time
	holds bool
	state string
}

// take brings the board up to date, and returns the lines that the event leaves behind.
func (b *board) take(event engine.Event) []entry {
	if b.tasks == nil {
		b.tasks = map[engine.Place]*task{}
		b.changes = map[engine.Place]string{}
		b.again = map[engine.Place]bool{}
	}
	line, worded := b.entryFor(event)
	b.track(event)
	switch {
	case !worded:
		return nil
	case b.heading != b.headed && event.Block != "" && event.Type != engine.EventWatch &&
		event.Type != engine.EventApproval:
		b.headed = b.heading
		return []entry{{tone: title, text: b.heading}, line}
	}
	return []entry{line}
}

func (b *board) track(event engine.Event) {
	at := event.Place
	switch event.Type {
	case engine.EventSession:
		b.since = event.Time
		b.running = true
		b.route.behind = event.Behind
		b.heading = b.route.first()
	case engine.EventPass, engine.EventRetreat:
		b.heading = cmp.Or(b.route.beyond(event.Block), b.heading)
	case engine.EventFailure:
		b.route = route{}
		b.heading = "Rolling back to " + report.CheckpointOrStart(event.Message)
		clear(b.changes)
	case engine.EventEnd:
		b.ended = true
	case engine.EventIntent:
		b.changes[at] = event.Message
	case engine.EventDone:
		delete(b.changes, at)
		delete(b.again, at)
	case engine.EventForget:
		_, b.again[at] = b.changes[at]
		delete(b.changes, at)
	case engine.EventStart:
		b.tasks[at] = &task{Place: at, since: event.Time, change: b.changes[at]}
	case engine.EventWait:
		if t := b.tasks[at]; t != nil {
			t.reason = event.Message
		}
	case engine.EventFinish:
		delete(b.tasks, at)
		delete(b.changes, at)
	case engine.EventWatch:
		now := watch{at, event.Time, event.Holds, event.Message}
		if i := slices.IndexFunc(b.watches, func(w watch) bool { return w.Place == at }); i >= 0 {
			b.watches[i] = now
		} else {
			b.watches = append(b.watches, now)
		}
	}
}

// doing names the stage that the command is at.
func (b *board) doing() string {
	if !b.running {
		return "Looking at the hosts"
	}
	return cmp.Or(b.heading, "At work")
}

// busy lists the tasks, with those that wait before the others, in an order that does not jitter.
func (b *board) busy() []*task {
	rank := func(t *task) int {
		if t.reason != "" {
			return 0
		}
		return 1
	}
	return slices.SortedFunc(maps.Values(b.tasks), func(x, y *task) int {
		return cmp.Or(rank(x)-rank(y), strings.Compare(x.Block, y.Block), len(x.Host)-len(y.Host),
			strings.Compare(x.Host, y.Host), strings.Compare(x.Key, y.Key))
	})
}

// failing lists the watches that do not hold.
func (b *board) failing() []watch {
	return slices.DeleteFunc(slices.Clone(b.watches), func(w watch) bool { return w.holds })
}
