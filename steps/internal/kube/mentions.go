package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Mentions is the data that lists the files of some hosts, and the objects of a cluster, that have an address in them.
// Secrets are not read.
type Mentions struct {
	Access
	Address string   `arg:"address,required" doc:"DNS name or IP address to search for. Add a port to match only that port."`
	In      []string `arg:"in" doc:"Hosts whose files are searched."`

	Places []string `out:"places" doc:"Description of each place where the address was found."`
}

// MentionsKind defines the data "kube_mentions".
func MentionsKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_mentions",
		Data:    &Mentions{},
		Summary: "Lists the files, ConfigMaps and workloads that contain an address.",
		Example: `data "kube_mentions" "left" {
  via     = group.control_plane[0]
  address = "old.example.test"
  in      = group.nodes[*].name
}
`,
	}
}

var _ kind.Volatile = (*Mentions)(nil)

// ChangesByItself implements kind.Volatile.
func (*Mentions) ChangesByItself() {}

// Certificates hide their names from a search.
const mentionScript = `
find -L /etc/kubernetes /etc/cni /etc/systemd/system /etc/default /etc/sysconfig /etc/hosts \
	/etc/haproxy /etc/nginx /etc/keepalived \
	/var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env /root/.kube/config /home/*/.kube/config \
	-path /etc/kubernetes/tmp -prune -o -type f -size -2048 -exec grep -liE -e "$PATTERN" {} + 2>/dev/null | sort`

// mentionOf is a pattern for Go and for grep, to be matched in any case. A name may end in a dot, and AWS gives a
// balancer a second name with a prefix.
func mentionOf(address string) string {
	return `(^|[^[:alnum:].-])(dualstack\.)?` + regexp.QuoteMeta(address) + `\.?($|[^[:alnum:].-])`
}

// Read implements kind.Data.
func (m *Mentions) Read(ctx context.Context, req kind.Request) error {
	pattern := mentionOf(m.Address)
	mention := regexp.MustCompile("(?i)" + pattern)
	for _, host := range m.In {
		output, err := req.Host.Other(host).Query(ctx, kind.Command{
			Script: mentionScript,
			Env:    map[string]string{"PATTERN": pattern},
		})
		if err != nil {
			return err
		}
		for line := range strings.Lines(output) {
			m.Places = append(m.Places, strings.TrimSpace(line)+" on "+host)
		}
	}
	a, err := m.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	for _, sort := range [][2]string{
		{"ConfigMap", "/api/v1/configmaps"}, {"DaemonSet", "/apis/apps/v1/daemonsets"},
		{"Deployment", "/apis/apps/v1/deployments"}, {"StatefulSet", "/apis/apps/v1/statefulsets"},
	} {
		objects, err := list[struct {
			Metadata metadata
			Data     map[string]string
			Spec     json.RawMessage
		}](ctx, a, sort[1], "")
		if err != nil {
			return err
		}
		for _, object := range objects {
			texts := append(slices.Collect(maps.Values(object.Data)), string(object.Spec))
			if slices.ContainsFunc(texts, mention.MatchString) {
				m.Places = append(m.Places,
					fmt.Sprintf("the %s %s/%s", sort[0], object.Metadata.Namespace, object.Metadata.Name))
			}
		}
	}
	return nil
}
