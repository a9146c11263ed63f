// Package loopback imitates hosts without root: each is an SSH server, a folder and two addresses in 127.0.0.0/8.
//
// Commands run as the current user, on the machine's own file system. Fakes for systemctl, journalctl and ip come
// first in their PATH, along with lab-drop, which cuts the host's SSH connections.
//
// All hosts share one network stack. So every connection comes from 127.0.0.1, and no service may listen on that
// address or on a wildcard.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/fake"
	"github.com/migrate/migrate/lab/internal/systemd"
)

// Config describes the hosts to start.
type Config struct {
	Dir   string // for the operator's files, and a folder for each host
	Hosts int    // they are named n1, n2 and so on
	Fake  string // the absolute path of the lab-fake program
	// LoginShell is run with "-c" and the command of each SSH session. Empty means /bin/sh.
	LoginShell string
}

const (
	maxHosts = 2000
	// Beyond this many hosts the addresses repeat, and only the ports of their SSH servers differ.
	addresses = 200
)

type backend struct {
	dir     string
	subnet  [2]byte // x and y of the public 127.x.y.0/24; the private range is the next one
	control *net.UnixListener
	hosts   map[string]*host
}

type host struct {
	*lab.Host
	sshd    *sshtest.Server
	systemd *systemd.Manager
}

// Start starts the hosts and writes the inventory, in which each host's folder is its variable "root".
func Start(config Config) (*lab.Lab, error) {
	if config.Hosts < 1 || config.Hosts > maxHosts {
		return nil, fmt.Errorf("a lab has 1 to %d hosts, not %d", maxHosts, config.Hosts)
	}
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &backend{dir: dir, hosts: map[string]*host{}}
	if err := s.claimSubnets(); err != nil {
		return nil, err
	}
	l, err := s.populate(config)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	go fake.Serve(s.control, s.answer)
	return l, nil
}

// claimSubnets names the control socket after two ranges. An abstract name has one holder at a time among all who
// share this loopback interface, and is free again when the holder dies.
func (s *backend) claimSubnets() (err error) {
	for range 1000 {
		s.subnet = [2]byte{byte(1 + rand.N(254)), byte(2 * rand.N(127))}
		s.control, err = net.ListenUnix("unix", &net.UnixAddr{Name: "@migrate-lab/" + s.public(0).String()})
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	return err
}

func (s *backend) public(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, s.subnet[0], s.subnet[1], byte(n)})
}

func (s *backend) private(n int) netip.Addr {
	return netip.AddrFrom4([4]byte{127, s.subnet[0], s.subnet[1] + 1, byte(n)})
}

func (s *backend) populate(config Config) (*lab.Lab, error) {
	if err := s.linkFakes(config.Fake); err != nil {
		return nil, err
	}
	signer, key, err := sshtest.NewKey()
	if err != nil {
		return nil, err
	}
	l := &lab.Lab{
		Backend:     s,
		Dir:         s.dir,
		Login:       lab.Login{User: "ops", Key: key},
		PrivateCIDR: netip.PrefixFrom(s.private(0), 24),
	}
	for n := 1; n <= config.Hosts; n++ {
		h, err := s.startHost(n, signer.PublicKey(), config.LoginShell)
		if err != nil {
			return nil, err
		}
		s.hosts[h.Name] = h
		l.Hosts = append(l.Hosts, h.Host)
	}
	return l, l.WriteInventory()
}

func (s *backend) startHost(n int, key ssh.PublicKey, loginShell string) (*host, error) {
	name, last := fmt.Sprintf("n%d", n), 11+(n-1)%addresses
	root := filepath.Join(s.dir, name)
	logs := filepath.Join(s.dir, ".journal", name) // outside root, so that a host's folder changes only when asked
	if err := errors.Join(os.MkdirAll(root, 0o755), os.MkdirAll(logs, 0o755)); err != nil {
		return nil, err
	}
	env := []string{
		"HOME=" + root,
		"PATH=" + s.fakes() + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:" + os.Getenv("PATH"),
		"MIGRATE_HOST_DIR=" + filepath.Join(root, "var/lib/migrate"),
		fake.SocketVariable + "=" + s.control.Addr().String(),
		fake.HostVariable + "=" + name,
	}
	sshd, err := sshtest.Start(sshtest.Config{
		Address:        netip.AddrPortFrom(s.public(last), 0).String(),
		AuthorizedKeys: []ssh.PublicKey{key},
		Dir:            root,
		Env:            env,
		LoginShell:     loginShell,
		DownFile:       root + ".down",
	})
	if err != nil {
		return nil, err
	}
	return &host{
		sshd:    sshd,
		systemd: systemd.New(systemd.Config{Hostname: name, Root: root, Logs: logs, Env: env}),
		Host: &lab.Host{
			Name:           name,
			Public:         s.public(last),
			Private:        s.private(last),
			SSH:            netip.MustParseAddrPort(sshd.Addr()),
			KnownHostsLine: sshd.KnownHostsLine(),
			Groups:         []string{"app"},
			Vars:           map[string]cty.Value{"root": cty.StringVal(root)},
			Root:           root,
			Shell: func(ctx context.Context, script string) *exec.Cmd {
				cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
				cmd.Dir = root
				cmd.Env = env
				cmd.WaitDelay = lab.OutputGrace
				return cmd
			},
		},
	}, nil
}

func (*backend) Listen() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }

func (s *backend) Dial(ctx context.Context, address string) (net.Conn, error) {
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address and port", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (s *backend) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.dir
	return cmd
}

func (s *backend) Close() error {
	var errs []error
	for _, h := range s.hosts {
		h.systemd.Close()
		errs = append(errs, h.sshd.Close())
	}
	// The claim goes last, once nothing uses the addresses.
	if err := s.control.Close(); !errors.Is(err, net.ErrClosed) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
