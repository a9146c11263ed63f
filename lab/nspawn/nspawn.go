// Package nspawn boots real hosts: Debian with systemd and sshd, under systemd-nspawn. It needs root.
//
// Host N is 203.0.113.(10+N) on the public network, and 10.77.0.(10+N) and fd77::(10+N) on the private one. Both
// networks are bridges in a hub namespace, which is the operator's side and leads nowhere else. Labs do not see each
// other, so several can run at once.
package nspawn

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/migrate/migrate/internal/sshtest"
	"github.com/migrate/migrate/lab"
)

// Config describes the hosts to boot.
type Config struct {
	Dir   string // for the operator's files
	Hosts int    // they are named n1, n2 and so on
	// Packages are Debian's, besides the usual ones. Each list needs an image of its own.
	Packages []string
}

type backend struct {
	*scratch
	dir           string
	image         string
	authorizedKey []byte
	off           sync.Map // a channel by host, for its present life
}

// Start boots the hosts and writes the inventory, which logs in as ops with sudo. The same key lets root in.
// It first clears away any lab whose process was killed.
func Start(ctx context.Context, config Config) (*lab.Lab, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("real hosts need root")
	}
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	signer, key, err := sshtest.NewKey()
	if err != nil {
		return nil, err
	}
	s := &backend{dir: dir, authorizedKey: ssh.MarshalAuthorizedKey(signer.PublicKey())}
	s.image, err = image(ctx, config.Packages)
	if err != nil {
		return nil, err
	}
	s.scratch, err = newScratch()
	if err != nil {
		return nil, err
	}

	l := &lab.Lab{
		Backend:      s,
		Dir:          dir,
		Scratch:      s.root,
		Login:        lab.Login{User: "ops", Key: key, Sudo: true},
		PrivateCIDR:  netip.PrefixFrom(privateAddress(0), 24).Masked(),
		PrivateCIDR6: netip.PrefixFrom(privateAddress6(0), 64).Masked(),
	}
	if err := s.populate(ctx, l, config.Hosts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return l, nil
}

func (s *backend) populate(ctx context.Context, l *lab.Lab, hosts int) error {
	if err := s.createHub(ctx); err != nil {
		return err
	}
	for n := 1; n <= hosts; n++ {
		h := &lab.Host{
			Name:     fmt.Sprintf("n%d", n),
			Public:   publicAddress(10 + n),
			Private:  privateAddress(10 + n),
			Private6: privateAddress6(10 + n),
			SSH:      netip.AddrPortFrom(publicAddress(10+n), 22),
			Groups:   []string{"app"},
		}
		h.Machine = machine{s, h}
		err := s.createRoot(h)
		if err == nil {
			err = s.connect(ctx, h)
		}
		if err == nil {
			err = s.boot(h)
		}
		if err != nil {
			return fmt.Errorf("booting %s: %w", h.Name, err)
		}
		l.Hosts = append(l.Hosts, h)
	}
	for _, h := range l.Hosts {
		if err := s.awaitBoot(ctx, h); err != nil {
			console, _ := os.ReadFile(s.path(h.Name, "console"))
			return fmt.Errorf("%w\n%s", err, console)
		}
	}
	if err := os.MkdirAll(l.Dir, 0o755); err != nil {
		return err
	}
	return l.WriteInventory()
}

