//go:build e2e

package e2e

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/kubeadm"
	"github.com/migrate/migrate/lab/rke2"
)

const installWeb = `set -e
mkdir -p /opt/web
cp /bin/busybox /opt/web/busybox
echo 'A:*' >/etc/web.conf
cat >/lib/systemd/system/web.service <<'END'
[Unit]
Description=A web server
After=network.target

[Service]
Environment=MODE=slow
ExecStartPre=/usr/bin/test ${MODE} != broken
ExecStart=/opt/web/busybox httpd -f -p 127.0.0.1:8080 -c /etc/web.conf
ExecReload=/bin/true
Restart=no
RestartSec=5
LimitNOFILE=4096
NoNewPrivileges=true
PrivateTmp=yes

[Install]
WantedBy=multi-user.target
END
printf '[Unit]\nRequires=web.service\nAfter=web.service\n[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/patroni.service
systemctl daemon-reload
systemctl start patroni`

const webPlaybook = `
variable "mode" {
  default = "fast"
}
step "file" "mode" {
  via     = "n1"
  path    = "/etc/systemd/system/web.service.d/mode.conf"
  content = "[Service]\nEnvironment=MODE=${var.mode}\n"
}
step "service" "restart" {
  via        = "n1"
  unit       = "web"
  restart_on = [step.mode]
}
`

// approvals returns the flags that a refusal offers.
func approvals(refusal Output) (flags []string) {
	for _, name := range regexp.MustCompile(`n\d:\S+@[0-9a-f]{8}`).FindAllString(refusal.Text, -1) {
		flags = append(flags, "--approve", name)
	}
	return flags
}

func TestRestartsUnderRealSystemd(t *testing.T) {
	o := Boot(t, 1)
	n1 := o.Hosts[0]
	o.On(n1, installWeb)
	o.Write("web.hcl", webPlaybook)
	plan := []string{"plan", "web.hcl", "-i", "inventory.hcl"}
	apply := []string{"apply", "web.hcl", "-i", "inventory.hcl", "--yes"}
	const (
		mode    = `tr '\0' '\n' </proc/$(systemctl show -p MainPID --value web)/environ | grep MODE`
		restart = "systemctl daemon-reload && systemctl restart web && until busybox nc 127.0.0.1 8080 " +
			"</dev/null; do :; done"
		unit = "/lib/systemd/system/web.service"
	)

	// A first drop-in takes effect, and the unit that restarts with it is listed.
	o.Migrate(Done, apply...).Says("and with it patroni.service", "2 disruptions")
	same(t, "the mode", o.On(n1, mode), "MODE=fast")
	o.Migrate(Done, "rollback", "--yes")
	same(t, "the mode", o.On(n1, mode), "MODE=slow")

	// A start that fails takes the other unit down, and the rollback brings both back.
	o.Migrate(RolledBack, append(apply, "--var", "mode=broken")...)
	o.Await(n1, "systemctl is-active web && systemctl is-active patroni")

	// A package that is installed again changes nothing, and a reload has read the config.
	o.On(n1, `for file in /opt/web/busybox `+unit+
		`; do cp -p $file $file.new && mv $file.new $file; done; systemctl daemon-reload`)
	o.On(n1, "echo '# more' >>/etc/web.conf")
	o.Migrate(Refused, plan...).Says("/etc/web.conf has changed")
	o.On(n1, "systemctl reload web")
	o.Migrate(Done, plan...)

	// A unit file that is touched is held against what systemd has loaded.
	o.On(n1, restart+" && cp "+unit+" /root/unit")
	o.Migrate(Done, plan...)
	o.On(n1, "echo '# A note.' >>"+unit)
	o.Migrate(Done, plan...)
	for _, edit := range []string{
		"s/4096/8192/", "/NoNewPrivileges/d", "/LimitNOFILE/d", "s/^Restart=no/&\\nNice=5/", "s/!= broken/!= other/",
	} {
		o.On(n1, "sed '"+edit+"' /root/unit >"+unit)
		o.Migrate(Refused, plan...).Says(unit + " has changed")
	}
	o.On(n1, "cat /root/unit >"+unit+" && "+restart)

	// systemd says nothing of a unit file that overrides the loaded one.
	o.On(n1, "cp "+unit+" /etc/systemd/system/")
	o.Migrate(Refused, plan...).Says("yet to load /etc/systemd/system/web.service")
	o.On(n1, "rm /etc/systemd/system/web.service")

	// A drop-in that is gone has left no file to look at.
	o.On(n1, `mkdir /etc/systemd/system/web.service.d && printf '[Service]\nEnvironment=OLD=1\n' `+
		`>/etc/systemd/system/web.service.d/old.conf && `+restart)
	o.Migrate(Done, plan...)
	o.On(n1, "rm -r /etc/systemd/system/web.service.d && systemctl daemon-reload")
	o.Migrate(Refused, plan...).Says("no more OLD")
	o.On(n1, restart)
	o.Migrate(Done, plan...)

	// An edit right after the start may bear a time that /proc cannot tell from the start's.
	o.On(n1, `printf '[Service]\nEnvironmentFile=/etc/default/web\n' >>`+unit+" && systemctl daemon-reload")
	for range 5 {
		o.On(n1, ": >/etc/default/web && systemctl restart web && echo SOON=1 >/etc/default/web")
		o.Migrate(Refused, plan...).Says("/etc/default/web has changed since web.service started (SOON)")
	}
	o.On(n1, "echo JUST_BEFORE=1 >/etc/default/web && "+restart)
	o.Migrate(Done, plan...)

	o.On(n1, "cp /bin/busybox /opt/web/new && echo >>/opt/web/new && mv /opt/web/new /opt/web/busybox")
	refusal := o.Migrate(Refused, append(apply, "--approve", "all")...)
	refusal.Says("the binary /opt/web/busybox")
	o.Migrate(Done, append(apply, approvals(refusal)...)...)
}

