//go:build e2e

package sshconn

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
)

// dropbear makes the target a host that has no other programs than Dropbear and BusyBox, and returns its root folder.
func (d *desk) dropbear(flags string) string {
	d.Helper()
	root := d.login.home() + "/appliance"
	d.root(d.T, fmt.Sprintf(`mkdir %s; cd %[1]s
		mkdir -p bin dev proc etc root/.ssh
		cp /bin/busybox /usr/sbin/dropbear bin
		cp --parents $(ldd bin/* | grep -o '/[^ ]*\.so[^ ]*' | sort -u) .
		chroot . /bin/busybox --install -s /bin
		echo root:x:0:0::/root:/bin/sh >etc/passwd
		printf 'root:x:0:\nstaff:x:50:\n' >etc/group
		echo 127.0.0.1 localhost >etc/hosts
		cp %s/.ssh/id_ed25519.pub root/.ssh/authorized_keys
		dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key etc/key`, root, d.self.home()))
	server := d.serve(d.T, fmt.Sprintf("cd %s; mount -t proc proc proc; mount --bind /dev dev; exec chroot . "+
		"/bin/dropbear -i -r /etc/key %s", root, flags))
	d.configure("target", server, "User root")
	d.trust(server.knownAs(), "ed25519")
	return root
}

func testDropbear(d *desk) {
	root := d.dropbear("")
	d.shows(d.sh("ssh -v target readlink /bin/stat"), "version dropbear", "/bin/busybox")
	d.root(d.T, "cd "+root+`/root
		echo PORT=80 >app.env; chgrp 50 app.env; chmod 640 app.env; ln -s app.env link.env
		echo 'port: 80 # why' >app.yaml
		printf '[Service]\nExecStart=/bin/app --port 80\n' >app.service
		echo 'port 80' >app.conf
		echo old >old
		new='openssl req -x509 -newkey ed25519 -nodes -subj'
		$new /CN=ca -keyout ca.key -out ca.crt
		$new /CN=app -keyout app.key -out app.crt -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:false -addext subjectAltName=DNS:old.test`)
	const look = "ssh target 'stat -c \"%N %u:%g %a\" *; cat * /etc/hosts'"
	before := d.sh(look)

	web := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "hello")
	}))
	defer web.Close()
	playbook, err := os.ReadFile("testdata/generic.hcl")
	check(d, err)
	d.write("p.hcl", string(playbook))
	apply := fmt.Sprintf("apply p.hcl -i inventory.hcl --var open=%s --var closed=%s", web.Listener.Addr(),
		closedPort(d.T))

	d.shows(d.sh(d.migrate(apply+" --yes")), "new.test")
	d.shows(d.sh(look), "'link.env' -> 'app.env'", "app.env 0:50 640", "PORT=443", "port: 443 # why", "--port 443",
		"\nport 443\n", "new 0:50 600", "it's new", "192.0.2.7", "ran 0:0")
	d.sh("ssh target test ! -e old")
	d.sh(d.migrate(apply)) // work would need --yes
	d.sh(d.migrate("rollback --yes"))
	if after := d.sh(look); after != before {
		d.Errorf("the host had\n%s\nand after the rollback has\n%s", before, after)
	}
}

func testDropbearWithoutForwarding(d *desk) {
	d.dropbear("-j")
	d.fails(d.needTunnel(), "open failed")
	d.fails(d.migrate(plan), "forbids TCP forwarding", "Dropbear")
}
