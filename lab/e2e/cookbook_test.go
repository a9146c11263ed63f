//go:build e2e

package e2e

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
)

const (
	cookbookApp = `#!/bin/sh
exec busybox httpd -f -p 8080 -h /var/lib/app
`
	installCookbookApp = `set -e
mkdir -p /srv/app/releases/1 /var/lib/app && ln -s releases/1 /srv/app/current
cat >/srv/app/releases/1/app && chmod 755 /srv/app/releases/1/app
echo one >/var/lib/app/index.html && chown -R ops:ops /var/lib/app && setfacl -m u:daemon:r /var/lib/app/index.html
printf '[Service]\nExecStart=/srv/app/current/app\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/app.service
systemctl start app`
	installProxy = `printf 'frontend in\n    bind :8000\n    default_backend app\nbackend app\n' >>/etc/haproxy/haproxy.cfg
systemctl start haproxy`
	cookbookFiles = `find /srv /mnt /var/lib/app* /etc/fstab /etc/haproxy /etc/systemd/system -printf '%p %y %m %u:%g %l\n' | sort
cat /etc/fstab /etc/haproxy/haproxy.cfg; getfacl -p /var/lib/app/index.html`
)

// recipe saves the playbook under a heading of the cookbook, and returns the command that applies it.
func (o Operator) recipe(heading string, more ...string) []string {
	o.t.Helper()
	page, err := os.ReadFile("../../docs/cookbook.md")
	must(o.t, err)
	found := regexp.MustCompile("(?s)## " + heading + "\n.*?```hcl\n(.*?)```").FindSubmatch(page)
	if found == nil {
		o.t.Fatal("the cookbook lacks " + heading)
	}
	o.Write("recipe.hcl", string(found[1]))
	return append([]string{"apply", "recipe.hcl", "-i", "inventory.hcl"}, more...)
}

// roundTrip applies a playbook, requires an empty plan and what the script applied says, and rolls back. Then the
// script state must print what it did at first.
func (o Operator) roundTrip(apply []string, h *lab.Host, state, applied string) {
	o.t.Helper()
	before := o.On(h, state)
	o.Migrate(Done, agreed(apply...)...)
	o.Migrate(Done, apply...).Says("No changes.")
	o.On(h, applied)
	o.Migrate(Done, "rollback", "--yes")
	same(o.t, "the state of "+h.Name, o.On(h, state), before)
}

// bootWhenDown stands for a machine's firmware, once. The result comes when the host is up again.
func bootWhenDown(ctx context.Context, h *lab.Host) <-chan error {
	result := make(chan error, 1)
	off := h.Machine.Off()
	go func() {
		select {
		case <-off:
		case <-ctx.Done():
			return
		}
		if err := h.Machine.Halt(); err != nil {
			result <- err
			return
		}
		result <- h.Machine.Boot(ctx)
	}()
	return result
}

func TestCookbook(t *testing.T) {
	o := Boot(t, 2)
	n1, n2 := o.Hosts[0], o.Hosts[1]
	n1.Groups = append(n1.Groups, "proxies")
	must(t, o.WriteInventory())
	for _, h := range o.Hosts {
		must(t, h.Feed(t.Context(), installCookbookApp, strings.NewReader(cookbookApp)))
	}
	o.On(n1, installProxy)

	must(t, os.Mkdir(o.Dir+"/dist", 0o755))
	o.Write("dist/app-2", cookbookApp+"# 2\n")
	o.roundTrip(o.recipe("A release by symlink", "--var", "release=2"), n2, cookbookFiles,
		"grep '# 2' /srv/app/current/app && systemctl is-enabled app")

	move := o.recipe("A data directory", "--var", `disk={ source = "disk", type = "tmpfs" }`)
	o.roundTrip(move, n2, cookbookFiles, "grep '^disk /mnt/data tmpfs noatime 0 0$' /etc/fstab && "+
		"getfacl /mnt/data/app/index.html | grep daemon && busybox wget -qO- 127.0.0.1:8080 | grep one")
	o.Migrate(Done, agreed(move...)...)
	o.On(n2, "echo two >/var/lib/app/index.html")
	o.Migrate(Done, "rollback", "--yes")
	o.On(n2, "test ! -e /mnt/data && busybox wget -qO- 127.0.0.1:8080 | grep two")

	o.roundTrip(o.recipe("A proxy's back ends"), n1, cookbookFiles, "grep -A2 '^backend app' /etc/haproxy/haproxy.cfg")

	o.On(n2, "systemctl enable app && touch /run/reboot-required")
	booted := bootWhenDown(t.Context(), n2)
	reboot := o.recipe("A rolling reboot")
	o.Migrate(Done, agreed(reboot...)...).Says("step.now on n2")
	must(t, <-booted)
	o.On(n2, "test ! -e /run/reboot-required")
	o.Migrate(Done, reboot...).Says("No changes.")
}
