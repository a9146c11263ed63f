// Package installer knows the marks that an installer leaves on a host, where several kinds go by them.
package installer

import (
	"context"

	"github.com/migrate/migrate/engine/kind"
)

// LaunchedByRancher reports whether Rancher, and not "rke up", runs a node of RKE's. The agent's image does not tell,
// because a cluster that was only imported has that too.
func LaunchedByRancher(ctx context.Context, host kind.Reader) (bool, error) {
	const script = `names=$(docker ps --all --format '{{.Names}}') || exit
! printf '%s\n' "$names" | grep -qE '^(share-mnt$|k8s_agent_cattle-node-agent-)' || echo launched`
	found, err := host.Query(ctx, kind.Command{Script: script, Tidy: true})
	return found != "", err
}
