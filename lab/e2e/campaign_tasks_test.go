//go:build e2e

package e2e

import (
	"crypto/x509"
	"slices"
	"testing"
	"time"

	"github.com/migrate/migrate/lab/etcd"
)

// A task is what a trial is to get done.
type task struct {
	title        string
	apply        []string
	events       int // about how many an apply has, of those at which a fault can strike
	done, undone func()

	// direction says whether to go forward, given whether the seed would.
	direction func(forward bool) bool
	again     func() []string // flags for each later command

	undoesDone   bool // a run that has come to its end is then rolled back
	sparesQuorum bool
	mayLoseHost  bool // it has one to spare
	needsMembers bool // so no fault may be aimed at them
}

func (r *trial) newTask(title string, events int, apply ...string) {
	r.task = task{
		title:        title,
		apply:        apply,
		events:       events,
		direction:    func(forward bool) bool { return forward },
		again:        func() []string { return nil },
		undoesDone:   true,
		sparesQuorum: true,
	}
}

func (r *trial) withKey(args []string) []string {
	return append(args, "--var", "ca_key_file="+r.Cluster.CAKey)
}

const shortTimeout = "member_timeout=25s"

// left is a state without the hosts that have died since.
func (r *trial) left(s State) State {
	for _, name := range r.dead {
		if slices.Contains(s.Hosts, name) {
			s = s.Without(name)
		}
	}
	return s
}

func (r *trial) moving(t *testing.T, version Version, config etcd.Config) {
	r.observe(Setup(t, version, config))
	original := r.State()
	r.newTask("A move", 75, r.withKey(move("apply", "--var", shortTimeout))...)
	r.mayLoseHost = true
	r.done = func() { r.CheckMoved(r.left(original), private) }
	r.undone = func() { r.CheckRestored(r.left(original)) }
	r.again = r.outageIfShort
}

func (r *trial) joining(t *testing.T, version Version, config etcd.Config) {
	w, joiner := setupJoin(t, version, config)
	r.observe(w)
	original, untouched := w.State(), w.On(joiner, installation)
	r.newTask("A join", 20, r.withKey(join("--var", shortTimeout))...)
	r.mayLoseHost = true
	r.done = func() {
		w.On(joiner, "systemctl restart etcd") // which waits until it serves from its own settings
		w.checkMembers("n1", "n2", "n3", "n4")
	}
	r.undone = func() {
		w.CheckRestored(r.left(original))
		same(t, "the joiner", w.On(joiner, installation), untouched)
	}
	// etcd adds no member while one is dead.
	r.direction = func(forward bool) bool { return forward && len(r.dead) == 0 }
}

func (r *trial) replacing(t *testing.T, version Version, config etcd.Config) {
	w, joiner := setupJoin(t, version, config)
	r.observe(w)
	w.Kill(w.Hosts[1])
	r.newTask("A replacement of a dead member", 22,
		r.withKey(join("--var", shortTimeout, "--lost", "n2", "--group", "leaving=n2"))...)
	r.undoesDone = false
	r.direction = func(bool) bool { return true }
	r.done = func() {
		w.On(joiner, "systemctl restart etcd")
		w.checkMembers("n1", "n3", "n4")
	}
}

func (r *trial) repairing(t *testing.T, version Version, config etcd.Config) {
	r.observe(Setup(t, version, config))
	for _, h := range r.Cluster.Hosts {
		for _, stem := range []string{"server", "peer"} {
			endSoon := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(48 * time.Hour) }
			must(t, r.Cluster.Replace(t.Context(), h, stem, endSoon))
		}
	}
	original := r.State()
	repair := []string{"apply", "etcd-repair-certs", "-i", "inventory.hcl"}
	r.newTask("A repair of certificates", 12, r.withKey(repair)...)
	r.mayLoseHost = true
	r.done = func() {
		changes := r.left(original).Files.Diff(r.State().Files)
		same(t, "how many certificates are new", len(changes), 2*len(r.Cluster.Hosts))
	}
	r.undone = func() { r.CheckRestored(r.left(original)) }
}

// recovering leaves no quorum, and loses no acknowledged write: one member dies, and then the rest all at once. The
// second of those that are left dies too, or only loses its data.
func (r *trial) recovering(t *testing.T, version Version, config etcd.Config) {
	r.observe(Setup(t, version, config))
	r.Kill(pick(r, r.Cluster.Hosts...))
	must(t, r.Writer.WaitForMore(t.Context(), 5))
	second := pick(r, r.Cluster.Hosts...)
	if r.IntN(2) == 0 {
		r.Kill(second)
	} else {
		r.On(second, "systemctl kill -s KILL etcd; systemctl stop etcd; rm -r "+etcd.DataDir+"/member")
	}
	r.newTask("A recovery", 10*len(r.Cluster.Hosts), r.recovery("--var", shortTimeout)...)
	r.undoesDone = false
	r.sparesQuorum = false
	r.needsMembers = true
	r.direction = func(bool) bool { return true }
	r.done = func() {
		var names []string
		for _, h := range r.Cluster.Hosts {
			names = append(names, h.Name)
		}
		r.checkMembers(names...)
	}
}

// rotating either makes the new CA on the first host, which then may not die, or brings one.
func (r *trial) rotating(t *testing.T, version Version, config etcd.Config) {
	brings := r.IntN(2) == 0
	config.OperatorHoldsCAKey = brings
	r.observe(Setup(t, version, config).followCA(etcd.PKIDir))
	original := r.State()
	r.newTask("A rotation of the CA", 55, rotate("--var", shortTimeout)...)
	issuer := "etcd-ca-generation-2"
	if brings {
		issuer = "next-ca"
		_, err := r.Cluster.NewCA(issuer)
		must(t, err)
		r.apply = append(r.apply, "--var", "new_ca_cert=pki/next-ca.crt", "--var", "new_ca_key=pki/next-ca.key")
		r.mayLoseHost = true
	}
	r.done = func() {
		r.checkIssuer("2379", issuer)
		r.checkIssuer("2380", issuer)
	}
	r.undone = func() { r.CheckRestored(r.left(original)) }
	r.again = r.outageIfShort
}

func (r *trial) reconfiguring(t *testing.T, version Version, config etcd.Config) {
	r.observe(Setup(t, version, config))
	original := r.State()
	r.newTask("A change of a setting", 20,
		reconfigure("--var", shortTimeout, "--var", "set={snapshot-count = 4321}")...)
	r.mayLoseHost = true
	r.done = func() {
		for _, h := range r.Cluster.Hosts {
			r.On(h, "journalctl -u etcd -o cat | grep -E 'snapshot.count(\":| = )' | tail -n 1 | grep 4321")
		}
	}
	r.undone = func() { r.CheckRestored(r.left(original)) }
	r.again = r.outageIfShort
}

// upgrading loses no host, because etcd's downgrade takes every member.
func (r *trial) upgrading(t *testing.T, _ Version, config etcd.Config) {
	r.observe(Setup(t, Etcd36, config))
	original := r.State()
	r.newTask("An upgrade from 3.6 to 3.7", 35, r.upgradeTo(Etcd37, "--var", shortTimeout)...)
	r.done = func() { r.checkVersion(Etcd37) }
	r.undone = func() {
		r.checkVersion(Etcd36)
		r.CheckRestored(original)
	}
}

func (r *trial) outageIfShort() []string {
	if len(r.dead) == 0 {
		return nil
	}
	return acceptingOutage()
}
