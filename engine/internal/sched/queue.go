package sched

import (
	"slices"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// queue is the hosts of a rolling block that have something to do in a direction. Those in progress come first: they
// may be down, and no other may be touched until they are back.
type queue struct {
	rolling             *playbook.Block
	pace                playbook.Pace
	inProgress, waiting []string
	changed             int // a host with no work is no canary
}

func (s *Scheduler) queueOf(b *playbook.Block, direction kind.Direction) (*queue, error) {
	q := &queue{rolling: b}
	e := s.Evaluator()
	enabled, diags := e.Enabled(b)
	if diags.HasErrors() {
		return nil, problem.In(b, diags)
	}
	if enabled.RawEquals(cty.False) {
		return q, nil
	}
	hosts, diags := e.Hosts(b)
	pace, more := e.Pace(b)
	diags = append(diags, more...)
	if diags.HasErrors() {
		return nil, problem.In(b, diags)
	}
	q.pace = pace
	if direction == kind.Rollback {
		slices.Reverse(hosts)
		q.pace = playbook.Pace{Batch: pace.Batch}
	}
	for _, host := range s.State.Present(hosts) {
		switch {
		case s.inProgress(b, host):
			q.inProgress = append(q.inProgress, host)
		case s.awaitsTurn(b, host, direction):
			q.waiting = append(q.waiting, host)
		case s.progress(b).HasOn(state.Touched, host):
			q.changed++
		}
	}
	return q, nil
}

func (s *Scheduler) awaitsTurn(b *playbook.Block, host string, direction kind.Direction) bool {
	if direction == kind.Forward {
		return !s.progress(b).HasOn(state.Rolled, host)
	}
	return slices.ContainsFunc(b.Body, func(step *playbook.Block) bool {
		return s.progress(step).Undoable([]string{host})
	})
}

// next takes a batch, or returns nil. Those in progress may be more than one, if a host has been found.
func (q *queue) next() []string {
	if len(q.inProgress) > 0 {
		return take(&q.inProgress, q.pace.Batch)
	}
	if len(q.waiting) > 0 {
		return take(&q.waiting, q.pace.Size(q.changed))
	}
	return nil
}

func take(hosts *[]string, most int) []string {
	count := min(most, len(*hosts))
	taken := (*hosts)[:count:count]
	*hosts = (*hosts)[count:]
	return taken
}

// soakBefore returns how long to wait before what is left in a queue, which is not at all if that has no work.
func (s *Scheduler) soakBefore(q *queue) time.Duration {
	hasWork := func(host string) bool {
		return s.hasWork(sequenceOf(q.rolling.Body), task.Scope{Rolling: q.rolling, Hosts: []string{host}})
	}
	if q.pace.Soak > 0 && slices.ContainsFunc(q.waiting, hasWork) {
		return q.pace.Soak
	}
	return 0
}
