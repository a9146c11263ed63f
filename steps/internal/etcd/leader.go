package etcd

import (
	"context"
	"errors"
	"slices"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
)

// LeaderTransfer is the step that takes leadership away from a member. There is nothing to undo.
type LeaderTransfer struct {
	Cluster

	member, successor Member
}

// Plan implements engine.Step. A member that does not answer is not leading, and must be free to be repaired.
func (l *LeaderTransfer) Plan(ctx context.Context, req engine.Request) (change engine.Change, err error) {
	if l.member, err = l.subject(req); err != nil || req.Direction == engine.Rollback {
		return change, err
	}
	change.Summary = "hand over leadership, if this member has it"
	if len(l.Members) > 1 {
		if err := l.member.requireRight(ctx, req, tryMovingLeader); err != nil {
			return change, err
		}
	}
	leads := false
	_ = l.with(ctx, req.Host, l.member, dial.Timeout, func(ctx context.Context, c client) error {
		status, err := c.Status(ctx, &pb.StatusRequest{})
		leads = err == nil && status.Leader == status.Header.MemberId
		return err
	})
	if !leads {
		return change, nil
	}
	// The member just before this one has usually had its turn, so will not have to hand over again.
	hosts := l.hosts()
	i := slices.Index(hosts, req.Subject)
	for _, host := range slices.Backward(slices.Concat(hosts[i+1:], hosts[:i])) {
		l.successor = l.Members[host]
		if l.serves(ctx, req.Host, l.successor, dial.Timeout) == nil {
			change.Pending = true
			break
		}
	}
	return change, nil
}

// Apply implements engine.Step.
func (l *LeaderTransfer) Apply(ctx context.Context, host *engine.Host, _ engine.Change) error {
	id, err := strconv.ParseUint(l.successor.ID, 16, 64)
	if err != nil {
		return err
	}
	return l.with(ctx, host.Reader, l.member, 2*dial.Timeout, func(ctx context.Context, c client) error {
		_, err := c.MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: id})
		if errors.Is(rpctypes.Error(err), rpctypes.ErrNotLeader) {
			return nil
		}
		return outcome("handing over leadership", err)
	})
}
