package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// A floor is what no rollback can pass: an irreversible checkpoint that the run has passed,
// or an irreversible step that has taken effect. A goal names such a step by its address.

// stepNamed returns the step that a rollback's goal names in place of a checkpoint, or nil.
func (s *session) stepNamed(target string) *playbook.Block {
	if b := s.blocks[target]; b != nil && b.Family == playbook.Step && s.nodes.checkpoint(target) < 0 {
		return b
	}
	return nil
}

// undoneTo is the step at which the walk ends, if it does.
func (w *walk) undoneTo() string {
	if w.stepNamed(w.goal.Checkpoint) == nil {
		return ""
	}
	return w.goal.Checkpoint
}

// firstUndone returns the index of the earliest node that a rollback to target works on.
func (s *session) firstUndone(target string) int {
	switch step := s.stepNamed(target); {
	case step == nil:
		return s.nodes.checkpoint(target) + 1
	case step.Parent != nil:
		return s.nodes.holding(step)
	default:
		return s.nodes.holding(step) + 1
	}
}

// backToStep rolls back to a floor. It ends the temporary steps that it has had to start for that, because nothing else would.
func (w *walk) backToStep(ctx context.Context) error {
	ended := slices.DeleteFunc(slices.Clone(w.nodes), func(n node) bool { return !n.release || w.state.of(n.Address()).undoable(nil) })
	if err := w.backward(ctx, w.nodes, w.firstUndone(w.goal.Checkpoint), scope{}); err != nil {
		return err
	}
	return w.forward(ctx, ended, scope{})
}

// furthest returns where a rollback ends: at its goal, or with an error if a floor is in the way. If it maySettle,
// and no checkpoint stands after the floor, it undoes as much as it can instead.
func (w *walk) furthest(ctx context.Context, maySettle bool) (string, error) {
	target, end := w.goal.Checkpoint, len(w.nodes)
	for i := len(w.nodes) - 1; i > w.nodes.checkpoint(target); i-- {
		n := w.nodes[i]
		if w.state.hasReached(n.Address()) {
			end = i
		}
		for _, b := range slices.Backward(n.blocks()) {
			switch floor, err := w.isFloor(ctx, b, nil); {
			case err != nil:
				return "", err
			case floor && b == w.stepNamed(target):
				return target, nil
			case floor:
				return w.stopAt(ctx, b, end, maySettle)
			}
		}
	}
	if w.stepNamed(target) != nil {
		return "", fmt.Errorf("%s is no irreversible step that has run, so a rollback cannot end there. Name a checkpoint", target)
	}
	return target, nil
}

// stopAt is furthest once it has met a floor. The next checkpoint that the run has reached is at end, if it has.
func (w *walk) stopAt(ctx context.Context, floor *playbook.Block, end int, maySettle bool) (string, error) {
	more, err := w.undoableAfter(ctx, floor, end)
	if err != nil {
		return "", err
	}
	const refusal = "this cannot be undone, so a rollback cannot pass it. The furthest that it can go is: migrate rollback --to "
	switch checkpoint := end < len(w.nodes); {
	case more && maySettle && !checkpoint:
		return floor.Address(), nil
	case more && checkpoint:
		err = errors.New(refusal + floor.Address() + "\nTo the first checkpoint after it: migrate rollback --to " + w.nodes[end].Label())
	case more:
		err = errors.New(refusal + floor.Address())
	case checkpoint:
		err = errors.New(refusal + w.nodes[end].Label())
	default:
		err = errors.New("this cannot be undone, and the run has changed nothing since, so it cannot be rolled back")
	}
	return "", failed(Place{Block: floor.Address()}, err)
}

// undoableAfter reports whether there is anything to undo between a floor and the node at end.
func (w *walk) undoableAfter(ctx context.Context, floor *playbook.Block, end int) (bool, error) {
	if i := w.nodes.holding(floor); i < end && w.undoable(w.nodes[i+1:end], nil) {
		return true, nil
	}
	if floor.Parent == nil {
		return false, nil
	}
	body := sequenceOf(floor.Parent.Body)
	for m := range w.state.of(floor.Parent.Address()).marks {
		in := scope{rolling: floor.Parent, hosts: []string{m.host}}
		from, err := w.floorIn(ctx, body, in)
		if err != nil || w.undoable(body[from:], in.hosts) {
			return err == nil, err
		}
	}
	return false, nil
}

// afterFloor returns where the rollback of a batch ends in the body of its rolling block.
func (w *walk) afterFloor(ctx context.Context, body sequence, in scope) (int, error) {
	if step := w.stepNamed(w.goal.Checkpoint); step == nil || step.Parent != in.rolling {
		return 0, nil
	}
	return w.floorIn(ctx, body, in)
}

func (w *walk) floorIn(ctx context.Context, body sequence, in scope) (int, error) {
	for i, n := range slices.Backward(body) {
		if floor, err := w.isFloor(ctx, n.Block, in.hosts); floor || err != nil {
			return i + 1, err
		}
	}
	return 0, nil
}

// isFloor is for some hosts, or for any if there are none. It asks them about an irreversible step that was begun and not seen to be done.
func (w *walk) isFloor(ctx context.Context, b *playbook.Block, hosts []string) (bool, error) {
	if b.Family == playbook.Checkpoint {
		return w.state.floors[b.Address()], nil
	}
	for at, e := range w.state.of(b.Address()).effects {
		if !e.prior.Irreversible || (hosts != nil && !slices.Contains(hosts, at.host)) {
			continue
		}
		if e.complete || e.prior.Keep {
			return true, nil
		}
		tasks, err := w.withEffects(b, scope{rolling: b.Parent, hosts: []string{at.host}})
		if err != nil {
			return false, err
		}
		if err := w.planAll(ctx, tasks, Forward, nil); err != nil || len(w.problems) > 0 {
			return false, w.publish(append(w.problems, err)...)
		}
		if slices.ContainsFunc(tasks, func(t *task) bool { return !t.change.Pending }) {
			return true, nil
		}
	}
	return false, nil
}
