package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// memberList is a cluster whose membership is changing, as it is now. Of the members that
// a kind is given, some may have left, and those that are yet to join go by their PeerURL.
type memberList struct {
	voters, learners Cluster
	listed           map[string]*etcdapi.Member // by host
	leader           uint64
	committed        uint64
	version          string // of the member that told
}

func (c Cluster) memberList(ctx context.Context, from kind.Reader) (r memberList, err error) {
	var list []*etcdapi.Member
	down := errorsByHost{}
	// Those that were there from the start are the likeliest to answer.
	hosts := c.present(from).hosts()
	slices.SortStableFunc(hosts, func(a, b string) int { return len(c.Members[b].ID) - len(c.Members[a].ID) })
	for _, host := range hosts {
		down[host] = c.with(ctx, from, c.Members[host], dial.Timeout, func(ctx context.Context, client client) error {
			status, err := client.Status(ctx)
			if err != nil {
				return failure("asking for its status", err)
			}
			if hexID(status.Header.ClusterID) != c.Members[host].ClusterID {
				return fmt.Errorf("it is in another cluster, %x", status.Header.ClusterID)
			}
			if err := client.read(ctx); err != nil {
				return err
			}
			list, err = client.Members(ctx)
			r.leader = status.Leader
			r.committed = status.RaftAppliedIndex
			r.version = status.Version
			return failure("listing the members", err)
		})
		if down[host] == nil {
			return r, r.match(c, list)
		}
	}
	return r, fmt.Errorf("no member has a quorum:\n%w", down.err())
}

func (r *memberList) match(c Cluster, list []*etcdapi.Member) error {
	r.voters = Cluster{Members: map[string]Member{}, Routes: c.Routes}
	r.learners = Cluster{Members: map[string]Member{}, Routes: c.Routes}
	r.listed = map[string]*etcdapi.Member{}
	hosts := c.hosts()
	for _, listed := range list {
		i := slices.IndexFunc(hosts, func(host string) bool { return c.Members[host].ID == hexID(listed.ID) })
		if i < 0 { // only then, because a joiner may have the address of a dead member
			i = slices.IndexFunc(hosts, func(host string) bool {
				return slices.Contains(listed.PeerURLs, c.Members[host].PeerURL)
			})
		}
		if i < 0 {
			return kind.Permanent(fmt.Errorf("the cluster has the member %x at %s, which is on none of the hosts "+
				"given. Add its host to the inventory, or remove it", listed.ID, strings.Join(listed.PeerURLs, ",")))
		}
		m, sort := c.Members[hosts[i]], r.voters
		m.ID = hexID(listed.ID)
		r.listed[m.Host] = listed
		if listed.IsLearner {
			sort = r.learners
		}
		sort.Members[m.Host] = m
	}
	return nil
}

// through makes a request of a voter other than the one on a host.
func (r *memberList) through(
	ctx context.Context, from kind.Reader, except string, request func(context.Context, client) error,
) error {
	others := without(r.voters.present(from).hosts(), []string{except})
	if len(others) == 0 {
		return kind.Permanent(fmt.Errorf("%s is the only voter", except))
	}
	i := max(0, slices.IndexFunc(others, func(host string) bool { return r.listed[host].ID == r.leader }))
	return r.voters.with(ctx, from, r.voters.Members[others[i]], 3*dial.Timeout, request)
}

// Sound is the check for a cluster whose membership is changing: every voter is healthy,
// every learner has applied all that was committed, and every member can open a new connection to every other.
type Sound struct{ Cluster }

// SoundKind defines the check "etcd_sound".
func SoundKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_sound",
		Check: &Sound{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when every voter is healthy, every learner has caught up, and every member can connect to " +
			"every other. Use it while members are added or removed.",
		Example: joinExample + `
check "etcd_sound" "sound" {
  via     = "local"
  members = data.join.members
}
`,
	}
}

// Check implements kind.Check.
func (s *Sound) Check(ctx context.Context, req kind.Request) error {
	r, err := s.memberList(ctx, req.Host)
	if err != nil {
		return err
	}
	all := Cluster{Members: map[string]Member{}, Routes: s.Routes}
	judged := Cluster{Members: map[string]Member{}, Routes: s.Routes}
	urls := map[string][]string{}
	for host, listed := range r.listed {
		m := s.Members[host]
		m.ID = hexID(listed.ID)
		// A rollback must be free to take out a joiner that has died.
		all.Members[host] = m
		if req.Direction == kind.Forward || !slices.Contains(req.Batch, host) {
			judged.Members[host] = m
			urls[host] = listed.PeerURLs
		}
	}
	// The probe comes first, because it says best why a learner is behind.
	if err := judged.probe(ctx, req.Host, urls); err != nil {
		return err
	}
	return judged.present(req.Host).each(func(m Member) error {
		return all.with(ctx, req.Host, m, dial.Timeout, func(ctx context.Context, c client) error {
			if !r.listed[m.Host].IsLearner {
				return all.examine(ctx, req.Host, m, c)
			}
			// etcd's own test for a promotion is content with nine tenths of the log.
			switch status, err := c.Status(ctx); {
			case err != nil:
				return failure("asking for its status", err)
			case hexID(status.Header.ClusterID) != m.ClusterID:
				return kind.Permanent(fmt.Errorf("it is in another cluster, %x", status.Header.ClusterID))
			case status.RaftAppliedIndex < r.committed:
				return fmt.Errorf("it has applied %d of %d entries", status.RaftAppliedIndex, r.committed)
			}
			return nil
		})
	}).err()
}
