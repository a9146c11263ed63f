package etcd

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Clients is the data that lists who connects to a member's ports for clients and metrics.
type Clients struct {
	Member Member        `arg:"member,required" doc:"The member: one result of an etcd_member block."`
	Except []netip.Addr  `arg:"except" doc:"Addresses of the member to ignore connections to."`
	Watch  wait.Duration `arg:"watch" doc:"How long to watch, so that short connections are seen too. Must be less than the timeout."`

	Addresses []string `out:"addresses" doc:"IP addresses of the clients that were seen."`
}

// ClientsKind defines the data "etcd_clients".
func ClientsKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_clients",
		Data:    &Clients{Watch: wait.Duration(10 * time.Second)},
		Summary: "Watches a member's client and metrics ports for some seconds, and lists the clients that connect.",
		Example: memberExample + `
data "etcd_clients" "clients" {
  hosts  = group.etcd
  member = data.member[host.name]
}
`,
	}
}

var _ kind.Volatile = (*Clients)(nil)

// ChangesByItself implements kind.Volatile.
func (*Clients) ChangesByItself() {}

// watchScript prints the connections on some ports that the kernel knows of at first, a NUL, and those that
// it knows of at any time during the watch. Connection tracking, where it is on, remembers even the shortest.
const watchScript = `
sockets() {
	grep -ohsE "[0-9A-F]+:($PORTS) [0-9A-F]+:[0-9A-F]{4} |[0-9A-F]+:[0-9A-F]{4} [0-9A-F]+:($PORTS) " net/tcp net/tcp6
}
tracked() { grep -ohsE "src=[^ ]+ dst=[^ ]+ sport=[0-9]+ dport=($DECIMAL_PORTS) " net/nf_conntrack; }
clock() { read -r now _ </proc/uptime && now=${now%.*}${now#*.}; }
sockets; sockets; tracked
printf '\0'
clock
end=$((now + CENTISECONDS))
{
	while sockets; clock && [ "$now" -lt "$end" ]; do sleep 0.005 2>/dev/null; done
	tracked
} | sort -u`

// Read implements kind.Data.
func (c *Clients) Read(ctx context.Context, req kind.Request) error {
	host := req.Host.Other(c.Member.Host)
	own, err := addressesOf(ctx, host)
	if err != nil {
		return err
	}
	first, err := c.Member.sockets(ctx, host)
	if err != nil {
		return err
	}
	begun, err := c.watch(ctx, host)
	if err != nil {
		return err
	}
	last, err := c.Member.sockets(ctx, host)
	if err != nil {
		return err
	}
	own = append(own, localhost, netip.IPv6Loopback())
	seesOwnProbes := c.seesOwnProbes(last)
	held := slices.Concat(first.established, last.established)
	for _, conn := range slices.Concat(held, begun) {
		toMember := slices.Contains(own, conn.local.Addr()) && last.covers(conn.local) &&
			slices.Contains(c.ports(), conn.local.Port())
		gateway := slices.Contains(held, connection{conn.remote, conn.local}) // etcd's JSON gateway is its own client
		lasting := slices.Contains(first.established, conn) && slices.Contains(last.established, conn)
		probe := seesOwnProbes && !lasting && slices.Contains(own, conn.remote.Addr())
		if toMember && !gateway && !probe && !slices.Contains(c.Except, conn.local.Addr()) {
			c.Addresses = append(c.Addresses, conn.remote.Addr().String())
		}
	}
	slices.Sort(c.Addresses)
	c.Addresses = slices.Compact(c.Addresses)
	return nil
}

func (c *Clients) ports() []uint16 {
	return ports(slices.Concat(c.Member.ListenClientURLs, c.Member.sideListeners()))
}

// seesOwnProbes reports whether the run's own probes, which come from the member's host, use an address that is
// watched.
func (c *Clients) seesOwnProbes(s sockets) bool {
	listener, _ := c.Member.clientListener(s.listening)
	address, _ := netip.ParseAddrPort(dialable(listener.address))
	return !slices.Contains(c.Except, address.Addr())
}

// watch returns the connections that begin while it lasts.
func (c *Clients) watch(ctx context.Context, host kind.Reader) ([]connection, error) {
	var hex, decimal []string
	for _, port := range c.ports() {
		hex = append(hex, fmt.Sprintf("%04X", port))
		decimal = append(decimal, fmt.Sprint(port))
	}
	settings := fmt.Sprintf("PORTS='%s' DECIMAL_PORTS='%s' CENTISECONDS=%d",
		strings.Join(hex, "|"), strings.Join(decimal, "|"), time.Duration(c.Watch).Milliseconds()/10)
	output, err := inProcess(ctx, host, c.Member.Unit, settings+watchScript)
	return newConnections(output), err
}

// newConnections reads what watchScript prints. It returns each connection from both ends,
// because only the end that closes first remembers it.
func newConnections(output string) (all []connection) {
	before, during, _ := strings.Cut(output, "\x00")
	known := map[connection]bool{}
	for _, conn := range parseConnections(before) {
		known[conn] = true
	}
	for _, conn := range parseConnections(during) {
		if !known[conn] && conn.local.Port() != 0 && conn.remote.Port() != 0 {
			all = append(all, conn)
		}
	}
	return all
}

var trackedConnection = regexp.MustCompile(`^src=(\S+) dst=(\S+) sport=(\d+) dport=(\d+)`)

func parseConnections(text string) (all []connection) {
	for line := range strings.Lines(text) {
		var one, other netip.AddrPort
		if match := trackedConnection.FindStringSubmatch(line); match != nil {
			one = joinAddress(match[1], match[3])
			other = joinAddress(match[2], match[4])
		} else if ends := strings.Fields(line); len(ends) == 2 {
			one = parseKernelAddress(ends[0])
			other = parseKernelAddress(ends[1])
		}
		all = append(all, connection{one, other}, connection{other, one})
	}
	return all
}

func joinAddress(ip, port string) netip.AddrPort {
	address, _ := netip.ParseAddrPort(net.JoinHostPort(ip, port)) // the kernel wrote both
	return address
}
