//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

func join(more ...string) []string {
	return append([]string{
		"apply", "etcd-join-member", "-i", "inventory.hcl", "--var", "private_cidr=10.77.0.0/24",
	}, more...)
}

// setupJoin adds a host that has etcd installed, and only the private network. It reaches the public addresses through
// that.
func setupJoin(t *testing.T, version Version, config etcd.Config) (*World, *lab.Host) {
	t.Helper()
	w := setup(t, version, config, 1)
	joiner := w.Hosts[len(w.Hosts)-1]
	must(t, w.Cluster.Equip(t.Context(), joiner))
	w.On(joiner, "ip address flush dev eth0 && ip route add 203.0.113.0/24 dev eth1")
	joiner.Groups, joiner.SSH = []string{"joining"}, joiner.PrivateSSH()
	must(t, w.WriteInventory())
	return w, joiner
}

func (w *World) checkMembers(want ...string) {
	w.t.Helper()
	members, err := w.Cluster.Members(w.t.Context())
	must(w.t, err)
	var got []string
	for _, m := range members {
		got = append(got, m.Name+map[bool]string{true: " (learner)"}[m.Learner])
	}
	same(w.t, "the members", got, want)
}

// installation prints what a join may change on the joiner.
const installation = "find /etc/etcd /etc/default/etcd /etc/systemd/system -type f,l -exec sha256sum {} +; " +
	"systemctl is-active etcd; ls -d /var/lib/etcd/*/member; true"

// undoingJoin returns what rolls a join back, and requires that the members and the joiner are as they are now.
func (w *World) undoingJoin(joiner *lab.Host) func(*World) {
	original, untouched := w.State(), w.On(joiner, installation)
	return func(w *World) {
		w.t.Helper()
		w.Migrate(Done, "rollback", "--yes")
		w.CheckUntouched(original)
		same(w.t, "the joiner", w.On(joiner, installation), untouched)
	}
}

// around lists the events just before and just after each step.
func around(steps ...string) []string { return aroundIn("", steps...) }

func aroundIn(module string, steps ...string) (events []string) {
	for _, step := range steps {
		events = append(events, "intent "+module+"step."+step, "done "+module+"step."+step)
	}
	return events
}

func joinEvents() []string {
	return around("member_certificate", "settings", "certificate", "data", "learner", "start", "at_boot", "promote")
}

func TestLongJoinKilledAndRolledBack(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{Members: 2})
	undone := w.undoingJoin(joiner)
	for _, event := range joinEvents() {
		w.KillAt(event, join()...)
		undone(w)
	}
	for _, event := range around("bridge") {
		w.KillAt(event, join("--var", "bridge=true")...)
		undone(w)
	}

	// A rollback that has removed the joiner is turned round.
	w.Migrate(Done, join("--yes")...)
	w.KillAt("done step.promote", "rollback")
	w.Migrate(Done, "resume", "--yes", "--forward").Says("the start of the open turn in rolling.join")
	w.checkMembers("n1", "n2", "n3")
	w.CheckWrites()
}

func TestJoinFromAPrivateNetwork(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{Members: 2, Layouts: []etcd.Layout{etcd.Env, etcd.YAML}})
	original, undone := w.State(), w.undoingJoin(joiner)

	w.Stage("the members' certificates are refused", func(_ *testing.T, w *World) {
		w.Migrate(Done, join("--yes", "--var", "bridge=true", "--until", "prepared")...)
		w.On(w.Hosts[0], "nft delete table inet migrate_bridge_10_77_0_13")
		w.Migrate(Refused, "resume", "--yes").Says("step.bridge", "has work again")

		// The first translation of an address wins, so this one leaves a plain join.
		for _, h := range w.Cluster.Hosts {
			w.On(h, fmt.Sprintf("echo 'table ip plain { chain out { type nat hook postrouting priority -150; "+
				"ip daddr %s snat to %s; }; }' | nft -f -",
				joiner.Private, h.Private))
		}
		w.Migrate(RolledBack, "resume", "--yes", "--reload", "--var", "member_timeout=8s")
		for _, h := range w.Cluster.Hosts {
			w.On(h, "nft delete table ip plain")
		}
		w.On(joiner, fmt.Sprintf("journalctl -u etcd | grep 'certificate is valid for %s, not %s'", w.Hosts[0].Public,
			w.Hosts[0].Private))
		undone(w)
	})

	w.Stage("through the bridge", func(_ *testing.T, w *World) {
		killAtEach(w, join("--var", "bridge=true"), around("bridge")...)
		w.Migrate(Done, "resume", "--yes")
		w.checkMembers("n1", "n2", "n3")
		w.On(w.Hosts[0], "nft delete table inet migrate_bridge_10_77_0_13 && systemctl restart "+
			"migrate_bridge_10_77_0_13 && nft list table inet migrate_bridge_10_77_0_13")
		same(w.t, "the certificate", w.State().Files["n1:"+etcd.PKIDir+"/peer.crt"],
			original.Files["n1:"+etcd.PKIDir+"/peer.crt"])
		w.Migrate(Done, join("--var", "bridge=true")...).Says("No changes.")
		w.Migrate(HasChanges, append([]string{"plan", "--detailed-exitcode"}, join()[1:]...)...).
			Says("reissue " + etcd.PKIDir + "/peer.crt")
		w.On(joiner, "systemctl stop etcd") // one that has died can still be taken out
		undone(w)
		w.On(w.Hosts[0], "! nft list ruleset | grep migrate")
	})

	w.Stage("by reissue, killed and resumed", func(_ *testing.T, w *World) {
		killAtEach(w, join(), joinEvents()...)
		w.Migrate(Done, "resume", "--yes")
		w.checkMembers("n1", "n2", "n3")
		w.Migrate(Done, join()...).Says("No changes.")
		w.CheckSurvivesRestarts()
	})
	w.CheckWrites()
}

