package etcd

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/migrate/migrate/engine/kind"
)

// Confined is the check that the members use the given addresses only: they have no
// listener on any other, and no connection in or out on their own ports.
type Confined struct {
	Cluster
	Addresses []netip.Addr `arg:"addresses,required" doc:"The only IP addresses that may be in use, apart from loopback."`
}

// ConfinedKind defines the check "etcd_confined".
func ConfinedKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_confined",
		Check: &Confined{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when etcd's listeners, and all connections on its ports, use only the given addresses or " +
			"loopback.",
		Example: memberExample + `
check "etcd_confined" "private" {
  hosts     = group.etcd
  members   = data.member
  addresses = [for h in group.etcd : h.vars.private_ip]
}
`,
	}
}

// Check implements kind.Check.
func (c *Confined) Check(ctx context.Context, req kind.Request) error {
	var etcdPorts []uint16
	for _, m := range c.Members {
		etcdPorts = slices.Concat(etcdPorts, ports(m.ListenPeerURLs), ports(m.ListenClientURLs),
			ports(m.sideListeners()))
	}
	foreign := func(a netip.AddrPort) bool { return !isLocalhost(a.Addr()) && !slices.Contains(c.Addresses, a.Addr()) }
	outside := func(a netip.AddrPort) bool { return slices.Contains(etcdPorts, a.Port()) && foreign(a) }
	return c.present(req.Host).each(func(m Member) error {
		sockets, err := m.sockets(ctx, req.Host)
		if i := slices.IndexFunc(sockets.listening, foreign); i >= 0 {
			return fmt.Errorf("it listens on %s", sockets.listening[i])
		}
		for _, conn := range sockets.established {
			if outside(conn.local) || outside(conn.remote) {
				return fmt.Errorf("it has a connection between %s and %s", conn.local, conn.remote)
			}
		}
		return err
	}).err()
}
