//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// moveAndJoin moves a cluster, joins a host, and takes both back, under writes. whileJoined may be nil.
func (w *World) moveAndJoin(joiner *lab.Host, whileJoined func(), flags ...string) {
	w.t.Helper()
	original := w.State()
	w.Migrate(Done, agreed(move("apply", flags...)...)...)
	w.CheckMoved(original, private)
	w.Migrate(Done, move("apply", flags...)...).Says("No changes.")
	w.joinAndUndo(joiner, whileJoined, flags...)
	w.Migrate(Done, append([]string{"rollback", "--yes"}, flags...)...)
	w.CheckRestored(original)
	w.CheckWrites()
}

func (w *World) joinAndUndo(joiner *lab.Host, whileJoined func(), flags ...string) {
	w.t.Helper()
	before := w.State()
	flags = append([]string{"--state-dir", "join"}, flags...)
	w.Migrate(Done, agreed(join(flags...)...)...)
	w.checkMembers(append(before.Hosts, joiner.Name)...)
	if whileJoined != nil {
		whileJoined()
	}
	w.Migrate(Done, append([]string{"rollback", "--yes"}, flags...)...)
	w.CheckRestored(before)
}

func always(settings map[string]string) func(*lab.Host) map[string]string {
	return func(*lab.Host) map[string]string { return settings }
}

func noClientCertificates(*lab.Host) map[string]string {
	return map[string]string{"client-cert-auth": "", "trusted-ca-file": ""}
}

// turnOnAuthentication makes the users root and admin, who have the role root, and guest.
func (w *World) turnOnAuthentication(password string) {
	w.On(w.Hosts[0], "set -e; ask() { "+etcdctl+`--endpoints https://127.0.0.1:2379 "$@"; }; ask role add root
for user in root admin; do ask user add $user:`+password+`; ask user grant-role $user root; done
ask user add guest:`+password+`; ask auth enable`)
}

func TestLongPasswordAndEncryptedCAKey(t *testing.T) {
	const password, passphrase = "planted-password", "planted-passphrase"
	w, joiner := setupJoin(t, Etcd37, etcd.Config{
		Members:  2,
		Password: password,
		Settings: noClientCertificates,
	})
	n1 := w.Hosts[0]
	w.turnOnAuthentication(password)
	key, _ := pem.Decode([]byte(w.On(n1, "cat "+etcd.PKIDir+"/ca.key")))
	//nolint:staticcheck // as openssl genrsa -aes256 writes it
	key, err := x509.EncryptPEMBlock(rand.Reader, key.Type, key.Bytes, []byte(passphrase), x509.PEMCipherAES256)
	must(t, errors.Join(err, n1.WriteFile(t.Context(), etcd.PKIDir+"/ca.key", pem.EncodeToMemory(key), 0o600)))

	w.Migrate(Refused, move("plan")...).Says("authentication is on", "etcd_password")
	w.Migrate(Refused, move("plan", "--var", "etcd_password=wrong-one")...).Says("invalid user ID or password")
	w.Env = []string{"MIGRATE_VAR_etcd_password=" + password}
	w.Migrate(Refused, move("plan")...).Says(etcd.PKIDir + "/ca.key on n1 is encrypted")
	w.On(n1, "cd "+etcd.PKIDir+" && cp -p peer.crt /root/ && cp server.crt peer.crt")
	w.Migrate(HasChanges, "doctor", "-i", "inventory.hcl").
		Says("MIGRATE_VAR_ca_key_passphrase=PASSPHRASE migrate apply etcd-repair-certs")
	w.On(n1, "cp -p /root/peer.crt "+etcd.PKIDir)
	w.Env = append(w.Env, "MIGRATE_VAR_ca_key_passphrase="+passphrase)
	w.Migrate(Refused, move("plan", "--var", "etcd_user=guest")...).Says("permission denied")
	w.Migrate(Done, move("plan")...).Says("https://10.77.0.12:2380", "SANs")
	w.diagnose(Done)

	w.moveAndJoin(joiner, nil, "--var", "etcd_user=admin")
	w.Migrate(Done, repair("--yes", "--var", "renew_within=9000h")...).Says("valid until")
	stored := w.On(n1, "cat /var/lib/migrate/*/journal*")
	if !strings.Contains(stored, "admin") || strings.Contains(stored+w.printed.String(), "planted-") {
		t.Error("the journal should have the user, and neither it nor the output a password")
	}
}

