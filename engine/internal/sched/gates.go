package sched

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// A moment is when, in a batch's turn, gates are asked.
type moment int

const (
	beforeTurn  moment = iota
	afterChange        // the temporary steps still stand, so a host that fails stays drained
	afterTurn          // they have been undone
	inSoak             // all gates are asked
)

func (m moment) String() string {
	if m == beforeTurn {
		return "before"
	}
	return "after"
}

// gates asks those of a rolling block that belong to a moment.
// Before a host that an earlier attempt left half-changed, most would only find that host down.
func (s *Scheduler) gates(in task.Scope, direction kind.Direction, at moment) error {
	phase := kind.Fresh
	if at == beforeTurn && s.inProgress(in.Rolling, in.Hosts[0]) {
		phase = kind.Begun
	}
	for _, gate := range in.Rolling.Gates {
		timing := s.Traits(gate).Timing
		late := gate.AfterTemporary || timing.AfterTemporary
		switch {
		case at == afterChange && late, at == afterTurn && !late:
		case phase == kind.Begun && !timing.BeforeRetry:
			const reason = "is skipped before a host that was left half-changed, and asked after it"
			s.exec.Announce(Milestone{Type: GateSkipped, Block: gate, Direction: direction, Reason: reason})
		default:
			if err := s.gate(gate, in, at, GateCall{Direction: direction, Phase: phase}); err != nil {
				return err
			}
		}
	}
	return nil
}

// gatesThatLastFailed is for hosts with no work. An earlier run may have made their change, and then failed its gate.
func (s *Scheduler) gatesThatLastFailed(in task.Scope) error {
	for _, gate := range in.Rolling.Gates {
		if !s.lastFailed(gate) {
			continue
		}
		if err := s.gate(gate, in, afterTurn, GateCall{Direction: kind.Forward}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scheduler) gate(gate *playbook.Block, in task.Scope, at moment, call GateCall) error {
	tasks, err := s.Instances(gate, in)
	if err != nil {
		return s.exec.Excuse(err)
	}
	advice := s.adviceOnTemporary(in, at)
	call.Batch = in.Hosts
	call.When = at.String()
	call.Explain = func(err error) error {
		if problem.IsHalt(err) {
			return err
		}
		return fmt.Errorf("the gate does not hold %s this host: %w%s", at, err, advice)
	}
	var faltered atomic.Pointer[error]
	if at == inSoak {
		call.Faltered = func(err error) { faltered.Store(&err) }
	}
	err = s.exec.Gate(slices.DeleteFunc(tasks, isSkipped), call)
	if cause := faltered.Load(); err == nil && cause != nil {
		where := state.Place{Block: gate.Address(), Host: in.Hosts[0]}
		return problem.At(where, fmt.Errorf("%w: %s", errUnsteady, (*cause).Error()))
	}
	return err
}

const soakAttempts = 3

var errUnsteady = fmt.Errorf("the soak began %d times, and each time a gate failed for a while", soakAttempts)

// soak waits until the gates have held for a whole duration. It starts again if one fails and recovers.
func (s *Scheduler) soak(in task.Scope, duration time.Duration) (err error) {
	for range soakAttempts {
		err = s.exec.Soak(in, duration, func() error { return s.gates(in, kind.Forward, inSoak) })
		if !errors.Is(err, errUnsteady) {
			break
		}
	}
	return err
}

func (s *Scheduler) adviceOnTemporary(in task.Scope, at moment) string {
	for _, b := range in.Rolling.Body {
		if at == afterChange && b.Temporary && s.progress(b).Undoable(in.Hosts) {
			return "\nThis gate is asked before " + b.Address() + " is undone. If the gate can hold only after that, " +
				"as when it needs the host back in its pool, give it after_temporary = true, and add --reload"
		}
	}
	return ""
}
