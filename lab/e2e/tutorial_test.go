//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	// Each back end answers with the address that it listens on.
	startBackEnds = `set -e
for address in 203.0.113.13:8081 203.0.113.13:8082 10.77.0.13:8081 10.77.0.13:8082; do
	mkdir -p /srv/$address && echo $address >/srv/$address/index.html
	systemd-run --quiet /bin/busybox httpd -f -p $address -h /srv/$address
done`

	startBalancer = `set -e
cat >>/etc/haproxy/haproxy.cfg <<'END'

listen web
	bind :80
	server web1 203.0.113.13:8081 check # the first
	server web2  203.0.113.13:8082 check weight 1

listen stats
	bind 127.0.0.1:8404
	stats uri /stats
	stats show-legends
END
systemctl start haproxy`

	startRequests = `systemd-run --quiet --unit requests /bin/sh -c 'while :; do for lb in 11 12; ` +
		`do busybox wget -qO- http://203.0.113.$$lb/ || echo failed; done; done >/tmp/answers'`

	reloadAfterEnvironment = `step "env" "flags" {
  via  = "n1"
  path = "/etc/default/haproxy"
  set  = { EXTRAOPTS = "-d" }
}
step "service" "haproxy" {
  via        = "n1"
  unit       = "haproxy"
  reload     = true
  restart_on = [step.flags]
}`

	ansibleInventory = `[lb]
203.0.113.[11:12]

[lb:vars]
ansible_user=ops
ansible_become=true
ansible_ssh_private_key_file=id_ed25519
ansible_ssh_common_args='-o UserKnownHostsFile=known_hosts'
`
)

func TestTutorial(t *testing.T) {
	o := Boot(t, 3)
	balancers, web := o.Hosts[:2], o.Hosts[2]
	o.On(web, startBackEnds)
	for _, h := range balancers {
		o.On(h, startBalancer)
		o.Await(h, "busybox wget -qO- http://127.0.0.1/")
	}
	serves := func(address string) {
		t.Helper()
		for _, h := range balancers {
			o.Await(h, "for i in 1 2 3 4; do busybox wget -qO- http://127.0.0.1/ | grep -q ^"+address+
				" || exit 1; done")
		}
	}
	const state = "cat /etc/haproxy/haproxy.cfg; systemctl show -p MainPID haproxy"
	was := o.On(balancers[0], state)
	playbook, err := filepath.Abs("../../docs/examples/haproxy-backends")
	must(t, err)
	o.Write("hosts.ini", ansibleInventory)
	move := func(command, web2 string) []string {
		o.Write("staging.vars.hcl", fmt.Sprintf("servers = { web1 = \"10.77.0.13:8081\", web2 = %q }", web2))
		return []string{
			command, playbook, "-i", "hosts.ini", "--group", "balancers=lb", "--var-file", "staging.vars.hcl", "--yes",
		}
	}
	o.On(web, startRequests)

	o.Migrate(Done, "inventory", "-i", "hosts.ini", "--ping")
	o.Migrate(Done, "init", "starter")
	o.Migrate(Done, "rehearse", "starter", "-i", "hosts.ini", "--yes").Says("The rehearsal passed")
	o.Migrate(Refused, move("rehearse", "10.77.0.13:9")...).Says("check.reachable")
	o.Migrate(Done, move("rehearse", "10.77.0.13:8082")...).Says("reload haproxy", "The rehearsal passed")
	serves("203.0.113.13")

	// A reload that is owed survives a kill, although the file then looks right.
	o.Write("native.hcl", strings.Replace(o.Read("inventory.hcl"), `"app"`, `"balancers"`, len(balancers)))
	o.KillAt("done step.server", "apply", playbook, "-i", "native.hcl", "--var",
		`servers={web1="10.77.0.13:8081",web2="10.77.0.13:8082"}`)
	serves("203.0.113.13")
	o.Migrate(Done, "resume", "--yes")
	serves("10.77.0.13")
	if got, want := o.On(balancers[0], state), strings.ReplaceAll(was, "203.0.113.13", "10.77.0.13"); got != want {
		t.Errorf("the balancer has\n%s\nwant\n%s", got, want)
	}
	o.Migrate(Done, "rollback", "--yes")
	serves("203.0.113.13")

	// HAProxy refuses the new file, and goes on with the old one.
	o.On(balancers[0], `mkdir /etc/systemd/system/haproxy.service.d && printf `+
		`'[Service]\nExecReload=\nExecReload=/bin/sh -c "! grep 10.77.0 /etc/haproxy/haproxy.cfg"\n' `+
		`>/etc/systemd/system/haproxy.service.d/fussy.conf && systemctl daemon-reload`)
	o.Migrate(RolledBack, move("apply", "10.77.0.13:8082")...).Says("step.haproxy", "server web1 10.77.0.13:8081")
	if got := o.On(balancers[0], state); got != was {
		t.Errorf("the balancer has\n%s\nwant\n%s", got, was)
	}

	o.Write("flags.hcl", reloadAfterEnvironment)
	o.Migrate(Done, "plan", "flags.hcl", "-i", "inventory.hcl").
		Says("the edit of /etc/default/haproxy may not take effect")

	answers := o.On(web, "systemctl stop requests; sort /tmp/answers | uniq -c")
	t.Log(answers)
	if strings.Contains(answers, "failed") || !strings.Contains(answers, "10.77.0.13:8082") {
		t.Error("want answers from the new back ends, and no failure")
	}
}
