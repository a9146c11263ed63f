package etcd

import (
	"context"
	"slices"
	"strconv"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// LeaderTransfer is the step that takes leadership away from a member. There is nothing to undo.
type LeaderTransfer struct {
	Cluster

	member, successor Member
}

// LeaderTransferKind defines the step "etcd_leader_transfer".
func LeaderTransferKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:    "etcd_leader_transfer",
		Step:    &LeaderTransfer{Cluster: Cluster{Routes: routes}},
		Scope:   kind.Resource,
		Summary: "Transfers leadership from the member to another one, if a later step has changes to make.",
		Example: memberExample + `
step "etcd_leader_transfer" "step_down" {
  hosts     = group.etcd[0]
  temporary = true
  members   = data.member
}
`,
	}
}

var (
	_ kind.Applier  = (*LeaderTransfer)(nil)
	_ kind.Preparer = (*LeaderTransfer)(nil)
	_ kind.Volatile = (*LeaderTransfer)(nil)
)

// Prepares implements kind.Preparer.
func (*LeaderTransfer) Prepares() {}

// ChangesByItself implements kind.Volatile.
func (*LeaderTransfer) ChangesByItself() {}

// Plan implements kind.Step. A member that does not answer is not leading, and must be free to be repaired.
func (l *LeaderTransfer) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	l.member, err = l.subject(req)
	if err != nil || req.Direction == kind.Rollback {
		return change, err
	}
	change.Summary = "hand over leadership, if this member has it"
	if len(l.Members) > 1 {
		if err := l.requireRight(ctx, req, l.member, tryMovingLeader); err != nil {
			return change, err
		}
	}
	leads := false
	_ = l.with(ctx, req.Host, l.member, dial.Timeout, func(ctx context.Context, c client) error {
		status, err := c.Status(ctx)
		if err == nil && !releaseOf(status.Version).movesLeader() {
			change.Summary = "leave it to etcd " + status.Version + " to hand over leadership as it stops"
			return nil
		}
		leads = err == nil && status.Leader == status.Header.MemberID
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

// Apply implements kind.Applier.
func (l *LeaderTransfer) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	id, err := strconv.ParseUint(l.successor.ID, 16, 64)
	if err != nil {
		return err
	}
	return l.with(ctx, host.Reader, l.member, 2*dial.Timeout, func(ctx context.Context, c client) error {
		err := c.MoveLeader(ctx, id)
		if etcdapi.Refused(err, etcdapi.NotLeader) {
			return nil
		}
		return outcome("handing over leadership", err)
	})
}
