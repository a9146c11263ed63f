//go:build e2e

package sshconn

import (
	"fmt"
	"strings"
	"testing"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest/typist"
)

// TestRealServers runs the program, with each of its clients, against OpenSSH's sshd and Dropbear.
func TestRealServers(t *testing.T) {
	m := startMachine(t)
	for name, test := range map[string]func(*desk){
		"everything with fish":        func(d *desk) { testEverythingAtOnce(d, "fish") },
		"everything with tcsh":        func(d *desk) { testEverythingAtOnce(d, "tcsh") },
		"Include and Match":           testIncludeAndMatch,
		"inventory wins":              testInventoryWins,
		"ProxyCommand":                testProxyCommand,
		"ProxyCommand that asks":      testProxyCommandThatAsks,
		"HostKeyAlias":                testHashedHostKeyAlias,
		"one known key":               testOneKnownKey,
		"host certificate":            testHostCertificate,
		"unknown host key":            testUnknownKey,
		"changed host key":            testChangedKey,
		"RevokedHostKeys":             testRevokedHostKeys,
		"passphrase":                  testPassphrase,
		"password":                    func(d *desk) { testLoginPassword(d, "PasswordAuthentication yes") },
		"keyboard-interactive":        func(d *desk) { testLoginPassword(d, "KbdInteractiveAuthentication yes") },
		"key and password":            testKeyAndPassword,
		"full agent":                  testFullAgent,
		"requiretty":                  testRequireTTY,
		"forbidden forwarding":        testForbiddenForwarding,
		"what only OpenSSH can":       testOnlyOpenSSH,
		"killed controller":           testKilledController,
		"Dropbear and BusyBox":        testDropbear,
		"Dropbear without forwarding": testDropbearWithoutForwarding,
	} {
		for _, client := range []string{"builtin", "openssh"} {
			t.Run(name+"/"+client, func(t *testing.T) {
				t.Parallel()
				test(newDesk(t, m, client))
			})
		}
	}
}

const rootPlaybook = `
step "file" "mine" {
  hosts   = group.app
  path    = "${host.name}.txt"
  content = "it's $HOME!\n"
}
step "command" "look" {
  via       = "target"
  done_when = "test -e seen"
  run       = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ >seen || :"
  rollback  = "keep"
}
check "tcp" "tunnel" {
  hosts   = group.app
  address = "%s"
}`

func testEverythingAtOnce(d *desk, shell string) {
	d.login = d.addUser(d.T, shell)
	d.sudoers(d.login.name + " ALL=(ALL) ALL")
	d.fillAgent()
	d.sh("ssh-keygen -q -t ed25519 -N '' -f ca; ssh-keygen -q -s ca -I test -n " + d.login.name +
		" key8.pub; mv key8-cert.pub signed.pub")
	strict := []string{"MaxSessions 1", "TrustedUserCAKeys " + d.self.home() + "/ca.pub"}
	d.write(".ssh/config", "Host target other\nProxyJump outer,inner\nHost *\nIdentityFile ~/key8.pub\n"+
		"CertificateFile ~/signed.pub\nIdentitiesOnly yes")
	outer, inner := d.host("outer", strict...), d.host("inner", strict...)
	d.host("target", strict...)
	d.host("other", strict...)
	d.write("p.hcl", fmt.Sprintf(rootPlaybook, listen(d.T, echo)))
	d.write("inventory.hcl",
		"ssh { sudo = true }\nhost \"target\" { groups = [\"app\"] }\nhost \"other\" { groups = [\"app\"] }")

	d.shows(d.sh("ssh target 'echo $SHELL'"), shell)
	d.fails("ssh target sudo -n true", "a password is required")
	d.fails(d.migrate(plan), "sudo needs a password", "no terminal")

	_ = outer.takeCalls()
	_ = inner.takeCalls()
	d.attend("apply p.hcl -i inventory.hcl --yes --verbose", d.givePassword("sudo password of "+d.login.name))
	if o, i := outer.takeCalls(), inner.takeCalls(); o != 1 || i != 1 {
		d.Errorf("the jump hosts had %d and %d connections, want one each", o, i)
	}
	home := d.login.home()
	d.shows(d.root(d.T, "cd "+home+"; stat -c %U target.txt; cat other.txt"), "root\nit's $HOME!\n")
	kept := d.root(d.T,
		fmt.Sprintf("cat %s/seen; find %s/.migrate /run/sshd.*/state -type f -exec cat {} + || :", home, d.self.home()))
	tail := d.login.password[len(d.login.password)-20:] // reads the same however it is quoted
	if !strings.Contains(kept, "migrate\x00--ssh") || !strings.Contains(kept, "step.mine") ||
		strings.Contains(kept, tail) {
		d.Error("the password is in a journal, a command line or an environment, or those were not read")
	}

	d.attend("rollback --yes", d.givePassword("sudo password"))
	d.root(d.T, "test ! -e "+home+"/target.txt")
}

