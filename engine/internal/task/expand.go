package task

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Instances evaluates every instance of a block in a scope. A block has none for a lost host.
func (v View) Instances(b *playbook.Block, in Scope) ([]*Task, error) {
	return v.expand(b, in, func(state.Place) bool { return true })
}

// Unfinished evaluates the instances of a block that have no final result.
func (v View) Unfinished(b *playbook.Block, in Scope) ([]*Task, error) {
	return v.expand(b, in, func(at state.Place) bool { return !v.State.Result(at).Final })
}

func (v View) expand(b *playbook.Block, in Scope, wanted func(state.Place) bool) ([]*Task, error) {
	x := expansion{View: v, evaluator: v.Evaluator(), block: b, address: b.Address(), wanted: wanted}
	enabled, diags := x.evaluator.Enabled(cmp.Or(b.Parent, b))
	hosts := in.Hosts
	switch {
	case enabled.RawEquals(cty.False):
		return nil, nil
	case diags.HasErrors() || in.Rolling != nil:
	case b.Hosts == nil:
		hosts = []string{""}
	default:
		hosts, diags = x.evaluator.Hosts(b)
	}
	if diags.HasErrors() {
		return nil, problem.In(b, v.explain(diags))
	}
	for _, host := range v.State.Present(hosts) {
		if diags := x.addHost(host, enabled); diags.HasErrors() {
			return nil, problem.At(state.Place{Block: x.address, Host: host}, v.explain(diags))
		}
	}
	return x.tasks, nil
}

// explain says why a value is not known or not there, if it can.
func (v View) explain(diags hcl.Diagnostics) error {
	if diags[0].Summary == playbook.NotKnown && len(v.missing()) > 0 {
		return v.MissingError()
	}
	if lost := v.State.Lost(); len(lost) > 0 && diags[0].Summary == "Invalid index" {
		explained := *diags[0]
		explained.Detail += " A block has no result for a lost host, such as " + lost[0] + ". " +
			"A playbook can leave those out by host.lost."
		return append(hcl.Diagnostics{&explained}, diags[1:]...)
	}
	return diags
}

type expansion struct {
	View
	evaluator *playbook.Evaluator
	block     *playbook.Block
	address   string
	wanted    func(state.Place) bool
	tasks     []*Task
}

func (x *expansion) addHost(host string, enabled cty.Value) hcl.Diagnostics {
	bound := x.evaluator.Bind(host)
	if x.block.Parent != nil {
		when, diags := x.evaluator.InTurn(x.block, bound)
		if diags.HasErrors() {
			return diags
		}
		enabled = enabled.And(when)
	}
	disabled := enabled.RawEquals(cty.False)
	elements, diags := x.elements(bound, disabled)
	if diags.HasErrors() {
		return diags
	}
	if len(elements) == 0 {
		if t := x.add(host, ""); t != nil {
			t.Skipped = true
			t.Empty = true
		}
	}
	tasks := map[int]*Task{}
	for i, element := range elements {
		t := x.add(host, x.shownKey(element, i))
		if t == nil {
			continue
		}
		if disabled {
			t.Skipped = true
			continue
		}
		bound.Each = element.Each
		t.Instance, diags = x.evaluator.Instance(x.block, host, bound)
		if diags.HasErrors() {
			return diags
		}
		t.Unknown = t.Unknown || (!enabled.IsKnown() && !t.Skipped)
		tasks[i] = t
	}
	if len(elements) > 1 && len(tasks) > 0 && x.Traits(x.block).Ordered {
		x.tellOrder(host, bound, elements, tasks)
	}
	return nil
}

// elements returns those of the block's for_each, or a single one with no key.
func (x *expansion) elements(bound playbook.Bindings, disabled bool) ([]playbook.Element, hcl.Diagnostics) {
	switch {
	case x.block.ForEach == nil:
		return []playbook.Element{{}}, nil
	case disabled:
		return nil, nil
	}
	elements, diags := x.evaluator.Each(x.block, bound)
	if x.Format1 { // whose plans have shown a list in this order
		slices.SortFunc(elements, func(a, b playbook.Element) int { return cmp.Compare(a.Key, b.Key) })
	}
	return elements, diags
}

