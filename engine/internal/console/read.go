package console

import (
	"context"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// read gets the results of data and checks, and of the blocks that those need. It returns why any are missing.
func (c *Console) read(ctx context.Context, blocks []*playbook.Block) []error {
	failures := c.readOnce(ctx, blocks)
	if c.env.Program.At(c.results).HoldsLateSecret() { // as in a plan, a second reading marks it
		earlier := sets.Filter(c.env.Program.All, func(b *playbook.Block) bool { return c.complete[b] })
		c.forget()
		failures = c.readOnce(ctx, slices.Concat(blocks, earlier))
	}
	return failures
}

func (c *Console) readOnce(ctx context.Context, blocks []*playbook.Block) []error {
	r := &reading{Console: c, tried: map[*playbook.Block]bool{}}
	program := *c.env.Program
	program.Fetch = r.fetch
	env := c.env
	env.Program = &program
	r.observer = observer.New(ctx, env, c.results, state.Goal{Direction: kind.Forward})
	r.observer.Overlay = r.observer.Overlay.Clone() // an empty one, with which kinds see a plan
	for _, b := range blocks {
		r.fetch(b)
	}
	failures := slices.Clone(r.failures)
	// Other data may hold the same secret, and only this can tell.
	for _, b := range program.All {
		if _, hasResults := c.complete[b]; b.Sensitive && !hasResults {
			r.fetch(b)
		}
	}
	return failures
}

// reading is one visit to the hosts, in which no block is tried twice.
type reading struct {
	*Console
	observer observer.Observer
	tried    map[*playbook.Block]bool
	failures []error
}

// fetch reports whether a block has results. Evaluating its arguments fetches the blocks that those refer to.
func (r *reading) fetch(b *playbook.Block) bool {
	if b.Family != playbook.Step && !r.complete[b] && !r.tried[b] {
		r.tried[b] = true
		if err := r.readBlock(b); err != nil {
			r.failures = append(r.failures, err)
		}
	}
	_, hasResults := r.complete[b]
	return hasResults
}

func (r *reading) readBlock(b *playbook.Block) error {
	if mistakes := r.draft.Broken[b]; mistakes != nil {
		return mistakes
	}
	tasks, err := r.instances(b)
	if err != nil {
		return err
	}
	tasks = sets.Filter(tasks, func(t *task.Task) bool {
		earlier := r.results.Result(t.Place)
		return !earlier.Final || earlier.Unknown
	})
	results := make([]*state.Result, len(tasks))
	err = r.observer.Each(tasks, func(i int, t *task.Task) (err error) {
		results[i], err = r.observe(t)
		if err != nil {
			results[i] = &state.Result{Unknown: true}
		}
		return err
	})
	for i, t := range tasks {
		r.results.Apply(state.Record{Type: state.EventResult, Place: t.Place, Result: results[i]})
	}
	r.complete[b] = !slices.ContainsFunc(results, func(result *state.Result) bool { return result.Unknown })
	return err
}

// instances takes all hosts of a rolling block at once.
func (r *reading) instances(b *playbook.Block) ([]*task.Task, error) {
	view := r.observer.View
	scope := task.Scope{Rolling: b.Parent}
	if b.Parent == nil {
		return view.Instances(b, scope)
	}
	e := view.Evaluator()
	if enabled, _ := e.Enabled(b.Parent); !enabled.RawEquals(cty.False) { // Instances reports an error
		var diags hcl.Diagnostics
		scope.Hosts, diags = e.Hosts(b.Parent)
		if diags.HasErrors() {
			return nil, problem.In(b.Parent, diags)
		}
	}
	return view.Instances(b, scope)
}

func (r *reading) observe(t *task.Task) (*state.Result, error) {
	isCheck := t.Decl.Family == playbook.Check
	switch {
	case t.Skipped || (isCheck && !t.Decl.Forward):
		return &state.Result{Skipped: true, Empty: t.Empty}, nil
	case t.Unknown:
		return &state.Result{Unknown: true}, nil
	case !isCheck:
		return r.observer.LookUp(t)
	}
	result, err := r.observer.AskCheck(t)
	if err == nil || host.IsConnectError(err) || r.observer.Halted() != nil {
		return result, err
	}
	for _, reason := range r.env.Reporter.Problems(err) {
		r.env.Events.Warn(t.Place, "a run would fail here: "+reason.Summary)
	}
	return result, nil
}
