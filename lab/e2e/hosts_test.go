//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// steps saves a playbook whose steps all run on every host, and returns the command that applies it.
func (o Operator) steps(playbook string) []string {
	o.t.Helper()
	o.Write("steps.hcl", "rolling \"all\" {\nhosts = group.all\n"+playbook+"\n}\n")
	return []string{"apply", "steps.hcl", "-i", "inventory.hcl"}
}

const ownedKinds = `
step "directory" "home" {
  path  = "/srv/app/data"
  owner = "ops:daemon"
  mode  = "2750"
}
step "link" "short" {
  path   = "/srv/data"
  target = "app/data"
  owner  = "ops"
}
step "file" "large" {
  path   = "/srv/large"
  source = "large"
  owner  = "ops"
}
step "command" "as_user" {
  user      = "ops"
  dir       = "/srv/data"
  env       = { WHO = "it's" }
  stdin     = "mine"
  done_when = "test -O note"
  run       = "echo $WHO $(cat) $HOME >note"
  undo      = "rm -f note"
}
step "mount" "bound" {
  path    = "/mnt/my data"
  source  = "/srv/app/data"
  options = ["bind", "ro"]
}
step "ini" "cnf" {
  path = "/etc/mysql/my.cnf"
  set  = { "mysqld.bind-address" = "10.77.0.11" }
}
step "toml" "config" {
  path = "/etc/containerd/config.toml"
  set  = { "debug.level" = "warn" }
}
step "certificate_authority" "ca" {
  path        = "/srv/pki/ca.crt"
  key         = "/srv/pki/ca.key"
  common_name = "lab"
}
step "certificate" "app" {
  path        = "/srv/pki/app.crt"
  key         = "/srv/pki/app.key"
  ca_cert     = "/srv/pki/ca.crt"
  ca_key      = "/srv/pki/ca.key"
  common_name = "app"
  owner       = "ops"
}
step "ca_bundle" "trust" {
  path   = "/srv/trusted.crt"
  add    = ["/srv/pki/ca.crt"]
  create = true
}
step "service" "off" {
  unit    = "ssh"
  enabled = false
}
step "service" "on" {
  unit    = "haproxy"
  enabled = true
  state   = "running"
}`

const ownedState = `find /srv /mnt /etc/fstab /etc/mysql /etc/containerd /etc/systemd/system -printf '%p %y %m %u:%g %l\n' | sort
sha256sum /srv/large /etc/fstab /etc/mysql/my.cnf /etc/containerd/*; getfacl -p /srv/large; systemctl is-active haproxy; true`

func TestKindsOnARealHost(t *testing.T) {
	o := Boot(t, 1)
	h := o.Hosts[0]
	o.Write("large", strings.Repeat("large\x00", 1<<20))
	o.On(h, `echo old >/srv/large && setfacl -m u:daemon:r /srv/large && mkdir /etc/mysql &&
printf '[mysqld]\r\nbind_address\t= 0.0.0.0' >/etc/mysql/my.cnf`)
	o.roundTrip(o.steps(ownedKinds), h, ownedState, `set -e
grep -x "it's mine /home/ops" "/mnt/my data/note"; touch "/mnt/my data/new" && exit 1
test "$(stat -c %U /srv/data /srv/data/note /srv/large /srv/pki/app.key | uniq)" = ops; getfacl /srv/large | grep daemon
test "$(stat -c '%a %G' /srv/app/data)" = '2750 daemon'; grep 'my.040data' /etc/fstab
test "$(systemctl is-enabled ssh haproxy | xargs)" = 'disabled enabled'; systemctl is-active ssh haproxy`)

	// An unmount is undone from the entry that it has removed.
	o.On(h, "echo '/srv /mnt none bind 0 0' >>/etc/fstab && mount /mnt")
	o.roundTrip(o.steps(`step "mount" "off" {
  path   = "/mnt"
  absent = true
}`), h, ownedState, "test ! -e /mnt/large && ! grep /mnt /etc/fstab")

	const process = "systemctl show --property=InvocationID haproxy"
	o.On(h, "systemctl start haproxy")
	restart := func(since string) []string {
		return o.steps("step \"service\" \"now\" {\nunit = \"haproxy\"\nrestart = true\n" + since + "\n}")
	}
	before := o.On(h, process)
	o.Migrate(Done, restart(`since = "2020-01-01T00:00:00Z"`)...).Says("No changes.")
	o.KillAt("intent step.now", restart("")...)
	o.Migrate(Done, "resume", "--yes")
	restarted := o.On(h, process)
	o.Migrate(Done, "rollback", "--yes")
	if restarted == before || o.On(h, process) != restarted {
		t.Error("haproxy should be restarted by the run, and not by its rollback")
	}
}

func TestLongReboots(t *testing.T) {
	o := Boot(t, 1)
	h := o.Hosts[0]
	const boot = "cat /proc/sys/kernel/random/boot_id"
	rebooting := func(command ...string) {
		t.Helper()
		before, booted := o.On(h, boot), bootWhenDown(t.Context(), h)
		o.Migrate(Done, command...)
		must(t, <-booted)
		if o.On(h, boot) == before {
			t.Fatal("the host has not rebooted")
		}
	}
	afterEdit := o.steps(`step "file" "setting" {
  path    = "/etc/setting"
  content = "new"
}
step "reboot" "now" {
  restart_on = [step.setting]
}`)
	o.KillAt("done step.setting", afterEdit...)
	rebooting("resume", "--yes")
	o.Migrate(Done, afterEdit...).Says("No changes.")
	rebooting("rollback", "--yes")

	o.Migrate(RolledBack, agreed(o.steps("step \"reboot\" \"now\" {\nrun = \"true\"\ntimeout = \"2s\"\n}")...)...).
		Says("the host has not gone down yet")
	since := fmt.Sprintf("step \"reboot\" \"now\" {\nsince = %q\n}", time.Now().Format(time.RFC3339))
	rebooting(agreed(o.steps(since)...)...)
	o.Migrate(Done, o.steps(since)...).Says("No changes.")
}

