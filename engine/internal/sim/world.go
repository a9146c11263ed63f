// Package sim runs the real engine against model hosts, in one goroutine at a time and on a clock of its own.
//
// A seed decides the playbook, the operators' commands, the faults and every order, so it replays exactly. See [Seed].
// A transcript scripts the same world by hand. See [Transcript].
package sim

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/store"
)

// Attach gives an engine its platform, state directory and network. Only the tests of package engine can.
type Attach func(*engine.Engine, platform.Platform, store.Disk, func() host.Network)

// world is the hosts, the operators' machines, and the commands that are running.
type world struct {
	attach   Attach
	rng      *rand.Rand
	now      time.Time
	playbook string // its text
	secret   string // the value of its sensitive variable, if it has one

	names     []string
	nodes     map[string]*node
	api       map[string]string // what the kind "record" changes
	failing   map[string]bool   // the probes that do not hold, by name
	processes []*process
	timers    []timer

	// order returns that of n calls in parallel.
	order func(n int) []int
	// inject is asked at each point where a fault can happen.
	inject func(p *process, at point) fault
	oracle *oracle
	trace  []string
	failed error // the first broken invariant
}

// node is a name in the inventory.
type node struct {
	*Machine
	down, gone bool
	former     []*Machine // on which a command may still be running
}

// rebuild gives the name to another machine with the same files.
func (n *node) rebuild() {
	n.former = append(n.former, n.Machine)
	n.Machine = n.twin()
}

// timer is something that the world will do by itself.
type timer struct {
	due  time.Time
	fire func()
}

func newWorld(attach Attach, seed uint64, hosts int) *world {
	w := &world{
		attach:  attach,
		rng:     rand.New(rand.NewPCG(seed, 0)),
		now:     time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		nodes:   map[string]*node{},
		api:     map[string]string{},
		failing: map[string]bool{},
		order:   inTurn,
		inject:  func(*process, point) fault { return noFault },
	}
	for i := range hosts {
		name := "h" + strconv.Itoa(i+1)
		w.names = append(w.names, name)
		w.nodes[name] = &node{Machine: NewMachine(name)}
	}
	w.oracle = newOracle(w)
	return w
}

func inTurn(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func (w *world) log(words ...string) {
	w.trace = append(w.trace, strings.Join(sets.Filter(words, func(word string) bool { return word != "" }), " "))
}

// fail notes a broken invariant. No process gets further than its next fault point.
func (w *world) fail(invariant, detail string) {
	if w.failed == nil {
		w.failed = errors.New(invariant + ": " + detail)
		w.log("FAILED", w.failed.Error())
	}
}

func (w *world) oneIn(n int) bool {
	return w.rng.IntN(n) == 0
}

func pick[T any](w *world, among []T) T {
	return among[w.rng.IntN(len(among))]
}

func (w *world) after(d time.Duration, fire func()) {
	w.timers = append(w.timers, timer{w.now.Add(d), fire})
}

// advance lets time pass.
func (w *world) advance(d time.Duration) {
	w.now = w.now.Add(d)
	for {
		i := slices.IndexFunc(w.timers, func(t timer) bool { return !t.due.After(w.now) })
		if i < 0 {
			return
		}
		fire := w.timers[i].fire
		w.timers = slices.Delete(w.timers, i, i+1)
		fire()
	}
}

// runProcesses gives turns to the processes until each has ended or is frozen.
func (w *world) runProcesses() {
	for {
		active := sets.Filter(w.processes, func(p *process) bool { return !p.frozen })
		if len(active) == 0 {
			return
		}
		awake := sets.Filter(active, func(p *process) bool { return !p.wakes.After(w.now) })
		if len(awake) == 0 {
			first := slices.MinFunc(active, func(a, b *process) int { return a.wakes.Compare(b.wakes) })
			w.advance(first.wakes.Sub(w.now))
			continue
		}
		p := pick(w, awake)
		if _, alive := p.resume(); !alive {
			w.processes = slices.DeleteFunc(w.processes, func(other *process) bool { return other == p })
		}
	}
}

// goneHosts lists those that are, for now.
func (w *world) goneHosts() []string {
	return sets.Filter(w.names, func(name string) bool { return w.nodes[name].gone })
}

// lockHolders lists the runs that hold any host that is not gone.
func (w *world) lockHolders() []string {
	var runs []string
	for _, n := range w.nodes {
		if n.lock != nil && !n.gone {
			runs = sets.Union(runs, n.lock.Run)
		}
	}
	return runs
}
