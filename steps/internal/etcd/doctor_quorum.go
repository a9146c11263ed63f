package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/steps/internal/dial"
)

// listedMember is a member as the cluster lists it, whether or not the inventory does.
type listedMember struct {
	ID        uint64
	Name      string
	PeerURLs  []string
	IsLearner bool
}

func (s listedMember) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s (ID %s, at %s)", s.Name, hexID(s.ID), strings.Join(s.PeerURLs, ", ")))
}

// listMembers returns the cluster's members, and a running one that knows them. There are none if no member tells.
func listMembers(ctx context.Context, members []*memberStatus) (all []listedMember, reporter *memberStatus) {
	for _, m := range members {
		for _, listed := range m.memberList {
			all = append(all, listedMember{listed.ID, listed.Name, listed.PeerURLs, listed.IsLearner})
		}
		if len(all) > 0 {
			return all, m
		}
	}
	// A member that has had no quorum since it started answers only on its peer port.
	for _, m := range members {
		config, err := m.peerTLS(ctx, m.host)
		if err != nil || m.in.stopped != nil || len(m.PeerURLs) == 0 {
			continue
		}
		_, body, err := dial.Get(ctx, m.host, config, strings.TrimSuffix(m.PeerURLs[0], "/")+"/members", nil)
		if err == nil && json.Unmarshal([]byte(body), &all) == nil && len(all) > 0 {
			return all, m
		}
	}
	return nil, nil
}

// quorum finds the members that are down and not among the hosts, and a cluster with too few voters left.
func (d *Doctor) quorum(ctx context.Context, members []*memberStatus) {
	all, reporter := listMembers(ctx, members)
	serving := slices.ContainsFunc(members, func(m *memberStatus) bool {
		return m.in.stopped == nil && m.noAnswer == nil
	})
	if reporter == nil {
		d.examined("", "etcd's quorum: no member tells who belongs to the cluster")
		return
	}
	var voters int
	var down []string
	for _, s := range all {
		if !s.IsLearner {
			voters++
		}
		if !d.isUp(ctx, s, reporter, members) && !s.IsLearner {
			down = append(down, s.String())
		}
	}
	up, needed := voters-len(down), voters/2+1
	tally := fmt.Sprintf("%d of %d voters are up, and a quorum is %d", up, voters, needed)
	if serving {
		d.examined("", "etcd's quorum: "+tally)
		return
	}
	d.examined("", "etcd's quorum: it is lost. "+tally)
	if up < needed { // otherwise the cause is another finding
		d.add(diagnosis.Finding{
			Kind:     "no-quorum",
			Host:     reporter.Host,
			Evidence: fmt.Sprintf("Only %s. Down: %s.", tally, strings.Join(down, "; ")),
			Cause: "The quorum is lost, so the cluster serves nobody, and no member can be added or removed. " +
				"Bring voters back with their data. If too many are gone for good, restore a snapshot.",
			Cure: "migrate doctor -i " + d.Inventory,
		})
	}
}

// isUp reports whether a member runs. One that does not, and is on none of the hosts, is a finding.
func (d *Doctor) isUp(ctx context.Context, s listedMember, reporter *memberStatus, members []*memberStatus) bool {
	i := slices.IndexFunc(members, func(m *memberStatus) bool {
		return m.ID == hexID(s.ID) || (m.ID == "" && (m.Name == s.Name || sameSet(m.PeerURLs, s.PeerURLs)))
	})
	if i >= 0 {
		return members[i].in.stopped == nil
	}
	var err error
	for _, url := range s.PeerURLs {
		if err = reporter.probePeer(ctx, reporter.host, url); err == nil {
			d.examined("", "the etcd member "+s.String()+
				" is on no host that was examined. Only its peer port was tried, and that answers")
			return true
		}
	}
	role := "voter"
	cause := "It still counts toward the quorum, so the cluster can spare one failure fewer. "
	if s.IsLearner {
		role = "learner"
		cause = "It has no vote, but it keeps another learner from joining. "
	}
	d.add(diagnosis.Finding{
		Kind: "dead-member", Warning: s.IsLearner, Host: reporter.Host,
		Evidence: fmt.Sprintf("The cluster has the %s %s, which is on no host that was examined, "+
			"and does not answer: %v", role, s, err),
		Cause: cause + "If it is meant to run, add its host to the group etcd and look again. " +
			"Remove it only if it is gone for good.",
		Cure: reporter.etcdctl() + " member remove " + hexID(s.ID), CureHost: reporter.Host,
	})
	return false
}
