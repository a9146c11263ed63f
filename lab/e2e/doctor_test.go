//go:build e2e

package e2e

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

type finding struct {
	Kind, Host, Evidence, Cure string
	CureHost                   string `json:"cure_host"`
}

// diagnose requires exactly the findings that are given as "KIND HOST", each once or more.
func (o Operator) diagnose(exit int, want ...string) []finding {
	o.t.Helper()
	output := o.Migrate(exit, "doctor", "-i", "inventory.hcl", "--format", "json").Text
	var found struct{ Findings []finding }
	_, document, _ := strings.Cut(output, "{") // a slow look prints its progress first
	must(o.t, json.Unmarshal([]byte("{"+document), &found))
	var got []string
	for _, f := range found.Findings {
		got = append(got, f.Kind+" "+f.Host)
	}
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(got))), slices.Sorted(slices.Values(want))) {
		o.t.Fatalf("doctor should find %q:\n%s", want, output)
	}
	return found.Findings
}

// cure does as doctor says, and requires that it then finds nothing.
func (w *World) cure(findings []finding) {
	w.t.Helper()
	done := map[[2]string]bool{}
	for _, f := range findings {
		switch cure := [2]string{f.CureHost, f.Cure}; {
		case done[cure]:
		case f.CureHost == "":
			w.Migrate(Done, append(strings.Fields(f.Cure)[1:], "--yes")...)
		default:
			w.On(w.Hosts[slices.IndexFunc(w.Hosts, func(h *lab.Host) bool { return h.Name == f.CureHost })], f.Cure)
		}
		done[[2]string{f.CureHost, f.Cure}] = true
	}
	must(w.t, w.Cluster.WaitHealthy(w.t.Context()))
	w.diagnose(Done)
}

// logs restarts members without waiting for them, and waits for a phrase in the log of one from then on.
func (w *World) logs(h *lab.Host, phrase string, restart ...*lab.Host) {
	w.t.Helper()
	cursor := w.On(h, "journalctl --sync; journalctl -n 0 --show-cursor | sed -n 's/^-- cursor: //p'")
	for _, one := range restart {
		w.On(one, "systemctl reset-failed etcd; systemctl kill --signal=KILL etcd; systemctl restart --no-block etcd")
	}
	w.Await(h, fmt.Sprintf("journalctl -u etcd --after-cursor=%s | grep -qF %s", lab.Quote(cursor), lab.Quote(phrase)))
}

const etcdctl = "etcdctl --cacert " + etcd.PKIDir + "/ca.crt --cert " + etcd.PKIDir + "/peer.crt --key " + etcd.PKIDir +
	"/peer.key "

