package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// task is one instance of a block, ready to run.
type task struct {
	Place
	playbook.Instance
	block *playbook.Block
	kind  Kind
	empty bool // stands for a for_each with no keys

	change Change // a step's latest plan
	unsure string // in a plan: why apply may do more than change says
	echo   atomic.Pointer[echo]
}

func (t *task) slot() slot {
	return slot{t.Host, t.Key}
}

// as returns the task's struct as the interface of its family.
func as[T any](t *task) T {
	value, _ := reflect.TypeAssert[T](t.Kind) // newCatalog has seen to the type
	return value
}

func (t *task) timeout() time.Duration {
	defaults := map[playbook.Family]time.Duration{
		playbook.Step: 5 * time.Minute, playbook.Data: time.Minute, playbook.Watch: 2 * time.Second,
		playbook.Check: 30 * time.Second, playbook.Gate: 30 * time.Second,
	}
	return cmp.Or(t.Timeout, defaults[t.block.Family])
}

// limit starts a task's timeout, which does not include the first login to its host.
func (w *walk) limit(ctx context.Context, t *task) (context.Context, context.CancelFunc) {
	_, _ = w.fleet.reach(ctx, t.Via) // a task that needs the host meets the error again
	return w.within(ctx, t.timeout())
}

// expand evaluates the instances of a block in a scope. It leaves out those
// that have a final result, unless all is set.
func (w *walk) expand(b *playbook.Block, in scope, all bool) ([]*task, error) {
	x := expansion{walk: w, evaluator: w.evaluator(), block: b, all: all}
	enabled, diags := x.evaluator.Enabled(b.Module)
	hosts := in.hosts
	switch {
	case enabled.RawEquals(cty.False):
		return nil, nil
	case diags.HasErrors() || in.rolling != nil:
	case b.Hosts == nil:
		hosts = []string{""}
	default:
		hosts, diags = x.evaluator.Hosts(b)
	}
	if diags.HasErrors() {
		return nil, failed(Place{Block: b.Address()}, w.unlessLacking(diags))
	}
	for _, host := range hosts {
		if diags := x.host(host, enabled); diags.HasErrors() {
			return nil, failed(Place{Block: b.Address(), Host: host}, w.unlessLacking(diags))
		}
	}
	return x.tasks, nil
}

type expansion struct {
	*walk
	evaluator *playbook.Evaluator
	block     *playbook.Block
	all       bool
	tasks     []*task
}

func (x *expansion) host(host string, enabled cty.Value) (diags hcl.Diagnostics) {
	b, bound := x.block, x.evaluator.Bind(host)
	if b.Parent != nil {
		when, diags := x.evaluator.When(b.Parent, bound)
		if diags.HasErrors() {
			return diags
		}
		enabled = enabled.And(when)
	}
	keys := []playbook.Element{{}}
	if b.ForEach != nil {
		if keys = nil; !enabled.RawEquals(cty.False) {
			keys, diags = x.evaluator.Each(b, bound)
		}
		if t := x.add(host, "", len(keys) == 0); t != nil {
			t.Skipped, t.empty = true, true
		}
	}
	if x.setup.isFormat1() { // whose plans have shown a list in this order
		slices.SortFunc(keys, func(a, b playbook.Element) int { return cmp.Compare(a.Key, b.Key) })
	}
	for i, element := range keys {
		t := x.add(host, x.shownKey(element, i), true)
		if t == nil {
			continue
		}
		if t.Skipped = enabled.RawEquals(cty.False); t.Skipped {
			continue
		}
		bound.Each = element.Each
		if t.Instance, diags = x.evaluator.Instance(b, host, bound); diags.HasErrors() {
			break
		}
		t.Unknown = t.Unknown || (!enabled.IsKnown() && !t.Skipped)
	}
	return diags
}

func (x *expansion) add(host, key string, wanted bool) *task {
	address := x.block.Address()
	if !wanted || (!x.all && x.state.of(address).results[slot{host, key}].final) {
		return nil
	}
	t := &task{Place: Place{address, host, key}, block: x.block, kind: x.catalog.kinds[x.block.Spec]}
	x.tasks = append(x.tasks, t)
	return t
}

// evaluationFailed handles an error in an expression. After an earlier problem
// a preview says nothing, because this is most likely its consequence.
func (w *walk) evaluationFailed(err error) error {
	if len(w.problems) > 0 {
		return nil
	}
	return err
}

// runnable expands a block, and records the instances that when turns off.
func (w *walk) runnable(b *playbook.Block, in scope, all bool) ([]*task, error) {
	tasks, err := w.expand(b, in, all)
	if err != nil {
		return nil, w.evaluationFailed(err)
	}
	var run, skipped []*task
	for _, t := range tasks {
		if t.Skipped {
			skipped = append(skipped, t)
		} else {
			run = append(run, t)
		}
	}
	if err := w.canRun(run); err != nil {
		return nil, err
	}
	return run, w.skipTasks(skipped)
}

// skip gives a result to each instance of a block that has none.
func (w *walk) skip(b *playbook.Block, in scope) error {
	tasks, err := w.expand(b, in, false)
	if err != nil {
		return w.evaluationFailed(err)
	}
	return w.skipTasks(tasks)
}

func (w *walk) skipTasks(tasks []*task) error {
	var records []record
	for _, t := range tasks {
		if _, has := w.state.of(t.Block).results[t.slot()]; !has {
			records = append(records, record{Type: EventResult, Place: t.Place, Result: &result{Skipped: true, Empty: t.empty}})
		}
	}
	return w.record(records...)
}

// request tells a kind where it runs and what the journal knows of it.
func (w *walk) request(t *task, direction Direction) Request {
	sum := sha256.Sum256([]byte(t.Block + "\x00" + t.Host + "\x00" + t.Key))
	request := Request{
		Host:    &Reader{name: t.Via, fleet: w.fleet, overlay: w.overlay, witness: w.witness(t), echo: &t.echo},
		Subject: t.Host, Direction: direction, Sensitive: t.block.Sensitive || (t.kind.Step != nil && t.Sensitive && !w.setup.isFormat1()),
		Run: w.run, ID: fmt.Sprintf("%s-%x", t.block.Name, sum[:4]), Force: w.goal.Force,
	}
	w.recording.Lock()
	defer w.recording.Unlock()
	if e, exists := w.state.of(t.Block).effects[t.slot()]; exists {
		request.Prior, request.Incomplete, request.Attempt = &e.prior, !e.complete, e.attempt.toward(direction)
		if e.kept != "" {
			request.Prior.Undo = w.kept[e.kept]
		}
		request.Open = !e.complete || e.ungated != ""
		if request.Owed = e.owed.toward(direction); request.Owed == nil && e.owed.change != nil {
			request.Owed = &Change{}
		}
	}
	return request
}

// effect is what the journal has of a task's change, or the zero value. Other tasks may be in flight.
func (w *walk) effect(t *task) effect {
	w.recording.Lock()
	defer w.recording.Unlock()
	return w.state.of(t.Block).effects[t.slot()]
}

// digestOfArguments tells whether a block means the same as when it ran. It leaves secrets out.
func (w *walk) digestOfArguments(t *task) string {
	texts := []string{t.block.Kind, t.Via}
	for _, name := range slices.Sorted(maps.Keys(t.Arguments)) {
		text := hidden
		if value := t.Arguments[name]; !value.ContainsMarked() && value.IsWhollyKnown() {
			text = w.secrets.redactDeclared(plainly(value))
		}
		texts = append(texts, name, text)
	}
	return digestOf(texts)
}
