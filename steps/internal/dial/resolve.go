package dial

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Resolve returns the addresses that a name has on a host, best first. A name that has none is no error.
func Resolve(ctx context.Context, host kind.Reader, name string) (all []netip.Addr, err error) {
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	output, err := host.Query(ctx, kind.Command{Script: `getent ahosts "$NAME"`, Env: map[string]string{"NAME": name}})
	if exit, ok := errors.AsType[*kind.ExitError](err); ok && exit.Code == 2 {
		return nil, nil
	}
	for line := range strings.Lines(output) {
		first, _, _ := strings.Cut(line, " ")
		if address, err := netip.ParseAddr(first); err == nil && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all, err
}

// Source returns the address that a host's connections to another come from. It is invalid if there is no route, or no
// ip to ask.
func Source(ctx context.Context, host kind.Reader, to netip.Addr) (netip.Addr, error) {
	output, err := host.Query(ctx, kind.Command{
		Script: `ip route get "$TO" 2>/dev/null || true`,
		Env:    map[string]string{"TO": to.String()},
	})
	words := strings.Fields(output)
	if i := slices.Index(words, "src"); i >= 0 && i+1 < len(words) {
		return netip.ParseAddr(words[i+1])
	}
	return netip.Addr{}, err
}
