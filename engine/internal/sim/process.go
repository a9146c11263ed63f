package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/state"
)

// operator is a person with a machine and a state directory.
type operator struct {
	name  string
	local *Machine
	runs  map[string]*journalFile
}

func newOperator(name string) *operator {
	return &operator{name: name, local: NewMachine(name), runs: map[string]*journalFile{}}
}

// command is a command line.
type command struct {
	verb      string // apply, resume, rollback or abandon
	run       string
	target    string // of --until or --to
	fromHosts bool   // -i, for the verbs that can do without
	stop      bool   // --no-rollback
	replan    bool
	forward   bool
	force     bool
	unasked   bool // nobody answers questions

	lost, found []string
}

func (c command) String() string {
	words := []string{c.verb}
	for _, flag := range c.flags() {
		if *flag.set {
			words = append(words, flag.name)
		}
	}
	if c.target != "" {
		words = append(words, "--to", c.target)
	}
	for _, name := range c.lost {
		words = append(words, "--lost", name)
	}
	for _, name := range c.found {
		words = append(words, "--found", name)
	}
	return strings.Join(words, " ")
}

type commandFlag struct {
	name string
	set  *bool
}

func (c *command) flags() []commandFlag {
	return []commandFlag{
		{"-i", &c.fromHosts}, {"--no-rollback", &c.stop}, {"--replan", &c.replan},
		{"--forward", &c.forward}, {"--force", &c.force}, {"--unattended", &c.unasked},
	}
}

// process is one command of an operator. It is the [platform.Platform] of its engine.
type process struct {
	*world
	operator *operator
	command  command
	view     processView

	resume    func() (struct{}, bool)
	yield     func(struct{}) bool
	wakes     time.Time
	frozen    bool
	deadlines []*deadline
	points    int
	// onEvent sees each event after the oracle. It may be nil.
	onEvent func(state.Event)

	killed bool
	status *engine.Status
	err    error
}

type deadline struct {
	due    time.Time
	expire func()
}

// killSignal unwinds the stack of a process.
type killSignal struct{}

// start adds a process, which runs when the world gives it a turn.
func (w *world) start(who *operator, c command) *process {
	p := &process{world: w, operator: who, command: c}
	w.log(who.name+":", c.String())
	p.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		defer p.exit()
		w.oracle.started(p)
		p.status, p.err = p.call(context.Background())
	})
	w.processes = append(w.processes, p)
	return p
}

// exit reports how the process has ended. A panic of the engine's is a broken invariant.
func (p *process) exit() {
	switch cause := recover().(type) {
	case nil:
		p.log(p.operator.name+":", p.outcome())
		p.oracle.ended(p)
	case killSignal:
		p.killed = true
	default:
		p.fail("no panic", fmt.Sprintf("%v\n%s", cause, debug.Stack()))
	}
}

func (p *process) outcome() string {
	outcome := "nothing to do"
	switch {
	case p.status != nil:
		outcome = strings.TrimSpace(string(p.status.State) + " " + cmp.Or(p.status.UndoneTo, p.status.Checkpoint))
	case p.err != nil:
		outcome = "refused"
	}
	if p.status != nil {
		for _, left := range p.status.Stranded {
			outcome += "\n    left on " + left.Host + ": " + left.Summary
		}
	}
	if p.err == nil {
		return outcome
	}
	problems, placed := errors.AsType[engine.Problems](p.err)
	if !placed {
		problems = engine.Problems{{Summary: p.err.Error()}}
	}
	for _, problem := range problems {
		headline, _, _ := strings.Cut(problem.Summary, "\n")
		outcome += "\n    " + engine.Problems{{Place: problem.Place, Summary: headline}}.Error()
	}
	return outcome
}

