package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
)

// unreachableAddresses resolves a URL on a host, and dials each of its addresses from there.
func unreachableAddresses(ctx context.Context, host kind.Reader, text string) (dead []string, live bool, err error) {
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, false, err
	}
	port, _ := strconv.ParseUint(parsed.Port(), 10, 16)
	addresses, err := dial.Resolve(ctx, host, parsed.Hostname())
	for _, address := range addresses {
		conn, err := dial.TCP(ctx, host, netip.AddrPortFrom(address, uint16(port)).String())
		if err != nil {
			dead = append(dead, address.String())
			continue
		}
		live, _ = true, conn.Close()
	}
	return dead, live, err
}

// client looks at etcd as the programs on a host do.
func (d *Doctor) client(ctx context.Context, host kind.Reader, members []*memberStatus) error {
	var api APIServer
	if err := api.find(ctx, host); err != nil {
		return err
	}
	urls := api.urls
	for _, m := range members {
		urls = append(urls, m.ClientURLs...)
		if slices.ContainsFunc(members, func(m *memberStatus) bool { return m.Host == host.Name() }) {
			urls = append(urls, m.PeerURLs...)
		}
	}
	seen := map[string]bool{}
	for _, url := range urls {
		if _, err := netip.ParseAddr(hostOf(url)); err != nil && !seen[hostOf(url)] && hostOf(url) != "localhost" {
			seen[hostOf(url)], err = d.name(ctx, host, url, members)
			if err != nil {
				return err
			}
		}
	}
	if len(api.Units) == 0 || !api.address.IsValid() {
		return nil
	}
	return d.portConflict(ctx, host, []netip.AddrPort{api.address}, "the API server", api.Units[0], "kube-apiserver",
		"openshift", "hyper")
}

// name finds a name that leads to where a running member does not listen.
func (d *Doctor) name(
	ctx context.Context, host kind.Reader, url string, members []*memberStatus,
) (found bool, err error) {
	name := hostOf(url)
	dead, live, err := unreachableAddresses(ctx, host, url)
	if err != nil || (live && len(dead) == 0) {
		return false, err
	}
	short, _, _ := strings.Cut(name, ".")
	i := slices.IndexFunc(members, func(m *memberStatus) bool {
		return m.has(name) || m.has(short) || slices.ContainsFunc(dead, m.has)
	})
	if i >= 0 && members[i].in.stopped != nil {
		return false, nil
	}
	finding := diagnosis.Finding{
		Kind:     "dead-name",
		Warning:  live,
		Host:     host.Name(),
		CureHost: host.Name(),
		Evidence: fmt.Sprintf("%s does not resolve here.", name),
		Cause: "etcd logs nothing, because the connection never reaches it, " +
			"and the client says only that its deadline has passed.",
	}
	if len(dead) > 0 {
		finding.Evidence = fmt.Sprintf("Here %s resolves to %s, where nothing answers for %s.", name,
			strings.Join(dead, " and "), url)
	}
	finding.Cure = "getent ahosts " + shell.Word(name)
	if i >= 0 {
		right := hostOf(members[i].ListenClientURL)
		if address, _ := netip.ParseAddr(right); address.IsUnspecified() && len(members[i].addresses) > 0 {
			right = members[i].addresses[0]
		}
		finding.Evidence += fmt.Sprintf(" %s listens on %s.", members[i].Host,
			strings.Join(members[i].ListenClientURLs, ", "))
		finding.Cure = fmt.Sprintf("sed -i -E %s /etc/hosts && echo %s >>/etc/hosts",
			shell.Word(`s/[[:space:]]`+regexp.QuoteMeta(name)+`([[:space:]]|$)/\1/g`), shell.Word(right+" "+name))
	}
	d.add(finding)
	return true, nil
}

func (d *Doctor) ports(ctx context.Context, m *memberStatus) error {
	var wanted []netip.AddrPort
	for _, e := range endpoints(slices.Concat(m.ListenClientURLs, m.ListenPeerURLs)) {
		if !m.listening.covers(e.address) {
			wanted = append(wanted, e.address)
		}
	}
	return d.portConflict(ctx, m.host, wanted, "etcd", m.Unit, "etcd")
}

// portConflict finds a process that holds one of a program's ports, and is in another unit or has a name that does not
// start as the program's may.
func (d *Doctor) portConflict(
	ctx context.Context, host kind.Reader, wanted []netip.AddrPort, program, unit string, names ...string,
) error {
	if len(wanted) == 0 {
		return nil
	}
	tables, err := host.Query(ctx, kind.Command{Script: `cat /proc/net/tcp /proc/net/tcp6 2>/dev/null; true`})
	if err != nil {
		return err
	}
	for _, s := range parseTables(tables) {
		overlaps := func(w netip.AddrPort) bool {
			return w.Port() == s.local.Port() &&
				(w.Addr() == s.local.Addr() || w.Addr().IsUnspecified() || s.local.Addr().IsUnspecified())
		}
		if s.state != listening || !slices.ContainsFunc(wanted, overlaps) {
			continue
		}
		h, err := holderOf(ctx, host, s.inode)
		if err != nil {
			return err
		}
		if (h.unit != "" && h.unit != unit) || !slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(h.name, name)
		}) {
			d.add(diagnosis.Finding{
				Kind:     "port-clash",
				Host:     host.Name(),
				Evidence: fmt.Sprintf("%s (process %s) listens on %s.", h.name, h.pid, s.local),
				Cause: "That port is for " + program + ", which cannot start. If the other program is needed, " +
					"move it to another port instead of stopping it.",
				Cure:     h.stop(s.local.Port()) + " && { " + daemon.Named(unit).Advice().Start + "; }",
				CureHost: host.Name(),
			})
		}
	}
	return nil
}

// holder is a process. Its unit is empty unless stopping that would end nothing else.
type holder struct{ pid, name, unit string }

func (h holder) stop(port uint16) string {
	switch {
	case h.name == "docker-proxy":
		return fmt.Sprintf("docker stop $(docker ps --quiet --filter publish=%d)", port)
	case h.unit != "":
		return "systemctl disable --now " + shell.Word(h.unit)
	}
	return "kill " + h.pid
}

// sharedUnit matches those that hold the processes of logins, or of containers.
var sharedUnit = regexp.MustCompile(
	`^(sshd?|ssh@.*|sshd@.*|user@.*|crond?|docker|snap\.docker\..*|containerd|crio|kubelet|k3s.*|rke2-.*)\.service$`)

const holderScript = `
pid=$(ls -l /proc/[0-9]*/fd 2>/dev/null | grep -e '^/proc/' -e "socket:\[$INODE\]" |
	grep -B 1 -m 1 socket: | sed -n 's|^/proc/\([0-9]*\)/fd:$|\1|p')
echo "$pid" && cat "/proc/$pid/comm" "/proc/$pid/cgroup"`

func holderOf(ctx context.Context, host kind.Reader, inode string) (holder, error) {
	output, err := host.Query(ctx, kind.Command{Script: holderScript, Env: map[string]string{"INODE": inode}})
	lines := strings.SplitN(output, "\n", 3)
	if err != nil || len(lines) < 3 {
		return holder{}, errors.Join(errors.New("cannot tell which process holds a port. The login needs sudo = true"),
			err)
	}
	h := holder{pid: lines[0], name: lines[1]}
	if unit := serviceName.FindStringSubmatch(lines[2]); unit != nil && !sharedUnit.MatchString(unit[1]) {
		h.unit = unit[1]
	}
	return h, nil
}
