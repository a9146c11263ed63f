package nspawn

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/migrate/migrate/lab"
)

const hub = "hub"

func publicAddress(n int) netip.Addr   { return netip.MustParseAddr(fmt.Sprint("203.0.113.", n)) }
func privateAddress(n int) netip.Addr  { return netip.MustParseAddr(fmt.Sprint("10.77.0.", n)) }
func privateAddress6(n int) netip.Addr { return netip.MustParseAddr(fmt.Sprint("fd77::", n)) }

// namespace is the file that keeps a network namespace alive.
func (s *backend) namespace(name string) string { return s.path(name + ".net") }

func (s *backend) createHub(ctx context.Context) error {
	return s.createNamespace(ctx, hub,
		"link add public up type bridge mcast_snooping 0",
		"link add private up type bridge mcast_snooping 0",
		fmt.Sprintf("addr add %s/24 dev public", publicAddress(1)),
		fmt.Sprintf("addr add %s/24 dev private", privateAddress(1)),
		fmt.Sprintf("addr add %s/64 dev private nodad", privateAddress6(1)),
	)
}

// connect gives a host its namespace, with a link to each of the hub's bridges.
func (s *backend) connect(ctx context.Context, h *lab.Host) error {
	const public, private = lab.PublicInterface, lab.PrivateInterface
	err := s.createNamespace(ctx, h.Name,
		fmt.Sprintf("link add %s up type veth peer name %s-public netns %s", public, h.Name, s.namespace(hub)),
		fmt.Sprintf("link add %s up type veth peer name %s-private netns %s", private, h.Name, s.namespace(hub)),
		fmt.Sprintf("addr add %s/24 dev %s", h.Public, public),
		fmt.Sprintf("addr add %s/24 dev %s", h.Private, private),
		fmt.Sprintf("addr add %s/64 dev %s nodad", h.Private6, private),
		fmt.Sprintf("route add default via %s", publicAddress(1)),
	)
	if err != nil {
		return err
	}
	return run(withLines(s.inHub(ctx, "ip", "-batch", "-"),
		fmt.Sprintf("link set %s-public master public up", h.Name),
		fmt.Sprintf("link set %s-private master private up", h.Name),
	))
}

// createNamespace makes a network namespace and runs commands of ip(8) in it.
func (s *backend) createNamespace(ctx context.Context, name string, commands ...string) error {
	if err := os.WriteFile(s.namespace(name), nil, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "unshare", "--net="+s.namespace(name), "ip", "-batch", "-")
	return run(withLines(cmd, append(commands, "link set lo up")...))
}

func withLines(cmd *exec.Cmd, lines ...string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return cmd
}

func (s *backend) inHub(ctx context.Context, program string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "nsenter", append([]string{"--net=" + s.namespace(hub), program}, args...)...)
}

func (s *backend) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := s.inHub(ctx, program, args...)
	cmd.Dir = s.dir
	return cmd
}

// Dial visits the hub with this thread. A socket stays in the namespace where it was made, and for a literal address
// the net package makes it on the calling thread.
func (s *backend) Dial(ctx context.Context, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	leave, err := enter(s.namespace(hub))
	if err != nil {
		return nil, err
	}
	defer leave()
	return new(net.Dialer).DialContext(ctx, "tcp", target.String())
}

func (s *backend) Listen() (net.Listener, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	leave, err := enter(s.namespace(hub))
	if err != nil {
		return nil, err
	}
	defer leave()
	return net.Listen("tcp", "127.0.0.1:0")
}

// enter moves the calling thread, which must be locked, into a network namespace.
func enter(path string) (leave func(), err error) {
	there, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = there.Close() }()
	home, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return nil, err
	}
	if err := unix.Setns(int(there.Fd()), unix.CLONE_NEWNET); err != nil {
		_ = home.Close()
		return nil, fmt.Errorf("entering %s: %w", path, err)
	}
	return func() {
		if err := unix.Setns(int(home.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Errorf("a thread is stuck in the lab's network: %w", err))
		}
		_ = home.Close()
	}, nil
}
