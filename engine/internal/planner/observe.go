package planner

import (
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Read implements sched.Executor. What an earlier change may affect is not known.
func (p *planner) Read(tasks []*task.Task) ([]*state.Result, error) {
	results := make([]*state.Result, len(tasks))
	err := p.Each(tasks, func(i int, t *task.Task) error {
		results[i] = &state.Result{Unknown: true}
		if t.Unknown || p.affects(t) {
			return nil
		}
		r, err := p.LookUp(t)
		if err != nil {
			return err
		}
		results[i] = r
		p.warnOfSecret(t, r)
		p.readSet.addData(t, r)
		return nil
	})
	if p.bestEffort {
		return results, nil
	}
	return results, p.note(err)
}

func (p *planner) warnOfSecret(t *task.Task, r *state.Result) {
	if p.listing == nil || r.Sensitive || r.Private || t.Decl.Public {
		return
	}
	value, _ := r.Value(t.Decl.ResultType()) // LookUp has just done the same
	for text := range secret.Texts(value) {
		if p.Program.Secrets.SeemsIn(text) {
			p.Events.Warn(t.Place,
				"this seems to hold a secret, and a run would journal it. If so, set sensitive = true")
			return
		}
	}
}

// postpones reports whether a check or a gate is left to the run, because the hosts are not yet as they will be then.
func (p *planner) postpones(t *task.Task) bool {
	return t.Unknown || p.bestEffort || p.Overlay.AnyTouched()
}

// Check implements sched.Executor.
func (p *planner) Check(tasks []*task.Task) ([]*state.Result, error) {
	results := make([]*state.Result, len(tasks))
	err := p.Each(tasks, func(i int, t *task.Task) (err error) {
		results[i] = &state.Result{Unknown: true}
		if !p.postpones(t) {
			results[i], err = p.AskCheck(t)
		} else if !t.Decl.Optional {
			err = p.foresee(t, p.Request(t, p.Goal.Direction))
		}
		return err
	})
	if err := p.note(err); err != nil {
		return nil, err
	}
	for i, t := range tasks {
		p.listing.addCheck(t, results[i])
	}
	return results, nil
}

// Gate implements sched.Executor. A plan that is refused already does not wait for one, which can take minutes.
func (p *planner) Gate(tasks []*task.Task, call sched.GateCall) error {
	return p.note(p.Each(tasks, func(_ int, t *task.Task) error {
		if err := p.askBeforeReopening(t, call); err != nil {
			return call.Explain(err)
		}
		if p.postpones(t) || len(p.problems) > 0 {
			return p.foresee(t, p.GateRequest(t, call))
		}
		return p.AskGate(t, call)
	}))
}

// askBeforeReopening keeps a finished run as it is, if its rollback could never pass the first gate.
func (p *planner) askBeforeReopening(t *task.Task, call sched.GateCall) error {
	gate, isGate := task.As[kind.Gate](t)
	if !p.reopens || t.Unknown || p.Overlay.AnyTouched() || !isGate || !gate.GateTiming().BeforeReopening {
		return nil
	}
	ctx, cancel := p.LimitOrHalt(t)
	defer cancel()
	check, _ := task.As[kind.Check](t)
	if err := check.Check(ctx, p.GateRequest(t, call)); kind.IsPermanent(err) {
		return err
	}
	return nil
}

// foresee finds what will keep a postponed check or gate from holding, whatever the hosts are like by then.
func (p *planner) foresee(t *task.Task, request kind.Request) error {
	if t.Unknown {
		return nil
	}
	if p.Hosts.IsLost(t.Via) {
		return &host.LostError{Host: t.Via}
	}
	if check, foresees := task.As[kind.Foreseer](t); foresees {
		return check.Foresee(request)
	}
	return nil
}
