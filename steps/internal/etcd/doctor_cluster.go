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
func (d *Doctor) oneCluster(ctx context.Context, members []*memberStatus) []*memberStatus {
	answering := slices.DeleteFunc(slices.Clone(members), func(m *memberStatus) bool { return m.status.Header == nil })
	if len(answering) == 0 {
		return members
	}
	foremost := slices.MaxFunc(answering, func(a, b *memberStatus) int {
		return cmp.Compare(a.status.Header.Revision, b.status.Header.Revision)
	})
	var inside []*memberStatus
	for _, m := range members {
		m.readClusterID(ctx)
		if m.ClusterID == "" || m.ClusterID == foremost.ClusterID {
			inside = append(inside, m)
		} else {
			d.otherCluster(m, foremost)
		}
	}
	return inside
}

// readClusterID goes by the data of a member that has not told. Data that cannot be read leaves it unknown.
func (m *memberStatus) readClusterID(ctx context.Context) {
	if m.ClusterID != "" {
		return
	}
	if log, err := readLog(ctx, m.host, m.in.path("data-dir")); err == nil {
		m.ClusterID = hexID(log.newest.ClusterID)
	}
}

func (m *memberStatus) describeCluster() string {
	if m.status.Header == nil {
		return "has data of cluster " + m.ClusterID
	}
	return fmt.Sprintf("is in cluster %s, at revision %d", m.ClusterID, m.status.Header.Revision)
}

func (d *Doctor) otherCluster(m, foremost *memberStatus) {
	f := diagnosis.Finding{
		Kind:     "other-cluster",
		Host:     m.Host,
		Evidence: fmt.Sprintf("It %s. %s %s.", m.describeCluster(), foremost.Host, foremost.describeCluster()),
		Cause: "It has come back after a recovery, or has started without its data, and its clients see other " +
			"data than the rest. If the higher revision is the one to keep, stop this member. " +
			"etcd-join-member can then join its host afresh.",
		Cure:     m.advice().Stop,
		CureHost: m.Host,
	}
	if m.status.Header == nil {
		f.Cause = "It does not tell its revision, so either cluster may be the one to keep. Its log says when it " +
			"last served. If its data is the right one, stop " + foremost.Host + "'s cluster and start it. " +
			"If not, keep it stopped, and have etcd-join-member join its host afresh."
		f.Cure = m.advice().Log
	}
	d.add(f)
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
					"raise the quota: " + d.raiseQuota(m)
				f.Cure = fmt.Sprintf("%s compact --physical %d; %[1]s --command-timeout=10m defrag --cluster && %[3]s",
					m.etcdctl(), m.status.Header.Revision, f.Cure)
			}
			d.add(f)
		}
	}
}

// sameData compares the members that answer.
func (d *Doctor) sameData(ctx context.Context, from kind.Reader, members []*memberStatus) {
	cluster := Cluster{Members: map[string]Member{}, Routes: new(Routes)}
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

// offAtBoot finds a running member whose unit is disabled.
func (d *Doctor) offAtBoot(ctx context.Context, m *memberStatus) {
	if m.in.stopped != nil || m.in.Container != nil {
		return
	}
	state, _ := m.host.Query(ctx, kind.Command{ // the audit tells of a systemd that does not answer
		Script: `systemctl is-enabled -- "$UNIT" || true`,
		Env:    map[string]string{"UNIT": m.Unit},
	})
	if state == "disabled\n" {
		d.add(diagnosis.Finding{
			Kind:     "off-at-boot",
			Warning:  true,
			Host:     m.Host,
			Evidence: m.Unit + " runs, and is disabled.",
			Cause:    "Unless something else starts it, the member stays down after a reboot.",
			Cure:     "systemctl enable " + shell.Word(m.Unit),
			CureHost: m.Host,
		})
	}
}
