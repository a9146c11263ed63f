package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// mode is how much a walk really does.
type mode int

const (
	live    mode = iota // changes hosts and journals it
	preview             // changes an overlay, and writes a plan
	probe               // looks ahead, and ends with errWork at the first step that has any
)

var (
	errWork    = errors.New("there is work ahead")
	errArrived = errors.New("arrived at the checkpoint asked for")
	errGaveUp  = errors.New("the plan cannot go on")
)

// walk is one pass over the blocks. A plan, a look ahead and a real run are the
// same walk in different modes, so that they cannot disagree.
type walk struct {
	*session
	mode    mode
	goal    goal
	state   *state          // the session's own if journalled, or else a copy
	halt    context.Context // ends when the walk should stop at the next safe point
	watches *watches        // nil unless live

	overlay  *overlay       // nil if live
	plan     *Plan          // nil unless a preview
	findings *findings      // nil unless a preview, or a look ahead of one
	problems []error        // what a preview has found and gone past
	foretold map[Place]Item // the plan whose rollback this preview lists, if it is of that sort
	// lenient lets a preview pass over failures, because the hosts are part-way
	// through a run and earlier steps may cure them.
	lenient bool

	segments map[int]bool    // whether each segment looked into has work, by its start
	leaping  *playbook.Block // the latest irreversible step that the walk has come to
	anyWork  *bool           // whether any step has work, once that has been looked into
}

// scope is the hosts that a sequence is walked for.
type scope struct {
	rolling *playbook.Block // nil at the top level, where each block has its own hosts
	hosts   []string
	idle    bool // the hosts have no work here, so only results are wanted
}

func (s *session) walk(mode mode, goal goal) *walk {
	w := &walk{session: s, mode: mode, goal: goal, state: s.state, halt: s.interrupt, segments: map[int]bool{}}
	if mode != live {
		w.state, w.overlay = s.state.clone(), newOverlay()
	}
	return w
}

// aside returns a walk whose results are thrown away.
func (w *walk) aside() *walk {
	fork := *w
	fork.state, fork.problems = w.state.clone(), nil
	return &fork
}

func (w *walk) journalled() bool {
	return w.state == w.session.state
}

func (w *walk) record(records ...record) error {
	if w.journalled() {
		return w.append(records...)
	}
	w.recording.Lock()
	defer w.recording.Unlock()
	for _, r := range records {
		w.state.apply(r)
	}
	return nil
}

// halted returns the reason to stop, if there is one.
func (w *walk) halted(ctx context.Context) error {
	if ctx.Err() != nil {
		return errInterrupted
	}
	return context.Cause(w.halt)
}

// hasWork looks ahead. Whatever goes wrong counts as work, so that the real walk meets and reports it.
func (w *walk) hasWork(ctx context.Context, nodes sequence, in scope) bool {
	fork := w.aside()
	fork.mode, fork.goal, fork.overlay, fork.plan, fork.watches = probe, goal{Direction: Forward}, w.overlay.clone(), nil, nil
	return fork.forward(ctx, nodes, in) != nil
}

// withWork splits the hosts of a rolling block into those that have work in nodes, and the others.
func (w *walk) withWork(ctx context.Context, nodes sequence, in scope) (busy, idle []string) {
	work := make([]bool, len(in.hosts))
	_ = inParallel(len(in.hosts), func(i int) error {
		work[i] = w.hasWork(ctx, nodes, scope{rolling: in.rolling, hosts: in.hosts[i : i+1]})
		return nil
	})
	for i, host := range in.hosts {
		if work[i] {
			busy = append(busy, host)
		} else {
			idle = append(idle, host)
		}
	}
	return busy, idle
}

// noted lets a preview go on after a problem, so that it finds the others too.
func (w *walk) noted(err error) error {
	if w.mode != preview || err == nil || errors.As(err, new(*haltError)) {
		return err
	}
	w.problems = append(w.problems, err)
	if errors.As(err, new(*connectError)) {
		return errGaveUp
	}
	return nil
}

// ask gets consent for a block, once. Without it the walk pauses.
func (w *walk) ask(ctx context.Context, b *playbook.Block, question Question) error {
	if w.mode != live || w.state.of(b.Address()).marked(approved, nil) {
		return nil
	}
	question.Name, question.Text = b.Label(), w.secrets.redact(question.Text)
	answered := slices.Contains(w.approved, "all") || slices.Contains(w.approved, question.Name)
	if w.rehearsing && question.Irreversible || (!answered && w.Approve == nil) {
		return &pauseError{question}
	}
	if !answered {
		if err := w.askOperator(ctx, question); err != nil {
			return err
		}
	}
	return w.record(record{Type: EventApproval, Place: Place{Block: b.Address()}, Operator: w.Operator, Message: question.Text})
}

// askOperator is a break like any other, because the answer may take hours.
func (w *walk) askOperator(ctx context.Context, question Question) error {
	if err := w.noteSuperseded(ctx); err != nil {
		return err
	}
	if !w.Approve(question) {
		return &pauseError{question}
	}
	_, err := w.lostWork(ctx, false)
	return err
}

type pauseError struct{ question Question }

func (e *pauseError) Error() string { return "paused for approval of " + e.question.Name }

// travel walks the whole playbook toward the goal.
func (w *walk) travel(ctx context.Context) error {
	if w.goal.Direction == Forward {
		if err := errors.Join(w.refresh(), w.redo(w.lost)); err != nil {
			return err
		}
		if i := slices.IndexFunc(w.nodes, func(n node) bool { return n.Address() == w.goal.Before }); i >= 0 {
			return cmp.Or(w.forward(ctx, w.nodes[:i], scope{}), errArrived)
		}
		return w.forward(ctx, w.nodes, scope{})
	}
	if w.undoneTo() != "" {
		return w.backToStep(ctx)
	}
	i := w.nodes.checkpoint(w.goal.Checkpoint)
	if err := w.backward(ctx, w.nodes, w.firstUndone(w.goal.Checkpoint), scope{}); err != nil || i < 0 {
		return err
	}
	w.list(w.item(w.nodes[i].Block, Later))
	return w.record(record{Type: EventReach, Place: Place{Block: w.nodes[i].Address()}, Label: w.goal.Checkpoint, Direction: Rollback})
}

// refresh forgets the data and checks that come after the run's last change.
// Nothing has been built on them, and they may be hours old.
func (w *walk) refresh() error {
	var stale sequence
	for _, n := range slices.Backward(w.nodes) {
		if !n.release && w.state.of(n.Address()).marked(touched, nil) {
			break
		}
		if n.observes() || n.changes() {
			stale = append(stale, n)
		}
	}
	return w.forget(stale, scope{})
}
