package etcd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// client talks to one member.
type client struct{ etcdapi.Client }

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
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = use(ctx, client{etcdapi.NewClient(raw, way.address, way.tls).As(r.login(m))})
	if err != nil {
		r.forget(m)
	}
	return err
}

// serves returns nil if a member answers a linearizable read.
func (r *Routes) serves(ctx context.Context, from kind.Reader, m Member, limit time.Duration) error {
	return r.with(ctx, from, m, limit, func(ctx context.Context, c client) error { return c.read(ctx) })
}

func (r *Routes) status(ctx context.Context, from kind.Reader, m Member) (status etcdapi.Status, err error) {
	err = r.with(ctx, from, m, dial.Timeout, func(ctx context.Context, c client) (err error) {
		status, err = c.Status(ctx)
		return failure("asking for its status", err)
	})
	return status, err
}

// read proves that the member is part of a quorum, and has applied all that was committed.
func (c client) read(ctx context.Context) error {
	err := c.Read(ctx, "health")
	// etcd looks at permissions only after it has heard from a quorum.
	if etcdapi.Refused(err, etcdapi.PermissionDenied, etcdapi.UserEmpty) {
		return nil
	}
	return failure("a linearizable read", err)
}

// listed returns a member as this one knows it.
func (c client) listed(ctx context.Context, id string) (*etcdapi.Member, error) {
	list, err := c.Members(ctx)
	if err != nil {
		return nil, failure("listing the members", err)
	}
	if i := slices.IndexFunc(list, func(m *etcdapi.Member) bool { return hexID(m.ID) == id }); i >= 0 {
		return list[i], nil
	}
	return nil, fmt.Errorf("the cluster has no member %s", id)
}

// failure words the error of a call.
func failure(what string, err error) error {
	if err == nil {
		return nil
	}
	if etcdapi.IsDenial(err) {
		return fmt.Errorf("%s failed: %s. etcd's authentication is on. %s", what, err.Error(), howToBeRoot())
	}
	return fmt.Errorf("%s failed: %s", what, err.Error())
}
