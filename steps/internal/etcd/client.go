package etcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/migrate/migrate/engine/kind"
)

// client talks to one member. It uses the generated stubs, because etcd's own
// client reduces every failure to "deadline exceeded".
type client struct {
	pb.KVClient
	pb.ClusterClient
	pb.MaintenanceClient
}

// with connects to a member for the length of use, which gets limit to do its work.
func (r *Routes) with(
	ctx context.Context, from kind.Reader, m Member, limit time.Duration, use func(context.Context, client) error,
) error {
	// Dialling first keeps the cause of a failure whole.
	raw, way, err := r.dial(ctx, from.Other(m.Host), m)
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }()
	var used atomic.Bool
	conn, err := grpc.NewClient("passthrough:///"+way.address, grpc.WithTransportCredentials(way.credentials),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("etcd closed the connection")
			}
			return raw, nil
		}))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err = use(ctx, client{
		pb.NewKVClient(conn), pb.NewClusterClient(conn), pb.NewMaintenanceClient(conn),
	}); err != nil {
		r.forget(m)
	}
	return err
}

// serves returns nil if a member answers a linearizable read.
func (r *Routes) serves(ctx context.Context, from kind.Reader, m Member, limit time.Duration) error {
	return r.with(ctx, from, m, limit, func(ctx context.Context, c client) error { return c.read(ctx) })
}

// read proves that the member is part of a quorum, and has applied all that was committed.
func (c client) read(ctx context.Context) error {
	_, err := c.Range(ctx, &pb.RangeRequest{Key: []byte("health"), CountOnly: true})
	// etcd looks at permissions only after it has heard from a quorum.
	refusal := rpctypes.Error(err)
	if errors.Is(refusal, rpctypes.ErrPermissionDenied) ||
		errors.Is(refusal, rpctypes.ErrUserEmpty) {
		return nil
	}
	return failure("a linearizable read", err)
}

// listed returns a member as this one knows it.
func (c client) listed(ctx context.Context, id string) (*pb.Member, error) {
	list, err := c.MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return nil, failure("listing the members", err)
	}
	if i := slices.IndexFunc(list.Members, func(m *pb.Member) bool { return hexID(m.ID) == id }); i >= 0 {
		return list.Members[i], nil
	}
	return nil, fmt.Errorf("the cluster has no member %s", id)
}

// failure words a gRPC error.
func failure(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s failed: %s", what, status.Convert(err).Message())
}
