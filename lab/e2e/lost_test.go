//go:build e2e

package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// A death is that of a host, at an event in a phase of the move.
type death struct {
	phase, event string
	victim       int
	cutOff       bool // after a rollback, the victim knows its peers only at addresses that are closed
}

func deaths() []death {
	return []death{
		{"snapshot", "intent step.snapshot", 0, false},
		{"certificates", "done step.certificate", 1, false},
		{"listen", "done module.listen.step.settings n2", 1, false},
		{"register", "done step.register n1", 0, false},
		{"advertise", "done module.advertise.step.restart n1", 2, true},
		{"close", "done module.close.step.settings n2", 0, true},
		{"firewall", "done step.firewall", 2, true},
	}
}

// strike returns a cluster in which that has happened and the controller is killed, and its state before the move.
func (d death) strike(t *testing.T, stateDir string) (*World, State) {
	t.Helper()
	layouts := []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}
	w := Setup(t, Etcd37, etcd.Config{Layouts: layouts, OperatorHoldsCAKey: true})
	original := w.State()
	apply := move("apply", "--var", "ca_key_file="+w.Cluster.CAKey, "--state-dir", stateDir)
	if d.phase == "firewall" {
		apply = append(apply, "--var", "firewall=true")
	}
	w.KillAt(d.event, apply...)
	w.Kill(w.Hosts[d.victim])
	return w, original
}

// acceptingOutage adds what it takes to restart one of two members that are left of three.
func acceptingOutage(args ...string) []string {
	return append(args, "--reload", "--var", "allow_outage=true")
}

func (d death) finish(t *testing.T) {
	stateDir := "gone"
	if d.phase == "snapshot" { // only the controller and the victim know yet what was found there
		stateDir = ".migrate"
	}
	w, original := d.strike(t, stateDir)
	victim := w.dead[0]
	resume := agreed("resume", "-i", "inventory.hcl", "--lost", victim)
	if d.phase != "firewall" {
		w.Migrate(Refused, resume...).Says("no member to spare", "--reload --var allow_outage=true")
	}
	w.Migrate(Done, acceptingOutage(resume...)...).Says("--found "+victim, "etcd-join-member")
	w.CheckOneAtATime()
	w.CheckSurvivesRestarts()
	if d.phase == "firewall" {
		for _, h := range w.Cluster.Hosts { // its unit and drop-in are the only new files that a move may leave
			w.On(h, "nft list table inet migrate_etcd_public && systemctl disable --quiet migrate_etcd_public && "+
				"cd /etc/systemd/system && rm migrate_etcd_public.service && "+
				"rm nftables.service.d/migrate_etcd_public.conf && rmdir nftables.service.d")
		}
	}
	w.CheckMoved(original.Without(victim), private)
	w.CheckWrites()
}

func (d death) rollBack(t *testing.T) {
	w, original := d.strike(t, "gone")
	victim := w.dead[0]
	if d.phase == "snapshot" {
		w.Migrate(RolledBack, acceptingOutage(agreed("resume", "-i", "inventory.hcl", "--lost", victim)...)...).
			Says("Roll back any run that has begun")
	}
	w.Migrate(Done, acceptingOutage("rollback", "-i", "inventory.hcl", "--lost", victim, "--yes")...)
	w.CheckRestored(original.Without(victim))
	w.CheckOneAtATime()

	w.Revive(3)
	w.Migrate(Refused, agreed(move("apply", "--state-dir", "next")...)...)
	if d.cutOff {
		w.joinAfresh(w.Hosts[d.victim])
	} else {
		w.Migrate(Done, "rollback", "--found", victim, "--yes")
		w.CheckRestored(original)
	}
	w.CheckWrites()
}

// joinAfresh frees a host that was lost in a move, and replaces its member with a new one on the same host.
func (w *World) joinAfresh(h *lab.Host) {
	w.t.Helper()
	w.Migrate(Done, "abandon", "--found", h.Name, "--yes")
	w.On(h, "systemctl stop etcd; nft flush ruleset")
	w.Migrate(Done, agreed(join("--lost", h.Name, "--group", "leaving="+h.Name)...)...)

	others := slices.DeleteFunc([]string{"n1", "n2", "n3"}, func(name string) bool { return name == h.Name })
	rejoin := agreed("apply", "etcd-join-member", "-i", "inventory.hcl",
		"--group", "etcd="+strings.Join(others, ","), "--group", "joining="+h.Name,
		"--var", "private_cidr=203.0.113.0/24", "--var", "ca_key_file="+w.Cluster.CAKey)
	if h.Name != "n1" { // which is the model, and has the package's unit
		w.Migrate(Refused, rejoin...).Says(etcd.UnitFile + " would override")
		w.On(h, "rm "+etcd.UnitFile+" && systemctl daemon-reload")
	}
	w.Migrate(Done, rejoin...)
	w.checkMembers("n1", "n2", "n3")
	must(w.t, w.Cluster.CompareHashes(w.t.Context()))
}

