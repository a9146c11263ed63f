package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// Membership is the step that makes a host a learner, a voter or no member at all.
// The first two are undone by removing it, since a voter cannot be demoted.
type Membership struct {
	Cluster
	State string `arg:"state,required" words:"learner voter absent" doc:"Membership state that the host must have."`
	Host  string `arg:"host" doc:"Host of the member, if the block is not repeated for that host. Blocks are never repeated for a lost host."`

	member Member
	change func(context.Context, kind.Reader, memberList) error
}

// MembershipKind defines the step "etcd_membership".
func MembershipKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_membership",
		Step:  &Membership{Cluster: Cluster{Routes: routes}},
		Scope: kind.Resource,
		Summary: "Adds a learner, promotes a learner once it has caught up, or removes a member. Undoing an " +
			"addition or a promotion removes the member. A removal is irreversible.",
		Example: joinExample + `
step "etcd_membership" "learner" {
  hosts   = group.joining[0]
  members = data.join.members
  state   = "learner"
}
`,
	}
}

var _ kind.Applier = (*Membership)(nil)

// Plan implements kind.Step.
func (m *Membership) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	req.Subject = cmp.Or(m.Host, req.Subject)
	m.member, err = m.subject(req)
	if err != nil || (req.Direction == kind.Rollback && m.State == "absent") {
		return change, err
	}
	r, err := m.memberList(ctx, req.Host)
	if err != nil {
		return change, err
	}
	listed := r.listed[m.member.Host]
	removal := "remove the member " + m.member.Name
	switch {
	case req.Direction == kind.Rollback:
		m.change = m.remove
		change = kind.Change{Pending: listed != nil, Summary: removal, Unravels: true}
	case m.State == "absent":
		m.change = m.remove
		change = kind.Change{Pending: listed != nil, Summary: removal + " for good", Irreversible: true, Disrupts: true}
		if req.Host.Other(m.member.Host).Lost() && listed != nil {
			change.Summary += fmt.Sprintf(" (ID %x, at %s)", listed.ID, strings.Join(listed.PeerURLs, ", "))
			change.Disrupts = false
		}
	case m.State == "voter":
		m.change = m.promote
		change = kind.Change{
			Pending:  listed == nil || listed.IsLearner,
			Summary:  "promote the member " + m.member.Name,
			Reversal: removal,
		}
		if change.Pending && releaseOf(r.version).forgetsPromotions() {
			change.Warnings = []string{"etcd " + r.version + " does not store a promotion where 3.6 looks for it. " +
				"Go through 3.5.24 or later before you upgrade to 3.6"}
		}
	case listed != nil && listed.IsLearner && req.Prior == nil:
		return change, kind.Permanent(fmt.Errorf("someone else has added a learner at %s. "+
			"Remove it first: etcdctl member remove %x", m.member.PeerURL, listed.ID))
	default:
		m.change = m.add
		change = kind.Change{Pending: listed == nil, Summary: "add a learner at " + m.member.PeerURL, Reversal: removal}
		if change.Pending {
			err = knowsLearners(r.version)
		}
	}
	if err != nil || !change.Pending {
		return change, err
	}
	// Any voter may be the one that the change goes through.
	return change, r.voters.each(func(voter Member) error {
		return m.requireRight(ctx, req, voter, tryAdministering)
	}).err()
}

func knowsLearners(version string) error {
	if !releaseOf(version).hasLearners() {
		return kind.Permanent(fmt.Errorf("etcd %s has no learners, and would count the joiner as a voter before it "+
			"runs. Upgrade to 3.4 or later first", version))
	}
	return nil
}

// refusal words the error of a change of members, and says whether to try again.
// etcd refuses such a change for some seconds after another, or while a member is down or behind.
func refusal(what string, err error) error {
	if etcdapi.Refused(err, etcdapi.Unhealthy, etcdapi.LearnerNotReady, etcdapi.NotEnoughStarted) {
		refused := fmt.Errorf("etcd refuses %s: %w. migrate doctor says whether a member is unwell", what, err)
		return kind.TryAgain(refused)
	}
	return outcome(what, err)
}

// Apply implements kind.Applier.
func (m *Membership) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	r, err := m.memberList(ctx, host.Reader)
	if err != nil {
		return err
	}
	return m.change(ctx, host.Reader, r)
}

func (m *Membership) add(ctx context.Context, from kind.Reader, r memberList) error {
	return r.through(ctx, from, "", func(ctx context.Context, c client) error {
		return refusal("adding the learner", c.AddLearner(ctx, []string{m.member.PeerURL}))
	})
}

func (m *Membership) promote(ctx context.Context, from kind.Reader, r memberList) error {
	listed := r.listed[m.member.Host]
	if listed == nil {
		return errors.New(`only a learner can be promoted, so put a step with state = "learner" first`)
	}
	return r.through(ctx, from, m.member.Host, func(ctx context.Context, c client) error {
		return refusal("promoting the learner", c.Promote(ctx, listed.ID))
	})
}

// remove first makes sure that a quorum of the voters who stay is there, and that none of them has to be elected.
func (m *Membership) remove(ctx context.Context, from kind.Reader, r memberList) error {
	listed := r.listed[m.member.Host]
	if listed == nil {
		return nil
	}
	staying := Cluster{Members: map[string]Member{}, Routes: m.Routes}
	for _, host := range without(r.voters.hosts(), []string{m.member.Host}) {
		staying.Members[host] = r.voters.Members[host]
	}
	down := staying.each(func(other Member) error { return m.serves(ctx, from, other, dial.Timeout) })
	serving := slices.DeleteFunc(staying.hosts(), func(host string) bool { return down[host] != nil })
	if len(serving) < staying.quorum() {
		return errors.Join(errors.New("the members that would stay are too few for a quorum"), down.err())
	}
	if listed.ID == r.leader && !from.Other(m.member.Host).Lost() {
		err := m.with(ctx, from, m.member, 2*dial.Timeout, func(ctx context.Context, c client) error {
			return outcome("handing over leadership", c.MoveLeader(ctx, r.listed[serving[0]].ID))
		})
		if err != nil {
			return err
		}
	}
	return m.with(ctx, from, staying.Members[serving[0]], 3*dial.Timeout, func(ctx context.Context, c client) error {
		return refusal("removing the member", c.Remove(ctx, listed.ID))
	})
}
