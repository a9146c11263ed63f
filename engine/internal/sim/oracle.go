package sim

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// oracle watches everything that happens, and holds the engine to its invariants.
// It learns from the hosts' side what was done, and does not take the engine's word for it.
type oracle struct {
	*world
	spec *spec

	heldChecks map[heldCheck]bool
	consents   map[runPlace]bool      // by the name of the block alone
	intents    map[runPlace]int       // counts those forward
	begunAt    map[runPlace]time.Time // of each change that has yet to be seen done
	machines   map[runPlace]*Machine  // on which a run has changed anything, by the host's name alone
	writers    map[*Machine][]*process
	files      map[machineFile]*fileHistory
	startedAt  map[machineFile]time.Time // of each service that was restarted
	// noReturn counts for each run the blocks that can no longer be undone.
	noReturn map[string]int
	// sharedAPI says that two controllers were alive at once, so that either may have had the last word on an API.
	sharedAPI bool
	runs      map[string]bool // those that have changed anything

	// lastDone has the latest change on each host, while the next process may not hear that it is done.
	lastDone map[string]doneChange

	found []string // the hosts that an operator has taken back, and those that were out just then
}

type doneChange struct {
	at      runPlace
	begunAt time.Time
}

type heldCheck struct{ run, name, host string }

type runPlace struct {
	run string
	state.Place
}

type machineFile struct {
	machine *Machine
	path    string
}

type fileHistory struct {
	written map[string][]string // the contents that each run has put there
	foreign bool                // what is there now is not a run's
	// hidden says that the edit came while a step was under way that may change any file, and so looks like its doing.
	hidden   bool
	editedAt time.Time // when someone else last changed it, if ever
}

// processView is what the oracle has seen of one process.
type processView struct {
	lastIntentAt  time.Time // or when it started
	run           string
	current       state.Event // the start of the step that is at work
	intentSeqs    map[state.Place]int
	plan          *engine.Plan
	plannedAt     time.Time // of the latest step
	reviewedAt    time.Time
	reviewedFiles map[*Machine]map[string]file
	hadSession    bool
	hadCompany    bool // another process was running beside it
	reverting     bool
}

// cause is the step behind a request.
type cause struct {
	p         *process
	host      string
	place     state.Place
	direction kind.Direction
	intentSeq int
}

func newOracle(w *world) *oracle {
	return &oracle{
		world:      w,
		spec:       &spec{},
		heldChecks: map[heldCheck]bool{},
		consents:   map[runPlace]bool{},
		intents:    map[runPlace]int{},
		begunAt:    map[runPlace]time.Time{},
		lastDone:   map[string]doneChange{},
		machines:   map[runPlace]*Machine{},
		writers:    map[*Machine][]*process{},
		files:      map[machineFile]*fileHistory{},
		startedAt:  map[machineFile]time.Time{},
		noReturn:   map[string]int{},
		runs:       map[string]bool{},
	}
}

func (o *oracle) started(p *process) {
	p.view = processView{lastIntentAt: o.now, intentSeqs: map[state.Place]int{}}
	for _, change := range o.lastDone {
		o.begunAt[change.at] = change.begunAt
	}
	clear(o.lastDone)
	if len(o.processes) > 1 {
		o.sharedAPI = true
		for _, each := range o.processes {
			each.view.hadCompany = true
		}
	}
}

func (o *oracle) reviewed(p *process, reviewed *engine.Plan) {
	p.view.plan = reviewed
	p.view.reviewedAt = o.now
	p.view.reviewedFiles = map[*Machine]map[string]file{}
	for _, n := range o.nodes {
		p.view.reviewedFiles[n.Machine] = maps.Clone(n.files)
	}
	requireNoSecret(o, "a plan", reviewed)
	requireNoSecret(o, "a saved plan", reviewed.Saved())
}

func (o *oracle) saw(p *process, event state.Event) {
	view := &p.view
	view.run = event.Run
	at := runPlace{event.Run, event.Place}
	switch event.Type {
	case state.EventStart:
		if event.Block != "" {
			view.current = event
			view.plannedAt = o.now
		}
	case state.EventIntent:
		view.intentSeqs[event.Place] = event.Seq
		view.lastIntentAt = o.now
		if event.Direction == kind.Forward {
			o.intents[at]++
		}
		o.begunAt[at] = cmp.Or(o.begunAt[at], view.plannedAt)
		delete(o.lastDone, event.Host)
	case state.EventDone:
		o.hideEditsDuring(at)
		if since, begun := o.begunAt[at]; begun {
			o.lastDone[event.Host] = doneChange{at, since}
		}
		delete(o.begunAt, at)
	case state.EventSession:
		view.hadSession = true
	case state.EventFailure:
		view.reverting = true
	}
	requireNoSecret(o, "an event", event)
}

