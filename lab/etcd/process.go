package etcd

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/lab"
)

// A Process identifies one run of a member: two are equal only if there was no restart between them.
type Process struct {
	PID        int // on the host; 0 if the member is not running
	Invocation string
}

// ProcessOn returns the member's present process.
func ProcessOn(ctx context.Context, h *lab.Host) (Process, error) {
	var p Process
	script := "systemctl show --property=MainPID,InvocationID etcd"
	if h.Real() { // it may be in a container
		script = `! pid=$(pgrep -xo etcd) || echo MainPID=$pid InvocationID=$(cut -d ' ' -f 22 /proc/$pid/stat)`
	}
	out, err := h.Run(ctx, script)
	for line := range strings.FieldsSeq(out) {
		switch name, value, _ := strings.Cut(line, "="); name {
		case "MainPID":
			p.PID, err = strconv.Atoi(value)
		case "InvocationID":
			p.Invocation = value
		}
	}
	return p, err
}

// Sockets are the TCP sockets of a member's process, in order.
type Sockets struct {
	Listening   []netip.AddrPort
	Established []Connection
}

// A Connection is seen from the member, whichever end opened it.
type Connection struct{ Local, Remote netip.AddrPort }

// Uses reports whether either end of the connection is at this address and port.
func (c Connection) Uses(end netip.AddrPort) bool { return c.Local == end || c.Remote == end }

// SocketsOn asks the kernel for the sockets of a running member.
func SocketsOn(ctx context.Context, h *lab.Host) (Sockets, error) {
	const established, listening = "01", "0A"
	p, err := ProcessOn(ctx, h)
	if err != nil {
		return Sockets{}, err
	}
	if p.PID == 0 {
		return Sockets{}, fmt.Errorf("etcd is not running on %s", h.Name)
	}
	// A descriptor may close while it is being listed, and the machine may have no IPv6. The kernel can skip or repeat
	// a row while others come and go, so the tables are read twice.
	out, err := h.Run(ctx,
		fmt.Sprintf("cd /proc/%d && { ls -l fd; cat net/tcp6 net/tcp net/tcp6 net/tcp; test -r fd/1; }", p.PID))
	if err != nil {
		return Sockets{}, err
	}

	var sockets Sockets
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		if len(fields) < 10 || !strings.HasSuffix(fields[0], ":") || !strings.Contains(out, "socket:["+fields[9]+"]") {
			continue
		}
		switch local, remote := parseEnd(fields[1]), parseEnd(fields[2]); fields[3] {
		case listening:
			sockets.Listening = append(sockets.Listening, local)
		case established:
			sockets.Established = append(sockets.Established, Connection{local, remote})
		}
	}
	slices.SortFunc(sockets.Listening, netip.AddrPort.Compare)
	slices.SortFunc(sockets.Established, func(a, b Connection) int {
		return cmp.Or(a.Local.Compare(b.Local), a.Remote.Compare(b.Remote))
	})
	return Sockets{slices.Compact(sockets.Listening), slices.Compact(sockets.Established)}, nil
}

// parseEnd reads ADDRESS:PORT from /proc/net/tcp: hexadecimal, the address as 32-bit words in the machine's order.
func parseEnd(text string) netip.AddrPort {
	words, hexPort, _ := strings.Cut(text, ":")
	var raw []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(hexPort, 16, 16)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}
