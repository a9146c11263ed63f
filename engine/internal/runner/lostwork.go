package runner

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// The journal says that a step was done, and not that it still is. So before a run goes on after a break, and before
// it says "done", each finished step is planned again. One that has work has lost it, unless the run itself may have
// taken that work back, as when it stops a service and later starts it.

// Review says which finished steps [Runner.LostWork] looks at.
type Review struct {
	// Restarts includes those. Otherwise a service that is down is for the gates to judge.
	Restarts bool
	// Reloaded says that the playbook has been read again, so that a step may have other arguments than it had.
	Reloaded bool
	// NewSecrets says that a secret has changed with that.
	NewSecrets bool
	// Redo says that the operator wants lost work done again, so that it is no error.
	Redo bool
}

// Recheck implements sched.Executor.
func (r *Runner) Recheck() error {
	_, err := r.LostWork(Review{Restarts: true})
	return cmp.Or(err, r.Halted())
}

// LostWork returns the finished steps whose work someone else has taken back, and an error that names them.
func (r *Runner) LostWork(review Review) ([]*task.Task, error) {
	steps := slices.DeleteFunc(r.finishedSteps(review), func(f finished) bool {
		unwanted := len(f.Decl.RestartOn) > 0 && !review.Restarts
		beyondTelling := !f.Traits.Isolated() && len(f.later) > 0
		return unwanted || beyondTelling || r.justSeen(f.Task)
	})
	work := make([]string, len(steps))
	unseen := make([]error, len(steps))
	r.eachByHost(steps, func(r *Runner, i int, f finished) { work[i], unseen[i] = r.lostWorkOf(f) })

	var lost []*task.Task
	var refusals []error
	for i, f := range steps {
		if unseen[i] != nil {
			reason := cannotBeSeen + unseen[i].Error() + "\nOnce the host answers: migrate resume"
			refusals = append(refusals, problem.At(f.Place, &problem.HaltError{Reason: reason}))
		}
		if work[i] == "" {
			continue
		}
		lost = append(lost, f.Task)
		if !review.Redo {
			refusals = append(refusals, lostWorkError(f.Task, work[i]))
		}
	}
	return lost, problem.Join(refusals...)
}

const cannotBeSeen = "this was done, and cannot be seen to be so still: "

func lostWorkError(t *task.Task, work string) error {
	next := "Put that right by hand and resume, or have the run do it again: migrate resume --replan"
	if len(t.Decl.Restarts) > 0 {
		next = "To have the run do it again, with the restart that it needs: migrate resume --replan"
	}
	reason := "this was done, and now has work again:\n" + work + next
	return problem.At(t.Place, &problem.HaltError{Cause: state.LostWork, Reason: reason})
}

// justSeen reports whether the last thing that a running session has done was to see the step done.
func (r *Runner) justSeen(t *task.Task) bool {
	return r.watches != nil && r.State().Result(t.Place).Seq == r.State().Seq()
}

// lostWorkOf words the work that a step has lost, if any. It fails if the host stops answering.
func (r *Runner) lostWorkOf(f finished) (string, error) {
	work, err := r.workOf(f.Task)
	switch {
	case r.Halted() != nil:
		return "", nil
	case host.IsSilent(err):
		return "", err
	case err != nil:
		r.Events.Warn(f.Place, cannotBeSeen+err.Error())
		return "", nil
	case work == "" || r.stillWritten(f):
		return "", nil
	}
	takenBack, err := r.takenBackByRun(f)
	switch {
	case takenBack || err != nil:
		return "", err
	case f.Traits.Restarts:
		return r.workOnceSettled(f.Task, work)
	}
	return work, nil
}

// workOf plans a finished step again, and words the work that it has, if any. It fails if that cannot be seen.
func (r *Runner) workOf(t *task.Task) (string, error) {
	ctx, cancel := r.LimitOrHalt(t)
	defer cancel()
	err := observer.PlanStep(ctx, t, r.Request(t, kind.Forward))
	step, _ := r.State().Step(t.Place)
	switch {
	case err == nil && t.Change.Pending:
		return r.Wording(t), nil
	case err == nil, r.Halted() != nil, host.IsConnectError(err), host.IsSilent(err):
		return "", err
	case errors.Is(err, fs.ErrNotExist), len(step.Files) > 0:
		return err.Error() + "\n", nil
	}
	return "", err
}

