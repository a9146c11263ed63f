package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

var errLearner = errors.New("the member is a learner. Promote it or remove it first")

// Health is the check that every member is a healthy voter, and that there are no others.
type Health struct{ Cluster }

// HealthKind defines the check "etcd_health".
func HealthKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_health",
		Check: &Health{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when every member is a voter, answers a linearizable read and has not lost its data, and " +
			"the cluster has no other members. Members on lost hosts are skipped.",
		Example: memberExample + `
check "etcd_health" "healthy" {
  via     = "local"
  members = data.member
}
`,
	}
}

// Check implements kind.Check.
func (h *Health) Check(ctx context.Context, req kind.Request) error {
	hasNoID := func(m Member) bool { return m.ID == "" }
	if !slices.ContainsFunc(slices.Collect(maps.Values(h.Members)), hasNoID) {
		return h.health(ctx, req.Host)
	}
	// A joiner's ID is known only to the cluster.
	r, err := h.memberList(ctx, req.Host)
	if err != nil {
		return err
	}
	if others := without(h.present(req.Host).hosts(), r.voters.hosts()); len(others) > 0 {
		return fmt.Errorf("the cluster has no voter on %s", strings.Join(others, ", "))
	}
	return r.voters.health(ctx, req.Host)
}

func (c Cluster) health(ctx context.Context, from kind.Reader) error {
	return c.present(from).each(func(m Member) error {
		return c.with(ctx, from, m, dial.Timeout, func(ctx context.Context, client client) error {
			return c.examine(ctx, from, m, client)
		})
	}).err()
}

func (c Cluster) examine(ctx context.Context, from kind.Reader, m Member, client client) error {
	status, err := client.Status(ctx)
	status.Errors = slices.DeleteFunc(status.Errors, func(text string) bool {
		return c.mayBeFull && strings.Contains(text, "NOSPACE")
	})
	switch {
	case err != nil:
		return failure("asking for its status", err)
	case hexID(status.Header.MemberID) != m.ID || hexID(status.Header.ClusterID) != m.ClusterID:
		return kind.Permanent(fmt.Errorf("it was member %s of cluster %s, and is now member %x of cluster %x", m.ID,
			m.ClusterID, status.Header.MemberID, status.Header.ClusterID))
	case status.IsLearner:
		return errLearner
	case len(status.Errors) > 0:
		return fmt.Errorf("it reports: %s", strings.Join(status.Errors, "; "))
	}
	if err := client.read(ctx); err != nil {
		return err
	}
	list, err := client.Members(ctx)
	if err != nil {
		return failure("listing the members", err)
	}
	// A member that starts with no data and the same flags gets the same IDs.
	status, err = client.Status(ctx)
	if err != nil {
		return failure("asking for its status", err)
	}
	if revision := status.Header.Revision; revision < m.Revision {
		return kind.Permanent(fmt.Errorf("it was at revision %d, and is now at %d, so it has lost its data. "+
			"See that it still uses its old data directory", m.Revision, revision))
	}
	return c.requireSameMembers(from, list)
}

// requireSameMembers lets a member on a lost host have been removed.
func (c Cluster) requireSameMembers(from kind.Reader, list []*etcdapi.Member) error {
	known := map[string]bool{}
	expected := len(c.Members)
	for host, other := range c.Members {
		isListed := func(listed *etcdapi.Member) bool { return hexID(listed.ID) == other.ID }
		if from.Other(host).Lost() && !slices.ContainsFunc(list, isListed) {
			expected--
		}
		known[other.ID] = true
	}
	for _, listed := range list {
		if !known[hexID(listed.ID)] {
			return kind.Permanent(fmt.Errorf("its cluster has the member %q at %s, which is on none of the hosts "+
				"given. Add its host to the inventory. If it has joined since this run began, "+
				"roll the join back first",
				listed.Name, strings.Join(listed.PeerURLs, ",")))
		}
	}
	if len(list) != expected {
		return kind.Permanent(fmt.Errorf("its cluster has %d members, but %d hosts are given. "+
			"They must be the members of one cluster, once each", len(list), len(c.Members)))
	}
	return nil
}

// Quorum is the check that the cluster is healthy and can spare the hosts that
// a gate is about to let change. As a plain check, it must spare one.
type Quorum struct {
	Cluster
	AllowOutage bool `arg:"allow_outage" doc:"Whether to accept a cluster that is too small to keep its quorum without the batch. It must still be healthy, except for members on lost hosts."`
	AllowFull   bool `arg:"allow_full" doc:"Whether to accept a cluster that refuses writes because a database has reached its quota."`
}

// QuorumKind defines the check "etcd_quorum".
func QuorumKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_quorum",
		Check: &Quorum{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when the cluster is healthy and keeps its quorum without one member or, as a gate, without " +
			"the whole batch. A member on a lost host counts as down.",
		Example: memberExample + `
check "etcd_quorum" "quorum" {
  hosts   = group.etcd
  members = data.member
}
`,
	}
}