// Both managers get the same packages: app 1 and 2, which need lib, and other, which needs app.
const (
	aptSource = `set -e; mkdir -p /srv/repo && cd /srv/repo
deb() {
	mkdir -p d/DEBIAN d/opt/$1 && echo $2 >d/opt/$1/version
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: lab\nDepends: %s\n' $1 $2-1 $3 >d/DEBIAN/control
	printf '#!/bin/sh\n[ ! -e /run/cut ] || { rm /run/cut; pkill -KILL -x apt-get; pkill -KILL -x dpkg; }\n' >d/DEBIAN/postinst
	chmod 755 d/DEBIAN/postinst && dpkg-deb -b d $1$2.deb
	{ cat d/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $1$2.deb $(wc -c <$1$2.deb) "$(sha256sum <$1$2.deb)"; } >>Packages
	rm -r d
}
deb lab-lib 1 dpkg; deb lab-app 1 lab-lib; deb lab-app 2 lab-lib; deb lab-other 1 lab-app
rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*proxy*; echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list`
	dnfSource = `set -e; mkdir -p /srv/repo /etc/yum.repos.d /etc/dnf/vars && cd /srv/repo
pack() {
	printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: lab\nLicense: none\nBuildArch: noarch\n%s\n%%description\n' $1 $2 "$3" >spec
	printf '%%install\nmkdir -p %%{buildroot}/opt/%s; echo %s >%%{buildroot}/opt/%s/version\n%%files\n/opt/%s\n' $1 $2 $1 $1 >>spec
	rpmbuild --quiet -bb --define '_rpmdir /srv/repo' --define '__spec_install_post %{nil}' spec
}
pack lab-lib 1; pack lab-app 1 'Requires: lab-lib'; pack lab-app 2 'Requires: lab-lib'; pack lab-other 1 'Requires: lab-app'
createrepo_c . && echo 1 >/etc/dnf/vars/releasever
printf '[lab]\nbaseurl=file:///srv/repo\ngpgcheck=0\n' >/etc/yum.repos.d/lab.repo`
)

func TestLongPackages(t *testing.T) {
	o := Boot(t, 1, morePackages...)
	h := o.Hosts[0]
	const state = "grep -r . /opt | sort; apt-mark showauto | grep lab-; true"
	for _, m := range [][2]string{{"apt", aptSource}, {"dnf", dnfSource}} {
		o.On(h, m[1])
		step := func(arguments string) []string {
			return o.steps(fmt.Sprintf("step \"package\" \"p\" {\nmanager = %q\n%s\n}", m[0], arguments))
		}
		o.roundTrip(step("names = [\"lab-app\"]\nrefresh = true"), h, state, "grep 2 /opt/lab-app/version")
		o.Migrate(Refused, step(`names = ["lab-nothing"]`)...).Says("the package manager refuses")

		o.Migrate(Done, agreed(step(`names = ["lab-app=1-1", "lab-other"]`)...)...).Says("lab-lib: 1-1")
		o.roundTrip(step(`names = ["lab-app=2-1"]`), h, state, "grep 2 /opt/lab-app/version")
		remove := step("names = [\"lab-lib\"]\nstate = \"absent\"")
		o.roundTrip(remove, h, state, "test ! -e /opt/lab-other/version")
		o.Migrate(Done, agreed(remove...)...)
	}

	// dpkg is killed in its work, and either verb gets out of that.
	install := append(agreed(o.steps(`step "package" "p" { names = ["lab-app=1-1"] }`)...), "--on-failure", "stop")
	for _, verb := range []string{"rollback", "resume"} {
		o.On(h, "touch /run/cut")
		o.Migrate(PartWay, install...)
		o.Migrate(Done, verb, "--yes")
		same(t, "what dpkg has left half done", o.On(h, "dpkg --audit"), "")
	}
	o.On(h, "sed -i /Version:.1/s/1/0/ /srv/repo/Packages && apt-get update")
	o.Migrate(Paused, append(o.steps(`step "package" "p" { names = ["lab-app=2-1"] }`), "--yes")...).
		Says("no source has lab-app 1-1 any more")
}

func TestLongSourceOfAGigabyte(t *testing.T) {
	o := Boot(t, 1)
	o.Write("large", "")
	must(t, os.Truncate(o.Dir+"/large", 1<<30))
	o.Env = []string{"GODEBUG=gctrace=1"}
	send := o.steps("step \"file\" \"f\" {\npath = \"/srv/large\"\nsource = \"large\"\n}")
	output := o.Migrate(Done, agreed(send...)...)
	o.On(o.Hosts[0], "test $(stat -c %s /srv/large) = 1073741824")
	heaps := regexp.MustCompile(`(\d+)->\d+ MB, `).FindAllStringSubmatch(output.Text, -1)
	largest := 0
	for _, heap := range heaps {
		size, _ := strconv.Atoi(heap[1]) // they are digits
		largest = max(largest, size)
	}
	t.Logf("the heap reached %d MB", largest)
	if largest == 0 || largest > 256 {
		t.Error("that should be well below the size of the file")
	}
}
