package aws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"
)

const adminPort = 9999

// Address is where a balancer's name leads.
func Address(name string) netip.Addr {
	return netip.MustParseAddr(map[string]string{CLBName: "10.77.0.101", NLBName: "10.77.0.102"}[name])
}

// startProxy runs HAProxy with no health checks and no retries, so that any connection to a server that is down fails.
func (c *Cloud) startProxy(ctx context.Context) error {
	h := c.config.Balancer
	config := fmt.Sprintf("global\n stats socket ipv4@%s:%d level admin\ndefaults\n mode tcp\n retries 0\n"+
		" timeout connect 30s\n timeout client 5m\n timeout server 5m\n", h.Private, adminPort)
	script := ""
	for sort, name := range map[string]string{"clb": CLBName, "nlb": NLBName} {
		script += fmt.Sprintf("ip address add %s/24 dev eth1 && ", Address(name))
		for _, port := range c.config.Ports {
			config += fmt.Sprintf("listen %s-%d\n bind %s:%[2]d\n balance roundrobin\n", sort, port, Address(name))
			for id, server := range c.Instances {
				config += fmt.Sprintf(" server %s %s:%d disabled\n", id, server.Private, port)
			}
		}
	}
	if err := h.WriteFile(ctx, "/etc/haproxy/haproxy.cfg", []byte(config), 0o644); err != nil {
		return err
	}
	_, err := h.Run(ctx, script+"systemctl start haproxy")
	return err
}

// Sync has HAProxy follow the registrations, and the hosts' names follow the record.
func (c *Cloud) Sync(ctx context.Context) error {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	state, err := c.State(ctx)
	if err != nil {
		return err
	}
	var commands []string
	for _, port := range c.config.Ports {
		for _, backend := range []string{fmt.Sprint("clb-", port), fmt.Sprint("nlb-", port)} {
			for id := range c.Instances {
				verb := map[bool]string{true: "enable", false: "disable"}[slices.Contains(state.Serving[backend], id)]
				commands = append(commands, fmt.Sprintf("%s server %s/%s", verb, backend, id))
			}
		}
	}
	if err := c.tellProxy(ctx, strings.Join(commands, ";")); err != nil || state.Record == c.resolvesTo {
		return err
	}
	c.resolvesTo = state.Record
	names := fmt.Sprintf("%s %s\n%s %s\n%s %s", Address(CLBName), CLBName, Address(NLBName), NLBName,
		Address(state.Record), OwnName)
	for _, h := range c.lab.Hosts {
		if _, err := h.Run(ctx, fmt.Sprintf("{ head -n 2 /etc/hosts; echo '%s'; "+
			"} >/etc/hosts.new && mv /etc/hosts.new /etc/hosts", names)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cloud) tellProxy(ctx context.Context, commands string) error {
	conn, err := c.lab.Dial(ctx, netip.AddrPortFrom(c.config.Balancer.Private, adminPort).String())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, writeErr := fmt.Fprintln(conn, commands)
	answer, err := io.ReadAll(conn)
	if complaint := strings.TrimSpace(string(answer)); complaint != "" {
		err = errors.New(complaint)
	}
	return errors.Join(writeErr, err)
}

// Traffic is what became of a client's connections.
type Traffic struct {
	Through  map[string]int // by the balancer's name
	Failures []error
}

// Client keeps connecting to where OwnName points, and remembers that for as long as the TTL allows.
func (c *Cloud) Client(ctx context.Context, connect func(context.Context, netip.Addr) error) (stop func() Traffic) {
	stopping, done := make(chan struct{}), make(chan Traffic)
	go func() {
		traffic := Traffic{Through: map[string]int{}}
		var balancer string
		var expires time.Time
		for pace := time.Tick(100 * time.Millisecond); ; <-pace {
			select {
			case <-stopping:
				done <- traffic
				return
			case <-ctx.Done():
				return
			default:
			}
			c.connecting.Lock()
			if now := time.Now(); now.After(expires) {
				balancer = c.resolvesTo
				expires = now.Add(ttl * time.Second)
			}
			if err := connect(ctx, Address(balancer)); err != nil {
				traffic.Failures = append(traffic.Failures,
					fmt.Errorf("%s, through %s: %w", time.Now().UTC().Format(time.TimeOnly), balancer, err))
			}
			c.connecting.Unlock()
			traffic.Through[balancer]++
		}
	}()
	return func() Traffic {
		close(stopping)
		return <-done
	}
}