func (o *oracle) hideEditsDuring(step runPlace) {
	since, begun := o.begunAt[step]
	if i := o.spec.index(step.Block); !begun || i < 0 || o.spec.blocks[i].kind != "flag" {
		return
	}
	for at, history := range o.files {
		if at.machine == o.nodes[step.Host].Machine && !history.editedAt.Before(since) {
			history.hidden = true
		}
	}
}

func (o *oracle) cause(p *process, name string) cause {
	at := p.view.current.Place
	return cause{p, name, at, p.view.current.Direction, p.view.intentSeqs[at]}
}

// present lists the hosts that a process does not go without.
func (o *oracle) present(p *process) []string {
	return sets.Filter(o.names, func(name string) bool { return !slices.Contains(p.view.plan.Lost, name) })
}

func (o *oracle) contacted(p *process, name string) {
	if slices.Contains(p.command.lost, name) || (p.view.hadSession && slices.Contains(p.view.plan.Lost, name)) {
		o.fail("a lost host is left alone", p.operator.name+" has tried "+name)
	}
}

func (o *oracle) consented(p *process, name string) {
	o.consents[runPlace{p.view.run, state.Place{Block: name}}] = true
}

func (o *oracle) held(run, name, h string) {
	if run != state.NoRun {
		o.heldChecks[heldCheck{run, name, h}] = true
		o.heldChecks[heldCheck{"", name, h}] = true
	}
}

func (o *oracle) history(m *Machine, path string) *fileHistory {
	at := machineFile{m, path}
	if o.files[at] == nil {
		o.files[at] = &fileHistory{written: map[string][]string{}}
	}
	return o.files[at]
}

// edit changes a file as someone else does.
func (o *oracle) edit(name, path, content string) {
	m := o.nodes[name].Machine
	m.Put(path, content)
	history := o.history(m, path)
	history.editedAt = o.now
	history.foreign = true
	history.hidden = false
	o.log("  someone writes", strconv.Quote(content), "to", path, "on", name)
}

// startupTime is how long a service is down after a restart.
const startupTime = 300 * time.Millisecond

func (o *oracle) isUp(m *Machine, service string) bool {
	starting := o.now.Sub(o.startedAt[machineFile{m, serviceFile(service)}]) < startupTime
	return !starting && !isBroken(loadedConfig(m, service))
}

func (o *oracle) wroteFile(c cause, m *Machine, change kind.FileChange) {
	verb := "write"
	if change.Remove {
		verb = "remove"
	} else if change.Restore != "" {
		verb = "restore"
	}
	o.changedHost(c, m, verb+" "+change.Target())
	history := o.history(m, change.Target())
	if c.direction == kind.Rollback {
		o.requireOwnWork(c, history, change)
	} else if c.p.view.reviewedFiles[m][change.Target()].content != string(change.Old.Content) {
		o.requireReviewedContent(c, history, change.Old.Content)
	}
	history.foreign = false
	run := c.p.view.run
	history.written[run] = append(history.written[run], string(change.Content))
}

func (o *oracle) ranCommand(c cause, m *Machine, command kind.Command) {
	name := path.Base(command.Env["FILE"])
	if command.Script == RestartScript {
		o.startedAt[machineFile{m, command.Env["FILE"]}] = o.now
		o.changedHost(c, m, "restart "+name)
	} else {
		o.changedHost(c, m, cmp.Or(command.Env["TEXT"], "clear")+" "+name)
	}
	o.requireWithinBatch(c)
}

func (o *oracle) calledAPI(c cause, what string) {
	o.log("  api:", what)
	o.changed(c)
}

func (o *oracle) changedHost(c cause, m *Machine, what string) {
	o.log("  "+c.host+":", what)
	o.requireLock(c, m)
	o.requireOneWriter(c, m)
	o.requireSameMachine(c, m)
	o.changed(c)
}

// changed holds any change to the invariants that need no host.
func (o *oracle) changed(c cause) {
	run := c.p.view.run
	o.runs[run] = true
	o.requireDurableIntent(c)
	o.requireInPlan(c)
	i := o.spec.index(c.place.Block)
	if i < 0 {
		return
	}
	o.requireGated(c, i)
	switch {
	case o.spec.blocks[i].temporary:
	case c.direction == kind.Rollback:
		o.requireBeforeNoReturn(c, i)
	default:
		o.requireChecksHeld(c, i)
		o.requireConsent(c, i)
		for j, b := range o.spec.blocks[:i+1] {
			if b.irreversible && (j == i || b.kind == "checkpoint") {
				o.noReturn[run] = max(o.noReturn[run], j+1)
			}
		}
	}
}
