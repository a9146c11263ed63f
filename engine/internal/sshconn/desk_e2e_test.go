//go:build e2e

package sshconn

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest/typist"
)

// A desk is an operator who is not root, with a key that lets them in as the user login.
// Their inventory names the host "target", and their playbook says who it runs as there.
type desk struct {
	*testing.T
	*machine
	self, login person
	client      string // the value of --ssh
}

const whoPlaybook = `
data "command" "who" {
  via       = "target"
  run       = "id -un"
  sensitive = false
}
output "who" {
  value = "ran as ${data.who.stdout}."
}`

const plan = "plan p.hcl -i inventory.hcl"

func newDesk(t *testing.T, m *machine, client string) *desk {
	d := &desk{T: t, machine: m, self: m.addUser(t, "sh"), login: m.addUser(t, "sh"), client: client}
	d.sh("mkdir -m 700 .ssh tmp; ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519")
	d.authorize(".ssh/id_ed25519.pub")
	d.write("p.hcl", whoPlaybook)
	d.write("inventory.hcl", `host "target" {}`)
	return d
}

func (d *desk) shell(script string) *exec.Cmd {
	home := d.self.home()
	return d.command("setpriv", "--reuid", d.self.name, "--regid", d.self.name, "--clear-groups",
		"env", "--chdir", home, "HOME="+home, "TMPDIR="+home+"/tmp", "SSH_AUTH_SOCK="+home+"/agent", "sh",
		"-ec", script)
}

// sh runs a script that must succeed, in the operator's home.
func (d *desk) sh(script string) string {
	d.Helper()
	said, err := output(d.shell(script))
	check(d, err)
	return said
}

// fails runs a script that must fail with these phrases.
func (d *desk) fails(script string, phrases ...string) {
	d.Helper()
	said, err := output(d.shell(script))
	if err == nil {
		d.Fatalf("%s succeeded:\n%s", script, said)
	}
	d.shows(said, phrases...)
}

func (d *desk) shows(text string, phrases ...string) {
	d.Helper()
	d.Log(text)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			d.Fatalf("that lacks %q", phrase)
		}
	}
}

func (d *desk) write(file, content string) {
	d.Helper()
	d.sh(fmt.Sprintf("printf '%%s\\n' %s >%s", sh.Quote(content), file))
}

// authorize makes a public key the only one that the login takes.
func (d *desk) authorize(file string) {
	d.Helper()
	d.root(d.T, fmt.Sprintf("install -D -m 644 %s/%s %s/.ssh/authorized_keys", d.self.home(), file, d.login.home()))
}

// configure adds a host to ~/.ssh/config.
func (d *desk) configure(alias string, server *daemon, settings ...string) {
	d.Helper()
	settings = append(settings, "HostName 127.0.0.1", fmt.Sprint("Port ", server.port), "User "+d.login.name)
	d.sh(fmt.Sprintf("echo %s >>.ssh/config", sh.Quote("Host "+alias+"\n"+strings.Join(settings, "\n"))))
}

func (s *daemon) knownAs() string { return fmt.Sprintf("[127.0.0.1]:%d", s.port) }

// trust records one of the host keys that every sshd has.
func (d *desk) trust(name, keyType string) {
	d.Helper()
	d.sh(fmt.Sprintf("echo %s $(cat /etc/ssh/ssh_host_%s_key.pub) >>.ssh/known_hosts", sh.Quote(name), keyType))
}

// host starts an sshd with these settings, and makes it a known alias.
func (d *desk) host(alias string, settings ...string) *daemon {
	d.Helper()
	server := d.sshd(d.T, settings...)
	d.configure(alias, server)
	d.trust(server.knownAs(), "ed25519")
	return server
}

// fillAgent starts an agent with the keys key1 to key8, and leaves only their public halves on disk.
func (d *desk) fillAgent() {
	d.Helper()
	d.sh(`ssh-agent -a agent >/dev/null
		for n in 1 2 3 4 5 6 7 8; do ssh-keygen -q -t ed25519 -N '' -f key$n; ssh-add -q key$n; rm key$n; done
		rm .ssh/id_ed25519*`)
}

func (d *desk) sudoers(lines ...string) {
	d.Helper()
	d.root(d.T, fmt.Sprintf("echo %s >/etc/sudoers.d/%s.new; mv /etc/sudoers.d/%[2]s.new /etc/sudoers.d/%[2]s",
		sh.Quote(strings.Join(lines, "\n")), d.login.name))
}

func (d *desk) migrate(args string) string { return "exec migrate --ssh " + d.client + " " + args }

const trySSH = "ssh -o BatchMode=yes target true"

// bothWork requires that ssh logs in, and that migrate does.
func (d *desk) bothWork() {
	d.Helper()
	d.sh(trySSH)
	d.shows(d.sh(d.migrate(plan)), "ran as "+d.login.name+".")
}

// attend runs migrate on a terminal, where it must succeed.
func (d *desk) attend(args string, answers ...typist.Answer) string {
	d.Helper()
	cmd := d.shell(d.migrate(args))
	screen, err := typist.Run(cmd, answers...)
	if err != nil || !cmd.ProcessState.Success() {
		d.Fatalf("%s: %v, %v:\n%s", args, cmd.ProcessState, err, screen)
	}
	if strings.Contains(screen, d.login.password) {
		d.Fatalf("the password was shown:\n%s", screen)
	}
	return screen
}

func (d *desk) givePassword(question string) typist.Answer {
	return typist.Answer{To: question, Keys: d.login.password + "\n"}
}
