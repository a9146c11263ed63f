package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
)

// foresee is plan for a walk that changes nothing, and so cannot always know.
func (w *walk) foresee(ctx context.Context, t *task, request Request) error {
	if w.foretold != nil {
		w.foretell(t, request)
		return nil
	}
	if request.Direction == Rollback && w.pretended(t) {
		return nil // the end of a temporary step, which its own item announces
	}
	if t.Unknown {
		t.change = w.sketch(t)
		t.unsure = t.change.Summary
	} else if err := t.plan(ctx, request); err != nil {
		mayAppear := errors.Is(err, fs.ErrNotExist) && w.overlay.opaque[t.Via]
		if !mayAppear && (!w.lenient || isPermanent(err)) {
			return err
		}
		t.unsure = "for now: " + err.Error()
	} else if w.mayDiffer(t, request.Direction) {
		t.unsure = cmp.Or(t.change.Summary, "nothing to do now, but an earlier step may change that")
	}
	if t.unsure != "" {
		if t.change.Pending, t.change.Files = true, nil; t.kind.Volatile {
			t.change.Diff = nil
		}
		t.mark(request.Direction)
	}
	return nil
}

// mayDiffer reports whether a step may have work by its turn, for all that it has just been planned.
func (w *walk) mayDiffer(t *task, direction Direction) bool {
	if (t.kind.Volatile && direction == Forward) || (t.change.Pending && t.change.Maybe) {
		return true
	}
	return !t.change.Pending && (w.overlay.affects(t.kind, t.Via) || (t.block.Temporary && direction == Forward))
}

// pretended reports whether a task's effect exists only in this walk.
func (w *walk) pretended(t *task) bool {
	_, journalled := w.session.state.of(t.Block).effects[t.slot()]
	return !journalled
}
