//go:build e2e

package e2e

import (
	"os"
	"testing"
)

const installApp = `set -e
mkdir -p /etc/app /srv/app
printf '# The port.\nPORT=8080\n' >/etc/app/environment
printf 'Welcome.\n' >/etc/app/motd
printf 'server:\n  port: 8080 # as in the environment\n' >/etc/app/notes.yaml
chown etcd:ops /etc/app/*
chmod 460 /etc/app/*
ln -s ../app/environment /etc/default/app
cat >/etc/systemd/system/app.service <<'END'
[Service]
User=ops
EnvironmentFile=/etc/default/app
WorkingDirectory=/srv/app
ExecStart=/bin/busybox httpd -f -p 127.0.0.1:${PORT}
END
systemctl start app`

const (
	appFiles   = "/etc/app /etc/default/app /etc/systemd/system/app.service"
	attributes = "find " + appFiles + ` -printf '%p %y %u:%g %m %l\n' | sort`
	contents   = "find " + appFiles + " /srv/app /root -type f -exec sha256sum {} + -o -print | sort"
)

// n1 is the jump host, and the others are reached through it on the private network.
const jumpInventory = `
ssh {
  user             = "ops"
  identity_file    = "id_ed25519"
  known_hosts_file = "known_hosts"
  sudo             = true
  jump             = "n1"
}
host "n1" {
  address = "203.0.113.11"
  groups  = ["app"]
}
host "n2" {
  address = "10.77.0.12"
  groups  = ["app"]
}
host "n3" {
  address = "fd77::13"
  groups  = ["app"]
}
`

func TestGeneralKindsOverRealSSH(t *testing.T) {
	o := Boot(t, 3)
	n1 := o.Hosts[0]
	n2 := o.Hosts[1]
	n3 := o.Hosts[2]
	playbook, err := os.ReadFile("testdata/app.hcl")
	must(t, err)
	o.Write("app.hcl", string(playbook))
	o.Write("jump.hcl", jumpInventory)
	apply := []string{"apply", "app.hcl", "-i", "jump.hcl"}
	for _, h := range o.Hosts {
		o.On(h, installApp)
	}
	o.On(n1, "usermod --shell /usr/bin/fish ops && mkdir -p ~ops/.config/fish && echo 'echo Welcome to fish' "+
		">~ops/.config/fish/config.fish && chown -R ops ~ops")
	o.On(n2, "usermod --shell /usr/bin/tcsh ops && echo 'echo -n Welcome to tcsh' >~ops/.cshrc")
	for _, h := range o.Hosts[1:] {
		o.On(h,
			"echo 'AllowUsers ops@10.77.0.11 ops@fd77::11' >/etc/ssh/sshd_config.d/jump.conf && systemctl restart ssh")
	}
	o.Migrate(Refused, "plan", "app.hcl", "-i", "inventory.hcl").Says("n2", "n3")
	wereAttributes := o.On(n1, attributes)
	wereContents := o.On(n1, contents)

	o.On(n3, "echo 'ops ALL=(ALL) PASSWD: ALL' >/etc/sudoers.d/zz")
	o.Migrate(Refused, append(apply, "--yes")...).Says("n3", "sudo needs a password", "NOPASSWD")
	o.On(n3, "rm /etc/sudoers.d/zz")

	o.Migrate(Done, append(apply, "--yes")...)
	for _, h := range o.Hosts {
		for script, want := range map[string]string{
			attributes: wereAttributes,
			"busybox wget -qO- http://127.0.0.1:8081/":   h.Name + ": it's $HOME! `date` \\n",
			"stat -c '%U:%G %a' /srv/app/www/index.html": "ops:ops 640",
			"cat /root/moved /etc/app/*": "root\n# The port.\nPORT=8081\nWelcome.\n" +
				"The app has moved.\nserver:\n  port: 8081 # as in the environment",
		} {
			if got := o.On(h, script); got != want {
				t.Errorf("%s: %s\ngives %q\nwant  %q", h.Name, script, got, want)
			}
		}
	}
	o.Migrate(Done, apply...) // work would need --yes

	o.Migrate(Done, "rollback", "--yes")
	for _, h := range o.Hosts {
		if got := o.On(h, attributes+";"+contents); got != wereAttributes+"\n"+wereContents {
			t.Errorf("%s had\n%s\n%s\nand after the rollback has\n%s", h.Name, wereAttributes, wereContents, got)
		}
		o.Await(h, "busybox nc 127.0.0.1 8080 </dev/null")
	}
}