// call is the command line's part.
func (p *process) call(ctx context.Context) (*engine.Status, error) {
	c := p.command
	e := p.engine()
	in := engine.Input{Playbook: playbookName, Inventory: strings.Join(p.names, ",") + ",", Lost: c.lost}
	if p.secret != "" {
		in.Variables.Values = []string{"password=" + p.secret}
	}
	p.oracle.takeBack(c.found)
	run := engine.Reopening{Run: c.run, Variables: in.Variables, Lost: c.lost, Found: c.found}
	if c.fromHosts {
		run.Inventory = in.Inventory
	}
	options := engine.ApplyOptions{Until: c.target, StopOnFailure: c.stop, Replan: c.replan, Forward: c.forward}
	switch c.verb {
	case "apply":
		return e.Apply(ctx, in, options)
	case "resume":
		return e.Resume(ctx, run, options)
	case "rollback":
		return e.Rollback(ctx, run, engine.RollbackOptions{To: c.target, Force: c.force})
	}
	return e.Abandon(ctx, run, func(*engine.Status) error { return nil })
}

const playbookName = "simulated"

func (p *process) engine() *engine.Engine {
	e := &engine.Engine{
		Kinds:    kinds(p),
		Bundled:  fstest.MapFS{playbookName + "/main.hcl": {Data: []byte(p.playbook)}},
		Operator: p.operator.name,
		HostWait: 2 * time.Second, // which some outages outlast
		Approve: func(question engine.Question) bool {
			if !p.command.unasked {
				p.oracle.consented(p, question.Name)
			}
			return !p.command.unasked
		},
		Review: func(reviewed *engine.Plan) error {
			p.oracle.reviewed(p, reviewed)
			return nil
		},
		Observe: func(event engine.Event) {
			p.oracle.saw(p, event)
			if p.onEvent != nil {
				p.onEvent(event)
			}
		},
	}
	p.attach(e, p, disk{p}, func() host.Network { return network{p} })
	return e
}

// mostPoints bounds a command. One that needs more does not end.
const mostPoints = 20_000

// reach is a point where a fault can happen, and where another process can have a turn.
// It returns a fault that the caller must act out.
func (p *process) reach(at point) fault {
	p.points++
	if p.points > mostPoints {
		p.fail("liveness", p.command.String()+" does not end")
	}
	p.pause(time.Millisecond)
	happened := p.inject(p, at)
	switch happened {
	case crash:
		p.die("is killed")
	case powerCut:
		p.operator.cutPower(p.world)
		p.die("loses power")
	}
	return happened
}

func (p *process) die(how string) {
	p.log(p.operator.name+":", how)
	panic(killSignal{})
}

// pause lets time pass, and others run.
func (p *process) pause(d time.Duration) {
	if len(p.processes) == 1 && !p.frozen {
		p.advance(d)
	} else {
		p.wakes = p.now.Add(d)
		p.yield(struct{}{})
	}
	if p.failed != nil {
		panic(killSignal{})
	}
	for _, d := range p.deadlines {
		if !d.due.After(p.now) {
			d.expire()
		}
	}
}

// Now implements platform.Platform.
func (p *process) Now() time.Time {
	return p.now
}

// Sleep implements platform.Platform.
func (p *process) Sleep(ctx context.Context, d time.Duration) bool {
	p.pause(d)
	return ctx.Err() == nil
}

// WithTimeout implements platform.Platform.
func (p *process) WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	own := &deadline{p.now.Add(timeout), func() { cancel(platform.TimeoutError(timeout)) }}
	p.deadlines = append(p.deadlines, own)
	return ctx, func() {
		p.deadlines = slices.DeleteFunc(p.deadlines, func(other *deadline) bool { return other == own })
		cancel(nil)
	}
}

// Random implements platform.Platform.
func (p *process) Random() string {
	return fmt.Sprintf("%016X%016X", p.rng.Uint64(), p.rng.Uint64())
}

// Parallel implements platform.Platform. The seed orders the calls.
func (p *process) Parallel(n int, do func(i int)) {
	for _, i := range p.order(n) {
		do(i)
	}
}
