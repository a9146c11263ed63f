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

// seat is a member as the cluster lists it, whether or not the inventory does.
type seat struct {
	ID        uint64
	Name      string
	PeerURLs  []string
	IsLearner bool
}

func (s seat) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s (ID %s, at %s)", s.Name, hexID(s.ID), strings.Join(s.PeerURLs, ", ")))
}

// seats returns the cluster's members, and a running one that knows them. There are none if no member tells.
func seats(ctx context.Context, patients []*patient) (all []seat, witness *patient) {
	for _, p := range patients {
		for _, m := range p.roster {
			all = append(all, seat{m.ID, m.Name, m.PeerURLs, m.IsLearner})
		}
		if len(all) > 0 {
			return all, p
		}
	}
	// A member that has had no quorum since it started answers only on its peer port.
	for _, p := range patients {
		config, err := p.peerTLS(ctx, p.host)
		if err != nil || p.in.stopped != nil || len(p.PeerURLs) == 0 {
			continue
		}
		_, body, err := dial.Get(ctx, p.host, config, strings.TrimSuffix(p.PeerURLs[0], "/")+"/members", nil)
		if err == nil && json.Unmarshal([]byte(body), &all) == nil && len(all) > 0 {
			return all, p
		}
	}
	return nil, nil
}

// quorum finds the members that are down and not among the hosts, and a cluster with too few voters left.
func (d *Doctor) quorum(ctx context.Context, patients []*patient) {
	all, witness := seats(ctx, patients)
	serving := slices.ContainsFunc(patients, func(p *patient) bool { return p.in.stopped == nil && p.silent == nil })
	if witness == nil {
		d.examined("", "etcd's quorum: no member tells who belongs to the cluster")
		return
	}
	var voters int
	var down []string
	for _, s := range all {
		if !s.IsLearner {
			voters++
		}
		if !d.isUp(ctx, s, witness, patients) && !s.IsLearner {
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
			Kind: "no-quorum", Host: witness.Host, Evidence: fmt.Sprintf("Only %s. Down: %s.", tally, strings.Join(down, "; ")),
			Cause: "The quorum is lost, so the cluster serves nobody, and no member can be added or removed. " +
				"Bring voters back with their data. If too many are gone for good, restore a snapshot.",
			Cure: "migrate doctor -i " + d.Inventory,
		})
	}
}

// isUp reports whether a member runs. One that does not, and is on none of the hosts, is a finding.
func (d *Doctor) isUp(ctx context.Context, s seat, witness *patient, patients []*patient) bool {
	i := slices.IndexFunc(patients, func(p *patient) bool {
		return p.ID == hexID(s.ID) || (p.ID == "" && (p.Name == s.Name || sameSet(p.PeerURLs, s.PeerURLs)))
	})
	if i >= 0 {
		return patients[i].in.stopped == nil
	}
	var err error
	for _, url := range s.PeerURLs {
		if err = witness.knockOn(ctx, witness.host, url); err == nil {
			d.examined("", "the etcd member "+s.String()+" is on no host that was examined. Only its peer port was tried, and that answers")
			return true
		}
	}
	role, cause := "voter", "It still counts toward the quorum, so the cluster can spare one failure fewer. "
	if s.IsLearner {
		role, cause = "learner", "It has no vote, but it keeps another learner from joining. "
	}
	d.add(diagnosis.Finding{
		Kind: "dead-member", Warning: s.IsLearner, Host: witness.Host,
		Evidence: fmt.Sprintf("The cluster has the %s %s, which is on no host that was examined, and does not answer: %v", role, s, err),
		Cause:    cause + "If it is meant to run, add its host to the group etcd and look again. Remove it only if it is gone for good.",
		Cure:     witness.etcdctl() + " member remove " + hexID(s.ID), CureHost: witness.Host,
	})
	return false
}
