package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// surveyScript prints the first sign of an etcd, or else every unit that runs one or is meant to. A host may keep the
// disabled unit of a package beside the etcd that counts.
const surveyScript = `
case $(systemctl show --property=ActiveState -- etcd 2>/dev/null) in
*=active | *=activating)
	[ ! -e /etc/kubernetes/manifests/etcd.yaml ] || exec echo "rival ` + daemon.PodPrefix +
	`/etc/kubernetes/manifests/etcd.yaml"
	[ ! -e /etc/kubernetes/ssl/kube-ca.pem ] || ! docker container inspect etcd >/dev/null 2>&1 || exec echo "rival ` +
	daemon.DockerPrefix + `etcd"
	exec echo etcd
	;;
esac
for name in rke2 k3s; do [ ! -d "/var/lib/rancher/$name/server/db/etcd" ] || exec echo "embedded $name"; done
for folder in /etc/kubernetes/manifests /etc/origin/node/pods; do
	[ ! -e "$folder/etcd.yaml" ] && [ ! -e "$folder/.etcd.yaml.stopped" ] || exec echo "` + daemon.PodPrefix +
	`$folder/etcd.yaml"
done
` + launcherScript + `
plain='{{.Name}}{{index .Config.Labels "com.docker.compose.project"}}'
if [ -z "$launchers" ] && [ "$(docker container inspect --format "$plain" etcd 2>/dev/null)" = /etcd ]; then
	exec echo ` + daemon.DockerPrefix + `etcd
fi
if systemctl is-enabled -q etcd || systemctl is-failed -q etcd; then echo etcd.service; fi 2>/dev/null
for comm in $(grep -lx etcd /proc/[0-9]*/comm 2>/dev/null); do
	for unit in $(sed -n 's,.*/\([^/]*\.service\)$,\1,p' "${comm%comm}cgroup" 2>/dev/null); do
		! systemctl is-active -q -- "$unit" || echo "$unit" # otherwise it is a container's own
	done
done
if [ -d /etc/rancher ]; then # data-dir can move their folder
	! systemctl is-active -q rke2-server || echo "perhaps rke2"
	! systemctl list-units --no-legend --state=active 'k3s*.service' | grep -qv k3s-agent || echo "perhaps k3s"
fi 2>/dev/null
true`

// launcherScript prints the units and the services of Docker Compose that start a container of etcd.
const launcherScript = `
launchers=$(for comm in $(grep -lxE 'docker|podman' /proc/[0-9]*/comm 2>/dev/null); do
	case $(tr '\0' ' ' <"${comm%comm}cmdline") in
	*etcdctl* | *etcdutl* | *" --etcd-"*) ;;
	*" run "*etcd*) sed -n 's,.*/\([^/]*\.service\)$,\1,p' "${comm%comm}cgroup" | grep -v '^ssh' ;;
	esac
done 2>/dev/null)
label() { printf '{{.Label "com.docker.compose.%s"}}' "$1"; }
[ -z "$launchers" ] || echo "$launchers"
if command -v docker >/dev/null; then
	docker ps --all --filter label=com.docker.compose.oneoff=False --format \
		"{{.Image}}|$(label project):$(label service):|$(label project.working_dir)|$(label project.config_files)" |
		sed -nE 's,^([^|]*/)?etcd([:@][^|]*)?\|([^|]*)\|,` + daemon.ComposePrefix + `\3|,p' |
		sed -E 's,\|[^|]*\|/,/,; s,\|([^|]*)\|,\1/,'
fi 2>/dev/null`

// embeddedError names the distribution that a host's etcd is part of.
type embeddedError string

func (e embeddedError) Error() string {
	return fmt.Sprintf("this etcd is embedded in %s, which keeps its settings, certificates and members itself. "+
		"etcd-private-ips and node-internal-ip move its servers. To add a member, install another server. "+
		"To recover, see: %[1]s server --cluster-reset", string(e))
}

// findEtcd returns the name of the daemon that is the host's etcd.
func findEtcd(ctx context.Context, host kind.Reader, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	output, err := host.Query(ctx, kind.Command{Script: surveyScript, Tidy: true})
	if err != nil {
		return "", fmt.Errorf("cannot look for etcd: %w", err)
	}
	output = strings.TrimSpace(output)
	if rival, ok := strings.CutPrefix(output, "rival "); ok {
		return "", fmt.Errorf("the unit etcd runs beside %s, and may hold its ports. If it is only a package's, "+
			"end it with: systemctl disable --now etcd. Or say which counts. %s", rival, overrideHint("unit"))
	}
	output, perhaps, _ := strings.Cut(output, "perhaps ")
	if output == "" && perhaps != "" {
		return "", kind.Permanent(embeddedError(perhaps))
	}
	if distribution, ok := strings.CutPrefix(output, "embedded "); ok {
		return "", kind.Permanent(embeddedError(distribution))
	}
	var units []string
	for line := range strings.Lines(output) {
		units = withNew(units, strings.TrimSpace(line))
	}
	slices.Sort(units)
	switch len(units) {
	case 0:
		return "etcd", nil
	case 1:
		return units[0], nil
	}
	return "", fmt.Errorf("the host has an etcd in each of the units %s, and only one can be this cluster's member. %s",
		strings.Join(units, " and "), overrideHint("unit"))
}

// readInstaller names what set the member up, by the marks that it leaves.
func (d *Discovery) readInstaller(ctx context.Context, host kind.Reader, in *installation) error {
	var labels map[string]string
	if in.Container != nil {
		labels = in.Container.Labels
	}
	switch {
	case labels["io.rancher.rke.container.name"] != "":
		d.Installer = "rke"
	case in.contents["/etc/etcd.env"] != nil:
		d.Installer = "kubespray"
	case strings.HasPrefix(in.Name, daemon.PodPrefix+"/etc/kubernetes/"):
		marked, err := host.Query(ctx, kind.Command{
			Script: `! grep -qF apiserver.cluster.local /etc/hosts && [ ! -d /var/lib/sealos ] || printf sealos`,
		})
		d.Installer = cmp.Or(marked, "kubeadm")
		return err
	case in.contents["/etc/etcd/etcd.conf"] != nil:
		marked, err := host.Query(ctx, kind.Command{
			Script: `[ ! -d /etc/origin ] && [ ! -d /etc/etcd/generated_certs ] || printf openshift`,
		})
		d.Installer = marked
		return err
	}
	return nil
}
