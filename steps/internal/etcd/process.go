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

// enterProcess goes to the directory in /proc of a daemon's etcd: its main process, a child of a wrapper, or the same
// in a container. launcher is then the process that has asked for the container.
const enterProcess = `
descend() { # to the process, or its child, that has one of some names
	{ read -r name <"/proc/$pid/comm"; } 2>/dev/null
	case $name in $1* | ${2:-$1}*) return ;; esac
	child=$(grep -lE "^[0-9]+ \(($1|${2:-$1})[^)]*\) . $pid " /proc/[0-9]*/stat 2>/dev/null | head -n 1)
	[ -n "$child" ] && pid=${child#/proc/} && pid=${pid%/stat}
}
launcher=
if ! descend etcd && descend docker podman; then
	launcher=$pid
	container=$(tr '\0' '\n' <"/proc/$pid/cmdline" | sed -n -e '/^--name$/{n;p;q;}' -e '/^--name=/{s///p;q;}')
	pid=$("/proc/$pid/exe" container inspect --format '{{.State.Pid}}' "$container" 2>/dev/null) ||
		{ echo "the container of $UNIT is not there yet, or has no --name before its image. Give it one" >&2; exit 1; }
	[ -d "/proc/${pid:-0}" ] || exit 86
fi
descend etcd || {
	echo "$UNIT runs $name, and neither etcd nor docker run or podman run. Have the unit start one of those" >&2
	exit 1
}
[ -r "/proc/$pid/environ" ] ||
	{ echo "cannot look into process $pid of $UNIT. Set sudo = true in the inventory" >&2; exit 1; }
cd "/proc/$pid" || exit
`

func inProcess(ctx context.Context, host kind.Reader, unit, script string) (string, error) {
	return daemon.WithProcess(ctx, host, daemon.Named(unit), enterProcess+script)
}

// process is how etcd was started.
type process struct {
	args   []string
	env    map[string]string
	dir    string
	launch daemon.Launch // nil unless a unit has started it in a container
	// isolated says that it does not have the network of its host.
	isolated bool
}

func inspectProcess(ctx context.Context, host kind.Reader, unit string) (process, error) {
	const divider = "\x00\x01\x00"
	output, err := inProcess(ctx, host, unit,
		`readlink cwd && printf '\0\1\0' && cat cmdline && printf '\0\1\0' && cat environ && printf '\0\1\0' &&
		{ [ -z "$launcher" ] || cat "/proc/$launcher/cmdline"; } && printf '\0\1\0' &&
		{ [ ns/net -ef /proc/self/ns/net ] || printf isolated; }`)
	if err != nil {
		return process{}, err
	}
	parts := strings.SplitN(output, divider, 5)
	if len(parts) != 5 {
		return process{}, fmt.Errorf("cannot read the process of %s", unit)
	}
	words := func(text string) []string { return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00") }
	return process{
		dir:      strings.TrimSuffix(parts[0], "\n"),
		args:     words(parts[1]),
		env:      daemon.ParseEnvironment(parts[2]),
		launch:   daemon.LaunchIn(words(parts[3])),
		isolated: parts[4] != "",
	}, nil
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
