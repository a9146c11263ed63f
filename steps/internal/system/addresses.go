package system

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Addresses is the data that lists a host's IP addresses, less those of lo and link-local ones.
type Addresses struct {
	IPs      []string `out:"ips" doc:"IP addresses of the host, except loopback and link-local addresses."`
	Loopback []string `out:"loopback,volatile" doc:"Loopback addresses: 127.0.0.1, and ::1 if the host has it."`
}

// AddressesKind defines the data "addresses".
func AddressesKind() kind.Kind {
	return kind.Kind{
		Name:    "addresses",
		Data:    &Addresses{},
		Scope:   kind.WholeHost,
		Summary: "Lists the host's IP addresses.",
		Example: `data "addresses" "own" {
  hosts = group.app
}
`,
	}
}

// Read implements kind.Data.
func (a *Addresses) Read(ctx context.Context, req kind.Request) error {
	output, err := req.Host.Query(ctx, kind.Command{Tidy: true, Script: `
if command -v ip >/dev/null; then exec ip -o addr show; fi
cat /proc/net/fib_trie && { [ ! -e /proc/net/if_inet6 ] || cat /proc/net/if_inet6; }`})
	if err != nil {
		return fmt.Errorf("cannot list the addresses: %w", err)
	}
	for _, address := range parseAddresses(output) {
		a.IPs = append(a.IPs, address.String())
	}
	a.Loopback = []string{"127.0.0.1"}
	if ipv6Loopback.MatchString(output) {
		a.Loopback = append(a.Loopback, "::1")
	}
	return nil
}

// ipv6Loopback is ::1, as ip or the kernel's table has it.
var ipv6Loopback = regexp.MustCompile(`(?m) inet6 ::1/|^0{31}1 `)

// parseAddresses reads the lines of ip, and those of the kernel's two tables for a host without it.
func parseAddresses(output string) []netip.Addr {
	var all []netip.Addr
	var leaf netip.Addr
	for line := range strings.Lines(output) {
		var address netip.Addr
		switch f := strings.Fields(line); {
		case len(f) > 3 && (f[2] == "inet" || f[2] == "inet6"):
			text, _, _ := strings.Cut(f[3], "/")
			if f[1] != "lo" || !strings.Contains(line, "scope host") {
				address, _ = netip.ParseAddr(text)
			}
		case len(f) == 2 && f[0] == "|--":
			leaf, _ = netip.ParseAddr(f[1])
		case slices.Equal(f, []string{"/32", "host", "LOCAL"}) && !leaf.IsLoopback():
			address = leaf
		case len(f) == 6 && len(f[0]) == 32:
			raw, _ := hex.DecodeString(f[0])
			address, _ = netip.AddrFromSlice(raw)
		}
		if address.IsValid() && !address.IsLinkLocalUnicast() && address != netip.IPv6Loopback() {
			all = append(all, address)
		}
	}
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.Compact(all)
}
