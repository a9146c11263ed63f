//go:build e2e

package e2e

import "testing"

// Each login keeps its lock in a folder of its own, and none of them has sudo here.
func TestOneRunPerHostWhoeverLogsIn(t *testing.T) {
	o := Boot(t, 1)
	logins := []string{"alice", "bob", "root"}
	o.On(o.Hosts[0], `set -e
useradd -m -p '*' alice; useradd -m -p '*' bob; usermod -p '*' root
for user in alice bob root; do
	home=$(getent passwd $user | cut -d: -f6)
	install -d -o $user -m 700 $home/.ssh
	install -o $user -m 600 ~ops/.ssh/authorized_keys $home/.ssh/authorized_keys
done`)
	for _, login := range logins {
		o.Login.User = login
		o.Login.Sudo = false
		must(t, o.WriteInventory())
		o.Write(login+".hcl", o.Read("inventory.hcl"))
	}
	o.Write("p.hcl", `
step "file" "a" {
  via     = "n1"
  path    = "a"
  content = ""
}
checkpoint "half" {}`)
	apply := func(exit int, login string) Output {
		return o.Migrate(exit, "apply", "p.hcl", "-i", login+".hcl", "--yes", "--until", "half", "--state-dir", login)
	}
	for _, holder := range logins {
		apply(Done, holder)
		for _, other := range logins {
			if other != holder {
				apply(Refused, other).Says("locked by run")
			}
		}
		o.Migrate(Done, "resume", "--yes", "--state-dir", holder)
		o.Migrate(Done, "rollback", "--yes", "--state-dir", holder)
	}
	same(t, "the notices that are left", o.On(o.Hosts[0], "ls /var/tmp /tmp | grep migrate-lock; true"), "")
}