func TestDoctorAndCertificateRepair(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.YAML, etcd.Env, etcd.Flags}})
	n1 := w.Hosts[0]
	n2 := w.Hosts[1]
	n3 := w.Hosts[2]
	healthy := w.State()
	w.diagnose(Done)
	w.Migrate(Done, "apply", "etcd-repair-certs", "-i", "inventory.hcl").Says("No changes.")
	w.CheckUntouched(healthy)

	w.Stage("a source address that the certificate lacks", func(_ *testing.T, w *World) {
		w.On(n3, fmt.Sprintf("ip route add %s dev eth0 src %s", n1.Public, n3.Private))
		w.logs(n1, "not "+n3.Private.String(), n3)
		w.cure(w.diagnose(HasChanges, "source-address n3"))
	})

	w.Stage("every member has the first one's certificates", func(t *testing.T, w *World) {
		for _, h := range w.Hosts[1:] {
			for _, name := range []string{"peer.crt", "peer.key", "server.crt", "server.key"} {
				w.On(h,
					fmt.Sprintf("echo %s >%s/%s", lab.Quote(w.On(n1, "cat "+etcd.PKIDir+"/"+name)), etcd.PKIDir, name))
			}
		}
		w.logs(n1, "not "+n2.Public.String(), n1, n2, n3)
		w.cure(w.diagnose(HasChanges, "copied-certificate n2", "copied-certificate n3", "source-address n3"))
		if key := "cat " + etcd.PKIDir + "/peer.key"; w.On(n2, key) == w.On(n1, key) || w.On(n2, key) == w.On(n3, key) {
			t.Error("a key is still shared")
		}
		w.CheckKeysStayedOffTheController()
	})

	w.Stage("a server certificate without clientAuth", func(t *testing.T, w *World) {
		must(t, w.Cluster.Replace(t.Context(), n2, "server", func(c *x509.Certificate) {
			c.ExtKeyUsage = c.ExtKeyUsage[:1]
		}))
		must(t, w.Cluster.Restart(t.Context(), n2))
		if status, err := w.Cluster.Gateway(t.Context(), n2); status != http.StatusServiceUnavailable {
			t.Fatalf("the gateway answers %d: %v", status, err)
		}
		w.cure(w.diagnose(Done, "usage n2"))
		must(t, lab.Wait(t.Context(), "the gateway", func(ctx context.Context) error {
			if status, err := w.Cluster.Gateway(ctx, n2); status != http.StatusOK {
				return fmt.Errorf("status %d: %w", status, err)
			}
			return nil
		}))
	})

	w.Stage("a name that leads to where etcd does not listen", func(t *testing.T, w *World) {
		must(t, w.Cluster.Replace(t.Context(), n2, "server", func(c *x509.Certificate) {
			c.DNSNames = []string{"n2.test"}
		}))
		must(t, n1.WriteFile(t.Context(), "/etc/origin/master/master-config.yaml",
			[]byte("etcdClientInfo:\n  urls:\n  - https://n2.test:2379\n"), 0o644))
		const read = etcdctl + "--endpoints https://n2.test:2379 get a"
		w.On(n1, "echo '"+n2.Private6.String()+" n2.test' >>/etc/hosts; "+read+
			" --command-timeout 1s 2>&1 | grep 'deadline exceeded'")
		w.cure(w.diagnose(HasChanges, "dead-name n1"))
		w.On(n1, read)
	})

	w.Stage("a port that another program holds", func(t *testing.T, w *World) {
		must(t, w.Cluster.Stop(t.Context(), n3))
		must(t, n3.WriteFile(t.Context(), "/etc/systemd/system/web.service",
			[]byte("[Service]\nExecStart=busybox httpd -f -p 2380\n"), 0o644))
		w.On(n3, "systemctl start web")
		w.Await(n3, "ss -ltn | grep :2380")
		w.logs(n3, "address already in use", n3)
		w.Await(n3, "systemctl is-failed etcd")
		w.cure(w.diagnose(HasChanges, "port-clash n3"))
	})

	w.Stage("a registered URL that nobody listens on", func(_ *testing.T, w *World) {
		w.On(n1, fmt.Sprintf("%s member update %x --peer-urls %s", etcdctl+"--endpoints https://127.0.0.1:2379",
			healthy.Members[2].ID, etcd.URL(n3.Private, etcd.PeerPort)))
		w.logs(n1, n3.Private.String()+":2380: connect: connection refused", n1)
		w.cure(w.diagnose(HasChanges, "dead-url n3"))
	})

	w.Stage("a certificate that the process does not see", func(t *testing.T, w *World) {
		must(t, n2.WriteFile(t.Context(), "/etc/systemd/system/etcd.service.d/mount.conf",
			[]byte("[Service]\nTemporaryFileSystem=/etc/etcd\nBindReadOnlyPaths="+etcd.PKIDir+"\n"), 0o644))
		must(t, w.Cluster.Restart(t.Context(), n2))
		w.On(n2, "cd /etc/etcd && mv pki old && cp -a old pki")
		must(t, w.Cluster.Replace(t.Context(), n2, "server", func(c *x509.Certificate) {
			c.DNSNames = []string{"n2.test"}
		}))
		w.cure(w.diagnose(HasChanges, "stale-certificate n2"))
	})

	w.Stage("an expired certificate and a wrong key, with etcd stopped", func(t *testing.T, w *World) {
		must(t, w.Cluster.Replace(t.Context(), n3, "peer", func(c *x509.Certificate) {
			c.NotBefore = time.Now().AddDate(-1, 0, 0)
			c.NotAfter = time.Now().Add(-time.Hour)
			c.IPAddresses = append(c.IPAddresses, n3.Private.AsSlice())
		}))
		w.On(n3, "cd "+etcd.PKIDir+" && cat peer.key >server.key")
		w.logs(n1, "certificate has expired", n3)
		w.On(n3, "systemctl stop etcd")
		w.cure(w.diagnose(HasChanges, "expiry n3", "key-mismatch n3", "stopped n3"))
	})

	w.Stage("a clock that is off", func(t *testing.T, w *World) {
		// The hosts share one clock, so this stands in for another.
		must(t, n2.WriteFile(t.Context(), "/usr/local/bin/date",
			[]byte("#!/bin/sh\nexec /usr/bin/date -d '1 minute' \"$@\"\n"), 0o755))
		w.diagnose(HasChanges, "clock-skew n2")
	})
	w.CheckWrites()
}