func TestLongRecoverWithAPassword(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Members: 1, Password: "planted-password", Settings: noClientCertificates})
	w.turnOnAuthentication("planted-password")
	recovery := agreed("apply", "etcd-recover", "-i", "inventory.hcl", "--var", "even_with_quorum=true",
		"--var", "etcd_user=admin", "--var", "etcd_password=planted-password")
	before := w.Writer
	must(t, before.WaitForMore(t.Context(), 5))
	before.Stop()
	w.Migrate(Done, recovery...).Says("Restart every client that logs in")
	w.startWriter()
	w.CheckWrites()
	report, err := before.Finish(t.Context())
	must(t, err)
	same(t, "the lost writes", report.Lost, nil)
}

func TestLongAutomaticPeerTLS(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{
		Layouts: []etcd.Layout{etcd.Env, etcd.YAML, etcd.Flags},
		Settings: always(map[string]string{
			"peer-auto-tls": "true", "peer-cert-file": "", "peer-key-file": "",
			"peer-trusted-ca-file": "", "peer-client-cert-auth": "",
		}),
	})
	w.diagnose(Done)
	w.moveAndJoin(joiner, nil)
}

func TestLongOneMemberWithDefaultPeerURLs(t *testing.T) {
	for _, layout := range []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML} {
		t.Run(string(layout), func(t *testing.T) {
			unset := map[string]string{}
			for flag := range strings.FieldsSeq(`listen-peer-urls initial-advertise-peer-urls initial-cluster
				peer-cert-file peer-key-file peer-trusted-ca-file peer-client-cert-auth`) {
				unset[flag] = ""
			}
			config := etcd.Config{Members: 1, Layouts: []etcd.Layout{layout}, Settings: always(unset)}
			w, joiner := setupJoin(t, Etcd37, config)
			w.Migrate(Done, move("plan")...).Says("has no TLS and leaves loopback")
			w.Migrate(Done, append([]string{"plan"}, join()[1:]...)...).Says("on loopback alone", "has no TLS")
			w.joinAndUndo(joiner, nil)
			w.moveAndJoin(joiner, nil)
		})
	}
}

func TestLongTwoClientPortsAndMetrics(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{
		Layouts: []etcd.Layout{etcd.Args, etcd.Env, etcd.YAML},
		Settings: func(h *lab.Host) map[string]string {
			both := fmt.Sprintf("https://%s:2379,http://%[1]s:4001", h.Public)
			return map[string]string{
				"listen-client-urls":    both,
				"advertise-client-urls": both,
				"listen-metrics-urls":   fmt.Sprintf("http://%s:2381", h.Public),
			}
		},
	})
	w.moveAndJoin(joiner, func() {
		for _, h := range w.Hosts {
			w.On(h, fmt.Sprintf("etcdctl --endpoints http://%s:4001 get health && "+
				"busybox wget -q -O - http://%[1]s:2381/health", h.Private))
		}
	})
}

func TestLongWildcardCertificate(t *testing.T) {
	const names = "203.0.113.11 n1.etcd.test\n203.0.113.12 n2.etcd.test\n"
	w, joiner := setupJoin(t, Etcd37, etcd.Config{
		Members: 2,
		Settings: func(h *lab.Host) map[string]string {
			return map[string]string{
				"peer-cert-allowed-hostname":  "peer.etcd.test",
				"initial-advertise-peer-urls": "https://" + h.Name + ".etcd.test:2380",
				"initial-cluster":             "n1=https://n1.etcd.test:2380,n2=https://n2.etcd.test:2380",
			}
		},
		Prepare: func(ctx context.Context, c *etcd.Cluster, h *lab.Host) error {
			err := c.Replace(ctx, h, "peer", func(leaf *x509.Certificate) {
				leaf.IPAddresses, leaf.DNSNames = nil, []string{"*.etcd.test"}
			})
			return errors.Join(err, h.Feed(ctx, "chown etcd "+etcd.PKIDir+"/peer.* && cat >>/etc/hosts",
				strings.NewReader(names)))
		},
	})
	must(t, joiner.Feed(t.Context(), "cat >>/etc/hosts", strings.NewReader(names)))
	w.diagnose(Done)
	w.joinAndUndo(joiner, nil)
	w.moveAndJoin(joiner, nil)
}

