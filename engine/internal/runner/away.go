package runner

import (
	"errors"
	"strings"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sched"
	"github.com/migrate/migrate/engine/kind"
)

// Patiently makes a pass of the scheduler. If that fails while a host is away, as for a reboot, it waits for the host
// and makes the pass again, as a resume would. If the host stays away, the run halts: a rollback would need it too.
func (r *Runner) Patiently(pass func() error) error {
	const mostPasses = 3 // since the last that finished a step
	err := pass()
	for passes := 1; r.mayComeFromAbsence(err) && passes < mostPasses; passes++ {
		absent := r.store.Absent(r.Ctx)
		if len(absent) == 0 {
			break
		}
		if failure := r.store.Await(r.Ctx, absent); failure != nil {
			return r.giveUp(err, failure)
		}
		r.store.Absences.Forgive()
		r.Forecast = nil
		finished := r.State().Finished()
		err = r.passAgain(pass)
		if r.State().Finished() > finished {
			passes = 0
		}
	}
	return err
}

func (r *Runner) mayComeFromAbsence(err error) bool {
	halt, halted := errors.AsType[*problem.HaltError](err)
	switch {
	case err == nil, errors.Is(err, sched.ErrArrived), errors.As(err, new(*problem.PauseError)), r.Halted() != nil:
		return false
	case halted:
		return halt.Cause == ""
	}
	return host.IsAway(err) || (!kind.IsPermanent(err) && !errors.As(err, new(*kind.ExitError)))
}

// passAgain first looks for work that has not outlasted a reboot.
func (r *Runner) passAgain(pass func() error) error {
	if r.Goal.Direction == kind.Forward {
		if _, err := r.LostWork(Review{}); err != nil {
			return err
		}
	}
	return pass()
}

func (r *Runner) giveUp(cause, failure error) error {
	if !host.IsAway(failure) {
		return problem.Join(failure, cause, &problem.HaltError{Reason: "the run cannot go on with that host"})
	}
	hosts := strings.Join(r.store.Absences.Away(), ", ")
	halt := &problem.HaltError{Reason: "the run stops here, because there is no answer from " + hosts}
	return problem.Join(cause, halt)
}
