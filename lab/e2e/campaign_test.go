//go:build e2e

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

var seeds = flag.String("seeds", "4-5", "the seeds of TestCampaign, such as 7 or 1-100,140")

// TestCampaign runs playbooks into faults, and resumes or rolls back at random. A seed decides the cluster, each
// fault, the event at which it strikes, and each answer to it. It cannot decide how the hosts' clocks interleave.
func TestCampaign(t *testing.T) {
	survived := map[string]int{}
	for part := range strings.SplitSeq(*seeds, ",") {
		var first, last uint64
		if n, _ := fmt.Sscanf(part, "%d-%d", &first, &last); n == 0 {
			t.Fatalf("%q is neither a seed nor a range of seeds", part)
		}
		for seed := first; seed <= cmp.Or(last, first); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				r := newTrial(t, seed)
				r.play()
				if t.Failed() {
					t.Logf("To replay it: make soak SEEDS=%d", seed)
					return
				}
				for _, name := range append(r.struck, r.title) {
					survived[name]++
				}
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(survived)) {
		t.Logf("| %s | %d |", name, survived[name])
	}
}

// Seeds above this one run the playbooks for upkeep.
const lastSeedOfMoves = 1000

// A trial is one seed's run.
type trial struct {
	*World
	*rand.Rand
	task
	disk    lab.Disk // holds the state folder
	history *etcd.History

	struck  []string
	outages []outage
}

func newTrial(t *testing.T, seed uint64) *trial {
	r := &trial{Rand: rand.New(rand.NewPCG(seed, 0))}
	version := pick(r, Etcd34, Etcd37)
	config := etcd.Config{
		Layouts: []etcd.Layout{
			pick(r, etcd.Env, etcd.YAML), pick(r, etcd.Flags, etcd.Args), pick(r, etcd.Env, etcd.Flags, etcd.YAML),
		},
		OperatorHoldsCAKey: true, // so that any host may die
	}
	tasks := []func(*testing.T, Version, etcd.Config){
		r.joining, r.moving, r.recovering, r.replacing, r.moving, r.repairing, r.moving, r.recovering,
	}
	if seed > lastSeedOfMoves {
		tasks = []func(*testing.T, Version, etcd.Config){r.rotating, r.reconfiguring, r.upgrading}
	}
	tasks[seed%uint64(len(tasks))](t, version, config)
	t.Logf("%s, on etcd %s, laid out as %v", r.title, version, config.Layouts)
	var err error
	r.disk, err = r.NewDisk(t.Context())
	must(t, err)
	return r
}

// observe takes the cluster of the trial, and starts its clients.
func (r *trial) observe(w *World) {
	r.World = w
	var err error
	r.history, err = w.Cluster.StartHistory(w.t.Context())
	must(w.t, err)
	w.t.Cleanup(r.history.Stop)
}

func pick[T fault | Version | etcd.Layout | *lab.Host | time.Duration](r *trial, among ...T) T {
	return among[r.IntN(len(among))]
}

// play goes on until the faults are used up and a command has come to its end.
func (r *trial) play() {
	command, forward := r.apply, true
	turn := func(toward bool) {
		forward = r.direction(toward)
		command = slices.Concat([]string{"rollback", "-i", "inventory.hcl"}, r.lost(), r.again())
		if forward {
			command = slices.Concat([]string{"resume", "--forward"}, command[1:])
		}
	}
	for span, left := r.events, 2+r.IntN(2); left > 0; left-- {
		// All is drawn before the command runs, so that its outcome cannot shift the later draws.
		at := 1 + r.IntN(span)
		blows := r.drawBlows()
		onward := r.IntN(3) > 0
		switch succeeded := r.runInto(blows, command, at); {
		case succeeded && (!forward || !r.undoesDone):
			r.judge(forward)
			return
		case succeeded:
			r.done()
			turn(false)
			span = r.events
		case r.hasNoRun():
			command = slices.Concat(r.apply, r.lost())
		default:
			turn(onward)
			span = max(5, r.events/4)
		}
	}
	if forward {
		command = append(command, "--approve", "all")
	}
	r.Migrate(Done, append(command, "--yes", "--state-dir", r.stateDir())...)
	r.judge(forward)
}

// hasNoRun is so if the first fault has come before any change.
func (r *trial) hasNoRun() bool {
	return !slices.ContainsFunc(r.Cluster.Hosts, func(h *lab.Host) bool {
		return r.On(h, "ls /var/lib/migrate/*/journal.* 2>/dev/null || true") != ""
	})
}

func (r *trial) stateDir() string { return r.disk.Dir + "/state" }

// judge asks the hosts and the clients, and believes nothing that the product has written.
func (r *trial) judge(forward bool) {
	if forward {
		r.done()
	} else {
		r.undone()
	}
	for _, h := range r.Hosts {
		if !slices.Contains(r.dead, h.Name) {
			same(r.t, "the lock and the drafts on "+h.Name,
				r.On(h, "ls /var/lib/migrate/lock 2>/dev/null; find /etc -name '.*.migrate'"), "")
		}
	}
	if r.sparesQuorum {
		r.checkQuorumWasSpared()
	}
	r.CheckSurvivesRestarts()
	r.CheckWrites()
	calls, err := r.history.Check()
	must(r.t, err)
	r.t.Logf("%d calls are linearizable", calls)
	if calls == 0 {
		r.t.Error("the clients have seen nothing")
	}
	must(r.t, r.Cluster.CompareHashes(r.t.Context()))
}

// An outage is a time for which a fault may have kept a member from serving.
type outage struct {
	victim               string
	from, mended, healed time.Time
	certain              bool // the member was surely down from then until it was mended
	restarts             bool // and after that, until it had started again
	// the host that the run was at work on, if any, and whose gate had therefore been passed
	open string
}

// checkQuorumWasSpared fails the test if the run stopped a member while it had another one down, or while a fault had.
func (r *trial) checkQuorumWasSpared() {
	for i, o := range r.outages {
		if o.restarts && !slices.Contains(r.dead, o.victim) {
			victim := r.Hosts[slices.IndexFunc(r.Hosts, func(h *lab.Host) bool { return h.Name == o.victim })]
			ready, err := etcd.ReadyAfter(r.t.Context(), victim, o.from)
			must(r.t, err)
			r.outages[i].mended = ready
		}
	}
	var last etcd.Downtime
	for _, down := range r.Downtimes() {
		if slices.ContainsFunc(r.outages, func(o outage) bool {
			return o.victim == down.Host && !down.From.Before(o.from) && down.From.Before(o.healed)
		}) {
			continue
		}
		for _, o := range r.outages {
			if o.certain && down.Host != o.open && down.From.After(o.from) && down.From.Before(o.mended) {
				r.t.Errorf("%s was stopped at %v, although %s had been down since %v", down.Host, down.From,
					o.victim, o.from)
			}
		}
		if last.Host != "" && last.Covers(down.From) {
			r.t.Errorf("%s was stopped at %v, before %s was back", down.Host, down.From, last.Host)
		}
		last = down
	}
}
