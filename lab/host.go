package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
)

// OutputGrace is how long a Shell's output is awaited after it has ended, in case a process that it started lives on.
const OutputGrace = 10 * time.Second

// A Host is one machine of a lab.
type Host struct {
	Name     string
	Public   netip.Addr
	Private  netip.Addr
	Private6 netip.Addr // invalid on loopback

	SSH            netip.AddrPort
	KnownHostsLine string

	// Groups and Vars go into the inventory.
	Groups []string
	Vars   map[string]cty.Value

	// Root is the folder that a loopback host has in place of a file system. It is empty on a real host.
	Root string
	// Shell prepares a script to run as the host's administrator. It bypasses SSH, so it works whatever a test has
	// done to the host's network or logins.
	Shell func(ctx context.Context, script string) *exec.Cmd
	// Machine is nil on loopback.
	Machine Machine
}

// A Machine is what a real host runs on.
type Machine interface {
	// Halt ends every process at once. Unlike a power cut, it loses nothing that was written.
	Halt() error
	// Boot follows Halt, and returns once the host takes logins.
	Boot(context.Context) error
	// Off is closed when the host's present life ends, as when it reboots. It then needs Halt and Boot.
	Off() <-chan struct{}
	// FillDisk leaves no free space, until FreeDisk.
	FillDisk() error
	FreeDisk() error
}

// Real reports whether the host has its own systemd, users and network stack.
func (h *Host) Real() bool { return h.Root == "" }

// Path turns a conventional path, such as /etc/default/etcd, into the one that programs on the host use.
func (h *Host) Path(path string) string { return filepath.Join(h.Root, path) }

// PrivateSSH is where a real host takes logins on the private network.
func (h *Host) PrivateSSH() netip.AddrPort { return netip.AddrPortFrom(h.Private, h.SSH.Port()) }

// Addresses lists the host's addresses, the public one first.
func (h *Host) Addresses() []netip.Addr {
	if h.Private6.IsValid() {
		return []netip.Addr{h.Public, h.Private, h.Private6}
	}
	return []netip.Addr{h.Public, h.Private}
}

// Run runs a shell script on the host and returns its standard output. An error includes its standard error.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	return h.run(ctx, script, nil)
}

// WriteFile creates or replaces the file at a conventional path, and any folders that it needs.
func (h *Host) WriteFile(ctx context.Context, path string, content []byte, mode fs.FileMode) error {
	script := fmt.Sprintf(`file=%s; mkdir -p "${file%%/*}" && cat >"$file" && chmod %o "$file"`,
		Quote(h.Path(path)), mode)
	return h.Feed(ctx, script, bytes.NewReader(content))
}

// Install copies a program of this machine to a real host, in place of any that is there.
func (h *Host) Install(ctx context.Context, program, path string) error {
	file, err := os.Open(program)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return h.Feed(ctx, "install -D /dev/stdin "+Quote(path), file)
}

// Feed runs a script with the given input.
func (h *Host) Feed(ctx context.Context, script string, stdin io.Reader) error {
	_, err := h.run(ctx, script, stdin)
	return err
}

func (h *Host) run(ctx context.Context, script string, stdin io.Reader) (string, error) {
	var stderr bytes.Buffer
	cmd := h.Shell(ctx, script)
	cmd.Stdin = stdin
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %s: %w: %s", h.Name, script, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

// Quote makes text one word of a shell script.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
