package rancher

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// ClusterFile is the step that writes a copy of RKE's cluster.yml in which nodes have internal addresses.
type ClusterFile struct {
	From  string                 `arg:"from,required" doc:"Path of the original cluster.yml, which is not changed."`
	To    string                 `arg:"to,required" doc:"Path of the copy."`
	Nodes map[string]ClusterNode `arg:"nodes,required" doc:"Nodes by host, each with internal_address and known_as, a list of the values that its address or hostname_override may have."`
}

// ClusterNode is one that gets an internal address.
type ClusterNode struct {
	InternalAddress string   `json:"internal_address"`
	KnownAs         []string `json:"known_as"`
}

// ClusterFileKind defines the step "rke_cluster_file".
func ClusterFileKind() kind.Kind {
	return kind.Kind{
		Name:  "rke_cluster_file",
		Step:  &ClusterFile{},
		Scope: kind.Files,
		Summary: "Writes a copy of RKE's `cluster.yml` with each node's `internal_address` set, unless the original " +
			"already has these addresses.",
		Example: `step "rke_cluster_file" "copy" {
  via   = "local"
  from  = "cluster.yml"
  to    = "cluster.yml.new"
  nodes = { for h in group.nodes : h.name => { internal_address = h.vars.private_ip, known_as = [h.address] } }
}
`,
	}
}

// listedNode is what we need of a node in the file.
type listedNode struct {
	Address  string
	Internal string `yaml:"internal_address"`
	Name     string `yaml:"hostname_override"`
	Role     []string
}

// Plan implements kind.Step.
func (c *ClusterFile) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		original, err := files.Read(ctx, req.Host, c.From)
		if err != nil {
			return nil, fmt.Errorf("%w. Say where RKE's cluster.yml is", err)
		}
		var cluster struct{ Nodes []listedNode }
		if err := yaml.Unmarshal(original.Content, &cluster); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.From, files.Unquoted(err))
		}
		edits, err := c.edits(cluster.Nodes)
		if err != nil {
			return nil, kind.Permanent(err)
		}
		content, keys, err := edit.YAML(original.Content, edits)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", c.From, err)
		}
		if len(keys) == 0 {
			return nil, nil
		}
		old, err := req.Host.ReadFile(ctx, c.To)
		// It may hold passwords, so only its keys are shown, and only its owner may read it.
		return []files.Edit{{Old: old, Content: content, Keys: keys, Mode: new(uint32(0o600)), Private: true}}, err
	})
}

func (c *ClusterFile) edits(listed []listedNode) (edit.Edits, error) {
	edits := edit.Edits{Set: map[string]json.RawMessage{}}
	matched := map[int]bool{}
	for _, host := range slices.Sorted(maps.Keys(c.Nodes)) {
		node := c.Nodes[host]
		i := slices.IndexFunc(listed, func(l listedNode) bool {
			return slices.Contains(node.KnownAs, l.Address) || (l.Name != "" && slices.Contains(node.KnownAs, l.Name))
		})
		if i < 0 || matched[i] {
			return edits, fmt.Errorf("%s has no node of its own for %s. See that it is this cluster's", c.From, host)
		}
		matched[i] = true
		key := fmt.Sprintf("nodes[%d].internal_address", i)
		edits.Set[key], _ = json.Marshal(node.InternalAddress) // a string always has a JSON form
	}
	for i, node := range listed {
		if !matched[i] && node.Internal == "" && slices.Contains(node.Role, "etcd") {
			return edits, fmt.Errorf("rke up would put the etcd of %s on its public address. "+
				"Add that host to the group etcd", node.Address)
		}
	}
	return edits, nil
}
