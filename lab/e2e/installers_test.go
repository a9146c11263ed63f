//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// checkAPIUses fails the test unless the host's API server is connected to each member at the given address, and at no
// other.
func (w *World) checkAPIUses(h *lab.Host, want string) {
	w.t.Helper()
	w.Await(h, fmt.Sprintf(`test "$(ss -Htnp state established 'dport = 2379' | grep kube-apiserver | tr -s ' ' | cut `+
		`-d ' ' -f 4 | sort -u | xargs)" = %q`,
		fmt.Sprintf("%s.11:2379 %[1]s.12:2379 %[1]s.13:2379", want)))
}

func TestLongRKE(t *testing.T) {
	w := setup(t, Etcd37, etcd.Config{Layouts: []etcd.Layout{etcd.RKE}}, 1)
	n1 := w.Hosts[0]
	n2 := w.Hosts[1]
	controlPlane := w.Hosts[3]
	w.Migrate(Refused, move("plan")...).Says("cluster.rkestate")
	must(t, w.Cluster.StartAPIServer(t.Context(), controlPlane))
	w.diagnose(Done)

	const (
		containers = "docker ps --all --no-trunc --format '{{.Names}} {{.ID}} {{.State}}' | sort; " +
			"docker inspect --format '{{.HostConfig.RestartPolicy}}' $(docker ps -aq)"
		settings = "docker inspect --format '{{json .HostConfig}} {{.Config.Image}} {{.Config.Env}} " +
			"{{.Config.Labels}}' etcd"
		volume = `docker inspect --format '{{range .Mounts}}{{println .Source .Destination}}{{end}}' ` +
			`kube-apiserver | sort`
	)
	original := w.State()
	before := w.On(n1, containers)
	host := w.On(n1, settings)
	mounts := w.On(controlPlane, volume)

	w.Stage("move and rollback", func(t *testing.T, w *World) {
		killAtEach(w, move("apply"), "done module.advertise.step.settings n1",
			"intent module.advertise.step.restart n2", "done module.close.step.restart n3")
		w.Migrate(Done, "resume", "--yes").Says("internal_address", "`rke up`")
		w.CheckMoved(original, private)
		w.checkAPIUses(controlPlane, "10.77.0")
		same(t, "the container's settings", w.On(n1, settings), host)
		same(t, "the API server's mounts", w.On(controlPlane, volume), mounts)
		w.Migrate(Done, move("apply")...).Says("No changes.")

		// The old containers must not start with Docker.
		w.On(n1, "systemctl restart docker")
		must(t, w.Cluster.WaitHealthy(t.Context()))
		same(t, "what runs", w.On(n1, "docker ps --format '{{.Names}}'"), "etcd")
		w.On(n2, "docker container prune --force | grep Deleted")

		killAtEach(w, []string{"rollback"}, "done module.close.step.settings n2",
			"intent module.advertise.step.restart n1")
		w.Migrate(Done, "resume", "--yes")
		w.CheckRestored(original)
		w.checkAPIUses(controlPlane, "203.0.113")
		same(t, "the containers", w.On(n1, containers), before)
	})

	w.Stage("replace a member, with the key from cluster.rkestate", func(t *testing.T, w *World) {
		w.On(controlPlane, "rm "+etcd.RKEDir+"/kube-ca-key.pem")
		controlPlane.Groups = append(controlPlane.Groups, "joining")
		must(t, w.WriteInventory())
		apply := agreed(join("--var", "ca_key_file=cluster.rkestate")...)
		w.Migrate(Refused, apply...).Says("docker pull")
		must(t, w.Cluster.Equip(t.Context(), controlPlane))

		was := w.On(controlPlane, containers)
		w.Migrate(Done, apply...)
		w.Migrate(Done, "rollback", "--yes")
		w.CheckRestored(original)
		same(t, "the joiner's containers", w.On(controlPlane, containers), was)

		n1.Groups = append(n1.Groups, "leaving")
		must(t, w.WriteInventory())
		killAtEach(w, join("--var", "ca_key_file=cluster.rkestate"), "done step.start",
			"done module.repoint.step.servers", "done module.retire.step.stop")
		w.Migrate(Done, "resume", "--yes")
		w.Cluster.Hosts = w.Hosts[1:]
		w.checkMembers("etcd-n2", "etcd-n3", "etcd-n4")
		w.On(controlPlane, "docker inspect etcd | grep ETCDCTL_CERT="+etcd.RKECertificate(controlPlane.Private)+
			".pem && ! pgrep -af 'kube-apiserver.*203.0.113.1[1]'")
		w.On(n1, "test -s /var/lib/etcd/rke/member.before-*/snap/db && systemctl restart docker && ! pgrep -x etcd")
		w.Migrate(Done, apply...).Says("No changes.")
	})
	w.CheckKeysStayedOffTheController()
	w.CheckWrites()
}

func TestLongOpenShift(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{Layouts: []etcd.Layout{etcd.OpenShift}})
	master := w.Hosts[1]
	must(t, w.Cluster.StartAPIServer(t.Context(), master))

	w.Stage("the master's port is taken", func(t *testing.T, w *World) {
		must(t, master.WriteFile(t.Context(), "/run/systemd/system/web.service",
			[]byte("[Service]\nExecStart=busybox httpd -f -p 8443\n"), 0o644))
		w.On(master,
			"systemctl kill --signal KILL origin-master-api; systemctl stop origin-master-api; systemctl start web")
		w.Await(master, "ss -ltnp | grep ':8443.*busybox'")
		w.On(master, "! systemctl start origin-master-api")
		w.Await(master, "journalctl -u origin-master-api | grep 'address already in use'")
		// Release 3.6 gives every server certificate the fault that is only a distraction.
		w.cure(w.diagnose(HasChanges, "port-clash n2", "usage n1", "usage n2", "usage n3"))
		w.Await(master, "systemctl is-active origin-master-api")
	})

	original := w.State()
	w.Migrate(Done, agreed(move("apply")...)...).Says("etcd_ip")
	w.CheckMoved(original, private)
	w.checkAPIUses(master, "10.77.0")
	w.Migrate(Done, move("apply")...).Says("No changes.")
	w.Migrate(Done, "rollback", "--yes")
	w.CheckRestored(original)
	w.checkAPIUses(master, "203.0.113")
	w.CheckOneAtATime()
	w.CheckWrites()
}

// The two versions have kubespray's layout, so that this costs one cluster each.
func TestLongJoinAndMoveOnOtherVersions(t *testing.T) {
	for _, version := range []Version{Etcd35, Etcd36} {
		t.Run(string(version), func(t *testing.T) {
			w, joiner := setupJoin(t, version, etcd.Config{Layouts: []etcd.Layout{etcd.Kubespray}})
			Output{w.On(w.Hosts[0], "etcd --version"), t}.Says("Version: " + string(version))
			original := w.State()
			w.diagnose(Done)

			w.Migrate(Done, join("--yes")...).Says("kubespray's inventory")
			w.checkMembers("n1", "n2", "n3", "n4")
			w.On(joiner, "grep member-n4.pem /etc/etcd.env && test -s /etc/ssl/etcd/ssl/member-n4-key.pem && test ! "+
				"-e /etc/ssl/etcd/ssl/ca-key.pem")
			w.Migrate(Done, "rollback", "--yes")
			w.CheckUntouched(original)

			w.Migrate(Done, agreed(move("apply")...)...).Says("etcd_cert_alt_ips")
			w.CheckMoved(original, private)
			w.Migrate(Done, "rollback", "--yes")
			w.CheckRestored(original)
			w.CheckOneAtATime()
			w.CheckWrites()
		})
	}
}