// boot starts a host and does not wait for it.
func (s *backend) boot(h *lab.Host) error {
	cgroups, err := s.createCgroups(h.Name)
	if err != nil {
		return err
	}
	console, err := os.Create(s.path(h.Name, "console"))
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()

	// The shell joins the cgroups before it becomes nspawn, so the host never has a process outside them.
	script := ""
	for _, cgroup := range cgroups {
		script += "echo $$ >" + lab.Quote(cgroup+"/cgroup.procs") + "\n"
	}
	cmd := exec.Command("sh", "-ec", script+`exec "$@"`, "sh",
		"systemd-nspawn", "--quiet", "--boot", "--register=no", "--keep-unit", "--capability=all",
		"--console=passive", "--resolv-conf=off", "--timezone=off", "--link-journal=no",
		"--machine="+s.machine(h.Name), "--hostname="+h.Name,
		// an overlay cannot be on another
		"--bind-ro=/dev/null:/dev/kmsg", "--tmpfs=/var/lib/containerd", "--tmpfs=/var/lib/docker",
		"--bind="+s.path(h.Name, "log")+":/var/log/journal", // so that a full disk loses none of it
		"--directory="+s.path(h.Name, "root"), "--network-namespace-path="+s.namespace(h.Name),
		"systemd.show_status=false") // nobody reads the console, and systemd hangs once that is full
	cmd.Env = append(os.Environ(), "SYSTEMD_NSPAWN_LOCK=0", "SYSTEMD_NSPAWN_API_VFS_WRITABLE=network",
		"SYSTEMD_SECCOMP=0")
	cmd.Stdout = console
	cmd.Stderr = console
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	off := make(chan struct{})
	s.off.Store(h, off)
	go func() {
		_ = cmd.Wait()
		close(off)
	}()
	return nil
}

// createRoot lays a writable layer over the image, with all that makes the host an individual.
func (s *backend) createRoot(h *lab.Host) error {
	disk := s.path(h.Name, "disk")
	if err := errors.Join(os.MkdirAll(disk, 0o755), syscall.Mount("tmpfs", disk, "tmpfs", 0, "")); err != nil {
		return fmt.Errorf("mounting a tmpfs on %s: %w", disk, err)
	}
	root := s.path(h.Name, "root")
	upper := disk + "/upper"
	work := disk + "/work"
	for _, dir := range []string{root, upper, work, s.path(h.Name, "log")} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	layers := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", s.image, upper, work)
	if err := syscall.Mount("overlay", root, "overlay", 0, layers); err != nil {
		return fmt.Errorf("mounting an overlay on %s: %w", root, err)
	}

	signer, hostKey, err := sshtest.NewKey()
	if err != nil {
		return err
	}
	var addresses []string
	for _, address := range h.Addresses() {
		addresses = append(addresses, netip.AddrPortFrom(address, h.SSH.Port()).String())
	}
	h.KnownHostsLine = knownhosts.Line(addresses, signer.PublicKey())

	return errors.Join(
		os.WriteFile(root+"/etc/hostname", []byte(h.Name+"\n"), 0o644),
		os.WriteFile(root+"/etc/hosts", fmt.Appendf(nil, "127.0.0.1 localhost\n%s %s\n", h.Public, h.Name), 0o644),
		os.WriteFile(root+"/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"), 0o644),
		os.WriteFile(root+"/etc/ssh/ssh_host_ed25519_key", hostKey, 0o600),
		os.WriteFile(root+"/root/.ssh/authorized_keys", s.authorizedKey, 0o644),
		os.WriteFile(root+"/home/ops/.ssh/authorized_keys", s.authorizedKey, 0o644),
	)
}

// booted does not wait for etcd, whose start lasts until it has a quorum.
const booted = `systemctl is-active ssh && jobs=$(systemctl list-jobs --no-legend) &&
! echo "$jobs" | grep -v ' etcd.service ' | grep running`

// awaitBoot gives the host its Shell, and returns once it takes logins.
func (s *backend) awaitBoot(ctx context.Context, h *lab.Host) error {
	return lab.Wait(ctx, h.Name+" to boot", func(ctx context.Context) error {
		pid, err := s.initProcess(h.Name)
		if err != nil {
			return err
		}
		h.Shell = func(ctx context.Context, script string) *exec.Cmd {
			cmd := exec.CommandContext(ctx, "nsenter", fmt.Sprint("--target=", pid), "--all", "--root", "--wd",
				"/bin/sh", "-c", script)
			cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root"}
			cmd.WaitDelay = lab.OutputGrace
			return cmd
		}
		_, err = h.Run(ctx, booted)
		return err
	})
}
