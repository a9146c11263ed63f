package etcd

import (
	"context"
	"encoding/hex"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// enterProcess goes to the directory in /proc of a daemon's etcd: its main process, or a child of a wrapper.
const enterProcess = `
{ read -r name <"/proc/$pid/comm"; } 2>/dev/null
case $name in
etcd*) ;;
*)
	child=$(grep -lE "^[0-9]+ \(etcd[^)]*\) . $pid " /proc/[0-9]*/stat 2>/dev/null | head -n 1)
	[ -n "$child" ] ||
		{ echo "$UNIT runs $name, not etcd itself. A unit that starts etcd in a container is not supported" >&2; exit 1; }
	pid=${child#/proc/} pid=${pid%/stat}
	;;
esac
[ -r "/proc/$pid/environ" ] ||
	{ echo "cannot look into process $pid of $UNIT. Set sudo = true in the inventory" >&2; exit 1; }
cd "/proc/$pid" || exit
`

func inProcess(ctx context.Context, host kind.Reader, unit, script string) (string, error) {
	return daemon.WithProcess(ctx, host, daemon.Named(unit), enterProcess+script)
}

// process is how etcd was started.
type process struct {
	args []string
	env  map[string]string
	dir  string
}

func inspectProcess(ctx context.Context, host kind.Reader, unit string) (process, error) {
	const divider = "\x00\x01\x00"
	output, err := inProcess(ctx, host, unit,
		`readlink cwd && printf '\0\1\0' && cat cmdline && printf '\0\1\0' && cat environ`)
	if err != nil {
		return process{}, err
	}
	parts := strings.SplitN(output, divider, 3)
	if len(parts) != 3 {
		return process{}, fmt.Errorf("cannot read the process of %s", unit)
	}
	p := process{
		dir:  strings.TrimSuffix(parts[0], "\n"),
		args: strings.Split(strings.TrimSuffix(parts[1], "\x00"), "\x00"),
		env:  map[string]string{},
	}
	for pair := range strings.SplitSeq(parts[2], "\x00") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			p.env[name] = value
		}
	}
	return p, nil
}

// sockets is the TCP sockets that etcd holds.
type sockets struct {
	listening   []netip.AddrPort
	established []connection
}

type connection struct{ local, remote netip.AddrPort }

// The kernel lists a table piece by piece, and can skip a row while others come
// and go. Reading it twice makes up for that.
func (m Member) sockets(ctx context.Context, from kind.Reader) (sockets, error) {
	output, err := inProcess(ctx, from.Other(m.Host), m.Unit,
		`ls -l fd 2>/dev/null; cat net/tcp net/tcp6 net/tcp net/tcp6 2>/dev/null; true`)
	return parseSockets(output), err
}

var socketLink = regexp.MustCompile(`socket:\[(\d+)\]`)

// The states of a socket in the kernel's tables.
const established, listening = "01", "0A"

type socket struct {
	connection
	state, inode string
}

func parseTables(output string) (all []socket) {
	for line := range strings.Lines(output) {
		if f := strings.Fields(line); len(f) >= 10 && strings.HasSuffix(f[0], ":") {
			all = append(all, socket{connection{parseKernelAddress(f[1]), parseKernelAddress(f[2])}, f[3], f[9]})
		}
	}
	return all
}

func parseSockets(output string) (s sockets) {
	own := map[string]bool{}
	for _, match := range socketLink.FindAllStringSubmatch(output, -1) {
		own[match[1]] = true
	}
	for _, one := range parseTables(output) {
		switch {
		case !own[one.inode]:
		case one.state == listening:
			s.listening = append(s.listening, one.local)
		case one.state == established:
			s.established = append(s.established, one.connection)
		}
		delete(own, one.inode)
	}
	slices.SortFunc(s.listening, netip.AddrPort.Compare)
	return s
}

// parseKernelAddress reads hex words in little-endian order, a colon, and a port in hex.
func parseKernelAddress(text string) netip.AddrPort {
	words, portText, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(words)
	for word := range slices.Chunk(raw, 4) {
		slices.Reverse(word)
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portText, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

// covers reports whether a listener takes connections to an address.
func (s sockets) covers(address netip.AddrPort) bool {
	return slices.ContainsFunc(s.listening, func(l netip.AddrPort) bool {
		return l == address || (l.Port() == address.Port() && l.Addr().IsUnspecified())
	})
}