func TestRancherRestartsAndDoctor(t *testing.T) {
	o, ctx := Boot(t, 2), t.Context()
	server, agent := o.Hosts[0], o.Hosts[1]
	cluster, err := rke2.Start(ctx, o.Lab, rke2.RKE2, rke2.Node{Host: server})
	must(t, err)
	must(t, cluster.Join(ctx, agent, server.Private.String()))
	agent.Groups = []string{"agents"}
	must(t, o.WriteInventory())
	addName := []string{"plan", "add-tls-san", "-i", "inventory.hcl", "--var", `names=["api.test"]`}
	o.Migrate(Done, "doctor", "-i", "inventory.hcl").
		Says("Nothing is wrong", "n2: whether the server that it joins through resolves")
	o.Migrate(Done, addName...)

	const dropIn = "/etc/rancher/rke2/config.yaml.d/reset.yaml"
	must(t, server.WriteFile(ctx, dropIn, []byte("cluster-reset: true\n"), 0o600))
	o.Migrate(Refused, addName...).Says("cluster-reset in "+dropIn, "remove every other member")
	o.On(agent, "sed -i 's/"+server.Private.String()+"/gone.invalid/' /etc/rancher/rke2/config.yaml")
	o.diagnose(HasChanges, "force-new-cluster n1", "pending-change n1", "dead-server-name n2", "pending-change n2")

	must(t, server.WriteFile(ctx, dropIn, []byte("cluster-reset: false\n"), 0o600))
	o.Migrate(Done, append(addName, approvals(o.Migrate(Refused, addName...))...)...).Says("Also brings in")
}

func TestLongKubeadmRestartsAndDoctor(t *testing.T) {
	o := Boot(t, 1)
	n1 := o.Hosts[0]
	_, err := kubeadm.Start(t.Context(), o.Lab, kubeadm.Config{
		ControlPlane: o.Hosts,
		Endpoint:     netip.AddrPortFrom(n1.Public, 6443),
	})
	must(t, err)
	o.Migrate(Done, "doctor", "-i", "inventory.hcl").Says("Nothing is wrong", "the ends of kubeadm's certificates")

	// The API server reads its own certificate again, but not the key that signs tokens.
	const shortLived = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.34.3\n" +
		"certificateValidityPeriod: 24h\n"
	must(t, n1.WriteFile(t.Context(), "/root/short.yaml", []byte(shortLived), 0o600))
	o.On(n1, "kubeadm certs renew apiserver-kubelet-client --config /root/short.yaml")
	o.diagnose(Done, "expiry n1")
	o.On(n1, "echo >>/etc/kubernetes/pki/sa.key")
	o.Migrate(Done, "doctor", "-i", "inventory.hcl").
		Says("sa.key has changed since pod:/etc/kubernetes/manifests/kube-apiserver.yaml started")

	// This comes last, because the kubelet may replace etcd as soon as it sees the copy.
	const manifest = "/etc/kubernetes/manifests/etcd.yaml"
	o.On(n1, "cp "+manifest+" "+manifest+".bak")
	o.Migrate(HasChanges, "doctor", "-i", "inventory.hcl").
		Says("Fault on n1: second-manifest", "mv "+manifest+".bak /etc/kubernetes/")
}

func TestLongDockerRestarts(t *testing.T) {
	w := setup(t, Etcd37, etcd.Config{Members: 1, Layouts: []etcd.Layout{etcd.RKE}}, 0)
	n1 := w.Hosts[0]
	w.Write("restart.hcl", strings.NewReplacer(`"web"`, `"docker:etcd"`, "/etc/systemd/system/web.service.d", "/root").
		Replace(webPlaybook))
	plan := []string{"plan", "restart.hcl", "-i", "inventory.hcl"}
	w.Migrate(Done, plan...)
	w.On(n1, "cd "+etcd.RKEDir+" && touch kube-etcd-*")
	w.Migrate(Done, plan...)
	w.On(n1, "echo >>"+etcd.RKEDir+"/kube-ca.pem")
	w.Migrate(Refused, plan...).Says("kube-ca.pem has changed since docker:etcd started")

	// A removed member crashes like this. Its stop must be the same change whenever it is looked at.
	w.On(n1, "docker run -d --name crashing --restart always --network host --entrypoint /usr/local/bin/etcd "+
		"$(docker inspect -f '{{.Image}}' etcd) --no-such-flag")
	w.Await(n1, "docker inspect -f '{{.State.Status}}' crashing | grep restarting")
	w.Write("stop.hcl", `step "service" "stop" {
  hosts = group.all
  unit  = "docker:crashing"
  state = "stopped"
}`)
	w.Migrate(Done, "apply", "stop.hcl", "-i", "inventory.hcl", "--yes").Says("with 1 disruption")
}
