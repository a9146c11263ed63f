package etcd

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/migrate/migrate/engine"
)

// Confined is the check that the members use their client and peer ports on
// the given addresses only: no listener, and no connection in or out, on any other.
type Confined struct {
	Cluster
	Addresses []netip.Addr `arg:"addresses,required" doc:"The only ones that may be in use, beside loopback."`
}

// Check implements engine.Check.
func (c *Confined) Check(ctx context.Context, req engine.Request) error {
	var etcdPorts []uint16
	for _, m := range c.Members {
		etcdPorts = slices.Concat(etcdPorts, ports(m.ListenPeerURLs), ports(m.ListenClientURLs))
	}
	outside := func(a netip.AddrPort) bool {
		return slices.Contains(etcdPorts, a.Port()) && !slices.Contains(c.Addresses, a.Addr())
	}
	return c.each(func(m Member) error {
		sockets, err := m.sockets(ctx, req.Host)
		if i := slices.IndexFunc(sockets.listening, outside); i >= 0 {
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

// Clients is the data that lists who is connected to a member's client port.
type Clients struct {
	Member    Member       `arg:"member,required" doc:"One result of an etcd_member block."`
	Except    []netip.Addr `arg:"except" doc:"Leaves out connections to these addresses of the member."`
	Addresses []string     `out:"addresses" doc:"Of those connected."`
}

// Read implements engine.Data.
func (c *Clients) Read(ctx context.Context, req engine.Request) error {
	sockets, err := c.Member.sockets(ctx, req.Host)
	for _, conn := range sockets.established {
		itself := slices.Contains(sockets.established, connection{conn.remote, conn.local}) // etcd's JSON gateway is its own client
		if slices.Contains(ports(c.Member.ListenClientURLs), conn.local.Port()) && !slices.Contains(c.Except, conn.local.Addr()) && !itself {
			c.Addresses = append(c.Addresses, conn.remote.Addr().String())
		}
	}
	slices.Sort(c.Addresses)
	c.Addresses = slices.Compact(c.Addresses)
	return err
}
