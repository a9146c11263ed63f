package nspawn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/migrate/migrate/lab/internal/flock"
)

const (
	imageCache = "/var/cache/migrate-lab"
	suite      = "bookworm"

	// There is no openssl, curl or Python, because the product must not need them.
	// The odd shells and BusyBox are for tests of what else it must cope with.
	basePackages = "systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,nftables,procps,acl,libcap2-bin," +
		"etcd-server,etcd-client,haproxy,fish,tcsh,busybox,containerd,docker.io"

	// baseCustomize runs inside the new image.
	baseCustomize = `set -e
useradd --create-home --shell /bin/bash --password '*' ops
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
chmod 440 /etc/sudoers.d/ops
install -d -m 700 /root/.ssh
install -d -m 700 -o ops -g ops /home/ops/.ssh
rm -f /etc/ssh/ssh_host_* /etc/systemd/system/timers.target.wants/*
systemctl disable etcd haproxy containerd docker docker.socket
systemctl mask console-getty.service e2scrub_reap.service
: >/etc/machine-id
`
	// withoutTools removes what fish brings along. Extra packages may need it.
	withoutTools = "rm -f /usr/bin/openssl /usr/bin/python3*\n"
)

// image returns a root file system. The first call for a recipe builds it, in a minute or two.
func image(ctx context.Context, extra []string) (string, error) {
	if err := os.MkdirAll(imageCache, 0o700); err != nil {
		return "", err
	}
	lock, err := flock.Wait(filepath.Join(imageCache, "lock"))
	if err != nil {
		return "", err
	}
	defer lock.Release()
	if err := installTools(ctx); err != nil {
		return "", err
	}

	packages, customize := basePackages, baseCustomize+withoutTools
	if len(extra) > 0 {
		packages = strings.Join(append([]string{basePackages}, extra...), ",")
		customize = baseCustomize
	}
	recipe := sha256.Sum256([]byte(packages + customize))
	dir := filepath.Join(imageCache, fmt.Sprintf("%s-%x", suite, recipe[:6]))
	if exists(dir) {
		return dir, nil
	}

	// In a mount namespace of its own, an interrupted build cannot leave /dev or /proc mounted in the partial image.
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "unshare", "--mount", "--pid", "--kill-child", "--mount-proc",
		"mmdebstrap", "--variant=minbase", "--include="+packages,
		`--customize-hook=chroot "$1" sh -c "$CUSTOMIZE"`, suite, partial)
	build.Args = append(build.Args, aptSources()...)
	build.Env = append(os.Environ(), "CUSTOMIZE="+customize)
	if err := run(build); err != nil {
		return "", fmt.Errorf("building the host image: %w", err)
	}
	return dir, os.Rename(partial, dir)
}

// aptSources returns the machine's own sources if they offer the suite, so that a local mirror is honoured.
func aptSources() []string {
	var sources []string
	for _, path := range []string{"/etc/apt/sources.list", "/etc/apt/sources.list.d/debian.sources"} {
		if text, err := os.ReadFile(path); err == nil && strings.Contains(string(text), suite) {
			sources = append(sources, path)
		}
	}
	return sources
}

// installTools installs the packages of whichever programs this machine lacks.
func installTools(ctx context.Context) error {
	var missing []string
	for program, pkg := range map[string]string{
		"mmdebstrap":     "mmdebstrap",
		"systemd-nspawn": "systemd-container",
		"ip":             "iproute2",
		"nsenter":        "util-linux",
	} {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, pkg)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	// An unrelated source that is unreachable fails the update, but need not fail the install.
	return run(exec.CommandContext(ctx, "sh", "-c", "apt-get update; DEBIAN_FRONTEND=noninteractive "+
		"apt-get install --yes --no-install-recommends debian-archive-keyring "+strings.Join(missing, " ")))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// run runs a command whose output matters only if it fails.
func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
