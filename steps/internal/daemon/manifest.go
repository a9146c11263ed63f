package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
)

// manifest is what we need of a static pod.
type manifest struct {
	Metadata struct {
		Name, Namespace string
		Annotations     map[string]string
	}
	Spec struct {
		HostNetwork bool `yaml:"hostNetwork"`
		Containers  []podContainer
		Volumes     []struct {
			Name     string
			HostPath struct{ Path string } `yaml:"hostPath"`
		}
	}

	file    kind.File
	stopped bool   // file is the one that the kubelet does not see
	meaning string // a digest that comments and spacing do not change
}

type podContainer struct {
	Name, Image   string
	Command, Args []string
	Env           []struct{ Name, Value string }
	Ports         []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
		SubPath   string `yaml:"subPath"`
	} `yaml:"volumeMounts"`
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
}

type probe struct {
	HTTP struct{ Scheme, Host, Port, Path string } `yaml:"httpGet"`
}

// idle is where a stopped pod's manifest waits. The kubelet reads every file whose name does not start with a dot.
func (p pod) idle() string {
	return path.Join(path.Dir(string(p)), "."+path.Base(string(p))+".stopped")
}

func (p pod) read(ctx context.Context, host kind.Reader) (m manifest, err error) {
	m.file, err = host.ReadFile(ctx, string(p))
	if err == nil && !m.file.Exists {
		m.stopped = true
		m.file, err = host.ReadFile(ctx, p.idle())
	}
	if err != nil {
		return m, err
	}
	if !m.file.Exists {
		return m, missing(fmt.Sprintf("there is no manifest at %s", string(p)))
	}
	return m, m.parse()
}

func (m *manifest) parse() error {
	var document yaml.Node
	if err := yaml.Unmarshal(m.file.Content, &document); err != nil {
		return fmt.Errorf("cannot read %s: %w", m.file.Path, files.Unquoted(err))
	}
	if err := document.Decode(m); err != nil || len(m.Spec.Containers) == 0 {
		return fmt.Errorf("%s is not the manifest of a pod with a container", m.file.Path)
	}
	m.meaning = digest(meaning(&document))
	return nil
}

// meaning spells out a document's values, with its maps in order.
func meaning(n *yaml.Node) string {
	var parts []string
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			parts[len(parts)-1] += meaning(child)
		} else {
			parts = append(parts, meaning(child))
		}
	}
	if n.Kind == yaml.MappingNode {
		slices.Sort(parts)
	}
	return fmt.Sprintf("%q[%s]", n.Value, strings.Join(parts, ","))
}

func digest(words ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))[:16]
}

func (p pod) Define(ctx context.Context, host kind.Reader) (Definition, error) {
	m, err := p.read(ctx, host)
	if err != nil {
		return Definition{}, err
	}
	c := m.container()
	c.Idle = p.idle()
	c.prerequisites = kind.Command{Env: map[string]string{"MANIFEST": string(p)}, Script: `
grep -qx kubelet /proc/[0-9]*/comm 2>/dev/null ||
	echo "no kubelet runs there. Join the host to the cluster as a node first"
[ ! -e "$MANIFEST" ] || echo "$MANIFEST is there already. See that nothing needs it, and move it away"`}
	first := m.Spec.Containers[0]
	c.copyOut = kind.Command{
		Script: locatePod + copyOutOfPod,
		Env:    map[string]string{"CONTAINER": first.Name, "IMAGE": first.Image},
	}
	return Definition{Name: p.String(), Container: c}, nil
}

// copyOutOfPod can do without a running container only under containerd.
const copyOutOfPod = `
root=/proc/${pid:-0}/root
if [ ! -d "$root" ]; then
	root=$(mktemp -d) || exit
	trap 'ctr --namespace k8s.io images unmount --rm "$root" >/dev/null 2>&1; rmdir "$root"' EXIT
	ctr --namespace k8s.io images mount "$IMAGE" "$root" >/dev/null || exit
fi
for file in $FILES; do [ ! -f "$root$file" ] || cp "$root$file" "$INTO/" || exit; done`

func (m manifest) container() *Container {
	first := m.Spec.Containers[0]
	c := &Container{
		File:     m.file,
		Text:     m.file.Content,
		Labels:   m.Metadata.Annotations,
		Image:    first.Image,
		ImageKey: "spec.containers[0].image",
		Env:      map[string]string{},
		Mounts:   map[string]string{},
		Lists:    []Words{{"spec.containers[0].command", first.Command}, {"spec.containers[0].args", first.Args}},
	}
	for _, variable := range first.Env {
		c.Env[variable.Name] = variable.Value
	}
	for _, mount := range first.VolumeMounts {
		for _, volume := range m.Spec.Volumes {
			if volume.Name == mount.Name && volume.HostPath.Path != "" {
				c.Mounts[path.Clean(mount.MountPath)] = path.Join(volume.HostPath.Path, mount.SubPath)
			}
		}
	}
	return c
}

// probeURL is what the kubelet asks to see whether the container serves, or "" if we cannot ask the same.
// One that has never run need only be alive: an etcd learner is not ready until a later step promotes it.
func (m manifest) probeURL(restarted bool) string {
	first := m.Spec.Containers[0]
	get := first.Liveness.HTTP
	if restarted {
		get = cmp.Or(first.Readiness, first.Liveness).HTTP
	}
	if get.Port == "" || !m.Spec.HostNetwork {
		return ""
	}
	for _, port := range first.Ports {
		if port.Name == get.Port {
			get.Port = port.Number
		}
	}
	return strings.ToLower(cmp.Or(get.Scheme, "http")) + "://" +
		net.JoinHostPort(cmp.Or(get.Host, "127.0.0.1"), get.Port) + "/" + strings.TrimPrefix(get.Path, "/")
}

// runsAs reports whether a process has the manifest's flags. Only those can be compared: a wrapper or the image may add
// the rest.
func (m manifest) runsAs(args []string) bool {
	return !slices.ContainsFunc(m.container().Args(), func(word string) bool {
		return strings.HasPrefix(word, "--") && !strings.Contains(word, "$(") && !slices.Contains(args, word)
	})
}