func testIncludeAndMatch(d *desk) {
	server := d.sshd(d.T)
	d.trust(server.knownAs(), "ed25519")
	d.sh("mkdir .ssh/conf.d; mv .ssh/id_ed25519 '.ssh/key for 127.0.0.1'; mv .ssh/known_hosts '.ssh/work hosts'")
	d.write(".ssh/config", "Include conf.d/*\nHost *\nUser nobody\nRequestTTY force\nControlMaster auto\n"+
		"ControlPath ~/tmp/%C\nLogLevel QUIET")
	d.write(".ssh/conf.d/work", fmt.Sprintf(`Host tar*
		HostName 127.0.0.1
		UserKnownHostsFile ~/.ssh/none "~/.ssh/work hosts"
		Match exec "test -e on-vpn" host 127.0.0.1
		Port %d
		User %s
		IdentityFile "%%d/.ssh/key for %%h"`, server.port, d.login.name))
	d.sh("touch on-vpn")
	d.bothWork()

	d.sh("echo 'Prot 22' >>.ssh/conf.d/work")
	d.fails(trySSH, "Bad configuration option")
	d.fails(d.migrate(plan), "conf.d/work", "line 8", "Bad configuration option")
}

func testInventoryWins(d *desk) {
	jump, server := d.host("bastion"), d.sshd(d.T)
	d.configure("target", &daemon{port: int(closedPort(d.T).Port())}, "User nobody", "ProxyCommand false")
	d.trust(server.knownAs(), "ed25519")
	d.sh("cp .ssh/known_hosts '100% known'; sed -i '$d' .ssh/known_hosts; cp .ssh/id_ed25519 'my key'")
	d.fails(trySSH)
	d.write("inventory.hcl", fmt.Sprintf(`host "bastion" {}
		host "target" {
		  ssh {
		    port             = %d
		    user             = %q
		    jump             = "bastion"
		    identity_file    = "my key"
		    known_hosts_file = "100%% known"
		  }
		}`, server.port, d.login.name))
	d.shows(d.sh(d.migrate(plan)), "ran as "+d.login.name)
	if jump.takeCalls() == 0 {
		d.Error("the jump host was not used")
	}
}

func testProxyCommand(d *desk) {
	// Only the command leads to the server.
	server := d.sshd(d.T)
	nowhere := &daemon{port: int(closedPort(d.T).Port())}
	d.configure("target", nowhere, "ProxyCommand ./proxy %h %p %r %n")
	d.trust(nowhere.knownAs(), "ed25519")
	d.write("proxy", fmt.Sprintf("#!/bin/sh\necho \"$*\" >>calls; exec busybox nc 127.0.0.1 %d", server.port))
	d.sh("chmod +x proxy")
	d.bothWork()
	got := d.sh("cat calls")
	call := fmt.Sprintf("127.0.0.1 %d %s target\n", nowhere.port, d.login.name)
	if got != call+call {
		d.Errorf("the calls were %q, want %q twice", got, call)
	}

	d.write("proxy", "#!/bin/sh\necho the session has expired >&2; exit 1")
	d.fails(trySSH, "the session has expired")
	d.fails(d.migrate(plan), "ProxyCommand", "the session has expired")
}

func testProxyCommandThatAsks(d *desk) {
	d.write(".ssh/config", "Host target\nProxyCommand ssh -W %h:%p bastion")
	d.host("bastion", "PubkeyAuthentication no", "PasswordAuthentication yes")
	d.host("target")
	d.fails(trySSH, "Permission denied")
	d.fails(d.migrate(plan), "'s password:", "no terminal")
	d.shows(d.attend(plan, d.givePassword("password")), "ran as "+d.login.name)
}

func testHashedHostKeyAlias(d *desk) {
	d.configure("target", d.sshd(d.T), "HostKeyAlias Stable-Name")
	d.fails(trySSH, "Host key verification failed")
	d.fails(d.migrate(plan), "is unknown")
	d.trust("stable-name", "ed25519")
	d.sh("ssh-keygen -q -H -f .ssh/known_hosts; grep '^|1|' .ssh/known_hosts")
	d.bothWork()
}

