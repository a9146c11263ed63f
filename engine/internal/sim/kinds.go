package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps"
)

// fileKinds is the real step and data for files.
var fileKinds = sync.OnceValue(func() []kind.Kind {
	return sets.Filter(steps.All(), func(k kind.Kind) bool { return k.Name == "file" })
})

// kinds returns those of a simulated playbook: the real ones for files, and a model of each other sort of work.
func kinds(p *process) []kind.Kind {
	return append(slices.Clip(fileKinds()),
		kind.Kind{Name: "flag", Step: &guardedStep{}},
		kind.Kind{Name: "drain", Step: &flagStep{}, Scope: kind.Resource},
		kind.Kind{Name: "service", Step: &serviceStep{}, Scope: kind.WholeHost, Restarts: true},
		kind.Kind{Name: "record", Step: &recordStep{p: p}, Scope: kind.Resource},
		kind.Kind{Name: "probe", Check: &probeCheck{p: p}},
		kind.Kind{Name: "healthy", Check: &healthCheck{p: p}},
	)
}

const flagSet = "set"

func flagFile(name string) string    { return "/flags/" + name }
func serviceFile(name string) string { return "/run/" + name }
func configFile(name string) string  { return "/etc/" + name + ".conf" }

func read(ctx context.Context, h kind.Reader, name string) (string, error) {
	return h.Query(ctx, kind.Command{Script: ReadScript, Env: map[string]string{"FILE": name}})
}

// toggle plans setting a value that is now something, or putting back what it was. It also returns the new value.
func toggle(req kind.Request, name, now string) (kind.Change, string, error) {
	wanted := flagSet
	if req.Direction == kind.Rollback {
		if err := json.Unmarshal(req.Prior.Undo, &wanted); err != nil {
			return kind.Change{}, "", err
		}
	}
	undo, err := json.Marshal(now)
	return kind.Change{Pending: now != wanted, Summary: cmp.Or(wanted, "clear") + " " + name, Undo: undo}, wanted, err
}

// flagStep does its work with a command.
type flagStep struct {
	Name string `arg:"name,required"`
}

func (f *flagStep) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	now, err := read(ctx, req.Host, flagFile(f.Name))
	if err != nil {
		return kind.Change{}, err
	}
	change, wanted, err := toggle(req, f.Name, now)
	env := map[string]string{"FILE": flagFile(f.Name), "TEXT": wanted}
	change.Work = []kind.Operation{kind.Command{Script: WriteScript, Env: env}}
	return change, err
}

// guardedStep is a flagStep that is asked as the step "command" is.
type guardedStep flagStep

func (g *guardedStep) Guard() kind.Command {
	return kind.Command{Script: GuardScript, Env: map[string]string{"FILE": flagFile(g.Name)}}
}

func (g *guardedStep) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if req.Direction == kind.Rollback {
		return (*flagStep)(g).Plan(ctx, req)
	}
	now := flagSet
	_, err := req.Host.Query(ctx, g.Guard())
	if errors.As(err, new(*kind.ExitError)) {
		now = ""
	} else if err != nil {
		return kind.Change{}, err
	}
	change, _, err := toggle(req, g.Name, now)
	change.Void = req.Outcome != nil && req.Outcome.Output == Needless
	env := map[string]string{"FILE": flagFile(g.Name), "TEXT": flagSet}
	change.Work = []kind.Operation{kind.Command{Script: GuardedScript, Env: env}}
	return change, err
}

// recordStep does its work through an API, which no fence guards.
type recordStep struct {
	Name string `arg:"name,required"`

	p      *process
	wanted string
}

func (r *recordStep) Plan(_ context.Context, req kind.Request) (change kind.Change, err error) {
	change, r.wanted, err = toggle(req, r.Name, r.p.api[r.Name])
	return change, err
}

func (r *recordStep) Apply(context.Context, *kind.Host, kind.Change) error {
	r.p.api[r.Name] = r.wanted
	r.p.oracle.calledAPI(r.p.oracle.cause(r.p, ""), cmp.Or(r.wanted, "clear")+" "+r.Name)
	if r.p.reach(afterChange) == lostReply {
		return errLostReply
	}
	return nil
}

// serviceStep restarts a service, whose file has a line with its generation, and then the settings that it has read.
type serviceStep struct {
	Name string `arg:"name,required"`
}

func (s *serviceStep) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	running, err := read(ctx, req.Host, serviceFile(s.Name))
	firstLine, _, _ := strings.Cut(running, "\n")
	generation, _ := strconv.Atoi(firstLine)
	undo := json.RawMessage(strconv.Itoa(generation))
	restarted := req.Attempt != nil && !bytes.Equal(req.Attempt.Undo, undo)
	env := map[string]string{
		"FILE":   serviceFile(s.Name),
		"CONFIG": configFile(s.Name),
		"TEXT":   strconv.Itoa(generation + 1),
	}
	return kind.Change{
		Pending:  req.PendingRestart != nil && !restarted,
		Summary:  "restart " + s.Name,
		Disrupts: true,
		Undo:     undo,
		Work:     []kind.Operation{kind.Command{Script: RestartScript, Env: env}},
	}, err
}

// loadedConfig returns the settings that a service is running with.
func loadedConfig(m *Machine, service string) string {
	_, config, _ := strings.Cut(m.Content(serviceFile(service)), "\n")
	return config
}

// healthCheck holds once a service has started, unless its settings are broken.
type healthCheck struct {
	Name string `arg:"name,required"`

	p *process
}

func (c *healthCheck) Check(ctx context.Context, req kind.Request) error {
	if _, err := read(ctx, req.Host, serviceFile(c.Name)); err != nil {
		return err
	}
	if !c.p.oracle.isUp(c.p.nodes[req.Host.Name()].Machine, c.Name) {
		return errors.New(c.Name + " is down")
	}
	c.p.oracle.held(req.Run, c.Name, req.Subject)
	return nil
}

// probeCheck holds unless the world says otherwise.
type probeCheck struct {
	Name string `arg:"name,required"`

	p *process
}

func (c *probeCheck) Check(ctx context.Context, req kind.Request) error {
	if _, err := read(ctx, req.Host, flagFile(c.Name)); err != nil {
		return err
	}
	if c.p.failing[c.Name] {
		return errors.New(c.Name + " does not hold")
	}
	c.p.oracle.held(req.Run, c.Name, req.Subject)
	return nil
}