func TestLongContainerOfAUnit(t *testing.T) {
	layouts := []etcd.Layout{etcd.DockerFlags, etcd.DockerEnv, etcd.DockerEnvFile}
	w, joiner := setupJoin(t, Etcd37, etcd.Config{Layouts: layouts})
	w.diagnose(Done)
	w.moveAndJoin(joiner, nil)

	w.On(w.Hosts[1], "sed -i 's/--rm/& -e ETCD_FORCE_NEW_CLUSTER=true/' "+etcd.UnitFile+" && systemctl daemon-reload")
	w.On(w.Hosts[2], "echo ETCD_FORCE_NEW_CLUSTER=1 >>/etc/etcd/docker.env")
	w.diagnose(HasChanges, "force-new-cluster n2", "force-new-cluster n3", "pending-change n2", "pending-change n3")
}

func TestLongCompose(t *testing.T) {
	layouts := []etcd.Layout{etcd.ComposeCommand, etcd.ComposeMap, etcd.ComposeList}
	w, joiner := setupJoin(t, Etcd37, etcd.Config{Layouts: layouts})
	w.diagnose(Done)
	w.moveAndJoin(joiner, func() {
		for _, h := range w.Hosts {
			Output{w.On(h, "docker-compose --file "+etcd.ComposeFile+" up --detach 2>&1"), t}.Says("Running")
		}
	})
	h, up := w.Hosts[1], "docker-compose --file "+etcd.ComposeFile+" up --detach"
	w.On(h, "sed -i 's/restart: always/restart: ${POLICY:-always}/' "+etcd.ComposeFile+" && POLICY=unless-stopped "+up)
	w.Await(h, "ss -Hltn | grep :2379")
	w.Migrate(Refused, move("plan")...).Says("does not by itself describe")
	w.On(h, up)
	w.Await(h, "ss -Hltn | grep :2379")
	w.On(w.Hosts[0], "echo '# later' >>"+etcd.ComposeFile)
	w.Migrate(Refused, move("plan")...).Says(etcd.ComposeFile + " has changed since")
}

func TestLongEtcd32(t *testing.T) {
	const stall, restart = "hands over leadership only as it stops", "restarts once more"
	for version, layout := range map[Version]etcd.Layout{Etcd32: etcd.OpenShift, Etcd3217: etcd.Env} {
		t.Run(string(version), func(t *testing.T) {
			w, _ := setupJoin(t, version, etcd.Config{Layouts: []etcd.Layout{layout}})
			original := w.State()
			plan := w.Migrate(Done, move("plan")...)
			plan.Says(stall)
			same(t, "whether it "+restart, strings.Contains(plan.Text, "serves a new"), version == Etcd3217)
			w.Migrate(Refused, agreed(join()...)...).Says("has no learners")

			w.Migrate(Done, agreed(move("apply")...)...)
			w.CheckMoved(original, private)
			same(t, "the restarts", len(w.Downtimes()), map[Version]int{Etcd32: 9, Etcd3217: 12}[version])
			w.CheckSurvivesRestarts()
			w.Migrate(Done, "rollback", "--yes")
			w.CheckRestored(original)
			w.CheckOneAtATime()
			w.CheckWrites()
		})
	}
}