// add returns nil if the instance is not wanted.
func (x *expansion) add(host, key string) *Task {
	at := state.Place{Block: x.address, Host: host, Key: key}
	if !x.wanted(at) {
		return nil
	}
	t := &Task{Place: at, Decl: x.block, Traits: x.Traits(x.block)}
	x.tasks = append(x.tasks, t)
	return t
}

// Finished returns the instances of a step that have been seen to be done, and can still be evaluated.
func (v View) Finished(b *playbook.Block) []*Task {
	results := v.State.Of(b.Address()).Results
	done := func(at state.Place) bool { return results[at].Seq > 0 && results[at].Final }
	var hosts []string
	for at := range results {
		if done(at) {
			hosts = append(hosts, at.Host)
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	tasks, _ := v.expand(b, Scope{Rolling: b.Parent, Hosts: sets.Union(hosts)}, done) // the scheduler reports errors
	return slices.DeleteFunc(tasks, func(t *Task) bool { return t.Skipped || t.Unknown || v.State.IsLost(t.Via) })
}

// Undoable returns the instances of a step that have something to undo, each with the outputs that it last had.
func (v View) Undoable(b *playbook.Block, in Scope) ([]*Task, error) {
	tasks, err := v.Instances(b, in)
	if err != nil {
		return nil, err
	}
	progress := v.State.Of(b.Address())
	steps := progress.Steps
	var found []*Task
	for _, at := range slices.SortedFunc(maps.Keys(steps), state.ComparePlaces) {
		step := steps[at]
		if step.Prior.Keep || progress.IsStranded(at) || (in.Hosts != nil && !slices.Contains(in.Hosts, at.Host)) {
			continue
		}
		i := slices.IndexFunc(tasks, func(t *Task) bool { return t.Place == at && !t.Skipped && t.Via == step.Via })
		if i < 0 {
			return nil, problem.At(at, errNoLongerInPlaybook)
		}
		if err := v.prepareUndo(tasks[i], step); err != nil {
			return nil, problem.At(at, err)
		}
		found = append(found, tasks[i])
	}
	slices.SortFunc(found, func(a, b *Task) int { return steps[b.Place].Seq - steps[a.Place].Seq })
	return found, nil
}

var errNoLongerInPlaybook = errors.New(
	"the run made this change, but the playbook no longer has it. Put it back, and add --reload")

func (v View) prepareUndo(t *Task, step state.Step) error {
	if err := t.Decl.Spec.Fill(t.Kind, v.State.Result(t.Place).Outputs); err != nil {
		return err
	}
	if len(step.Files) > 0 {
		t.Unknown = false // the undo data of a write says all
	}
	lacksUndo := step.PrivateUndo != "" && v.State.PrivateUndo(step.PrivateUndo) == nil
	if lacksUndo || (t.Unknown && !step.Planned && len(v.missing()) > 0) {
		return v.MissingError()
	}
	return nil
}

// FilesOf returns the paths that a task has written, or has just planned to.
func (v View) FilesOf(t *Task) []string {
	step, _ := v.State.Step(t.Place)
	files := step.Files
	for _, change := range t.Change.Files() {
		files = sets.Union(files, change.Old.Path)
	}
	return files
}

// A private key of a for_each goes by its position wherever it is shown or stored.
const privateKeyPrefix = "private "

func (v View) shownKey(element playbook.Element, i int) string {
	if element.Private && v.Secrets.WorthHiding(element.Key) {
		return privateKeyPrefix + strconv.Itoa(i+1)
	}
	return element.Key
}

// realKey is the reverse of shownKey.
func (v View) realKey(b *playbook.Block, at state.Place) string {
	number, private := strings.CutPrefix(at.Key, privateKeyPrefix)
	if !private {
		return at.Key
	}
	n, _ := strconv.Atoi(number)
	e := v.Evaluator()
	elements, _ := e.Each(b, e.Bind(at.Host)) // it has been evaluated before
	if n < 1 || n > len(elements) || v.shownKey(elements[n-1], n-1) != at.Key {
		return at.Key
	}
	return elements[n-1].Key
}
