package etcd

import (
	"context"
	"fmt"
	"math"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// A rightsTest is a request that takes the same right as a change, and that etcd then refuses for its arguments.
type rightsTest func(context.Context, client) error

// tryAdministering stands for a change of members. It asks for the hash of a revision that does not exist.
func tryAdministering(ctx context.Context, c client) error {
	_, err := c.Hash(ctx, math.MaxInt64)
	return err
}

// tryMovingLeader names no successor. Older releases let anyone move the leader.
func tryMovingLeader(ctx context.Context, c client) error {
	return c.MoveLeader(ctx, 0)
}

// denies reports whether a member says that the client lacks a right. One that does not answer is left to the checks.
func (r *Routes) denies(ctx context.Context, from kind.Reader, m Member, try rightsTest) (denied bool) {
	_ = r.with(ctx, from, m, dial.Timeout, func(ctx context.Context, c client) error {
		err := try(ctx, c)
		denied = etcdapi.IsDenial(err)
		if etcdapi.IsUnsure(err) {
			return err
		}
		return nil // a test is meant to be refused, which shows that the route works
	})
	return denied
}

// notBegun is the name of a run that is only being planned.
const notBegun = "RUN"

// requireRight is for the Plan of each step that changes the cluster through a member, so that a missing
// right stops the plan and not the run. A run that has begun is not held up, since its rollback may not need the right.
func (r *Routes) requireRight(ctx context.Context, req kind.Request, m Member, try rightsTest) error {
	if req.Run != notBegun || !r.denies(ctx, req.Host, m, try) {
		return nil
	}
	who := "the client certificate on " + m.Host
	if m.Password != "" {
		who = "the login that was given"
	}
	return kind.Permanent(fmt.Errorf("etcd's authentication is on, and %s is not root's. %s", who, howToBeRoot()))
}

// inheritRoot gives a joiner the model's client certificate, if its own would not do.
// A joiner can become the leader, and the cluster is then changed through it.
func (m *memberStatus) inheritRoot(ctx context.Context, host kind.Reader, joiner *Member) error {
	asServer := m.Member
	asServer.ClientCert = m.CertFile
	asServer.ClientKey = m.in.path("key-file")
	if m.ClientCert == asServer.ClientCert || !new(Routes).denies(ctx, m.host, asServer, tryAdministering) {
		return nil
	}
	joiner.ClientCert = m.ClientCert
	joiner.ClientKey = m.ClientKey
	if _, err := (dial.Identity{ClientCert: m.ClientCert, ClientKey: m.ClientKey}).Config(ctx, host); err != nil {
		return fmt.Errorf("etcd's authentication is on, so a joiner needs root's certificate and key where %s "+
			"has them: %w", m.Host, err)
	}
	theirs, err := dial.Certificates(ctx, m.host, m.ClientCert)
	if err != nil {
		return err
	}
	own, err := dial.Certificates(ctx, host, m.ClientCert)
	if err == nil && own[0].Subject.CommonName != theirs[0].Subject.CommonName {
		return fmt.Errorf("%s is for the user %q, and on %s for %q. Put root's there", m.ClientCert,
			own[0].Subject.CommonName, m.Host, theirs[0].Subject.CommonName)
	}
	return err
}
