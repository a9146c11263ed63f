package rancher

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/migrate/migrate/engine/kind"
)

// Nodes is the data that lists the cluster's Nodes, whether or not the inventory has them.
type Nodes struct {
	API   Node     `arg:"api,required" doc:"Server to query: one result of a rancher_node block."`
	Names []string `out:"names" doc:"Names of all Nodes in the cluster."`
}

// NodesKind defines the data "rancher_cluster".
func NodesKind() kind.Kind {
	return kind.Kind{
		Name:    "rancher_cluster",
		Data:    &Nodes{},
		Summary: "Lists the Nodes of an RKE2 or K3s cluster.",
		Example: nodeExample + `
data "rancher_cluster" "nodes" {
  via = "local"
  api = data.node[group.servers[0].name]
}
`,
	}
}

// Read implements kind.Data.
func (n *Nodes) Read(ctx context.Context, req kind.Request) error {
	c, err := n.API.client(ctx, req.Host.Other(n.API.Host))
	if err != nil {
		return err
	}
	for next := ""; ; {
		var page struct {
			Metadata struct{ Continue string }
			Items    []struct{ Metadata struct{ Name string } }
		}
		_, body, err := c.get(ctx, n.API.local(n.API.apiPort()), "/api/v1/nodes?limit=50&continue="+
			url.QueryEscape(next))
		if err == nil {
			err = json.Unmarshal(body, &page)
		}
		for _, item := range page.Items {
			n.Names = append(n.Names, item.Metadata.Name)
		}
		next = page.Metadata.Continue
		if err != nil || next == "" {
			return err
		}
	}
}