func TestReplaceTheOnlyMember(t *testing.T) {
	w, joiner := setupJoin(t, Etcd37, etcd.Config{Members: 1, Layouts: []etcd.Layout{etcd.Flags}})
	old, original := w.Hosts[0], w.State()

	// Undoing a join to a cluster of one must not cost the quorum of two.
	w.Migrate(Done, join("--yes")...)
	w.Migrate(Done, "rollback", "--yes")
	w.CheckUntouched(original)

	old.Groups = append(old.Groups, "leaving")
	must(t, w.WriteInventory())
	w.Migrate(Paused, join("--yes")...).Says("Remove n1 from the cluster?", "Still connected: 203.0.113.1")
	w.Writer.Also(joiner)
	w.Cluster.Hosts = slices.Concat(w.Cluster.Hosts, []*lab.Host{joiner})
	w.Migrate(Paused, "resume", "--yes", "--approve", "joined")
	w.checkMembers("n1", "n2")
	// A removed member may have ended by itself before it is stopped.
	killAtEach(w, []string{"resume"}, slices.Concat(around("remove"), []string{"done module.retire.step.stop"},
		aroundIn("module.retire.", "not_at_boot", "never_again", "set_aside"))...)
	w.Migrate(Done, "resume", "--yes")
	w.Cluster.Hosts = []*lab.Host{joiner}
	w.checkMembers("n2")
	w.On(old, "test -s "+etcd.DataDir+"/member.before-*/snap/db && systemctl start etcd && ! systemctl is-active etcd")
	w.Migrate(Refused, "rollback", "--yes").Says("cannot be undone")
	w.CheckWrites()
}

func TestFirewallIsRevertedByTheHost(t *testing.T) {
	o := Boot(t, 1)
	h := o.Hosts[0]
	apply := func(exit int, rule, after string) Output {
		o.Write("p.hcl", fmt.Sprintf("step \"firewall\" \"f\" {\n hosts = group.app\n table = \"test\"\n"+
			" revert_after = %q\n rules = \"chain in {\\n type filter hook input priority 0;\\n %s\\n}\"\n}\n",
			after, rule))
		return o.Migrate(exit, "apply", "p.hcl", "-i", "inventory.hcl", "--yes")
	}
	apply(Refused, "tcp dport nonsense drop", "1m").Says("cannot use these rules")
	apply(Done, "tcp dport 81 drop", "5m")
	apply(Done, "tcp dport 81 drop", "5m").Says("No changes.")
	o.On(h, "! systemctl is-active migrate_test-revert.timer")

	// Debian's own unit flushes every table.
	for _, verb := range []string{"start", "reload", "restart"} {
		o.On(h, "systemctl "+verb+" nftables")
		o.Await(h, "nft list table inet migrate_test")
	}

	// which would make a cycle with cloud-init
	o.On(h, "systemctl show --property=After migrate_test | grep -v sysinit")

	// The first spares the connection that is open, and the second does not.
	for _, rule := range []string{"tcp dport 22 tcp flags syn drop", "tcp dport 22 drop"} {
		apply(RolledBack, rule, "2s").Says("the host reverted the rules on its own")
		o.On(h, "nft list table inet migrate_test | grep 'dport 81' && ! nft list ruleset | grep 'dport 22' && ! "+
			"grep 'dport 22' /etc/migrate/*")
	}
}

func TestALeaverOfAnotherClusterIsRefused(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{Members: 1})
	w.On(joiner, "systemctl start etcd")
	joiner.Groups = []string{"etcd", "leaving"}
	w.Hosts[0].Groups = []string{"etcd"}
	must(t, w.WriteInventory())
	w.Migrate(Refused, agreed(join()...)...).Says("the etcd that runs on n2 is not a member")
}