// The model has two peer URLs, a revocation list, a key for tokens and a way of discovery, and the joiner little time.
func TestLongJoinOfAnUnusualModel(t *testing.T) {
	w, joiner := setupJoin(t, Etcd34, etcd.Config{
		Members: 1,
		Settings: func(h *lab.Host) map[string]string {
			first, second := etcd.URL(h.Public, etcd.PeerPort), etcd.URL(h.Public, 7001)
			return map[string]string{
				"listen-peer-urls":            first + "," + second,
				"initial-advertise-peer-urls": first + "," + second,
				"initial-cluster":             "n1=" + first + ",n1=" + second,
				"peer-crl-file":               etcd.PKIDir + "/revoked.crl",
				"auth-token":                  "jwt,sign-method=ES256,priv-key=" + etcd.PKIDir + "/token.key",
			}
		},
		Prepare: func(ctx context.Context, c *etcd.Cluster, h *lab.Host) error {
			_, err := h.Run(ctx, "cp -a "+etcd.PKIDir+"/peer.key "+etcd.PKIDir+"/token.key")
			return errors.Join(err, c.GiveRevocationList(ctx, h, etcd.PKIDir+"/revoked.crl"))
		},
	})
	w.On(w.Hosts[0], `sed -i 's/^ETCD_INITIAL_CLUSTER=.*/ETCD_DISCOVERY_SRV=etcd.test/' `+etcd.EnvironmentFile)
	w.CheckSurvivesRestarts()
	must(t, joiner.WriteFile(t.Context(), "/etc/systemd/system/etcd.service.d/hasty.conf",
		[]byte("[Service]\nTimeoutStartSec=1ms\n"), 0o644))
	w.On(joiner, "systemctl daemon-reload; ! systemctl start etcd && systemctl stop etcd; rm -r /var/lib/etcd; "+
		"echo 'Defaults umask=077' >/etc/sudoers.d/umask")
	w.joinAndUndo(joiner, func() { w.On(joiner, "test ! -e /run/systemd/system/etcd.service.d") })
	w.CheckWrites()
}

func TestLongRefusalsOfASetUp(t *testing.T) {
	w, _ := setupJoin(t, Etcd34, etcd.Config{Members: 1, Layouts: []etcd.Layout{etcd.Flags}})
	h := w.Hosts[0]
	w.Stage("a proxy, from a file that a pattern names", func(t *testing.T, w *World) {
		w.On(h, `mkdir /etc/etcd/env.d && sed -i 's|^User=.*|&\nEnvironmentFile=/etc/etcd/env.d/*.env|' `+etcd.UnitFile+
			"; printf 'HTTPS_PROXY=http://me:planted@proxy.invalid\\nNO_PROXY=203.0.113.0/24\\n' "+
			">/etc/etcd/env.d/a.env")
		w.CheckSurvivesRestarts()
		w.Migrate(Refused, move("plan")...).Says("would dial 10.77.0.11 through its HTTP proxy")
		w.On(h, "echo NO_PROXY=203.0.113.0/24,10.77.0.0/24 >/etc/etcd/env.d/b.env")
		w.CheckSurvivesRestarts()
		w.Migrate(Done, move("plan", "--out", "proxy.plan")...)
		if strings.Contains(w.Read("proxy.plan"), "planted") {
			t.Error("the plan has the proxy's password")
		}
	})
	w.Stage("a unit of a package", func(_ *testing.T, w *World) {
		w.On(h, "mv "+etcd.UnitFile+" "+etcd.DebianUnitFile+" && systemctl reenable --quiet etcd")
		w.CheckSurvivesRestarts()
		w.Migrate(Refused, move("plan")...).Says("belongs to a package")
		w.Migrate(Refused, join()...).Says("on n2", "belongs to a package", "On n1, copy it")
		w.On(h, "cp "+etcd.DebianUnitFile+" /etc/systemd/system")
		w.CheckSurvivesRestarts()
		w.Migrate(Done, move("plan")...)
	})
	w.Stage("sudo keeps a log", func(_ *testing.T, w *World) {
		for _, option := range []string{"log_input", "log_output"} {
			w.On(h, "echo 'Defaults "+option+", !compress_io' >/etc/sudoers.d/log")
			w.Migrate(Refused, move("plan")...).Says("sudo records", "--allow-sudo-log")
			w.On(h, "! grep -rq 'PRIVATE KEY' /var/log/sudo-io")
		}
		w.Migrate(Done, move("plan", "--allow-sudo-log")...)
		w.On(h, "grep -rq 'PRIVATE KEY' /var/log/sudo-io")
		w.On(h, "echo 'ops ALL=(ALL) NOPASSWD:NOLOG_INPUT:NOLOG_OUTPUT: ALL' >/etc/sudoers.d/ops")
		w.Migrate(Done, move("plan")...)
	})
}