func TestAHostDiesInAMove(t *testing.T) {
	t.Run("finished", deaths()[4].finish)
	t.Run("rolled back", deaths()[2].rollBack)
}

func TestLongAHostDiesInEachPhase(t *testing.T) {
	for _, d := range deaths() {
		t.Run(d.phase+"/finished", d.finish)
		t.Run(d.phase+"/rolled back", d.rollBack)
	}
}

// With five members, the loss of one costs no outage. The host is then brought into line.
func TestLongAHostOfFiveIsLostAndFound(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{Members: 5})
	original := w.State()
	w.KillAt("done module.listen.step.settings n2", move("apply")...)
	w.Kill(w.Hosts[1])
	w.Migrate(Done, agreed("resume", "--lost", "n2")...).Says("Left on lost hosts", "still owed: restart etcd")
	w.CheckMoved(original.Without("n2"), private)

	w.Revive(5)
	w.Migrate(Done, agreed("resume", "--found", "n2")...)
	w.CheckMoved(original, private)
	w.CheckWrites()
}

func TestARebootIsWaitedFor(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{})
	victim := w.Hosts[1]
	c := w.freeze(append([]string{"--freeze-at", "done module.listen.step.settings n2"}, move("apply")...))
	must(t, victim.Machine.Halt())
	c.signal(syscall.SIGCONT)
	must(t, lab.Wait(t.Context(), "the report", func(context.Context) error {
		if !strings.Contains(c.output(), "away  n2") {
			return errors.New(c.output())
		}
		return nil
	}))
	must(t, victim.Machine.Boot(t.Context()))
	if !c.succeeded() {
		t.Fatal(c.output())
	}
	w.CheckWrites()
}

func TestReplaceADeadMember(t *testing.T) {
	w, joiner := setupJoin(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.Env}})
	dead := w.Hosts[1]
	w.Kill(dead)
	findings := w.diagnose(HasChanges, "unreachable-host n2", "dead-member n2")
	w.Migrate(Refused, agreed(join()...)...).Says("--approve all --lost n2")
	w.Migrate(Refused, agreed(join("--lost", "n2")...)...).Says("Put n2 in the group leaving")

	i := slices.IndexFunc(findings, func(f finding) bool { return f.Kind == "dead-member" })
	cure := strings.Fields(findings[i].Cure)
	replace := slices.Concat(cure[1:], []string{"--var", "private_cidr=10.77.0.0/24", "--yes"})
	w.Migrate(Paused, replace...).Says("remove the member n2 for good")
	w.Writer.Also(joiner)
	killAtEach(w, []string{"resume"}, around("remove_dead", "learner")...)
	w.Migrate(Done, "resume", "--yes")
	w.checkMembers("n1", "n3", "n4")
	w.Migrate(Done, replace...).Says("No changes.")

	// Brought into line, the old member stays out for good.
	live := append(slices.Clone(w.Cluster.Hosts), joiner)
	w.Revive(3)
	w.Cluster.Hosts = live
	w.Migrate(Done, agreed("resume", "--found", "n2")...)
	w.On(dead, "test -s "+etcd.DataDir+"/member.before-*/snap/db && systemctl start etcd && ! systemctl is-active etcd")
	must(t, w.Cluster.CompareHashes(t.Context()))
	w.CheckWrites()
}

func TestLongRemoveADeadMember(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{})
	leader, err := w.Cluster.Leader(t.Context())
	must(t, err)
	w.Kill(leader)
	w.Migrate(Done, agreed(join("--lost", leader.Name, "--group", "leaving="+leader.Name)...)...)
	w.checkMembers(w.Cluster.Hosts[0].Name, w.Cluster.Hosts[1].Name)
	w.CheckWrites()
}
