package etcd

import (
	"context"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/system"
)

// neighbourScript prints nothing on a host with one etcd. Otherwise it prints the member's socket tables and then, for
// every other, a NUL, its name, and its open files and cgroup. One in another network has no socket in those tables.
const neighbourScript = `
all=$(grep -ls '^etcd' /proc/[0-9]*/comm)
[ "$all" != "/proc/$pid/comm" ] || exit 0
cat net/tcp net/tcp6 net/tcp net/tcp6 2>/dev/null
for comm in $all; do
	other=${comm%/comm}
	[ "$other" != "/proc/$pid" ] || continue
	printf '\0'
	cat "$other/cmdline" "$other/environ" 2>/dev/null | tr '\0' '\n' |
		sed -n -e '/^--name$/{n;p;}' -e 's/^--name=//p' -e 's/^ETCD_NAME=//p' | head -n 1 | tr -d '\n'
	echo
	cat "$other/cgroup" 2>/dev/null
	ls -l "$other/fd" 2>/dev/null | grep socket:
done
true`

// serviceName finds the unit in a process's cgroups.
var serviceName = regexp.MustCompile(`(?m)/([^/\n]+\.service)$`)

// neighbours describes each other etcd on the member's host that listens on more than loopback and the kept addresses.
func (m Member) neighbours(ctx context.Context, from kind.Reader, kept []netip.Addr) ([]string, error) {
	host := from.Other(m.Host)
	output, err := inProcess(ctx, host, m.Unit, neighbourScript)
	if err != nil {
		return nil, err
	}
	parts := strings.Split(output, "\x00")
	if len(parts) == 1 {
		return nil, nil
	}
	own, err := addressesOf(ctx, host)
	var all []string
	for _, process := range parts[1:] {
		name, rest, _ := strings.Cut(process, "\n")
		var open []string
		for _, listener := range parseSockets(rest + parts[0]).listening {
			address := listener.Addr()
			if address.IsUnspecified() ||
				(slices.Contains(own, address) && !slices.Contains(kept, address)) {
				open = append(open, listener.String())
			}
		}
		if len(open) > 0 {
			all = append(all, fmt.Sprintf("%s listens on %s", describeNeighbour(name, rest), strings.Join(open, ", ")))
		}
	}
	slices.Sort(all)
	return all, err
}

func describeNeighbour(name, cgroup string) string {
	text := "another etcd"
	if name != "" {
		text += ", named " + name + ","
	}
	if unit := serviceName.FindStringSubmatch(cgroup); unit != nil {
		text += " in " + unit[1]
	}
	return text
}

// addressesOf returns a host's addresses, less loopback.
func addressesOf(ctx context.Context, host kind.Reader) ([]netip.Addr, error) {
	var found system.Addresses
	err := found.Read(ctx, kind.Request{Host: host})
	return parseAddresses(found.IPs), err
}

// parseAddresses leaves out what is no IP address.
func parseAddresses(texts []string) (all []netip.Addr) {
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			all = append(all, address.Unmap())
		}
	}
	return all
}

// sharersScript prints the unit of each other etcd that runs from one of $FILES, or was started with one.
const sharersScript = `
for comm in $(grep -l ^etcd /proc/[0-9]*/comm 2>/dev/null); do
	other=${comm%/comm}
	[ "$other" != "/proc/$pid" ] && ! grep -qxE 'etcdctl|etcdutl' "$comm" || continue
	{ [ ! "$other/exe" -ef exe ] || readlink exe; cat "$other/cmdline" "$other/environ" | tr '\0=' '\n\n'; } |
		grep -qxF -e "$FILES" || continue
	sed -n 's,.*/\([^/]*\.service\)$,\1,p' "$other/cgroup" | grep . || echo "the process ${other#/proc/}"
done 2>/dev/null | sort -u`

// sharers names any other etcd on the member's host, such as one for Kubernetes' events, that uses one of some files.
func (m Member) sharers(ctx context.Context, host kind.Reader, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	output, err := inProcess(ctx, host, m.Unit, "FILES="+shell.Quote(strings.Join(names, "\n"))+sharersScript)
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), err
}
