//go:build e2e

package sshconn

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sh "github.com/migrate/migrate/internal/shell"
)

// A machine is a private view of this one, with packages, users and processes that end with the test.
type machine struct {
	proc string // the folder in /proc of the process that holds it

	mu    sync.Mutex // useradd does not wait long for another
	users int
}

func startMachine(t *testing.T) *machine {
	if os.Geteuid() != 0 {
		t.Fatal("these tests need root on Debian")
	}
	program := filepath.Join(t.TempDir(), "migrate")
	built := make(chan error, 1)
	go func() {
		_, err := output(exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program,
			"../../../cmd/migrate"))
		built <- err
	}()

	var said transcript
	holder := exec.Command("unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "testdata/machine.sh",
		t.TempDir(),
		"openssh-server", "openssh-client", "dropbear-bin", "busybox", "sudo", "fish", "tcsh", "openssl")
	holder.Stderr = &said
	stdin, inErr := holder.StdinPipe()
	stdout, outErr := holder.StdoutPipe()
	check(t, errors.Join(inErr, outErr, holder.Start()))
	t.Cleanup(func() { _, _ = stdin.Close(), holder.Wait() })
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	check(t, <-built)
	if line != "ready\n" {
		t.Fatalf("the machine did not start:\n%s", &said)
	}

	m := &machine{proc: fmt.Sprintf("/proc/%d", holder.Process.Pid)}
	m.root(t, "install "+sh.Quote(program)+" /usr/bin/migrate")
	return m
}

func (m *machine) command(argv ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{
		"--mount=" + m.proc + "/ns/mnt", "--pid=" + m.proc + "/ns/pid_for_children",
	}, argv...)...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	return cmd
}

// root runs a script that must succeed. It goes on stdin, so it may hold a password.
func (m *machine) root(t *testing.T, script string) string {
	t.Helper()
	cmd := m.command("sh", "-e")
	cmd.Stdin = strings.NewReader(script)
	said, err := output(cmd)
	check(t, err)
	return said
}

func output(cmd *exec.Cmd) (string, error) {
	said, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd.Args[len(cmd.Args)-1], err, said)
	}
	return string(said), err
}

// A person has an account on the machine.
type person struct{ name, password string }

func (p person) home() string { return "/home/" + p.name }

func (m *machine) addUser(t *testing.T, shell string) person {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.users++
	p := person{name: fmt.Sprintf("ssh-test-%d", m.users), password: `it's $a "b" \` + newMarker()}
	m.root(t, fmt.Sprintf("useradd --user-group --create-home --home-dir %s --shell $(command -v %s) %s; "+
		"printf '%%s\\n' %s | chpasswd -c SHA256",
		p.home(), shell, p.name, sh.Quote(p.name+":"+p.password)))
	return p
}

// A daemon is an SSH server on loopback.
type daemon struct {
	port  int
	mu    sync.Mutex
	calls int
	open  sync.WaitGroup // its connections
}

// serve runs a script for each connection, as inetd would. It gets mounts of its own.
func (m *machine) serve(t *testing.T, script string) *daemon {
	d := &daemon{}
	d.port = int(listen(t, func(conn net.Conn) {
		d.mu.Lock()
		d.calls++
		d.open.Add(1)
		d.mu.Unlock()
		defer d.open.Done()
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			return
		}
		defer func() { _ = socket.Close() }()
		cmd := m.command("unshare", "--mount", "sh", "-ec", script)
		cmd.Stdin = socket
		cmd.Stdout = socket
		_ = cmd.Run() // the client sees how it went
	}).Port())
	return d
}

// takeCalls returns the number of connections since it was last called.
func (d *daemon) takeCalls() (calls int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	calls, d.calls = d.calls, 0
	return calls
}

// sshd serves with these lines of sshd_config, and a /var/lib/migrate of its own.
func (m *machine) sshd(t *testing.T, settings ...string) *daemon {
	t.Helper()
	dir := strings.TrimSpace(m.root(t, "mktemp -d /run/sshd.XXXXXX"))
	config := strings.Join(append(settings, "UsePAM yes", "PasswordAuthentication no",
		"KbdInteractiveAuthentication no"), "\n")
	m.root(t, fmt.Sprintf("cd %s; mkdir state; echo %s >config; sshd -t -f config", dir, sh.Quote(config)))
	return m.serve(t,
		fmt.Sprintf("mount --bind %s/state /var/lib/migrate; exec /usr/sbin/sshd -i -f %[1]s/config -E %[1]s/log", dir))
}
