// Package kube holds the kinds for Kubernetes.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Kubeconfig is the step that points the clusters of a kubeconfig at another server.
type Kubeconfig struct {
	Path     string    `arg:"path,required" doc:"Path of the kubeconfig."`
	From     []pki.SAN `arg:"from,required" doc:"Old server hosts. Clusters on other hosts are not changed."`
	FromPort int       `arg:"from_port" doc:"Old server port. If set, clusters on other ports are not changed."`
	To       pki.SAN   `arg:"to,required" doc:"New server host."`
	Port     int       `arg:"port" doc:"New server port. By default, the port is not changed."`
	Required bool      `arg:"required" doc:"Whether the file must have a cluster on one of the old hosts or on the new host."`
}

// KubeconfigKind defines the step "kubeconfig".
func KubeconfigKind() kind.Kind {
	return kind.Kind{
		Name:    "kubeconfig",
		Step:    &Kubeconfig{Required: true},
		Scope:   kind.Files,
		Summary: "Points the clusters of a kubeconfig at another server.",
		Example: `step "kubeconfig" "admin" {
  hosts = group.control_plane
  path  = "/etc/kubernetes/admin.conf"
  from  = ["203.0.113.11"]
  to    = "api.example.test"
}
`,
	}
}

var _ kind.PartialPlanner = (*Kubeconfig)(nil)

// PartialPlan implements kind.PartialPlanner.
func (k *Kubeconfig) PartialPlan() kind.Change {
	return kind.Change{Summary: "repoint " + k.Path, Reversal: "restore " + k.Path}
}

// Plan implements kind.Step.
func (k *Kubeconfig) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		old, err := files.Read(ctx, req.Host, k.Path)
		if err != nil {
			return nil, err
		}
		content, keys, err := k.repoint(old.Content)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", k.Path, err)
		}
		return []files.Edit{{Old: old, Content: content, Keys: keys}}, nil
	})
}

func (k *Kubeconfig) repoint(content []byte) ([]byte, []edit.Change, error) {
	edits := edit.Edits{Set: map[string]json.RawMessage{}}
	var others []string
	for i := 0; ; i++ {
		key := fmt.Sprintf("clusters[%d].cluster.server", i)
		_, listed, err := edit.ReadYAML(content, fmt.Sprintf("clusters[%d].name", i))
		if err != nil {
			return nil, nil, err
		}
		text, hasServer, _ := edit.ReadYAML(content, key) // the file parses, and what is no text is no URL
		if !listed && !hasServer {
			break
		}
		if server, ours := k.moved(text); ours {
			edits.Set[key], _ = json.Marshal(server) // a string always has a JSON form
		} else {
			others = append(others, text)
		}
	}
	if len(edits.Set) == 0 && k.Required {
		return nil, nil, fmt.Errorf("none of its clusters is on the old or the new host. It has: %s",
			strings.Join(others, ", "))
	}
	return edit.YAML(content, edits)
}

func (k *Kubeconfig) moved(text string) (string, bool) {
	server, err := url.Parse(text)
	if err != nil {
		return "", false
	}
	host, err := pki.ParseSAN(strings.TrimSuffix(server.Hostname(), "."))
	if err != nil || (host != k.To && !slices.Contains(k.From, host)) {
		return "", false
	}
	port := server.Port()
	if k.Port != 0 {
		port = fmt.Sprint(k.Port)
	}
	if k.FromPort != 0 && (!slices.Contains(k.From, host) || cmp.Or(server.Port(), "443") != fmt.Sprint(k.FromPort)) {
		return text, host == k.To && port == server.Port()
	}
	if host == k.To && port == server.Port() {
		return text, true
	}
	server.Host = strings.TrimSuffix(net.JoinHostPort(k.To.String(), port), ":")
	return server.String(), true
}
