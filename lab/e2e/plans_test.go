//go:build e2e

package e2e

import (
	"flag"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/kubeadm"
)

var recordPlans = flag.Bool("record-plans", false, "write the plans that the golden tests of the short form read")

// The golden tests in internal/report start from these plans.
func TestLongPlansAreShort(t *testing.T) {
	onSystemd := func(t *testing.T, members int) Operator {
		return Setup(t, Etcd37, etcd.Config{Members: members}).Operator
	}
	onKubeadm := func(t *testing.T, members int) Operator {
		o := Boot(t, members)
		endpoint := netip.AddrPortFrom(o.Hosts[0].Public, 6443)
		_, err := kubeadm.Start(t.Context(), o.Lab, kubeadm.Config{ControlPlane: o.Hosts, Endpoint: endpoint})
		must(t, err)
		_, err = etcd.Adopt(t.Context(), o.Lab, o.Hosts)
		must(t, err)
		return o
	}
	for _, c := range []struct {
		name           string
		start          func(*testing.T, int) Operator
		members, lines int
	}{
		{"systemd-3", onSystemd, 3, 120},
		{"systemd-5", onSystemd, 5, 125},
		{"kubeadm-3", onKubeadm, 3, 120},
		{"kubeadm-5", onKubeadm, 5, 125},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := c.start(t, c.members)
			o.Env = []string{"MIGRATE_FULL=0"}
			o.Migrate(Done, move("plan", "--out", "saved", "--var", "preflight_timeout=1m")...)
			if *recordPlans {
				text := o.Migrate(Done, "plan", "saved", "--format", "json").Text
				must(t, os.WriteFile("../../internal/report/testdata/"+c.name+".json", []byte(text), 0o644))
			}
			if text := o.Migrate(Done, "plan", "saved").Text; strings.Count(text, "\n") > c.lines {
				t.Errorf("the plan has %d lines:\n%s", strings.Count(text, "\n"), text)
			}
		})
	}
}
