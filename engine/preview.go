package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// preview walks toward a goal without changing anything. With an error, the plan is partial.
func (s *session) preview(ctx context.Context, to goal, lenient bool) (*Plan, error) {
	return s.previewOnce(ctx, to, lenient, false)
}

func (s *session) previewOnce(ctx context.Context, to goal, lenient, again bool) (*Plan, error) {
	w := s.walk(preview, to)
	w.lenient, w.findings = lenient, newFindings()
	w.plan = &Plan{Playbook: s.header.Playbook, Description: s.playbook.Root.Description, Run: s.header.Run, Direction: to.Direction, Checkpoint: to.Checkpoint, stopsBefore: to.Before}
	err := w.travel(ctx)
	if learned := s.secrets.count(); !again && w.plan.HasChanges() && learned > w.plan.secretsKnown {
		return s.previewOnce(ctx, to, lenient, true) // an early diff may show what has since turned out to be a secret
	}
	if err == nil && to.Direction == Forward && len(w.problems) == 0 {
		w.plan.Outputs, err = w.outputs()
	}
	if errors.Is(err, errArrived) || errors.Is(err, errGaveUp) {
		err = nil
	}
	if w.plan.seen = s.sightings(w.findings); err == nil && len(w.problems) == 0 {
		err = w.completePlan(ctx)
	}
	return w.plan, s.publish(append(w.problems, err)...)
}

// completePlan adds what follows from a preview as a whole.
func (w *walk) completePlan(ctx context.Context) (err error) {
	plan, root, e := w.plan, w.playbook.Root, w.evaluator()
	if err := w.listWatches(); err != nil {
		return err
	}
	if err := w.stampAnnounced(ctx); err != nil && !w.lenient {
		return err
	}
	plan.Approved = w.consents.list()
	plan.LeftBehind = w.state.leftBehind(func(effect) bool { return true })
	plan.Commands, plan.hosts = w.ranCommands(w.findings), union(plan.hosts)
	if plan.HasChanges() {
		plan.LaterCommands = w.laterCommands(plan.Commands)
	}
	for _, host := range w.setup.Inventory {
		if _, found := slices.BinarySearch(plan.hosts, host.Name); found {
			plan.Hosts = append(plan.Hosts, Target{host.Name, shownAddress(host)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(root.Variables)) {
		value, _ := e.Variable(root, root.Variables[name]) // compile has refused a wrong one
		plan.Variables = append(plan.Variables, w.show(name, value))
	}
	if root.Outage != nil && plan.Direction == Forward && plan.HasChanges() {
		outage, diags := e.Text(root, root.Outage, knownLater)
		if plan.Outage = w.secrets.redact(outage); diags.HasErrors() {
			return diags
		}
	}
	if plan.Run == "" && plan.HasChanges() {
		plan.Rollback, err = w.foretellRollback(ctx)
	}
	plan.Digest = digestOf(plan)
	return err
}

const knownLater = "(known during apply)"

func (w *walk) outputs() ([]Output, error) {
	var all []Output
	e := w.evaluator()
	for _, output := range w.playbook.Root.Outputs {
		value, diags := e.Output(w.playbook.Root, output)
		if diags.HasErrors() {
			return nil, diags
		}
		all = append(all, w.show(output.Name, value))
	}
	return all, nil
}

func (s *session) show(name string, value cty.Value) Output {
	value, marks := value.UnmarkDeep()
	switch {
	case marks.Has(playbook.Sensitive):
		return Output{Name: name, Value: hidden}
	case !value.IsWhollyKnown():
		return Output{Name: name, Unknown: true}
	}
	return Output{Name: name, Value: s.secrets.redact(plainly(value))}
}

// plainly is a string as it is, and any other known value as JSON.
func plainly(value cty.Value) string {
	if value.Type() == cty.String && !value.IsNull() {
		return value.AsString()
	}
	encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return value.GoString() // infinity has no JSON
	}
	return string(encoded)
}
