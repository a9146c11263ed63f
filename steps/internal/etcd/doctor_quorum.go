package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
)

// tally is the voters of a cluster.
type tally struct {
	voters int
	down   []string // in words
	gone   int      // those of them that are on no examined host
}

func (t tally) up() int     { return t.voters - len(t.down) }
func (t tally) needed() int { return t.voters/2 + 1 }

func (t tally) String() string {
	return fmt.Sprintf("%d of %d voters are up, and a quorum is %d", t.up(), t.voters, t.needed())
}

func (m *memberStatus) serves() bool {
	return m.in.stopped == nil && m.noAnswer == nil
}

// quorum finds the members that are down and not among the examined hosts, and a cluster with too few voters left.
func (d *Doctor) quorum(ctx context.Context, members []*memberStatus) {
	serving := slices.ContainsFunc(members, (*memberStatus).serves)
	listed, reporter := listMembers(ctx, members)
	var count tally
	if reporter == nil {
		d.examined("", "etcd's quorum: no member tells who belongs to the cluster")
		count = d.countHosts(members)
		if count.gone > 0 && !serving && count.up() < count.needed() {
			d.noQuorum(members[0], count)
		}
		return
	}
	count = d.countVoters(ctx, listed, reporter, members)
	if serving {
		d.examined("", fmt.Sprintf("etcd's quorum: %s, so it can spare %d", count, count.up()-count.needed()))
		return
	}
	d.examined("", "etcd's quorum: it is lost. "+count.String())
	if count.up() < count.needed() { // otherwise the cause is another finding
		d.noQuorum(reporter, count)
	}
}

// countHosts takes each host for a voter.
func (d *Doctor) countHosts(members []*memberStatus) tally {
	count := tally{voters: len(d.Overrides), down: slices.Clone(d.gone), gone: len(d.gone)}
	for _, m := range members {
		if m.in.stopped != nil || m.paused != "" {
			count.down = append(count.down, m.Host)
		}
	}
	return count
}

func (d *Doctor) countVoters(
	ctx context.Context, listed []listedMember, reporter *memberStatus, members []*memberStatus,
) (count tally) {
	serving := slices.ContainsFunc(members, (*memberStatus).serves)
	onLost, _ := placeOnLost(unplaced(listed, members), d.gone)
	for _, s := range listed {
		m := s.among(members)
		var up bool
		if m != nil { // with no quorum, none serves
			up = m.serves() || (!serving && m.in.stopped == nil && m.paused == "")
		} else {
			up = d.isUpElsewhere(ctx, s, reporter, hostWith(onLost, s), serving)
		}
		if s.IsLearner {
			continue
		}
		count.voters++
		if !up {
			count.down = append(count.down, s.String())
		}
		if !up && m == nil {
			count.gone++
		}
	}
	return count
}

// hostWith returns the one that has a member, or "".
func hostWith(byHost map[string]listedMember, s listedMember) string {
	for host, member := range byHost {
		if member.ID == s.ID {
			return host
		}
	}
	return ""
}

func (d *Doctor) noQuorum(reporter *memberStatus, count tally) {
	f := diagnosis.Finding{
		Kind:     "no-quorum",
		Host:     reporter.Host,
		Evidence: fmt.Sprintf("Only %s. Down: %s.", count, strings.Join(count.down, "; ")),
		Cause: "The quorum is lost, so the cluster serves nobody, and no member can be added or removed. " +
			"Bring voters back with their data, which loses nothing. ",
	}
	if count.voters-count.gone >= count.needed() {
		f.Cause += "Enough of their hosts answer, so fix the findings there, and look again. " +
			"If they will not start: " + d.recovery()
		f.Cure = d.again()
	} else {
		f.Cause += "Only if they are gone for good, found a new cluster on those that are left."
		f.Cure = d.recovery()
	}
	d.add(f)
}

func (d *Doctor) again() string {
	return "migrate doctor -i " + d.Inventory + d.lostFlags()
}

func (d *Doctor) recovery() string {
	return "migrate apply etcd-recover -i " + d.Inventory + d.lostFlags()
}

func (d *Doctor) lostFlags() (flags string) {
	for _, host := range d.gone {
		flags += " --lost " + shell.Word(host)
	}
	return flags
}

// removal is the command that takes out the members on hosts, and those on the lost ones.
func (d *Doctor) removal(hosts ...string) string {
	leaving := shell.Word("leaving=" + strings.Join(slices.Concat(d.gone, hosts), ","))
	return "migrate apply etcd-join-member -i " + d.Inventory + d.lostFlags() + " --group " + leaving
}

// isUpElsewhere reports whether a member that is on no examined host runs. One that does not is a finding.
// host is the lost one that it is on, if any.
func (d *Doctor) isUpElsewhere(
	ctx context.Context, s listedMember, reporter *memberStatus, host string, serving bool,
) bool {
	err := s.probe(ctx, reporter)
	if err == nil {
		d.examined("", "the etcd member "+s.String()+
			" is on no host that was examined. Only its peer port was tried, and that answers")
		return true
	}
	role := "voter"
	cause := "It still counts toward the quorum, so the cluster can spare one failure fewer. "
	if s.IsLearner {
		role = "learner"
		cause = "It has no vote, but it keeps another learner from joining. "
	}
	f := diagnosis.Finding{
		Kind: "dead-member", Warning: s.IsLearner, Host: reporter.Host,
		Evidence: fmt.Sprintf("The cluster has the %s %s, which is on no host that was examined, "+
			"and does not answer: %v", role, s, err),
		Cause: cause + "If it is meant to run, add its host to the group etcd and look again. " +
			"Remove it only if it is gone for good.",
		Cure: reporter.etcdctl() + " member remove " + hexID(s.ID), CureHost: reporter.Host,
	}
	switch {
	case host != "" && !serving:
		return false // the lost quorum is the finding
	case host != "":
		f.Host = host
		f.Evidence = fmt.Sprintf("The %s %s does not answer: %v", role, s, err)
		f.Cause = cause + "Remove it only if it is gone for good. A host in the group joining then takes its place."
		f.Cure = d.removal()
		f.CureHost = ""
	case len(d.unknown) > 0:
		f.Cause = cause + "It may be on " + strings.Join(d.unknown, " or ") + ", so fix what is found there first."
		f.Cure = d.again()
		f.CureHost = ""
	}
	d.add(f)
	return false
}

// withholdRestarts takes back the advice to restart a serving member, if others are down and the quorum needs it.
func (d *Doctor) withholdRestarts(members []*memberStatus) {
	serving := slices.DeleteFunc(slices.Clone(members), func(m *memberStatus) bool { return !m.serves() })
	count := tally{voters: len(d.Overrides)}
	if len(serving) == count.voters || len(serving) != count.needed() {
		return
	}
	for _, m := range serving {
		for i := range d.Findings {
			f := &d.Findings[i]
			if f.CureHost == m.Host && f.Cure == m.advice().Restart {
				f.Cause += " But do not restart it now: that would cost the quorum. Bring the other members back first."
				f.Cure = d.again()
				f.CureHost = ""
			}
		}
	}
}