// workOnceSettled gives a service the time that it may be away by itself, as when its manager restarts it. The
// work that it was seen to have stands until it is seen to have none.
func (r *Runner) workOnceSettled(t *task.Task, work string) (string, error) {
	const settling = 20 * time.Second
	ctx, cancel := r.Platform.WithTimeout(r.Ctx, min(settling, t.TimeLimit()))
	defer cancel()
	var lost error
	_ = platform.Poll(ctx, r.Platform, r.Events.Waiting(t.Place), func() error {
		now, err := r.workOf(t)
		if r.Halted() != nil || host.IsSilent(err) {
			lost = err
			return nil
		}
		if err != nil {
			return err
		}
		work = now
		if work != "" {
			return errors.New("it has work again: " + strings.TrimSpace(work))
		}
		return nil
	})
	if r.Halted() != nil {
		return "", nil
	}
	if lost != nil {
		return "", lost
	}
	return work, nil
}

// stillWritten reports whether a step's files are as it wrote them. Then its work comes from what it reads elsewhere,
// such as the settings of a member that has left since, and none is lost.
func (r *Runner) stillWritten(f finished) bool {
	step, _ := r.State().Step(f.Place)
	return len(step.Files) > 0 && !step.Prior.Keep && !f.reloaded && r.isIntact(f.Place)
}

// takenBackByRun reports whether a later change of the run accounts for the work that an isolated step has just been
// found to have.
func (r *Runner) takenBackByRun(f finished) (bool, error) {
	files := r.View.FilesOf(f.Task)
	opaque := false
	for _, later := range f.later {
		if len(files) == 0 && (len(later.Files) == 0 || !f.Change.Pending) {
			return true, nil
		}
		if later.WritesAny(files) {
			asStamped, err := r.areAsStamped(f.Via, files)
			if err != nil {
				return false, err
			}
			if asStamped || r.isIntact(later.Place) {
				return true, nil
			}
		}
		opaque = opaque || r.Program.IsOpaque(later.Block, later.Files)
	}
	overwritten := slices.ContainsFunc(f.redone, func(intent state.Intent) bool { return intent.WritesAny(files) })
	if !opaque || overwritten {
		return false, nil
	}
	return r.untouchedByOthers(f.Via, files)
}

// isIntact reports whether the files of a step are as it has left them, which is when it could be undone with no
// conflict.
func (r *Runner) isIntact(at state.Place) bool {
	b := r.Program.Block(at.Block)
	if b == nil {
		return false
	}
	tasks, _ := r.View.Undoable(b, task.ScopeOf(b, at.Host)) // with none, it is not
	for _, t := range tasks {
		if t.Place == at {
			return observer.PlanStep(r.Ctx, t, r.Request(t, kind.Rollback)) == nil && t.Change.Pending
		}
	}
	step, _ := r.State().Step(at)
	return step.Prior.Keep // which cannot be asked
}

// NoteSuperseded is for the start of a break. It journals which finished steps the run has taken back itself, so that
// afterwards any other that has work is known to have lost it.
func (r *Runner) NoteSuperseded() error {
	earlier, lookedAt := r.State().Superseded()
	if intents := r.State().Intents(); len(intents) == 0 || intents[len(intents)-1].Seq < lookedAt {
		return nil
	}
	steps := sets.Filter(r.finishedSteps(Review{}), func(f finished) bool { return len(f.later) > 0 })
	superseded := make([]bool, len(steps))
	failures := make([]error, len(steps))
	r.eachByHost(steps, func(r *Runner, i int, f finished) { superseded[i], failures[i] = r.isSuperseded(f) })
	if len(steps) == 0 || r.Halted() != nil {
		return nil
	}
	places := sets.Filter(earlier, func(at state.Place) bool { return r.State().Result(at).Seq < lookedAt })
	unseen := r.State().DoneOnLostHosts()
	for i, f := range steps {
		if superseded[i] {
			places = append(places, f.Place)
		} else if failures[i] != nil {
			unseen = append(unseen, f.Place)
		}
	}
	slices.SortFunc(places, state.ComparePlaces)
	return r.observed(state.Observation{Steps: true, Superseded: slices.Compact(places), Unseen: unseen})
}

func (r *Runner) isSuperseded(f finished) (bool, error) {
	work, err := r.workOf(f.Task)
	if work == "" || !f.Traits.Isolated() {
		return work != "", err
	}
	return r.takenBackByRun(f)
}