func testOneKnownKey(d *desk) {
	server := d.sshd(d.T)
	d.configure("target", server, "UpdateHostKeys no")
	d.shows(d.sh(fmt.Sprintf("ssh-keyscan -t rsa,ecdsa,ed25519 -p %d 127.0.0.1", server.port)), "ssh-rsa", "ecdsa-sha2",
		"ssh-ed25519")
	for _, keyType := range []string{"ed25519", "rsa"} {
		d.write(".ssh/known_hosts", "a damaged line")
		d.trust(server.knownAs(), keyType)
		d.bothWork()
	}
}

func testHostCertificate(d *desk) {
	const sign = "ssh-keygen -q -s ca -h -I test -n %s host.pub"
	d.sh("ssh-keygen -q -t ed25519 -N '' -f ca; cp /etc/ssh/ssh_host_ecdsa_key.pub host.pub;" +
		fmt.Sprintf(sign, "127.0.0.1"))
	d.configure("target", d.sshd(d.T, "HostCertificate "+d.self.home()+"/host-cert.pub"))
	for _, pattern := range []string{"127.0.0.*", "[127.0.0.1]:*", "*"} {
		d.sh(fmt.Sprintf("echo @cert-authority %s $(cat ca.pub) >.ssh/known_hosts", sh.Quote(pattern)))
		d.bothWork()
	}

	d.sh(fmt.Sprintf(sign, "another.test"))
	d.fails(trySSH, "not a listed principal")
	d.fails(d.migrate(plan), "is unknown", "principal")
}

func testUnknownKey(d *desk) {
	server := d.sshd(d.T)
	d.configure("target", server, "HashKnownHosts yes")
	fingerprint := strings.Fields(d.sh("ssh-keygen -l -f /etc/ssh/ssh_host_ed25519_key.pub"))[1]
	d.fails(trySSH, "Host key verification failed")
	d.fails(d.migrate(plan), "is unknown", "ssh-keyscan")
	d.attend(plan, typist.Answer{To: fingerprint, Keys: "yes\n"})
	d.sh("grep '^|1|' .ssh/known_hosts")
	d.bothWork()

	d.sh("rm .ssh/known_hosts; echo StrictHostKeyChecking accept-new >>.ssh/config")
	d.sh(d.migrate(plan))
	d.sh("ssh-keygen -F " + sh.Quote(server.knownAs()))
}

func testChangedKey(d *desk) {
	server := d.sshd(d.T)
	d.configure("target", server)
	d.sh(fmt.Sprintf("echo %s $(cat .ssh/id_ed25519.pub) >.ssh/known_hosts", sh.Quote(server.knownAs())))
	d.fails(trySSH, "IDENTIFICATION HAS CHANGED")
	d.fails(d.migrate(plan), "has changed", "known_hosts:1", "ssh-keygen -R "+sh.Quote(server.knownAs()))

	d.sh("echo StrictHostKeyChecking no >>.ssh/config")
	d.shows(d.sh(trySSH), "IDENTIFICATION HAS CHANGED") // and ssh goes on
	d.fails(d.migrate(plan), "has changed")
}

func testRevokedHostKeys(d *desk) {
	d.write(".ssh/config", "RevokedHostKeys "+d.self.home()+"/revoked\nUpdateHostKeys no")
	d.host("target")
	for _, revoke := range []string{"cat %s >revoked", "rm revoked; ssh-keygen -q -k -f revoked %s"} {
		d.sh(fmt.Sprintf(revoke, ".ssh/id_ed25519.pub"))
		d.bothWork()
		d.sh(fmt.Sprintf(revoke, "/etc/ssh/ssh_host_ed25519_key.pub"))
		d.fails(trySSH, "revoked")
		d.fails(d.migrate(plan), "is revoked")
	}
}

func testPassphrase(d *desk) {
	d.write(".ssh/config", "Host target\nProxyJump bastion")
	d.host("bastion")
	d.host("target")
	d.sh("ssh-keygen -q -p -a 1 -N 'open sesame' -f .ssh/id_ed25519")
	d.fails("ssh -o BatchMode=yes bastion true", "Permission denied")
	d.fails(d.migrate(plan), "no terminal", "ssh-add")
	d.shows(d.attend(plan, typist.Answer{To: "id_ed25519", Keys: "wrong\n"},
		typist.Answer{To: "not accepted", Keys: "open sesame\n"}), "ran as "+d.login.name)
}