var (
	_ kind.Gate     = (*Quorum)(nil)
	_ kind.Foreseer = (*Quorum)(nil)
)

// GateTiming implements kind.Gate.
func (*Quorum) GateTiming() kind.GateTiming {
	return kind.GateTiming{BeforeRetry: true, BeforeReopening: true}
}

// staying counts the members that are up while the batch is not.
func (q *Quorum) staying(req kind.Request) int {
	present := q.present(req.Host).hosts()
	if req.Batch == nil {
		return len(present) - 1
	}
	return len(without(present, req.Batch))
}

// Foresee implements kind.Foreseer.
func (q *Quorum) Foresee(req kind.Request) error {
	present := q.present(req.Host).hosts()
	lost := without(q.hosts(), present)
	switch staying := q.staying(req); {
	case len(present) < q.quorum():
		return kind.Permanent(fmt.Errorf("without %s, the cluster has lost its quorum. "+
			"Abandon this run, and then: migrate apply etcd-recover", strings.Join(lost, " and ")))
	case staying >= q.quorum() || q.AllowOutage:
		return nil
	case len(lost) > 0:
		return kind.Permanent(fmt.Errorf("without %s, the cluster has no member to spare, so each restart stops all "+
			"reads and writes for some seconds.\nTo accept that, set allow_outage. "+
			"For a bundled playbook, add: --reload --var allow_outage=true", strings.Join(lost, " and ")))
	default:
		return kind.Permanent(fmt.Errorf("stopping %d of %d members loses the quorum of %d. Use a smaller batch, "+
			"or accept an outage with allow_outage", len(q.Members)-staying, len(q.Members), q.quorum()))
	}
}

// Check implements kind.Check.
func (q *Quorum) Check(ctx context.Context, req kind.Request) error {
	if err := q.Foresee(req); err != nil {
		return err
	}
	if req.Phase == kind.Begun {
		return q.mayRepair(ctx, req, min(q.staying(req), q.quorum()))
	}
	q.mayBeFull = q.AllowFull
	return q.health(ctx, req.Host)
}

// mayRepair judges a batch that may be broken. Changing it is fine if enough of
// the others serve, or if none does and there is no quorum to lose. What is left
// is the case in which the batch is what keeps the quorum.
func (q *Quorum) mayRepair(ctx context.Context, req kind.Request, enough int) error {
	down := q.each(func(m Member) error { return q.serves(ctx, req.Host, m, dial.Timeout) })
	if len(down) == len(q.Members) {
		return q.confirmDown(ctx, req)
	}
	serving := 0
	for _, host := range q.hosts() {
		if slices.Contains(req.Batch, host) {
			delete(down, host)
		} else if down[host] == nil {
			serving++
		}
	}
	if serving >= enough {
		return nil
	}
	return fmt.Errorf("the quorum depends on %s, because others are down. Bring them back first:\n%w",
		strings.Join(req.Batch, ", "), down.err())
}

// confirmDown asks the batch again once its hosts have answered. Silence from
// all members is also what a deadline, an election or a lost connection gives.
func (q *Quorum) confirmDown(ctx context.Context, req kind.Request) error {
	return q.each(func(m Member) error {
		if !slices.Contains(req.Batch, m.Host) {
			return nil
		}
		if _, err := req.Host.Other(m.Host).Query(ctx, kind.Command{Script: "true"}); err != nil {
			return err
		}
		if q.serves(ctx, req.Host, m, dial.Timeout) == nil {
			return errors.New("it serves again, so the quorum may depend on it")
		}
		// gRPC can report a deadline just before the context does.
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < time.Second {
			return errors.New("there was no time left to tell whether it serves")
		}
		return ctx.Err()
	}).err()
}

// Read is the check that some member answers a linearizable read, as a client that knows them all would find.
type Read struct {
	Cluster

	last int // the member that answered last is asked first
}

// ReadKind defines the check "etcd_read".
func ReadKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:    "etcd_read",
		Check:   &Read{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when at least one member answers a linearizable read. Suitable for a watch.",
		Example: memberExample + `
check "etcd_read" "reads" {
  via     = "local"
  members = data.member
}
`,
	}
}

// Check implements kind.Check.
func (r *Read) Check(ctx context.Context, req kind.Request) error {
	hosts, down := r.present(req.Host).hosts(), errorsByHost{}
	for range hosts {
		host := hosts[r.last%len(hosts)]
		down[host] = r.serves(ctx, req.Host, r.Members[host], time.Second)
		if down[host] == nil {
			return nil
		}
		r.last++
	}
	return cmp.Or(down.err(), errors.New("every member is lost"))
}
