package etcd

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
)

// oneCluster finds the members that are in another cluster than the rest, and returns the rest.
// The highest revision counts, because a recovery raises it, and a member that has started afresh has a low one.
func (d *Doctor) oneCluster(members []*memberStatus) []*memberStatus {
	answering := slices.DeleteFunc(slices.Clone(members), func(m *memberStatus) bool { return m.status.Header == nil })
	if len(answering) == 0 {
		return members
	}
	foremost := slices.MaxFunc(answering, func(a, b *memberStatus) int {
		return cmp.Compare(a.status.Header.Revision, b.status.Header.Revision)
	})
	isOutside := func(m *memberStatus) bool { return m.ClusterID != "" && m.ClusterID != foremost.ClusterID }
	for _, m := range slices.DeleteFunc(answering, func(m *memberStatus) bool { return !isOutside(m) }) {
		d.add(diagnosis.Finding{
			Kind: "other-cluster",
			Host: m.Host,
			Evidence: fmt.Sprintf("It is in cluster %s, at revision %d. %s is in cluster %s, at revision %d.",
				m.ClusterID, m.status.Header.Revision, foremost.Host, foremost.ClusterID,
				foremost.status.Header.Revision),
			Cause: "It has come back after a recovery, or has started without its data, and its clients see other " +
				"data than the rest. If the higher revision is the one to keep, stop this member. " +
				"etcd-join-member can then join its host afresh.",
			Cure:     m.advice().Stop,
			CureHost: m.Host,
		})
	}
	return slices.DeleteFunc(slices.Clone(members), isOutside)
}

var alarmText = regexp.MustCompile(`alarm:\s*(NOSPACE|CORRUPT)`)

// alarms are the cluster's, so each is found once.
func (d *Doctor) alarms(members []*memberStatus) {
	seen := map[string]bool{}
	for _, m := range members {
		for _, text := range m.status.Errors {
			match := alarmText.FindStringSubmatch(text)
			if match == nil || seen[match[1]] {
				continue
			}
			seen[match[1]] = true
			f := diagnosis.Finding{
				Kind:     "alarm",
				Host:     m.Host,
				Evidence: "The cluster has the alarm " + match[1] + ".",
				Cause: "A member's data has been found to differ, so the cluster serves nobody. " +
					"Take that member out as its own finding says, after this.",
				Cure:     m.etcdctl() + " alarm disarm",
				CureHost: m.Host,
			}
			if match[1] == "NOSPACE" {
				f.Cause = "A database has reached its quota, so the cluster takes no writes. This drops the old " +
					"revisions, and stalls each member while it frees their space. If that is not enough, " +
					"raise quota-backend-bytes."
				f.Cure = fmt.Sprintf("%s compact --physical %d; %[1]s --command-timeout=10m defrag --cluster && %[3]s",
					m.etcdctl(), m.status.Header.Revision, f.Cure)
			}
			d.add(f)
		}
	}
}

// sameData compares the members that answer.
func (d *Doctor) sameData(ctx context.Context, from kind.Reader, members []*memberStatus) {
	cluster := Cluster{map[string]Member{}, new(Routes)}
	for _, m := range members {
		if m.status.Header != nil && !m.status.IsLearner {
			cluster.Members[m.Host] = m.Member
		}
	}
	if len(cluster.Members) < 2 {
		return
	}
	found, err := cluster.compareData(ctx, from)
	if err != nil {
		d.examined("", "etcd's data: it could not be compared. "+strings.ReplaceAll(err.Error(), "\n", "; "))
		return
	}
	d.examined("", "etcd's data: the hashes of "+strings.Join(cluster.hosts(), ", ")+" at one revision")
	if len(found.camps) == 1 {
		return
	}
	odd := slices.Concat(found.camps[1:]...)
	f := diagnosis.Finding{
		Kind:     "data-differs",
		Host:     odd[0],
		Evidence: found.String(),
		Cause: "Clients get different answers from different members. Remove those that differ from the majority, " +
			"and then join their hosts afresh.",
		Cure: d.removal(odd...),
	}
	if len(found.camps[0]) <= len(d.Overrides)/2 {
		f.Cause = "Clients get different answers from different members, and no majority agrees. " +
			"See whose data is right, and make that everyone's."
		f.Cure = d.recovery() + " --var even_with_quorum=true --var survivor=" + shell.Word(found.camps[0][0])
	}
	d.add(f)
}

// pause finds a process that has been sent SIGSTOP.
func (d *Doctor) pause(ctx context.Context, m *memberStatus) {
	if m.in.stopped != nil || m.noAnswer == nil {
		return
	}
	pid, _ := inProcess(ctx, m.host, m.Unit, `! grep -q '^State:.T' status || printf %s "$pid"`) // it may have ended
	m.paused = pid
	if pid != "" {
		d.add(diagnosis.Finding{
			Kind:     "paused",
			Host:     m.Host,
			Evidence: "etcd's process " + pid + " is stopped by a signal.",
			Cause:    "It holds its ports, and answers nobody.",
			Cure:     "kill -CONT " + pid,
			CureHost: m.Host,
		})
	}
}