func testLoginPassword(d *desk, method string) {
	d.host("target", "PubkeyAuthentication no", method)
	d.sudoers(d.login.name + " ALL=(ALL) ALL")
	d.write("inventory.hcl", "ssh { sudo = true }\nhost \"target\" {}")
	d.fails(trySSH, "Permission denied")
	d.fails(d.migrate(plan), "no terminal", "password")
	// sudo takes the same one.
	d.shows(d.attend(plan, typist.Answer{To: d.login.name + "@127.0.0.1", Keys: "wrong\n"},
		d.givePassword("not accepted")), "ran as root")
}

func testKeyAndPassword(d *desk) {
	d.host("target", "PasswordAuthentication yes", "AuthenticationMethods publickey,password")
	d.fails(trySSH, "Permission denied (password)")
	d.shows(d.attend(plan, d.givePassword("password")), "ran as "+d.login.name)
}

func testFullAgent(d *desk) {
	d.host("target")
	d.fillAgent()
	d.authorize("key8.pub")
	d.fails(trySSH, "Too many authentication failures")
	d.fails(d.migrate(plan), "SSH agent holds", "identity_file", "IdentitiesOnly")

	d.write("named.hcl", "ssh { identity_file = \"key8.pub\" }\nhost \"target\" {}")
	d.sh(d.migrate("plan p.hcl -i named.hcl"))
	d.sh("printf 'IdentityFile ~/key8.pub\nIdentitiesOnly yes\n' >>.ssh/config")
	d.bothWork()
}

func testRequireTTY(d *desk) {
	d.host("target")
	d.write("inventory.hcl", "ssh { sudo = true }\nhost \"target\" {}")
	rules := []string{d.login.name + " ALL=(ALL) NOPASSWD: ALL", "Defaults:" + d.login.name + " requiretty"}
	advice := "Defaults:" + d.login.name + " !requiretty"
	d.sudoers(rules...)
	d.fails("ssh target sudo -n true", "must have a tty")
	d.fails(d.migrate(plan), advice)
	screen, err := typist.Run(d.shell(d.migrate(plan)))
	check(d, err)
	d.shows(screen, advice)

	d.sudoers(append(rules, advice)...)
	d.shows(d.sh(d.migrate(plan)), "ran as root")
}

// needTunnel makes the playbook dial from the target, and returns a script that has ssh do so.
func (d *desk) needTunnel() string {
	address := listen(d.T, echo)
	d.write("p.hcl", fmt.Sprintf("check \"tcp\" \"tunnel\" {\nvia = \"target\"\naddress = %q\n}", address))
	return fmt.Sprintf("ssh -W %s target", address)
}

func testForbiddenForwarding(d *desk) {
	d.host("target", "AllowTcpForwarding no")
	d.fails(d.needTunnel(), "administratively prohibited")
	d.fails(d.migrate(plan), "forbids TCP forwarding", "AllowTcpForwarding")

	d.sh("echo ProxyJump bastion >>.ssh/config")
	d.host("bastion", "AllowTcpForwarding no")
	d.fails(trySSH, "administratively prohibited")
	d.fails(d.migrate(plan), "jump host", "AllowTcpForwarding")
}

func testOnlyOpenSSH(d *desk) {
	d.host("target", "Ciphers aes256-cbc")
	d.sh("echo Ciphers +aes256-cbc >>.ssh/config")
	d.onlyOpenSSHWorks()

	d.sh("rm .ssh/config .ssh/known_hosts")
	server := d.sshd(d.T)
	d.trust(server.knownAs(), "ed25519")
	d.sh("mv .ssh/known_hosts directory")
	d.configure("target", server, "KnownHostsCommand /bin/cat "+d.self.home()+"/directory")
	d.onlyOpenSSHWorks()
}

func (d *desk) onlyOpenSSHWorks() {
	d.Helper()
	if d.client == "openssh" {
		d.bothWork()
		return
	}
	d.sh(trySSH)
	d.fails(d.migrate(plan), "--ssh openssh")
}

func testKilledController(d *desk) {
	d.write(".ssh/config", "Host target\nProxyCommand ssh -W %h:%p bastion")
	bastion := d.host("bastion")
	d.host("target")
	d.write("p.hcl", whoPlaybook+`
		data "command" "crash" {
		  via = "local"
		  run = "ls tmp >folders; kill -KILL $(cat pid)"
		}`)
	d.fails("echo $$ >pid;" + d.migrate(plan))
	d.shows(d.sh("cat folders"), "migrate-ssh-")
	if bastion.takeCalls() != 1 {
		d.Fatal("there was no connection to end")
	}
	bastion.open.Wait()
}
