package etcd

import (
	"context"
	"slices"
	"strings"

	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
)

// unexplained reports the symptoms that no finding accounts for.
func (d *Doctor) unexplained(ctx context.Context, members []*memberStatus) {
	explained := func(hosts ...string) bool {
		return slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool {
			return !f.Warning && slices.Contains(hosts, f.Host)
		})
	}
	for _, m := range members {
		if m.in.stopped != nil && !slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool {
			return f.Host == m.Host && f.Kind == "port-clash"
		}) {
			d.stopped(m, slices.ContainsFunc(members, (*memberStatus).serves))
		}
	}
	for _, probe := range d.Probes {
		if probe.Error != "" && !explained(probe.From, probe.To) {
			d.add(diagnosis.Finding{
				Kind:     "unreachable-peer",
				Host:     probe.From,
				Evidence: probe.Error,
				Cause:    "The certificates are in order, so look at the route and the firewalls.",
				Cure:     "nft list ruleset",
				CureHost: probe.To,
			})
		}
	}
	d.quorum(ctx, members)
	for _, m := range members {
		if m.noAnswer != nil && !d.HasFault() {
			d.add(diagnosis.Finding{
				Kind:     "not-serving",
				Host:     m.Host,
				Evidence: m.noAnswer.Error(),
				Cause:    "Nothing that doctor knows accounts for it.",
				Cure:     m.advice().Log,
				CureHost: m.Host,
			})
		}
	}
}

// stopped allows for the drop-ins with which playbooks keep a member down. With one, a start does nothing.
func (d *Doctor) stopped(m *memberStatus, othersServe bool) {
	f := diagnosis.Finding{
		Kind:     "stopped",
		Host:     m.Host,
		Evidence: m.in.stopped.Error() + ".",
		Cause:    "Fix any other finding on this host first. Its log says why it ended: " + m.advice().Log,
		Cure:     m.advice().Start,
		CureHost: m.Host,
	}
	left, held := m.in.dropIn("left-the-cluster.conf"), m.in.dropIn("held-for-recovery.conf")
	switch {
	case left != "":
		f.Cause = "Its member was removed, and " + left + " keeps it down. Take the host out of the group etcd. " +
			"To make it a member again, delete that file, and put the host in the group joining of etcd-join-member."
		f.Cure = d.again()
		f.CureHost = ""
	case held != "" && othersServe && m.ClusterID == "":
		f.Cause = "A recovery keeps it down with " + held + ", and it has no data that can be read. Started like " +
			"this, it could found another cluster. Once that run is over, have etcd-join-member join its host afresh."
		f.Cure = d.again()
		f.CureHost = ""
	case held != "" && othersServe:
		f.Cause = "A recovery keeps it down with " + held + ". Remove that only if the run is over."
		f.Cure = "rm " + shell.Word(held) + " && systemctl daemon-reload && { " + f.Cure + "; }"
	case held != "":
		f.Cause = "A recovery keeps it down with " + held + ", and may have replaced some members' data. " +
			"Finish that run, or roll it back. If it was abandoned, recover again."
		f.Cure = d.recovery()
		f.CureHost = ""
	}
	d.add(f)
}

// dropIn returns the path of the unit's file that has a name, or "".
func (in *installation) dropIn(name string) string {
	for _, file := range in.UnitFiles {
		if strings.HasSuffix(file, "/"+name) {
			return file
		}
	}
	return ""
}
